"""Checkpoints: copies of undated tables, so that a rerun can start from an earlier date."""

import datetime as dt
import itertools
import re
import secrets
import time
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from django.db.models import Count, Exists, OuterRef, Q
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _

from apps.base.bulk import among
from apps.catalog.models import Table
from apps.etl.models import Job
from apps.runs import job_effects, storage
from apps.runs.locks import locked
from apps.runs.models import Backup, Checkpoint, Run, Takeover, Version
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from apps.warehouses.session import Session, SqlError
from lineage.hours import day_of, length_of
from lineage.sql.names import quoted_name

DATABASE = "tierline_checkpoints"
KEPT = 8  # the latest, and a week before it


def copy_name(table: Table, date: dt.date) -> str:
    """A new name each time, so that the old copy stays until the new one is complete."""
    readable = re.sub(r"[^a-z0-9]+", "_", table.name).strip("_")[-90:]
    return f"{DATABASE}.{readable}_{re.sub('[-T]', '', str(date))}_{secrets.token_hex(4)}"


def make(session: Session, warehouse: Warehouse, table: Table, date: dt.date) -> Checkpoint:
    """Copy the table. Plans use the checkpoint only after `keep`; without that, `expire` drops it."""
    checkpoint = Checkpoint.objects.create(
        warehouse=warehouse,
        table=table,
        date=date,
        copy=copy_name(table, date),
        partitions=session.partitions(table.name),
    )
    began = time.monotonic()
    storage.copy(session, table.name, checkpoint.copy)
    checkpoint.took = dt.timedelta(seconds=time.monotonic() - began)
    checkpoint.size, checkpoint.rows = measure(session, warehouse, checkpoint.copy)
    checkpoint.save(update_fields=["took", "size", "rows"])
    return checkpoint


def measure(session: Session, warehouse: Warehouse, table: str) -> tuple[int | None, int | None]:
    """A table's bytes and rows, from Hive's statistics. Embedded tables have no size of their own."""
    if warehouse.embedded:
        return None, session.execute(f"select count(*) from {quoted_name(table)}")[0][0]
    noted = {
        row[0]: str(row[1]).strip() for row in session.execute(f"show tblproperties {quoted_name(table)}")
    }
    size, rows = (
        int(noted[key]) if noted.get(key, "").isdigit() else None for key in ("totalSize", "numRows")
    )
    return size, rows


def keep(checkpoint: Checkpoint) -> None:
    discard(checkpoint.table, [checkpoint.date])
    checkpoint.state = Checkpoint.State.KEPT
    checkpoint.save(update_fields=["state"])


def discard(table: Table, dates: list[dt.date]) -> None:
    table.checkpoints.filter(date__in=dates, state=Checkpoint.State.KEPT).update(
        state=Checkpoint.State.DISCARDED
    )


def keep_as_backups(some: Collection[Checkpoint]) -> None:
    """No plan uses these any more, and their copies stay until a steward drops them."""
    Backup.objects.bulk_create(
        Backup(
            warehouse_id=each.warehouse_id,
            table_id=each.table_id,
            date=each.date,
            copy=each.copy,
            state=Backup.State.KEPT,
        )
        for each in some
    )
    Checkpoint.objects.filter(pk__in=among(each.pk for each in some)).delete()


def restore(session: Session, table: Table, date: dt.date | None) -> None:
    """Restore the table from its checkpoint of the date. With no date, empty it."""
    # Restore only the job's own static partitions, since something else may load the others.
    static_partitions = [
        part
        for job in table.writers.filter(active=True)
        for part in job.spec.static_partitions_of(table.name)
    ]
    if date is None:
        storage.clear(session, table.name, static_partitions)
        return
    # A discarded checkpoint will do: a newer plan may have discarded one that an older run still needs.
    checkpoint = table.checkpoints.filter(date=date).exclude(state=Checkpoint.State.MAKING).first()
    if not checkpoint:
        raise SqlError(_("{table} has no checkpoint of {date}.").format(table=table, date=date))
    storage.restore(session, table.name, checkpoint.copy, checkpoint.partitions, static_partitions)


def expire(warehouse: Warehouse) -> bool:
    """Drop the copies that no plan can need, and say whether there were any."""
    running = Run.objects.filter(plan__warehouse=warehouse, state=Run.State.RUNNING)
    if running.exists() or not _useless(warehouse):  # the usual case, which needs no lock
        return False
    with locked(warehouse):
        if running.exists():
            return False  # the last run to end calls this again
        useless = _useless(warehouse)
        warehouse.checkpoints.filter(pk__in=[each.pk for each in useless]).update(
            state=Checkpoint.State.MAKING  # so that no plan uses it, even if the drop fails
        )
    if useless:
        with connect(warehouse) as session:
            for checkpoint in useless:
                storage.drop_copy(session, checkpoint.copy)
                checkpoint.delete()
    return bool(useless)


def _useless(warehouse: Warehouse) -> list[Checkpoint]:
    tables = warehouse.checkpoints.order_by().values_list("table", Coalesce("table__retention__kept", KEPT))
    counts = tables.annotate(kept=Count("pk", filter=Q(state=Checkpoint.State.KEPT)), copies=Count("pk"))
    most = {table: most for table, most, kept, copies in counts if kept < copies or kept > most}
    if not most:
        return []
    wanted = _wanted_dates(warehouse, set(most))
    copies = (
        warehouse.checkpoints.filter(table__in=most).defer("partitions").order_by("table_id", "-date", "-pk")
    )
    backups = set(Backup.objects.filter(checkpoint__isnull=False).values_list("checkpoint", flat=True))
    return [
        each
        for table, newest_first in itertools.groupby(copies, lambda each: each.table_id)
        for each in _spare(list(newest_first), most[table], wanted[table])
        if each.pk not in backups
    ]


class Wanted(NamedTuple):
    """The dates of one table that may yet be restored, or rebuilt."""

    exactly: set[dt.date]  # these need the checkpoint of that very date, even if it was discarded
    as_of: set[dt.date]  # these need the newest checkpoint on or before the date


def _wanted_dates(warehouse: Warehouse, tables: set[int]) -> dict[int, Wanted]:
    wanted = {table: Wanted(set(), set()) for table in tables}
    unfinished = Run.objects.unfinished().filter(plan__warehouse=warehouse).order_by()
    later = Version.objects.loaded().filter(table=OuterRef("table"), date__gt=OuterRef("date"))
    # If replaying a stale latest date fails, the table goes back to the old checkpoint of that date.
    latest = Version.objects.stale().loaded().filter(~Exists(later))
    for rows in (latest, unfinished.filter(action=Run.Action.RESTORE)):
        for table, date in rows.filter(table__in=tables).values_list("table", "date"):
            if date:  # a restore with no date empties the table
                wanted[table].exactly.add(date)
    # No run can rebuild the rows that a table had at its takeover.
    for table, date in Takeover.objects.filter(table__in=tables).values_list("table", "date"):
        if date:
            wanted[table].as_of.add(date)
    pending = defaultdict(set)
    marks = Version.objects.stale().filter(stale_in__warehouse=warehouse, table__writers__active=True)
    for job, date in {*marks.values_list("table__writers", "date"), *unfinished.values_list("job", "date")}:
        if date:
            pending[job].add(date)
    for uses in (Job.reads.through, Job.writes.through):
        for job, table in uses.objects.filter(table__in=tables, job__active=True).values_list("job", "table"):
            wanted[table].as_of.update(pending[job], (date - length_of(date) for date in pending[job]))
    # The run that rebuilds a date first takes the figures of its old checkpoint.
    for writer in Job.objects.filter(active=True, writes__in=tables):
        if dates := pending[writer.pk]:
            undated = Table.objects.filter(pk__in=tables, name__in=job_effects.undated(writer.spec))
            for table in undated.values_list("pk", flat=True):
                wanted[table].exactly.update(dates)
    return wanted


def _spare(newest_first: list[Checkpoint], most: int, wanted: Wanted) -> list[Checkpoint]:
    kept = [each for each in newest_first if each.state == Checkpoint.State.KEPT]
    whole = kept + [each for each in newest_first if each.state == Checkpoint.State.DISCARDED]
    last_of_day = {day_of(each.date): each for each in reversed(kept)}  # more than `kept[:most]` if hourly
    needed = [
        *kept[:most],
        *list(last_of_day.values())[-most:],
        *(next((each for each in kept if each.date <= date), None) for date in wanted.as_of),
        *(next((each for each in whole if each.date == date), None) for date in wanted.exactly),
    ]
    return [each for each in newest_first if each not in needed]
