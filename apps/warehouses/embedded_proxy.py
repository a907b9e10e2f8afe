"""The embedded warehouse for web processes. Only one process can open its file, so the main one does."""

import contextlib
from collections.abc import Iterator
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from apps.base import main_process
from apps.warehouses.embedded import EmbeddedSession
from apps.warehouses.session import Description, Session, Unreachable, WarehouseError, Watch
from lineage.messages import Message
from lineage.model import Column

# The main process answers a call with any number of LOG messages, and then one RESULT or ERROR.
LOG, RESULT, ERROR = "log", "result", "error"


class EmbeddedProxy(Session):
    """Passes each call to an `EmbeddedSession` in the main process."""

    def __init__(self, folder: Path) -> None:
        with _pipe_errors():
            self._pipe = main_process.connect(_serve, folder)
        self._handle: str = self._result()

    def execute(self, sql: str, watch: Watch | None = None) -> list[tuple[Any, ...]]:
        return self._call("execute", sql, watch=watch)

    def tables(self, database: str) -> list[str]:
        return self._call("tables", database)

    def describe(self, table: str) -> Description | None:
        return self._call("describe", table)

    def columns(self, table: str) -> list[Column] | None:
        return self._call("columns", table)

    def partitions(self, table: str) -> list[dict[str, str]]:
        return self._call("partitions", table)

    def files(self, path: str) -> list[str]:
        return self._call("files", path)

    def file_times(self, folder: str) -> dict[str, int]:
        return self._call("file_times", folder)

    def touch(self, path: str) -> None:
        self._call("touch", path)

    @property
    def handle(self) -> str:
        return self._handle

    def stop(self, handle: str, force: bool = False) -> None:
        self._call("stop", handle, force)

    def close(self) -> None:
        with contextlib.closing(self._pipe), contextlib.suppress(Unreachable):
            self._call("close")

    def _call(self, method: str, *arguments: Any, watch: Watch | None = None) -> Any:
        self._send((method, arguments, watch is not None))
        return self._result(watch)

    def _result(self, watch: Watch | None = None) -> Any:
        kind, value = self._receive()
        while kind == LOG and watch:
            try:
                watch(value)
            except BaseException:
                self._send(False)
                self._receive()  # which comes once the statement has stopped
                raise
            self._send(True)
            kind, value = self._receive()
        if kind == ERROR:
            raise value
        return value

    def _send(self, message: object) -> None:
        with _pipe_errors():
            self._pipe.send(message)

    def _receive(self) -> tuple[str, Any]:
        with _pipe_errors():
            return self._pipe.recv()


@contextlib.contextmanager
def _pipe_errors() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError):
        raise Unreachable(
            Message("The embedded warehouse did not answer. The server's log may say why.")
        ) from None


def _serve(pipe: Connection, folder: Path) -> None:
    """Runs in the main process until the pipe closes, as it also does if the web process dies."""
    with (
        pipe,
        contextlib.suppress(EOFError, ConnectionError),
        _passing_errors(pipe),
        EmbeddedSession(folder) as session,
    ):
        pipe.send((RESULT, session.handle))
        while True:
            method, arguments, watched = pipe.recv()
            options = {"watch": partial(_pass_log, pipe)} if watched else {}
            with _passing_errors(pipe):
                pipe.send((RESULT, getattr(session, method)(*arguments, **options)))


@contextlib.contextmanager
def _passing_errors(pipe: Connection) -> Iterator[None]:
    try:
        yield
    except WarehouseError as error:
        pipe.send((ERROR, error))


class _Cancelled(WarehouseError):
    pass


def _pass_log(pipe: Connection, lines: list[str]) -> None:
    pipe.send((LOG, lines))
    if not pipe.recv():
        raise _Cancelled
