"""The HiveQL with which Tierline itself empties, copies and restores tables.

A server can report success and leave the rows as they were. So each operation checks the rows afterwards,
and raises `SqlError` if they are wrong. Each is safe to repeat after an interruption.

`static_partitions` limits an operation to the partitions with these key values. Empty means the whole table.
"""

from apps.runs.storage.backups import BackupContents, back_up, back_up_table, put_back
from apps.runs.storage.copies import copy, drop_copy, restore
from apps.runs.storage.deletion import clear, empty, empty_date, has_rows, has_rows_in
from apps.runs.storage.layout import DATABASE, Partition, TableKind, kind_of, where
from apps.runs.storage.partitions import (
    add_partitions,
    dates_of,
    drop_partition,
    has_date,
    named_on,
    partitions_of,
    rows_by_statistics,
    rows_counted,
    static_partitions_on,
)

__all__ = [
    "DATABASE",
    "BackupContents",
    "Partition",
    "TableKind",
    "add_partitions",
    "back_up",
    "back_up_table",
    "clear",
    "copy",
    "dates_of",
    "drop_copy",
    "drop_partition",
    "empty",
    "empty_date",
    "has_date",
    "has_rows",
    "has_rows_in",
    "kind_of",
    "named_on",
    "partitions_of",
    "put_back",
    "restore",
    "rows_by_statistics",
    "rows_counted",
    "static_partitions_on",
    "where",
]
