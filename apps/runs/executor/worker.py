"""The executor's entry point, for tasks and commands: skips, holds or carries out one run."""

import contextlib
import logging

from django.db.models import QuerySet
from django.utils import timezone

from apps.base import shutdown
from apps.runs.commands import approvals, routes
from apps.runs.commands.runner import CommandFailed
from apps.runs.executor import actions, holds, queue, rollbacks, slots
from apps.runs.executor.leases import Interrupted, Lease, Outage, TimedOut
from apps.runs.executor.queue import Held
from apps.runs.locks import locked
from apps.runs.models import Attempt, Backup, Run
from apps.runs.versions import backups, checkpoints
from apps.sensitivity import reads
from apps.sensitivity.policy import DataPolicy
from apps.sensitivity.redaction import quote
from apps.warehouses.session import ExecutionError, Unreachable, WarehouseError
from lineage.messages import InputError, Message, Quote, Reads

logger = logging.getLogger(__name__)


def look_at(number: int) -> bool:
    """Carry out, skip or hold the run with this id, if it is due. Returns whether it was run or skipped."""
    roll_back(Run.objects.filter(pk=number))
    due = Run.objects.due().exclude(retry_at__gt=timezone.now())
    run = due.filter(pk=number).select_related("plan__warehouse", "job", "table").first()
    if not run or not _advance(run):
        return False
    _drop_copies(run)
    return True


def roll_back(runs: QuerySet[Run]) -> None:
    """Restore the backups that earlier attempts of these runs could not."""
    for run in runs.filter(pk__in=Backup.objects.to_restore().values("run")):
        if rollbacks.roll_back_later(run):
            _drop_copies(run)


def _drop_copies(run: Run) -> None:
    with contextlib.suppress(WarehouseError):  # the copies are still listed, so the next plan drops them
        backups.expire(run.plan.warehouse)
        checkpoints.expire(run.plan.warehouse)


def _advance(run: Run) -> bool:
    needed = Run.objects.filter(dependents__run=run, dependents__needed=True)
    if lacking := needed.exclude(state=Run.State.SUCCEEDED).first():
        return queue.skip(run, lacking, timezone.now())
    if elsewhere := routes.queue_for(run):
        routes.forward(run, elsewhere, timezone.now())
        return False
    if slots.must_wait(run):
        return False
    try:
        hold = holds.hold_on(run)
    except WarehouseError as error:
        if isinstance(error, Unreachable) and queue.may_retry(run):
            queue.put_off(run, error, timezone.now())
            return False
        if attempt := _claim(run):
            note = _explain(error, reads.record(run.tables, DataPolicy(None)))
            queue.fail(attempt, note, timezone.now(), isinstance(error, Unreachable))
        return bool(attempt)
    if hold:
        queue.hold(run, hold, timezone.now())
        roll_back(Run.objects.filter(pk=run.pk))  # a retry may be held for long
        return False
    if attempt := _claim(run):
        _carry_out(attempt)
    return bool(attempt)


def _claim(run: Run) -> Attempt | None:
    with locked(run.plan.warehouse):  # first, or the wait for the lock would use up the lease
        return queue.claim(run, timezone.now())


def _carry_out(attempt: Attempt) -> None:
    try:
        with Lease(attempt) as lease:
            failed_rules = _perform(lease)
    except Interrupted:
        queue.release(attempt, timezone.now(), clean=shutdown.event.is_set())
    except (Outage, Unreachable) as error:
        queue.release(attempt, timezone.now(), outage=error)
    except Held as held:
        queue.hold_again(attempt, held.hold, timezone.now())
    except Exception as error:  # whatever it is, on-call must hear that the run failed
        if _is_retried(attempt.run, error):
            queue.retry(attempt, error, timezone.now())
        else:
            queue.fail(attempt, _explain(error, attempt.reads), timezone.now())
    else:
        queue.succeed(attempt, failed_rules, timezone.now())


def _perform(lease: Lease) -> int:
    """On a failure, roll back before the attempt ends, since Tierline may be stopped before a retry."""
    try:
        return actions.perform(lease)
    except Exception as error:
        if not (retried := _is_retried(lease.run, error)) or isinstance(error, ExecutionError):
            rollbacks.roll_back(lease, for_retry=retried)
        raise


def _is_retried(run: Run, error: Exception) -> bool:
    if isinstance(error, Outage | Unreachable):
        return queue.may_retry(run)
    return isinstance(error, ExecutionError | CommandFailed) and (
        approvals.may_repeat(run) and queue.retries_left(run)
    )


def _explain(error: Exception, read: Reads) -> Message:
    if isinstance(error, InputError | TimedOut):
        return error.message
    if isinstance(error, WarehouseError):
        return Message("The warehouse said: {reason}", reason=quote(error, read))
    logger.error("A run met an unexpected error", exc_info=error)
    return Message("Tierline met an unexpected error: {reason}", reason=Quote(repr(error), read))
