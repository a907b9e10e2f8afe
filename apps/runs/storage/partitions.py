"""A table's partitions in the warehouse: list, add and drop them."""

import datetime as dt
import functools
from collections.abc import Mapping, Sequence

from apps.base.bulk import batches
from apps.runs.storage.layout import Partition, clause, details, is_null, keys_of
from apps.warehouses.session import NoTable, Session, SqlError
from lineage.model import Column
from lineage.periods import covers, date_of, render, values_for
from lineage.sql.names import quoted_name

BATCH = 200  # partitions added by one statement
MOST_DESCRIBED = 10  # partitions whose statistics are worth a statement each


def partitions_of(session: Session, table: str) -> list[dict[str, str]]:
    """The table's partitions. A table that does not exist yet has none."""
    try:
        return session.partitions(table)
    except NoTable:
        return []
    except SqlError:
        # If it is there now, another run may have just made it.
        return [] if session.columns(table) is None else session.partitions(table)


def dates_of(
    session: Session, table: str, date_keys: Mapping[str, str], static_partitions: Sequence[Partition] = ()
) -> set[dt.date]:
    """The dates that have a partition. With `static_partitions`, only the dates that have one of those."""
    keys = tuple(date_keys.items())
    found = ((_date_of(keys, tuple(each.items())), each) for each in partitions_of(session, table))
    if not static_partitions:
        return {date for date, _each in found if date}
    columns = session.columns(table) or []
    return {date for date, each in found if date and is_among(each, _on(date, static_partitions), columns)}


def has_date(
    session: Session,
    table: str,
    date_keys: Mapping[str, str],
    date: dt.date,
    static_partitions: Sequence[Partition] = (),
) -> bool:
    found = _partitions_on(session, table, date_keys, date)
    columns = (static_partitions and session.columns(table)) or []
    return any(is_among(each, _on(date, static_partitions), columns) for each in found)


def _partitions_on(
    session: Session, table: str, date_keys: Mapping[str, str], date: dt.date
) -> list[dict[str, str]]:
    keys = tuple(date_keys.items())
    found = ((_date_of(keys, tuple(each.items())), each) for each in partitions_of(session, table))
    return [each for its_date, each in found if its_date and covers(date_keys, its_date, date)]


@functools.lru_cache(20_000)
def _date_of(
    date_keys: tuple[tuple[str, str], ...], partition: tuple[tuple[str, str], ...]
) -> dt.date | None:
    """Cached: tables share their dates, and parsing them would dominate reading the warehouse state."""
    return date_of(dict(date_keys), dict(partition))


def add_partitions(session: Session, table: str, some: Sequence[Partition]) -> None:
    for batch in batches(some, BATCH):
        clauses = "".join(map(clause, batch))
        session.execute(f"alter table {quoted_name(table)} add if not exists{clauses}")


def drop_partition(session: Session, table: str, partition: Partition) -> None:
    session.execute(f"alter table {quoted_name(table)} drop if exists{clause(partition)}")


def present(
    session: Session, table: str, columns: list[Column], static_partitions: Sequence[Partition]
) -> list[dict[str, str]]:
    return [each for each in session.partitions(table) if is_among(each, static_partitions, columns)]


def rows_by_statistics(session: Session, table: str, static_partitions: Sequence[Partition]) -> int | None:
    """The rows that Hive counted as it wrote the partitions that match."""
    return rows_counted(
        session, table, present(session, table, session.columns(table) or [], static_partitions)
    )


def rows_counted(session: Session, table: str, found: Sequence[Partition]) -> int | None:
    """The rows that Hive counted as it wrote these partitions, which must exist and be named in full.

    A write that counts nothing leaves the old `numRows`, and takes away only the mark that it is accurate.
    """
    if len(found) > MOST_DESCRIBED or any(map(is_null, found)):
        return None
    rows = 0
    for facts in (details(session, table, each) for each in found):
        accurate = '"BASIC_STATS":"true"' in facts.get("COLUMN_STATS_ACCURATE", "").replace("\\", "")
        if not (accurate and facts.get("numRows", "").isdigit()):
            return None
        rows += int(facts["numRows"])
    return rows


def unregistered(
    session: Session, table: str, columns: list[Column], static_partitions: Sequence[Partition]
) -> list[Partition]:
    """The fully named partitions that the table lacks. Adding one would bring back files in its folder."""
    keys, there = keys_of(columns), session.partitions(table)
    whole = [{key: part[key] for key in keys} for part in static_partitions if set(part) == set(keys)]
    return [part for part in whole if not any(is_among(each, [part], columns) for each in there)]


def static_partitions_on(
    session: Session,
    table: str,
    date_keys: Mapping[str, str],
    date: dt.date,
    static_partitions: Sequence[Partition],
) -> list[dict[str, str]]:
    """The date's static partitions, also as the table spells them: `month=3` for `month=03`."""
    found = _partitions_on(session, table, date_keys, date)
    own = named_on(date_keys, date, static_partitions)
    own += [{**part, **{key: each[key] for key in date_keys}} for each in found for part in own]
    return [dict(items) for items in dict.fromkeys(tuple(part.items()) for part in own)]


def named_on(
    date_keys: Mapping[str, str], date: dt.date, static_partitions: Sequence[Partition]
) -> list[dict[str, str]]:
    return [{**values_for(date_keys, date), **part} for part in _on(date, static_partitions) or [{}]]


def _on(date: dt.date, static_partitions: Sequence[Partition]) -> list[Partition]:
    return [{key: render(value, date) for key, value in part.items()} for part in static_partitions]


def is_among(partition: Partition, static_partitions: Sequence[Partition], columns: list[Column]) -> bool:
    numbers = {column.name for column in columns if column.type.endswith("int")}

    def matches(key: str, value: str) -> bool:
        found = partition.get(key, "")
        # Hive stores `hour=01` as 1 if the key is a number.
        return found.lstrip("0") == value.lstrip("0") if key in numbers else found == value

    return not static_partitions or any(
        all(matches(key, part[key]) for key in part) for part in static_partitions
    )
