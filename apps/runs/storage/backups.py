"""Backups in the warehouse: a copy of the rows, partitions and definition that a run may replace."""

import datetime as dt
from collections.abc import Mapping, Sequence
from typing import NotRequired, TypedDict

from django.utils.translation import gettext as _

from apps.runs.storage import copies, deletion, layout
from apps.runs.storage.layout import Partition, TableKind, clause, keys_of
from apps.runs.storage.partitions import (
    add_partitions,
    drop_partition,
    is_among,
    present,
    static_partitions_on,
    unregistered,
)
from apps.warehouses.session import Denied, Session, SqlError
from lineage.model import Column
from lineage.sql.literals import literal
from lineage.sql.names import database_of, quoted, quoted_name


class SavedPartition(TypedDict):
    values: dict[str, str]
    location: str | None  # empty for the usual folder; None if the job cannot change it
    registered: bool  # false if only its files were there, left by a dropped partition


class SavedDefinition(TypedDict):
    like: str  # an empty table with the same columns, keys and format
    external: bool
    location: str


class BackupContents(TypedDict):
    """What a backup found, and all that `put_back` needs. It can be stored as JSON."""

    copy: str  # empty if there were no rows
    parts: list[dict[str, str]]  # the static partitions that it covers
    partitions: list[SavedPartition]
    definition: NotRequired[SavedDefinition | None]  # if its job may redefine it; None if it was missing


def back_up(
    session: Session,
    table: str,
    to: str,
    date_keys: Mapping[str, str],
    date: dt.date,
    static_partitions: Sequence[Partition],
    keep_added: bool = False,
) -> BackupContents:
    """Copy all that `empty_date` would remove into the table `to`, replacing any earlier copy.

    A missing partition is added, to see whether its folder has rows. If it has none, it is dropped again:
    now or, with `keep_added`, by `put_back`.
    """
    own = static_partitions_on(session, table, date_keys, date, static_partitions)
    contents = BackupContents(copy="", parts=own, partitions=[])
    columns = session.columns(table)
    if columns is None:
        return contents
    absent, found = unregistered(session, table, columns, own), present(session, table, columns, own)
    add_partitions(session, table, absent)
    empty = [each for each in absent if not deletion.any_rows(session, table, [each])]
    for partition in [] if keep_added else empty:
        drop_partition(session, table, partition)
    if filled := [each for each in absent if each not in empty]:
        found += [each for each in present(session, table, columns, filled) if each not in found]
    contents["partitions"] = [
        SavedPartition(
            values=each,
            location=layout.own_location(session, table, each),
            registered=not (absent and is_among(each, absent, columns)),
        )
        for each in found
    ]
    if contents["partitions"] and deletion.any_rows(session, table, own):
        copies.drop_copy(session, to)
        copies.copy(session, table, to, own)
        contents["copy"] = to
    return contents


def back_up_table(
    session: Session,
    table: str,
    to: str,
    static_partitions: Sequence[Partition],
    checkpoint: str = "",
    redefined: bool = True,
) -> BackupContents:
    """Back up an undated table. A `checkpoint` with the same rows serves as the copy.

    If the job may leave the table `redefined`, by `drop`, `create` or `alter`, its definition and each
    partition's location are saved too.
    """
    contents = BackupContents(copy="", parts=[dict(part) for part in static_partitions], partitions=[])
    columns = session.columns(table)
    if columns is None:
        return {**contents, "definition": None} if redefined else contents
    copies.drop_copy(session, to)
    if redefined and (kind := layout.kind_of(session, table)) is not TableKind.OTHER:
        like = to + copies.DEFINITION
        session.execute(f"create database if not exists {quoted(database_of(to))}")
        session.execute(f"create table {quoted_name(like)} like {quoted_name(table)}")
        location = layout.location_of(session, table)
        contents["definition"] = SavedDefinition(
            like=like, external=kind is TableKind.EXTERNAL, location=location
        )
    for each in present(session, table, columns, static_partitions):
        own_location = layout.own_location(session, table, each) if redefined else None
        contents["partitions"].append(SavedPartition(values=each, location=own_location, registered=True))
    if not deletion.any_rows(session, table, static_partitions):
        return contents
    if checkpoint and copies.equals_copy(session, table, checkpoint, static_partitions):
        return {**contents, "copy": checkpoint}
    copies.copy(session, table, to, static_partitions)
    return {**contents, "copy": to}


def put_back(session: Session, table: str, contents: BackupContents) -> None:
    """Restore the backup's rows, partitions and locations. Rows that already match are not rewritten."""
    source, static_partitions = contents["copy"], contents["parts"]
    if source:
        copies.columns_of_copy(session, source)  # fail before removing anything, if the copy is gone
    if "definition" in contents:
        _redefine(session, table, contents["definition"])
    columns = session.columns(table)
    if columns is None:
        if source:
            text = _(
                "{table} is no longer in the warehouse. Its rows are still in {copy}. Create the table "
                "again, and Tierline restores them."
            )
            raise SqlError(text.format(table=table, copy=source))
        return
    had = [each["values"] for each in contents["partitions"]]
    if keys_of(columns):
        _relocate(session, table, columns, contents)
        copies.restore_partitions(session, table, columns, had, [] if source else had, static_partitions)
    elif not source:
        deletion.empty(session, table, columns, {})
    if source and not copies.equals_copy(session, table, source, static_partitions):
        copies.restore(session, table, source, had, static_partitions)
    for each in contents["partitions"]:
        # Dropping a managed table's partition would delete the files.
        if not each["registered"] and layout.kind_of(session, table) is TableKind.EXTERNAL:
            drop_partition(session, table, each["values"])


def _relocate(session: Session, table: str, columns: list[Column], contents: BackupContents) -> None:
    """Drop the partitions that are new or have moved, and add those that had a location of their own."""
    saved = {tuple(each["values"].items()): each["location"] for each in contents["partitions"]}
    for partition in present(session, table, columns, contents["parts"]):
        before = saved.get(tuple(partition.items()), False)
        if before is None or before == (location := layout.own_location(session, table, partition)):
            continue
        # A job that redefines a table may have pointed it at someone else's files.
        if not (location and "definition" in contents):
            deletion.empty(session, table, columns, partition)
        drop_partition(session, table, partition)
    for each in contents["partitions"]:
        if each["location"]:
            place = f"{clause(each['values'])} location {literal(each['location'])}"
            session.execute(f"alter table {quoted_name(table)} add if not exists{place}")


def _redefine(session: Session, table: str, saved: SavedDefinition | None) -> None:
    """Undo a job's `drop`, `create` or `alter`."""
    name, like = quoted_name(table), saved and copies.columns_of_copy(session, saved["like"])
    if columns := session.columns(table):
        external = layout.kind_of(session, table) is TableKind.EXTERNAL
        moved = saved and layout.location_of(session, table) != saved["location"]
        if saved and like and not moved and (external, _shape(columns)) == (saved["external"], _shape(like)):
            return
        if not external and (moved or (saved and saved["external"])):  # so that the drop keeps the files
            session.execute(f"alter table {name} set tblproperties ('EXTERNAL' = 'TRUE')")
        session.execute(f"drop table {name}")
    if saved:
        create = f"create {'external ' * saved['external']}table {name} like {quoted_name(saved['like'])}"
        try:
            session.execute(f"{create} location {literal(saved['location'])}")
        except Denied:  # authorization lets only a folder's owner name it, even the usual one
            session.execute(create)


def _shape(columns: list[Column]) -> list[tuple[str, str, bool]]:
    return [(each.name, each.type, each.is_partition) for each in columns]
