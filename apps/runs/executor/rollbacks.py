"""Rollbacks, which restore a run's backups when it does not succeed: at once if possible, or else later."""

import datetime as dt
import logging

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.alerts.incidents import open_incident, resolve_incident
from apps.alerts.models import Incident
from apps.runs import job_effects, storage
from apps.runs.executor import file_loads, orphaned_queries, queue
from apps.runs.executor.leases import Interrupted, Lease, Outage
from apps.runs.executor.queue import Hold
from apps.runs.executor.sessions import AttemptSession
from apps.runs.models import Backup, CommandStart, Run
from apps.runs.versions import backups, write_counts
from apps.sensitivity import reads
from apps.sensitivity.policy import DataPolicy
from apps.sensitivity.redaction import may_quote_rows
from apps.warehouses.connections import connect
from apps.warehouses.session import Session, Unreachable, WarehouseError
from lineage.messages import Message, reason_of

logger = logging.getLogger(__name__)

PATIENCE = dt.timedelta(seconds=5)


def hold_on(run: Run) -> Hold | None:
    """Hold a run that would read or write rows which another run has yet to restore."""
    spec = run.job.spec if run.job else None
    tables = spec.tables if spec else {run.table.name}
    for backup in Backup.objects.needed().filter(table__name__in=tables).exclude(run=run):
        if _uses(run, backup):
            note = Message("It waits until {table} is restored from its backup.", table=backup)
            incident = Incident.objects.unresolved().filter(cause=backups.cause_of(backup)).first()
            return Hold(note, incident, PATIENCE, clears_itself=True)
    return None


def roll_back(lease: Lease, for_retry: bool = False) -> None:
    """Restore what can be restored now. The rest stays recorded, for `roll_back_later`.

    `for_retry` keeps the backups too, so that the next attempt need not copy the rows again.
    """
    run = lease.run
    if not (run.backups.needed().exists() and orphaned_queries.all_ended(run)):
        return
    lease.finish_regardless()
    for backup in run.backups.needed():
        try:
            with AttemptSession(lease) as session:
                _restore(lease, session, backup, for_retry)
        except Interrupted:
            return
        except (WarehouseError, Outage) as error:
            lease.write_error(error)
            _alert(backup, error)
        except Exception as error:  # the run's own error must still reach on-call
            logger.exception("Could not restore backup %s", backup.pk)
            _alert(backup, error)


def roll_back_later(run: Run) -> bool:
    """Restore the backups that an earlier attempt could not. Returns whether all are now restored."""
    if not (waiting := list(run.backups.to_restore())):
        return False
    queue.recover_rollback(run, timezone.now())
    try:
        # Connect before starting an attempt, so that a long outage does not fill the run with attempts.
        with connect(run.plan.warehouse) as session:
            write_counts.catch_up(session, run.plan.warehouse, timezone.now())
    except WarehouseError as error:
        for backup in waiting:
            _alert(backup, error)
        return False
    if not (orphaned_queries.all_ended(run) and (attempt := queue.claim_rollback(run, timezone.now()))):
        return False
    try:
        with Lease(attempt) as lease:
            roll_back(lease)
    finally:
        queue.end_rollback(attempt, timezone.now())
    return not run.backups.needed().exists()


def _restore(lease: Lease, session: Session, backup: Backup, for_retry: bool) -> None:
    run, table = lease.run, backup.table
    progress = file_loads.FileLoadProgress()
    if run.job and run.date:
        progress = file_loads.progress_of(session, run.job, run.date)
        with lease.recording():
            file_loads.forget_unmoved(run.job, run.date, progress)
    if _command_wrote(backup):
        lease.write(
            _("A command cannot be undone, so {table} stays as it left it until the job succeeds.").format(
                table=table
            )
        )
        end = backups.abandon
    elif table.name in progress.holders or _reported_since(backup):
        lease.write(
            _("{table} has newer rows that may be the only copy, so it is not restored.").format(table=table)
        )
        end = backups.abandon
    else:
        lease.write(_("Restoring {table} from its backup.").format(table=backup))
        storage.put_back(session, table.name, backup.contents)
        end = backups.record_restored
    if not for_retry:
        with lease.recording():
            end(backup)


def _command_wrote(backup: Backup) -> bool:
    """Whether the backup's run has started a command that writes its table."""
    run = backup.run
    if not (run and run.job and backup.table.name in job_effects.written_by_commands(run.job.spec)):
        return False
    return CommandStart.objects.filter(attempt__run=run, at__gte=backup.made_at).exists()


def _reported_since(backup: Backup) -> bool:
    """Whether another scheduler has loaded the same rows meanwhile."""
    loads = Run.objects.external_loads().filter(
        Q(table=backup.table) | Q(job__writes=backup.table), plan__started_at__gt=backup.made_at
    )
    return (loads.filter(date=backup.date) if backup.date else loads).exists()


def _uses(run: Run, backup: Backup) -> bool:
    if not (backup.date and run.date) or backup.date == run.date:
        return True
    reads = (read for read in run.job.spec.reads if read.table == backup.table.name) if run.job else ()
    return any(job_effects.in_window(read, run.date, backup.date) for read in reads)


def _alert(backup: Backup, error: Exception) -> None:
    assert backup.run
    quotes = may_quote_rows(error) and not isinstance(error, Outage)
    open_incident(
        backups.cause_of(backup),
        backup.table,
        backup.run.date or backup.run.plan.first,
        Message("{table} is not yet restored from its backup", table=backup),
        reason_of(error),
        timezone.now(),
        reads=reads.record(backup.run.tables | {backup.table.name}, DataPolicy(None)) if quotes else (),
        holds=True,
        outage=backup.warehouse if isinstance(error, Outage | Unreachable) else None,
    )
    if not Backup.objects.needed().filter(pk=backup.pk).exists():  # someone has just abandoned the backup
        resolve_incident(backups.cause_of(backup), timezone.now())
