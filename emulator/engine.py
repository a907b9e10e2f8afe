"""The DuckDB file, which a process holds only while it has a session on it."""

import os
import threading
import time
from pathlib import Path

import duckdb

from emulator.errors import Unavailable
from emulator.metastore import MetastoreTable
from lineage.messages import Message

WAIT_SECONDS = 20
AWAITED = "awaited"  # a file that a waiting process keeps touching
CONFIG = {
    "memory_limit": "2GB",  # it shares the machine with the console; larger work spills to disk
    "disabled_optimizers": "distinct_aggregate_rewrite",  # it copies every row when rules share a scan
    "threads": str(max(3, os.cpu_count() or 1)),  # with two, large groupings take a quarter longer
    "enable_external_access": "false",
    "autoinstall_known_extensions": "false",
    "autoload_known_extensions": "false",
}

_engines: dict[Path, "DuckDbFile"] = {}
_engines_lock = threading.Lock()


class DuckDbFile:
    """Shared by a process's sessions. One writes at a time, and readers see the last commit."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.connection = duckdb.connect(folder / "warehouse.duckdb", config=dict(CONFIG))
        self.connection.execute("SET lock_configuration = true")
        self.connection.execute("CREATE TABLE IF NOT EXISTS metastore (name VARCHAR, state VARCHAR)")
        rows = self.connection.execute("SELECT name, state FROM metastore").fetchall()
        # By `database.table`. A database is an entry without a dot, and a dropped external table is kept
        # under its location.
        self.entries = {name: MetastoreTable.loads(state) for name, state in rows}
        self.entries.setdefault("default", MetastoreTable("default", []))
        self.write_lock = threading.Lock()
        self.sessions = 0
        (folder / AWAITED).unlink(missing_ok=True)

    @property
    def is_awaited(self) -> bool:
        """Whether another process is waiting for the file."""
        try:
            return time.time() - (self.folder / AWAITED).stat().st_mtime < 1
        except FileNotFoundError:
            return False


def acquire(folder: Path) -> tuple[DuckDbFile, duckdb.DuckDBPyConnection]:
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            with _engines_lock:
                engine = _engines[folder] = _engines.get(folder) or DuckDbFile(folder)
                engine.sessions += 1
                return engine, engine.connection.cursor()
        except (duckdb.Error, OSError) as error:
            if "Could not set lock" not in str(error):
                raise Unavailable(
                    Message(
                        "Cannot open the embedded warehouse {name}: {reason}", name=folder.name, reason=error
                    )
                ) from None
        if time.monotonic() > deadline:
            raise Unavailable(
                Message(
                    "Another process is using the embedded warehouse {name}. Try again when it has finished.",
                    name=folder.name,
                )
            )
        (folder / AWAITED).touch()
        time.sleep(0.05)


def release(engine: DuckDbFile, connection: duckdb.DuckDBPyConnection) -> None:
    with _engines_lock:
        connection.close()
        engine.sessions -= 1
        if not engine.sessions:
            _engines.pop(engine.folder).connection.close()
