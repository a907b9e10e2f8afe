"""Looking at one run and doing what it calls for. Tasks, commands and tests all come through here."""

import contextlib
import logging

from django.utils import timezone

from apps.runs import checkpoints
from apps.runs.executor import actions, gates, queue, slots
from apps.runs.executor.leases import Interrupted, Lease, Outage, TimedOut
from apps.runs.models import Attempt, Run
from apps.runs.quoting import SAID, UNEXPECTED
from apps.warehouses.session import Unreachable, WarehouseError
from lineage.messages import InputError, Message

logger = logging.getLogger(__name__)


def look_at(number: int) -> bool:
    """Run it, skip it or hold it, if its turn has come. Says whether it ended."""
    due = Run.objects.due().exclude(retry_at__gt=timezone.now())
    run = due.filter(pk=number).select_related("plan__warehouse", "job", "table").first()
    if not run or not _advance(run):
        return False
    with contextlib.suppress(WarehouseError):  # the copies are still listed, so the next plan drops them
        checkpoints.expire(run.plan.warehouse)
    return True


def _advance(run: Run) -> bool:
    needed = Run.objects.filter(awaited_by__run=run, awaited_by__needed=True)
    if lacking := needed.exclude(state=Run.State.SUCCEEDED).first():
        return queue.skip(run, lacking, timezone.now())
    if slots.must_wait(run):
        return False
    try:
        hold = gates.hold_on(run)
    except WarehouseError as error:
        if isinstance(error, Unreachable) and queue.may_retry(run):
            queue.put_off(run, error, timezone.now())
            return False
        if attempt := queue.claim(run, timezone.now()):
            queue.fail(attempt, _explain(error), timezone.now(), isinstance(error, Unreachable))
        return bool(attempt)
    if hold:
        queue.hold(run, hold.note, hold.incident, timezone.now() + hold.patience)
        return False
    if attempt := queue.claim(run, timezone.now()):
        _carry_out(attempt)
    return bool(attempt)


def _carry_out(attempt: Attempt) -> None:
    try:
        with Lease(attempt) as lease:
            failed_rules = actions.perform(lease)
    except Interrupted:
        queue.release(attempt, timezone.now())
    except (Outage, Unreachable) as error:
        queue.release(attempt, timezone.now(), outage=error)
    except KeyboardInterrupt:
        queue.release(attempt, timezone.now())
        raise
    except Exception as error:  # whatever it is, on-call must hear that the run failed
        queue.fail(attempt, _explain(error), timezone.now())
    else:
        queue.succeed(attempt, failed_rules, timezone.now())


def _explain(error: Exception) -> Message:
    if isinstance(error, InputError | TimedOut):
        return error.message
    if isinstance(error, WarehouseError):
        return Message(SAID.template, reason=error)
    logger.error("A run met an unexpected error", exc_info=error)
    return Message(UNEXPECTED.template, reason=repr(error))
