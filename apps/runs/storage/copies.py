"""Copies of a table's rows, for backups and checkpoints: make one, compare with it, restore from it."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from apps.runs.storage import deletion, layout
from apps.runs.storage.layout import NULL_PARTITION, Partition, TableKind, clause, is_null, keys_of, where
from apps.runs.storage.partitions import add_partitions, is_among, present
from apps.warehouses.session import Session, SqlError
from lineage.model import Column
from lineage.sql.names import database_of, quoted, quoted_name

DEFINITION = "_like"  # the suffix of an empty table that keeps the original's partition keys and format


def copy(session: Session, table: str, to: str, static_partitions: Sequence[Partition] = ()) -> None:
    session.execute(f"create database if not exists {quoted(database_of(to))}")
    rows = f"select * from {quoted_name(table)}{where(static_partitions)}"
    # Hive's default text format would break a value that holds a line break.
    session.execute(f"create table {quoted_name(to)} stored as orc as {rows}")
    if _differ(session, table, to, static_partitions, []):
        text = _(
            "The copy {copy} does not have as many rows as {table}. Stop whatever else writes to the "
            "table, then try again."
        )
        raise SqlError(text.format(table=table, copy=to))


def drop_copy(session: Session, name: str) -> None:
    for each in (name, name + DEFINITION):
        session.execute(f"drop table if exists {quoted_name(each)}")


def restore(
    session: Session,
    table: str,
    source: str,
    had: Sequence[Partition],
    static_partitions: Sequence[Partition],
) -> None:
    """Make the table equal to its copy `source`. `had` lists its partitions when the copy was made."""
    saved = columns_of_copy(session, source)
    columns = session.columns(table)
    if columns is None:  # its job drops it, and failed before making it again
        copy(session, source, table)
        return
    # Hive 2 cannot overwrite a transactional table.
    append = layout.kind_of(session, table) is TableKind.TRANSACTIONAL
    filled = _filled(session, source, keys_of(columns), static_partitions)
    if keys_of(columns):
        had = [each for each in had if is_among(each, static_partitions, columns)]
        # An overwrite touches only the partitions that it has rows for.
        to_empty = [each for each in had if append or each not in filled]
        restore_partitions(session, table, columns, had, to_empty, static_partitions)
    elif append or not filled:
        deletion.empty(session, table, columns, {})
    if filled:
        target, values = _target(session, columns, saved, filled)
        session.execute(
            f"insert {'into' if append else 'overwrite'} table {quoted_name(table)}{target} "
            f"select {values} from {quoted_name(source)}{where(static_partitions)}"
        )
    if _differ(session, table, source, static_partitions, _comparable(columns, saved)):
        text = _(
            "{table} was restored from {copy}, but does not have the same rows. The copy is unharmed. "
            "Stop whatever else writes to the table, and see “What works” on the Warehouses page."
        )
        raise SqlError(text.format(table=table, copy=source))


def equals_copy(session: Session, table: str, source: str, static_partitions: Sequence[Partition]) -> bool:
    """Whether the rows are provably the same."""
    columns, saved = session.columns(table), session.columns(source)
    if not (columns and saved and len(columns) == len(saved) == len(_comparable(columns, saved))):
        return False
    return not _differ(session, table, source, static_partitions, columns)


def columns_of_copy(session: Session, source: str) -> list[Column]:
    if columns := session.columns(source):
        return columns
    raise SqlError(_("The copy {copy} is no longer in the warehouse.").format(copy=source))


def restore_partitions(
    session: Session,
    table: str,
    columns: list[Column],
    had: Sequence[Partition],
    to_empty: Sequence[Partition],
    static_partitions: Sequence[Partition],
) -> None:
    there = present(session, table, columns, static_partitions)
    for partition in there:
        if partition not in had:
            deletion.remove(session, table, columns, partition)
    # Overwriting a partition that is not registered would add to an external table's leftover files.
    add_partitions(session, table, [each for each in had if each not in there and not is_null(each)])
    for each in to_empty:
        deletion.empty(session, table, columns, each)


def _filled(
    session: Session, source: str, keys: list[str], static_partitions: Sequence[Partition]
) -> list[Partition]:
    """The partitions that a copy has rows for. A table without keys is one partition."""
    if not keys:
        return [{}] if deletion.any_rows(session, source, []) else []
    texts = ", ".join(f"cast({quoted(key)} as string)" for key in keys)
    rows = session.execute(f"select distinct {texts} from {quoted_name(source)}{where(static_partitions)}")
    return [{key: value or NULL_PARTITION for key, value in zip(keys, row, strict=True)} for row in rows]


def _target(
    session: Session, columns: list[Column], saved: list[Column], filled: list[Partition]
) -> tuple[str, str]:
    """The partition clause and the values of an insert into the `filled` partitions."""
    static = len(filled) == 1 and not is_null(filled[0])
    names = {column.name for column in saved}  # a column added since is NULL, as it was for the old rows
    values = ", ".join(
        quoted(each.name) if each.name in names else f"cast(null as {each.type})"
        for each in columns
        if not (static and each.is_partition)
    )
    if static:
        return clause(filled[0]), values
    most = max(1000, len(filled))
    for setting in (
        "hive.exec.dynamic.partition=true",
        "hive.exec.dynamic.partition.mode=nonstrict",
        f"hive.exec.max.dynamic.partitions={most}",
        f"hive.exec.max.dynamic.partitions.pernode={most}",
        # Spark would otherwise delete every other partition of a table made with `USING`.
        "spark.sql.sources.partitionOverwriteMode=dynamic",
    ):
        layout.try_to_set(session, setting)
    return f" partition ({', '.join(map(quoted, keys_of(columns)))})", values


def _comparable(columns: list[Column], saved: list[Column]) -> list[Column]:
    """The columns that both tables have, except arrays, maps and structs, which cannot be grouped by."""
    types = {(each.name, each.type) for each in saved}
    return [each for each in columns if (each.name, each.type) in types and "<" not in each.type]


def _differ(
    session: Session, one: str, other: str, static_partitions: Sequence[Partition], by: list[Column]
) -> bool:
    """Whether two tables' rows differ in these columns or, with none, in number. It reads each once."""
    names = [f"c{number}" for number in range(len(by))]
    # A CSV table writes NULL as an empty string.
    values = [
        f"coalesce({quoted(each.name)}, '')" if each.type == "string" else quoted(each.name) for each in by
    ]
    items = "".join(f", {value} as {name}" for value, name in zip(values, names, strict=True))
    both = " union all ".join(
        f"select {sign} as sign{items} from {quoted_name(table)}{where(static_partitions)}"
        for sign, table in ((1, one), (-1, other))
    )
    groups = f" group by {', '.join(names)}" if by else ""
    balances = f"select sum(sign) as balance from ({both}) signed_rows{groups}"
    return bool(session.execute(f"select 1 from ({balances}) balances where balance <> 0 limit 1"))
