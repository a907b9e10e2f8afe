"""A query that runs on a session of its own, side by side with others."""

import contextlib
import threading
from collections import deque
from collections.abc import Callable
from typing import Any

from apps.warehouses.session import Reader, WarehouseError, Watch

WATCH_SECONDS = 0.5
STOP_SECONDS = 10  # twice as long as a server may take to answer a poll


class _Unwanted(Exception):
    pass


class ParallelQuery:
    """It must only read, since nothing records its session. Its thread never uses Tierline's database."""

    def __init__(self, connect: Callable[[], Reader], sql: str) -> None:
        self.rows: list[tuple[Any, ...]] | None = None  # stays None if it fails, or gets no session
        self._log: deque[str] = deque()
        self._unwanted = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(connect, sql), name="query", daemon=True)
        self._thread.start()

    def wait(self, watch: Watch | None) -> None:
        running = True
        while running:
            self._thread.join(WATCH_SECONDS)
            running = self._thread.is_alive()
            if watch:
                watch([self._log.popleft() for _line in range(len(self._log))])

    def cancel(self) -> None:
        self._unwanted.set()

    def close(self) -> None:
        self.cancel()
        self._thread.join(STOP_SECONDS)

    def _run(self, connect: Callable[[], Reader], sql: str) -> None:
        with contextlib.suppress(WarehouseError, _Unwanted), connect() as session:
            self._watch([])
            self.rows = session.execute(sql, self._watch)

    def _watch(self, lines: list[str]) -> None:
        self._log.extend(lines)
        if self._unwanted.is_set():
            raise _Unwanted
