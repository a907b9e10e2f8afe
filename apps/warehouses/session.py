"""The interface to a warehouse, and its errors. Callers send HiveQL, except in people's queries on Trino."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from django.utils.translation import gettext

from lineage.messages import Message
from lineage.model import Column

# Called with new log lines (often none) a few times a second while a statement runs. If it raises, the
# statement is cancelled and the exception passes on.
Watch = Callable[[list[str]], None]


class WarehouseError(Exception):
    """The warehouse did not do what was asked. The text is its reason, and holds no secret.

    A reason in Tierline's own words is a `Message`, so that each reader gets it in their language.
    """

    def __str__(self) -> str:
        reason = self.args[0] if self.args else None
        return reason.say(gettext) if isinstance(reason, Message) else super().__str__()


class SqlError(WarehouseError):
    """The statement was refused or failed. Unless it is an `ExecutionError`, a retry will not help."""


class CompileError(SqlError):
    """The statement was refused before it read any row, so the text quotes none."""


class ExecutionError(SqlError):
    """The statement compiled but failed while running, as with a lost container. It may have written rows."""


class CannotConnect(SqlError):
    """The address or the login is wrong, so no statement was sent."""


class Denied(SqlError):
    """The warehouse's user lacks a permission."""


class ListingRefused(Denied):
    """The server lets this user list no folder at all, as under Ranger or SQL-standard authorization."""


class SettingRefused(Denied):
    """The server does not let a session set that key."""


class NoTable(SqlError):
    """The table whose partitions were asked for does not exist."""


class NoFiles(SqlError):
    """`load data` found nothing at its path, and changed nothing."""


class Unreachable(WarehouseError):
    """The connection failed, which may pass. A statement already sent may still be running."""


class Unconfirmed(WarehouseError):
    """A statement may still write, and the warehouse cannot say whether it does."""


class StillRunning(Unconfirmed):
    """The warehouse says that a statement has not ended yet."""


@dataclass(frozen=True)
class Description:
    columns: list[Column]
    comment: str = ""
    location: str = ""
    format: str = ""
    view: str = ""  # the script that would create it, if it is a view
    # The catalog, schema and name of each table that Trino reads for the view.
    reads: tuple[tuple[str, str, str], ...] = ()


class DiskUsage(NamedTuple):
    files: int
    size: int  # in bytes


def data_files(names: list[str]) -> list[str]:
    """The names from `Session.files` that `load data` would load."""
    return [name for name in names if not name.startswith(("_", ".")) and not name.endswith("/")]


class Reader(ABC):
    """A connection that can run queries and describe tables. It is for one thread."""

    dialect = "hive"

    @abstractmethod
    def execute(self, sql: str, watch: Watch | None = None) -> list[tuple[Any, ...]]:
        """Run one statement, with no trailing semicolon, and return its rows."""

    def stream(self, sql: str, watch: Watch | None = None) -> Generator[tuple[Any, ...], None, None]:
        """A query's rows as they come. Closing it stops the query."""
        yield from self.execute(sql, watch)

    @abstractmethod
    def describe(self, table: str) -> Description | None:
        """None if there is no such table."""

    def is_view(self, table: str) -> bool:
        found = self.describe(table)
        return bool(found and found.view)

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Session(Reader):
    """A connection that can also load and manage tables. `USE` and `SET` last until it closes."""

    def in_advance(self, queries: Sequence[str]) -> contextlib.AbstractContextManager[None]:
        """Start queries that the block is going to `execute`, side by side, as far as the warehouse allows.

        They must not depend on this session's `USE` or `SET`. Those that the block leaves are cancelled.
        """
        return contextlib.nullcontext()

    def databases(self) -> list[str]:
        return [row[0].lower() for row in self.execute("show databases")]

    @abstractmethod
    def tables(self, database: str) -> list[str]:
        """Its tables and views, each as `database.table`."""

    def usage(self, table: str, location: str, partitions: int, watch: Watch) -> DiskUsage | None:
        """A table's file count and size, in one query. None if only statistics could give them."""
        return None

    @abstractmethod
    def columns(self, table: str) -> list[Column] | None:
        """The columns of `database.table`, partition keys last, or None if there is no such table."""

    @abstractmethod
    def partitions(self, table: str) -> list[dict[str, str]]:
        """Each partition's keys and values; none for a table that is not partitioned."""

    @abstractmethod
    def files(self, path: str) -> list[str]:
        """The sorted names at a load's path, hidden ones too. A folder's name ends with `/`.

        The path is a file, a folder or a glob of either. If it is missing, there are none. It may raise
        `ListingRefused`.
        """

    def file_times(self, folder: str) -> dict[str, int]:
        """When the folder, as `.`, and each name in it last changed, by the storage's own clock.

        It is empty if the folder is missing. Raises `SqlError` if the warehouse cannot say.
        """
        raise ListingRefused(folder)

    def touch(self, path: str) -> None:
        """Make an empty file. Raises `SqlError` if the warehouse cannot."""
        raise ListingRefused(path)

    def setting(self, key: str) -> str:
        """Its value in this session, or "" if it has none."""
        return ""

    @property
    @abstractmethod
    def handle(self) -> str:
        """What another session needs to stop this one."""

    def track(self, store: Callable[[str, bool], None], compile_seconds: float) -> None:
        """From now on, call `store` with each new handle, and with whether a write is about to be sent.

        A write then keeps running if the connection breaks, until another session stops it.
        """
        store(self.handle, True)

    @property
    def in_doubt(self) -> bool:
        """Whether a write was sent and not seen to end. If so, the session runs nothing more."""
        return False

    @abstractmethod
    def stop(self, handle: str, force: bool = False) -> None:
        """End another session and its statement, or raise `Unconfirmed`.

        `force` closes the session even so, after which the statement's end can never be seen.
        """
