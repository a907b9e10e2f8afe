"""Asks a warehouse about its tables. Nothing is saved here."""

import contextlib
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from django.utils.translation import gettext as _

from apps.runs import checkpoints
from apps.warehouses.session import Session, SqlError, Usage, WarehouseError
from lineage import partitions

COUNTING_SECONDS = 120  # for one table's files

Facts = dict[str, Any]  # fields of `Stored`


@dataclass
class Survey:
    tables: dict[str, Facts | None] = field(default_factory=dict)  # None: the warehouse said it has none such
    unread: dict[str, str] = field(default_factory=dict)  # tables and databases, each with its error
    total: int = 0  # tables asked for


def survey(
    connect: Callable[[], Session],
    patterns: Sequence[str],
    expected: Mapping[str, dict[str, str]],
    progress: Callable[..., None],
) -> Survey:
    """`expected` has the catalog's tables, with their date keys.

    Each is asked for by name, as a listing may leave out what this user may not read.
    """
    found = Survey()
    with contextlib.ExitStack() as sessions:
        session = sessions.enter_context(connect())
        names = {name for name in expected if is_chosen(name.partition(".")[0], patterns)}
        names.update(_listed(session, patterns, found.unread))
        found.total = len(names)
        for done, name in enumerate(sorted(names)):
            progress(done=done, total=found.total)
            try:
                found.tables[name] = _read(session, name, expected.get(name, {}))
            except WarehouseError as error:
                found.unread[name] = str(error)
                if not isinstance(error, SqlError):
                    # One table can break a connection. If the warehouse is down, this ends the sync.
                    sessions.close()
                    session = sessions.enter_context(connect())
    return found


def is_chosen(database: str, patterns: Sequence[str]) -> bool:
    return database != checkpoints.DATABASE and any(fnmatchcase(database, each) for each in patterns)


def _listed(session: Session, patterns: Sequence[str], unread: dict[str, str]) -> list[str]:
    databases, names = session.databases(), []
    for pattern in patterns:
        if not any(is_chosen(database, [pattern]) for database in databases):
            unread[pattern] = _("The warehouse lists no such database to sync.")
    for database in filter(partial(is_chosen, patterns=patterns), databases):
        try:
            names += session.tables(database)
        except SqlError as error:
            unread[database] = str(error)
    return names


def _read(session: Session, name: str, date_keys: dict[str, str]) -> Facts | None:
    if not (described := session.describe(name)):
        return None
    keys = {column.name for column in described.columns if column.is_partition and not described.view}
    held = session.partitions(name) if keys else []
    if not date_keys or not keys >= date_keys.keys():
        date_keys = partitions.find_date_keys(held)
    dates = {date for each in held if date_keys and (date := partitions.date_of(date_keys, each))}
    usage = _usage(session, name, described.location, len(held)) if described.location else None
    return {
        **vars(described),
        "columns": [list(astuple(column)) for column in described.columns],
        "date_keys": date_keys,
        "partitions": len(held) if keys else None,
        "oldest": min(dates, default=None),
        "newest": max(dates, default=None),
        "files": usage and usage.files,
        "size": usage and usage.size,
    }


def _usage(session: Session, name: str, location: str, count: int) -> Usage | None:
    """A table whose files cannot be listed still has columns worth reading."""
    deadline = time.monotonic() + COUNTING_SECONDS

    def give_up(lines: list[str]) -> None:
        if time.monotonic() > deadline:
            raise TimeoutError

    try:
        return session.usage(name, location, count, give_up)
    except (SqlError, TimeoutError):
        return None
