"""A snapshot of a warehouse's tables: reading it, and storing it with each table's schema history."""

import contextlib
import datetime as dt
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from django.db.models import Q, QuerySet

from apps.base.bulk import save_all
from apps.catalog.models import Table
from apps.sync.models import SchemaVersion, SyncedTable
from apps.warehouses.models import Warehouse
from apps.warehouses.session import DiskUsage, Session, SqlError, WarehouseError
from lineage import periods
from lineage.hours import day_of
from lineage.messages import Message, reason_of
from lineage.sql.names import database_of, is_internal

COUNTING_SECONDS = 120  # for one table's files

Facts = dict[str, Any]  # fields of `SyncedTable`


@dataclass
class WarehouseSnapshot:
    tables: dict[str, Facts | None] = field(default_factory=dict)  # None for a table that does not exist
    unread: dict[str, Any] = field(default_factory=dict)  # tables and databases, each with its error
    total: int = 0  # the number of tables that were asked for


def take(
    connect: Callable[[], Session],
    patterns: Sequence[str],
    expected: Mapping[str, dict[str, str]],
    progress: Callable[..., None],
) -> WarehouseSnapshot:
    """Read the chosen databases, and save nothing. `expected` has the catalog's tables and their date keys.

    Each expected table is asked for by name, because a listing may leave out what this user may not read.
    """
    found = WarehouseSnapshot()
    with contextlib.ExitStack() as sessions:
        session = sessions.enter_context(connect())
        names = {name for name in expected if is_chosen(database_of(name), patterns)}
        names.update(_listed(session, patterns, found.unread))
        found.total = len(names)
        for done, name in enumerate(sorted(names)):
            progress(done=done, total=found.total)
            try:
                found.tables[name] = _read(session, name, expected.get(name, {}))
            except WarehouseError as error:
                found.unread[name] = _stored(reason_of(error))
                if not isinstance(error, SqlError):
                    # One table can break the connection. If reconnecting fails too, the sync ends.
                    sessions.close()
                    session = sessions.enter_context(connect())
    return found


def is_chosen(database: str, patterns: Sequence[str]) -> bool:
    return not is_internal(database) and any(fnmatchcase(database, each) for each in patterns)


def _listed(session: Session, patterns: Sequence[str], unread: dict[str, Any]) -> list[str]:
    databases, names = session.databases(), []
    for pattern in patterns:
        if not any(is_chosen(database, [pattern]) for database in databases):
            unread[pattern] = _stored(Message("The warehouse lists no such database to sync."))
    for database in filter(partial(is_chosen, patterns=patterns), databases):
        try:
            names += session.tables(database)
        except SqlError as error:
            unread[database] = _stored(reason_of(error))
    return names


def _stored(reason: Message | str) -> Any:
    return reason if isinstance(reason, str) else reason.dump()


def _read(session: Session, name: str, date_keys: dict[str, str]) -> Facts | None:
    if not (described := session.describe(name)):
        return None
    keys = {column.name for column in described.columns if column.is_partition and not described.view}
    held = session.partitions(name) if keys else []
    if not date_keys or not keys >= date_keys.keys():
        date_keys = periods.find_date_keys(held)
    dates = {day_of(date) for each in held if date_keys and (date := periods.date_of(date_keys, each))}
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


def _usage(session: Session, name: str, location: str, count: int) -> DiskUsage | None:
    """The number and size of a table's files, or None if they cannot be listed in time."""
    deadline = time.monotonic() + COUNTING_SECONDS

    def give_up(lines: list[str]) -> None:
        if time.monotonic() > deadline:
            raise TimeoutError

    try:
        return session.usage(name, location, count, give_up)
    except (SqlError, TimeoutError):
        return None


ABSENT: Facts = {
    **dict.fromkeys(["comment", "location", "format", "view"], ""),
    **dict.fromkeys(["size", "files", "partitions", "oldest", "newest"]),
    **{"columns": [], "date_keys": {}},
}


def tables_of(warehouse: Warehouse) -> QuerySet[Table]:
    """Its tables. A table with no warehouse counts if this is the only one, or if sync found it here."""
    alone = Warehouse.objects.count() == 1
    unplaced = Q(warehouse=None) if alone else Q(warehouse=None, synced__warehouse=warehouse)
    return Table.objects.filter(Q(warehouse=warehouse) | unplaced).exclude(kind__in=Table.OUTSIDE)


def store(warehouse: Warehouse, snapshot: WarehouseSnapshot, now: dt.datetime) -> None:
    """Tables that could not be read, and another warehouse's tables of the same name, stay as they are."""
    tables = {table.name: table for table in Table.objects.defer("ddl")}
    new = [
        Table(name=name, warehouse=warehouse)
        for name, facts in snapshot.tables.items()
        if facts and name not in tables
    ]
    tables |= {table.name: table for table in Table.objects.bulk_create(new, batch_size=500)}
    known = {each.table_id: each for each in SyncedTable.objects.all()}
    rows, versions = [], []
    for name, facts in snapshot.tables.items():
        if not (table := tables.get(name)):
            continue
        row = known.get(table.pk) or SyncedTable(table=table, warehouse=warehouse)
        if (table.warehouse_id or row.warehouse_id) != warehouse.pk or (
            table.retired and not facts and not row.pk
        ):
            continue
        values = {**(facts or ABSENT), "missing": not facts, "warehouse": warehouse, "synced_at": now}
        if row.columns != values["columns"]:
            versions.append(SchemaVersion(table=table, seen_at=now, columns=values["columns"]))
        for attribute, value in values.items():
            setattr(row, attribute, value)
        rows.append(row)
    save_all(rows, [*ABSENT, "missing", "warehouse", "synced_at"])
    SchemaVersion.objects.bulk_create(versions, batch_size=500)
    found_again = Table.objects.filter(retired=True, synced__warehouse=warehouse, synced__missing=False)
    found_again.filter(warehouse=None).update(warehouse=warehouse)  # their last warehouse was removed
