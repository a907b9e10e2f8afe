"""Backups of what a run is about to replace, so that a run which does not succeed can be undone."""

import contextlib
import datetime as dt

from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.alerts.incidents import resolve_incident
from apps.catalog.models import Table
from apps.runs import job_effects, storage
from apps.runs.locks import locked
from apps.runs.models import Backup, Checkpoint, Run, Version
from apps.runs.versions import checkpoints
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from apps.warehouses.session import Session, SqlError


def make(
    session: Session,
    run: Run,
    table: Table,
    date: dt.date | None,
    static_partitions: list[dict[str, str]],
    keep_added: bool = False,
) -> Backup:
    """Copy the date's partition or, with no date, the table. It is not restored until `rely_on` is called."""
    name = f"{checkpoints.copy_name(table, run.date or run.plan.first)}_backup"
    # The row is stored before the copy is made, so that `expire` can drop a half-made copy.
    backup = run.backups.create(
        warehouse=run.plan.warehouse,
        table=table,
        date=date,
        copy=name,
        checkpoint=None if date else _current_checkpoint(table),
        loaded_through=table.loaded_through,
        interrupted=_version(run, table).filter(interrupted=True).exists(),
        only_copy=not date and _has_rows_from_elsewhere(table),
        made_at=timezone.now(),
    )
    at_hand = backup.checkpoint.copy if backup.checkpoint else ""
    if date:
        backup.contents = storage.back_up(
            session, table.name, name, table.date_keys, date, static_partitions, keep_added
        )
    else:
        redefined = bool(run.job and job_effects.redefines(run.job.spec, table.name))
        backup.contents = storage.back_up_table(
            session, table.name, name, static_partitions, at_hand, redefined
        )
    if not (backup.has_own_rows or backup.contents.get("definition")):
        backup.copy = ""
    if backup.contents["copy"] != at_hand:
        backup.checkpoint = None
    return backup


def rely_on(backup: Backup) -> None:
    """Call this before changing the table: from now on it is restored unless the run succeeds."""
    backup.state = Backup.State.NEEDED
    backup.save(update_fields=["state", "copy", "checkpoint", "contents", "only_copy"])


def keep(backup: Backup) -> None:
    """Keep a backup that is never restored, for a person to drop."""
    rely_on(backup)
    backup.end(keep=True)


def release(run: Run) -> None:
    """The run has written its tables, so none of them will be restored."""
    for backup in run.backups.needed():
        _end(backup, keep=backup.only_copy)


def record_restored(backup: Backup) -> None:
    """The rows are restored, so put the table's date and `interrupted` flag back as well."""
    if not (now := Backup.objects.needed().filter(pk=backup.pk).first()):  # abandoned meanwhile
        return
    assert backup.run
    Table.objects.filter(pk=backup.table_id).update(loaded_through=now.loaded_through)
    _version(backup.run, backup.table).update(interrupted=backup.interrupted)
    _end(backup, keep=False)


def abandon(backup: Backup) -> None:
    """Give up restoring the table. It stays marked as partly written, so the next plan loads it again."""
    _end(backup, keep=True)


def cause_of(backup: Backup) -> str:
    """The cause of the incident that stays open while the backup cannot be restored."""
    return f"backup:{backup.pk}"


def drop(backup: Backup) -> None:
    with connect(backup.warehouse) as session:
        storage.drop_copy(session, backup.copy)
    backup.delete()


def expire(warehouse: Warehouse) -> None:
    """Drop the backups that are discarded, and those that were left half made."""
    left = Q(state=Backup.State.MAKING) & ~Q(run__state=Run.State.RUNNING)
    useless = warehouse.backups.filter(left | Q(state=Backup.State.DISCARDED))
    if not useless.exists():
        return
    with locked(warehouse):
        useless.filter(copy="").delete()
        copies = list(useless)
    for backup in copies:
        with contextlib.suppress(SqlError):  # go on to the others if one cannot be dropped
            drop(backup)


def _current_checkpoint(table: Table) -> Checkpoint | None:
    kept = table.checkpoints.filter(state=Checkpoint.State.KEPT)
    return kept.filter(date=table.loaded_through).first() if table.loaded_through else None


def _has_rows_from_elsewhere(table: Table) -> bool:
    """Whether another scheduler filled this undated table, or an unfinished load moved files into it."""
    if not table.versions.loaded().exists():
        return True
    return not table.loaded_through and any(job_effects.moves(job.spec) for job in table.writers.all())


def _version(run: Run, table: Table) -> QuerySet[Version]:
    return table.versions.filter(date=run.date) if run.date else table.versions.none()


def _end(backup: Backup, keep: bool) -> None:
    backup.end(keep)
    resolve_incident(cause_of(backup), timezone.now())
