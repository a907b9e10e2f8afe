"""Copies of undated tables, so that a rerun can start from an earlier date."""

import datetime as dt
import itertools
import re
import secrets
import time

from django.db.models import Min
from django.utils.translation import gettext as _

from apps.catalog.models import Table
from apps.runs import storage
from apps.runs.locks import locked
from apps.runs.models import Checkpoint, Retention, Run, Version
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from apps.warehouses.session import Session, SqlError

DATABASE = "tierline_checkpoints"
KEPT = 8  # the latest, and a week before it


def copy_name(table: Table, date: dt.date) -> str:
    """A name never used before, so that a new copy is whole before it replaces the old."""
    readable = re.sub(r"[^a-z0-9]+", "_", table.name).strip("_")[-90:]
    return f"{DATABASE}.{readable}_{date:%Y%m%d}_{secrets.token_hex(4)}"


def make(session: Session, warehouse: Warehouse, table: Table, date: dt.date) -> Checkpoint:
    """Copy the table. The checkpoint does not count until `keep`, but is cleared away if that never comes."""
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
    checkpoint.size, checkpoint.rows = _measure(session, warehouse, checkpoint.copy)
    checkpoint.save(update_fields=["took", "size", "rows"])
    return checkpoint


def _measure(session: Session, warehouse: Warehouse, copy: str) -> tuple[int | None, int | None]:
    """Its bytes and rows. Hive notes both as it writes; the embedded tables all share one file."""
    if warehouse.embedded:
        return None, session.execute(f"select count(*) from {copy}")[0][0]
    noted = {row[0]: str(row[1]).strip() for row in session.execute(f"show tblproperties {copy}")}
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


def restore(session: Session, table: Table, date: dt.date | None) -> None:
    """Put the table back as it was on the date; with no date, as it was before its first."""
    # Something else may load the partitions that its job does not.
    parts = [part for job in table.writers.filter(active=True) for part in job.spec.parts_of(table.name)]
    if date is None:
        storage.clear(session, table.name, parts)
        return
    # A run that a newer plan lets finish may need one that the plan has discarded.
    checkpoint = table.checkpoints.filter(date=date).exclude(state=Checkpoint.State.MAKING).first()
    if not checkpoint:
        raise SqlError(_("{table} has no checkpoint of {date}.").format(table=table, date=date))
    storage.restore(session, table.name, checkpoint.copy, checkpoint.partitions, parts)


def expire(warehouse: Warehouse) -> bool:
    """Drop the copies that no plan can need, and say whether there were any."""
    with locked(warehouse):
        if Run.objects.unfinished().filter(plan__warehouse=warehouse).exists():
            return False
        warehouse.checkpoints.filter(pk__in=_too_old(warehouse)).update(state=Checkpoint.State.DISCARDED)
        useless = list(warehouse.checkpoints.exclude(state=Checkpoint.State.KEPT))
    if useless:
        with connect(warehouse) as session:
            for checkpoint in useless:
                storage.drop_copy(session, checkpoint.copy)
                checkpoint.delete()
    return bool(useless)


def _too_old(warehouse: Warehouse) -> list[int]:
    """A plan that failed is taken up again from its oldest mark, and needs the checkpoint before that."""
    oldest_mark = (
        Version.objects.stale().filter(stale_in__warehouse=warehouse).aggregate(date=Min("date"))["date"]
    )
    kept = warehouse.checkpoints.filter(state=Checkpoint.State.KEPT).order_by("table_id", "-date")
    chosen = dict(Retention.objects.values_list("table", "kept"))
    old = []
    for table, rows in itertools.groupby(kept.values_list("table", "date", "pk"), lambda row: row[0]):
        newest_first = list(rows)
        needed = sum(date >= oldest_mark for _t, date, _pk in newest_first) + 1 if oldest_mark else 0
        old += [pk for _t, _date, pk in newest_first[max(chosen.get(table, KEPT), needed) :]]
    return old
