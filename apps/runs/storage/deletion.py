"""Deletion of a table's or a date's rows. It tries several methods, since none works on every server."""

import datetime as dt
from collections.abc import Callable, Mapping, Sequence

from django.utils.translation import gettext as _

from apps.runs.storage import layout
from apps.runs.storage.layout import Partition, TableKind, clause, condition, is_null, keys_of, where
from apps.runs.storage.partitions import (
    add_partitions,
    drop_partition,
    named_on,
    present,
    static_partitions_on,
    unregistered,
)
from apps.warehouses.session import ExecutionError, Session, SqlError
from lineage.model import Column
from lineage.sql.literals import literal
from lineage.sql.names import quoted, quoted_name

Method = Callable[[Session, str, list[Column], Partition], None]

EMPTY_FILE = f"{layout.DATABASE}.empty_file"
READS_EMPTY_FILES = {"text", "csv", "json", "lzo", "orc", "avro"}  # Parquet's reader wants a footer


def has_rows(session: Session, table: str, partition: Partition | None = None) -> bool:
    return has_rows_in(session, table, [partition] if partition else [])


def has_rows_in(session: Session, table: str, static_partitions: Sequence[Partition]) -> bool:
    return session.columns(table) is not None and any_rows(session, table, static_partitions)


def any_rows(session: Session, table: str, static_partitions: Sequence[Partition]) -> bool:
    """Whether a table that is known to exist has rows."""
    return bool(session.execute(f"select 1 from {quoted_name(table)}{where(static_partitions)} limit 1"))


def empty_date(
    session: Session,
    table: str,
    date_keys: Mapping[str, str],
    date: dt.date,
    static_partitions: Sequence[Partition],
    overwritten: bool = False,
    unregister: bool = False,
) -> None:
    """Drop the date's partitions, and delete their files so that a new partition cannot pick them up.

    A partition with a custom location or with empty files is emptied but not dropped. `unregister` drops it
    too, for a job whose `add partition` would fail, or whose `insert … if not exists` would do nothing.
    If the job is about to overwrite a partition that it names in full (`overwritten`), its rows are left.
    """
    columns = session.columns(table)
    if columns is None:
        return
    own = static_partitions_on(session, table, date_keys, date, static_partitions)
    add_partitions(session, table, unregistered(session, table, columns, own))
    for partition in present(session, table, columns, own):
        if not (overwritten and partition in named_on(date_keys, date, static_partitions)):
            remove(session, table, columns, partition, unregister)


def clear(session: Session, table: str, static_partitions: Sequence[Partition]) -> None:
    columns = session.columns(table)
    if columns and keys_of(columns):
        for partition in present(session, table, columns, static_partitions):
            remove(session, table, columns, partition)
    elif columns:
        empty(session, table, columns, {})


def remove(
    session: Session, table: str, columns: list[Column], partition: Partition, unregister: bool = False
) -> None:
    empty(session, table, columns, partition)  # dropping keeps an external table's files
    if unregister or not _must_stay(session, table, partition):
        drop_partition(session, table, partition)


def _must_stay(session: Session, table: str, partition: Partition) -> bool:
    if layout.own_location(session, table, partition):
        return True
    # Hive 2 cannot write a new partition into a folder that has files, even the empty ones of buckets.
    return (
        not is_null(partition)
        and layout.details(session, table, partition).get("numFiles", "0") != "0"
        and layout.kind_of(session, table) is TableKind.EXTERNAL
    )


def empty(session: Session, table: str, columns: list[Column], partition: Partition) -> None:
    """Try each method until the rows are gone. The partition stays registered, at its location."""
    if not any_rows(session, table, [partition]):
        return
    errors = []
    for method in METHODS[layout.kind_of(session, table)]:
        try:
            method(session, table, columns, partition)
        except SqlError as error:
            errors.append(error)
        if not any_rows(session, table, [partition]):
            return
    text = _(
        "Tierline could not empty {table}, so it stopped before writing there. "
        "Move its files away yourself, then try again."
    )
    kind = ExecutionError if any(isinstance(each, ExecutionError) for each in errors) else SqlError
    raise kind("\n".join([text.format(table=table + clause(partition)), *map(str, errors)]))


def _truncate(session: Session, table: str, columns: list[Column], partition: Partition) -> None:
    """Under SQL-standard authorization, only the table's owner may truncate it."""
    session.execute(f"truncate table {quoted_name(table)}{clause(partition)}")


def _delete(session: Session, table: str, columns: list[Column], partition: Partition) -> None:
    session.execute(f"delete from {quoted_name(table)}{where([partition])}")


def _overwrite(session: Session, table: str, columns: list[Column], partition: Partition) -> None:
    # With no rows, Hive 3.1 on Tez makes no output folder, and then keeps the old files (HIVE-18702).
    # The step that merges small files makes that folder.
    layout.try_to_set(session, "hive.merge.tezfiles=true")
    overwrite = f"insert overwrite table {quoted_name(table)}{clause(partition)} select"
    plain = [each for each in columns if not each.is_partition]
    try:
        names = ", ".join(quoted(each.name) for each in plain)
        session.execute(
            f"{overwrite} {names} from {quoted_name(table)} where {condition(partition)} and 1 = 0"
        )
    except SqlError as error:
        if "also being read from" not in str(error):
            raise
        # Spark will not overwrite what it reads. Unlike Hive, it can cast to any type.
        nulls = ", ".join(f"cast(null as {each.type})" for each in plain)
        session.execute(f"{overwrite} {nulls} where 1 = 0")


def _load_empty_file(session: Session, table: str, columns: list[Column], partition: Partition) -> None:
    """`load data … overwrite` deletes the old files whenever it has a new one, even of no bytes."""
    if not (found := session.describe(table)) or found.format not in READS_EMPTY_FILES:
        return
    layout.try_to_set(session, "hive.fileformat.check=false")  # or an ORC table refuses the file
    session.execute(f"create database if not exists {layout.DATABASE}")
    session.execute(f"drop table if exists {EMPTY_FILE}")
    # This format writes no line ends, so one empty string makes an empty file, without `dfs`.
    session.execute(
        f"create temporary table {EMPTY_FILE} stored as "
        "inputformat 'org.apache.hadoop.mapred.TextInputFormat' "
        "outputformat 'org.apache.hadoop.hive.ql.io.HiveBinaryOutputFormat' as select '' as blank"
    )
    folder = literal(layout.location_of(session, EMPTY_FILE))
    session.execute(f"load data inpath {folder} overwrite into table {quoted_name(table)}{clause(partition)}")


METHODS: dict[TableKind, list[Method]] = {
    TableKind.MANAGED: [_truncate, _overwrite, _load_empty_file],
    TableKind.EXTERNAL: [_overwrite, _load_empty_file],
    TableKind.TRANSACTIONAL: [_truncate, _delete, _overwrite],
    TableKind.OTHER: [_truncate, _overwrite, _delete],
}
