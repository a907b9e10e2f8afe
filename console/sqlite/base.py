"""Django's SQLite backend, with writers served in the order in which they came.

SQLite has no queue for its one write lock. Each writer retries, ever less often, so under load the one that
has waited longest is the least likely to get it. Here only the first in line retries. The time-out is then
reached only if a single transaction lasts that long.
"""

import contextlib
import fcntl
import os
import re
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from django.db.backends.sqlite3 import base

TAKES_WRITE_LOCK = re.compile(r"\s*(begin|insert|update|delete)\b", re.IGNORECASE)
HEARTBEAT_THREAD = "lease"  # it skips the line, in which the lease that it renews could expire


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.execute_wrappers.append(self._execute_in_turn)

    def _execute_in_turn(self, execute: Callable[..., Any], sql: str, *arguments: Any) -> Any:
        urgent = threading.current_thread().name == HEARTBEAT_THREAD
        if urgent or self.connection.in_transaction or not TAKES_WRITE_LOCK.match(sql):
            return execute(sql, *arguments)
        with _first_in_line(Path(self.settings_dict["NAME"])):
            return execute(sql, *arguments)


@contextlib.contextmanager
def _first_in_line(database: Path) -> Iterator[None]:
    """The kernel keeps the line, for the threads of every process.

    The lock is on the folder: closing the database's own file would release SQLite's locks on it.
    """
    folder = os.open(database.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        fcntl.flock(folder, fcntl.LOCK_UN)  # a process that is being started may share the descriptor
        os.close(folder)
