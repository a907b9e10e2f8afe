"""The HiveQL with which Tierline itself empties, copies and restores tables."""

import datetime as dt
import functools
from collections.abc import Mapping, Sequence

from django.utils.translation import gettext as _

from apps.base.bulk import batches
from apps.warehouses.session import Session, SqlError
from lineage import partitions
from lineage.dates import render
from lineage.model import Column
from lineage.partitions import quoted_name

Partition = Mapping[str, str]

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
BATCH = 200  # partitions added by one statement


def partitions_of(session: Session, table: str) -> list[dict[str, str]]:
    """A table that does not exist yet has none."""
    try:
        return session.partitions(table)
    except SqlError:
        # If it is there now, another run may have just made it.
        return [] if session.columns(table) is None else session.partitions(table)


def dates_of(
    session: Session, table: str, date_keys: Mapping[str, str], parts: Sequence[Partition] = ()
) -> set[dt.date]:
    """With `parts`, only the dates that have one of those sub-partitions."""
    keys = tuple(date_keys.items())
    found = ((_date_of(keys, tuple(each.items())), each) for each in partitions_of(session, table))
    if not parts:
        return {date for date, _each in found if date}
    columns = session.columns(table) or []
    return {date for date, each in found if date and _is_among(each, _on(date, parts), columns)}


@functools.lru_cache(20_000)
def _date_of(
    date_keys: tuple[tuple[str, str], ...], partition: tuple[tuple[str, str], ...]
) -> dt.date | None:
    """Tables share their dates, and parsing each one's again would be most of a survey's time."""
    return partitions.date_of(dict(date_keys), dict(partition))


def has_rows(session: Session, table: str, partition: Partition | None = None) -> bool:
    if session.columns(table) is None:
        return False
    return bool(session.execute(f"select 1 from {quoted_name(table)}{_where(partition)} limit 1"))


def has_own_rows(session: Session, table: str, parts: Sequence[Partition]) -> bool:
    return any(has_rows(session, table, part) for part in parts or [{}])


def empty_date(
    session: Session,
    table: str,
    date_keys: Mapping[str, str],
    date: dt.date,
    parts: Sequence[Partition],
    overwritten: bool = False,
) -> None:
    """Leave the date, or these `parts` of it, with no partition, nor files that a new one would pick up.

    A date that is one partition, and about to be `overwritten`, only needs to be registered.
    """
    columns = session.columns(table)
    if columns is None:
        return
    values = partitions.values_for(date_keys, date)
    found = [each for each in session.partitions(table) if partitions.date_of(date_keys, each) == date]
    if not found and len(_keys(columns)) == len(values):
        # An external table keeps a dropped partition's files, and they come back with it.
        found = [values]
        add_partitions(session, table, found)
    # An empty partition is not enough: `add partition` would fail, and `insert … if not exists` skip it.
    for partition in found:
        if _is_among(partition, _on(date, parts), columns) and not (overwritten and partition == values):
            _remove(session, table, columns, partition)


def copy(session: Session, table: str, to: str, partition: Partition | None = None) -> None:
    session.execute(f"create database if not exists {quoted_name(to.partition('.')[0])}")
    # Hive's default text format would break a value that holds a line break.
    session.execute(
        f"create table {quoted_name(to)} stored as orc "
        f"as select * from {quoted_name(table)}{_where(partition)}"
    )


def drop_copy(session: Session, name: str) -> None:
    session.execute(f"drop table if exists {quoted_name(name)}")


def clear(session: Session, table: str, parts: Sequence[Partition]) -> None:
    columns = session.columns(table)
    if columns and _keys(columns):
        for partition in session.partitions(table):
            if _is_among(partition, parts, columns):
                _remove(session, table, columns, partition)
    elif columns:
        _empty(session, table, columns, {})


def restore(
    session: Session, table: str, source: str, had: Sequence[Partition], parts: Sequence[Partition]
) -> None:
    """Make the table, or these `parts` of it, equal to its copy `source`, which `had` these partitions."""
    saved = session.columns(source)
    if saved is None:
        raise SqlError(_("The checkpoint {copy} is no longer in the warehouse.").format(copy=source))
    columns = session.columns(table)
    if columns is None:  # its job drops it, and failed before making it again
        session.execute(f"create table {quoted_name(table)} as select * from {quoted_name(source)}")
        return
    names = {column.name for column in saved}  # a column added since is NULL, as it was for the old rows
    values = ", ".join(
        partitions.quoted(each.name) if each.name in names else f"cast(null as {each.type})"
        for each in columns
    )
    into = quoted_name(table)
    if keys := ", ".join(map(partitions.quoted, _keys(columns))):
        _restore_partitions(session, table, columns, source, had, parts)
        into += f" partition ({keys})"
    ours = " or ".join(" and ".join(_equalities(part)) for part in parts)
    where = f" where {ours}" if ours else ""
    session.execute(f"insert overwrite table {into} select {values} from {quoted_name(source)}{where}")


def _restore_partitions(
    session: Session,
    table: str,
    columns: list[Column],
    source: str,
    had: Sequence[Partition],
    parts: Sequence[Partition],
) -> None:
    """A dynamic overwrite touches only the partitions it has rows for, so this sees to the others."""
    keys = _keys(columns)
    texts = ", ".join(f"cast({partitions.quoted(key)} as string)" for key in keys)
    filled = {
        tuple(value or NULL_PARTITION for value in row)
        for row in session.execute(f"select distinct {texts} from {quoted_name(source)}")
    }
    had = [each for each in had if _is_among(each, parts, columns)]
    present = [each for each in session.partitions(table) if _is_among(each, parts, columns)]
    for partition in present:
        if partition not in had:
            _remove(session, table, columns, partition)
    # Overwriting a partition that is not registered would add to an external table's leftover files.
    add_partitions(session, table, [each for each in had if each not in present and not _is_null(each)])
    for each in had:
        if tuple(each[key] for key in keys) not in filled:
            _empty(session, table, columns, each)
    most = max(1000, len(had))
    session.execute("set hive.exec.dynamic.partition=true")
    session.execute("set hive.exec.dynamic.partition.mode=nonstrict")
    session.execute(f"set hive.exec.max.dynamic.partitions={most}")
    session.execute(f"set hive.exec.max.dynamic.partitions.pernode={most}")


def add_partitions(session: Session, table: str, some: Sequence[Partition]) -> None:
    for batch in batches(some, BATCH):
        clauses = "".join(map(_clause, batch))
        session.execute(f"alter table {quoted_name(table)} add if not exists{clauses}")


def drop_partition(session: Session, table: str, partition: Partition) -> None:
    session.execute(f"alter table {quoted_name(table)} drop if exists{_clause(partition)}")


def _remove(session: Session, table: str, columns: list[Column], partition: Partition) -> None:
    # Hive refuses to name the NULL partition in a write; it can only be dropped.
    if not _is_null(partition):
        _empty(session, table, columns, partition)  # dropping keeps an external table's files
    drop_partition(session, table, partition)


def _empty(session: Session, table: str, columns: list[Column], partition: Partition) -> None:
    if not has_rows(session, table, partition):
        return
    target = quoted_name(table) + _clause(partition)
    try:
        session.execute(f"truncate table {target}")
    except SqlError:  # an external table refuses; the slower way works on all
        plain = ", ".join(partitions.quoted(each.name) for each in columns if not each.is_partition)
        nothing = " and ".join([*_equalities(partition), "1 = 0"])
        overwrite = f"insert overwrite table {target} select"
        try:
            session.execute(f"{overwrite} {plain} from {quoted_name(table)} where {nothing}")
        except SqlError as error:
            if "also being read from" not in str(error):
                raise
            # Spark will not overwrite what it reads. Unlike Hive, it can cast to any type.
            nulls = ", ".join(f"cast(null as {each.type})" for each in columns if not each.is_partition)
            session.execute(f"{overwrite} {nulls} where 1 = 0")


def _on(date: dt.date, parts: Sequence[Partition]) -> list[Partition]:
    return [{key: render(value, date) for key, value in part.items()} for part in parts]


def _is_among(partition: Partition, parts: Sequence[Partition], columns: list[Column]) -> bool:
    numbers = {column.name for column in columns if column.type.endswith("int")}

    def matches(key: str, value: str) -> bool:
        found = partition.get(key, "")
        # Hive stores `hour=01` as 1 if the key is a number.
        return found.lstrip("0") == value.lstrip("0") if key in numbers else found == value

    return not parts or any(all(matches(key, part[key]) for key in part) for part in parts)


def _is_null(partition: Partition) -> bool:
    return NULL_PARTITION in partition.values()


def _keys(columns: list[Column]) -> list[str]:
    return [column.name for column in columns if column.is_partition]


def _clause(partition: Partition) -> str:
    return f" partition ({', '.join(_equalities(partition))})" if partition else ""


def _where(partition: Partition | None) -> str:
    return f" where {' and '.join(_equalities(partition))}" if partition else ""


def _equalities(partition: Partition) -> list[str]:
    return [f"{partitions.quoted(key)} = {partitions.literal(value)}" for key, value in partition.items()]
