"""Every change of a run's state. Each is a conditional update, so a repeated or late task does nothing."""

import datetime as dt
import os
import socket
from typing import NamedTuple

from django.conf import settings
from django.db.models import F, Q, QuerySet

from apps.alerts.incidents import open_incident, outage_title, report_hold, resolve_incident
from apps.alerts.models import Incident
from apps.catalog.models import Table
from apps.runs.executor import slots
from apps.runs.locks import locked
from apps.runs.models import Attempt, Backup, Run, RunQuerySet
from apps.runs.versions import ready_events, repairs
from apps.sensitivity.redaction import quote
from apps.warehouses.models import Warehouse
from lineage.messages import Message

LEASE = dt.timedelta(seconds=settings.LEASE_SECONDS)
RESEND = LEASE  # a task that no worker has started by then is sent again
MOST_INTERRUPTIONS = 3  # a run that keeps killing its worker must not do so for ever
PAUSES = [dt.timedelta(seconds=each) for each in (5, 10, 20, 40, 80, 160, 300)]  # after each outage
FAILURE_PAUSES = [dt.timedelta(seconds=each) for each in (5, 15, 60)]  # the last repeats
ROLLBACK_PAUSE = dt.timedelta(minutes=5)  # after a backup could not be restored


class Hold(NamedTuple):
    """Why a run that is due may not start yet."""

    note: Message
    incident: Incident | None = None
    patience: dt.timedelta = dt.timedelta(seconds=20)  # how long to wait before checking again
    clears_itself: bool = False  # nobody need act, unless an incident says that it has lasted too long


class Held(Exception):
    """Raised by an attempt that has started, and finds that its run must be held."""

    def __init__(self, hold: Hold) -> None:
        super().__init__(hold.note)
        self.hold = hold


def cause_of(action: str, table: Table, date: dt.date | None) -> str:
    """The key of a failed run's incident. A restore's has no date, so any later restore resolves it."""
    return f"{action}:{table.pk}" if action == Run.Action.RESTORE else f"{action}:{table.pk}:{date}"


def hold(run: Run, why: Hold, now: dt.datetime) -> None:
    _startable(run).update(
        state=Run.State.HELD,
        note=why.note,
        incident=why.incident,
        clears_itself=why.clears_itself,
        look_at=now + why.patience,
        outages=0,
    )


def skip(run: Run, needed: Run, now: dt.datetime) -> bool:
    note = needed.note if needed.state == Run.State.SKIPPED else None
    if needed.state == Run.State.CANCELLED:
        note = Message(
            "It needs {table} for {date}, which was cancelled.", table=needed.table, date=needed.date
        )
    note = note or Message("It needs {table} for {date}, which failed.", table=needed.table, date=needed.date)
    return bool(
        _startable(run).update(state=Run.State.SKIPPED, note=note, incident=needed.incident_id, ended_at=now)
    )


def cancel(runs: QuerySet[Run], now: dt.datetime) -> int:
    """Cancel the unfinished runs, and return how many. Their dates stay stale, for the next plan.

    A running run ends once its worker has stopped the query. Two kinds are not cancelled: a run that is
    moving files, and a run that has written its data, whose rules must still protect its readers.
    """
    count = 0
    for warehouse in Warehouse.objects.filter(pk__in=runs.values("plan__warehouse")):
        with locked(warehouse):
            chosen = Run.objects.filter(pk__in=runs.values("pk"), plan__warehouse=warehouse, written=False)
            running = chosen.filter(state=Run.State.RUNNING).select_related("job")
            stoppable = [run.pk for run in running if not run.moves_files]
            count += chosen.filter(state__in=Run.STARTABLE).update(
                state=Run.State.CANCELLED, note=None, incident=None, ended_at=now, look_at=None
            )
            count += Run.objects.filter(pk__in=stoppable).update(cancelled_at=now)
    return count


def claim(run: Run, now: dt.datetime) -> Attempt | None:
    """Start an attempt if a slot is free. If several workers try at once, only one gets the run."""
    with locked(run.plan.warehouse):
        if slots.must_wait(run):
            return None
        won = (
            _startable(run)
            .due()  # an external load that it depends on may have been reported meanwhile
            .exclude(retry_at__gt=now)
            .exclude(leased_until__gt=now)  # it was held, and is being rolled back
            .update(
                state=Run.State.RUNNING,
                tries=F("tries") + 1,
                leased_until=now + LEASE,
                started_at=now,
                wants_slot=False,
                slots=1,
                note=None,
                incident=None,
            )
        )
        return _new_attempt(run, now) if won else None


def claim_rollback(run: Run, now: dt.datetime) -> Attempt | None:
    """An attempt that only restores the run's backups. The run keeps its state."""
    with locked(run.plan.warehouse):
        free = Run.objects.filter(pk__in=run.backups.to_restore().values("run"), leased_until=None)
        return _new_attempt(run, now) if free.update(tries=F("tries") + 1, leased_until=now + LEASE) else None


def end_rollback(attempt: Attempt, now: dt.datetime) -> None:
    Attempt.objects.filter(pk=attempt.pk).update(ended_at=now)
    owned(attempt).update(leased_until=None, look_at=now + ROLLBACK_PAUSE)


def recover_rollback(run: Run, now: dt.datetime) -> None:
    """Take a rollback away from a worker that has stopped renewing its lease."""
    with locked(run.plan.warehouse):
        expired = Run.objects.filter(pk=run.pk, leased_until__lt=now).exclude(state=Run.State.RUNNING)
        if expired.update(leased_until=None):
            run.attempts.filter(ended_at=None).update(ended_at=now)


def owned(attempt: Attempt) -> RunQuerySet:
    """The attempt's run, or nothing if the attempt has lost its lease."""
    leased = Q(state=Run.State.RUNNING) | Q(leased_until__isnull=False)
    return Run.objects.filter(leased, pk=attempt.run_id, tries=attempt.number)


def renew(attempt: Attempt, now: dt.datetime) -> bool:
    return bool(owned(attempt).update(leased_until=now + LEASE))


def succeed(attempt: Attempt, failed_rules: int, now: dt.datetime) -> None:
    run = attempt.run
    with locked(run.plan.warehouse):
        if _end(attempt, now, state=Run.State.SUCCEEDED, failed_rules=failed_rules):
            resolve_incident(cause_of(run.action, run.table, run.date), now)
            if run.action == Run.Action.LOAD and run.loaded_through:
                resolve_incident(cause_of(Run.Action.RESTORE, run.table, None), now)
            repairs.after(run, now)
            ready_events.after(run, now)


def fail(attempt: Attempt, error: Message, now: dt.datetime, unreachable: bool = False) -> None:
    run = attempt.run
    outage = run.plan.warehouse if unreachable else None
    title = outage_title(outage) if outage else _title(run)
    with locked(run.plan.warehouse):
        if _end(attempt, now, state=Run.State.FAILED, note=error):
            cause = cause_of(run.action, run.table, run.date)
            incident = open_incident(
                cause,
                run.table,
                run.date or run.plan.first,
                title,
                error,
                now,
                reads=error.reads,
                outage=outage,
            )
            if not outage and _stops_new_dates(run, incident):
                report_hold(incident, now)
            Run.objects.filter(pk=run.pk).update(incident=incident)


def _stops_new_dates(run: Run, incident: Incident) -> bool:
    """Whether this root cause fails these dates for the first time. A repeat sends no new alert."""
    root = incident.root_id or incident.pk
    failed = Run.objects.filter(Q(incident=root) | Q(incident__root=root), state=Run.State.FAILED)
    return not failed.filter(plan__first__lte=run.plan.first, plan__last__gte=run.plan.last).exists()


def may_retry(run: Run) -> bool:
    return run.outages < len(PAUSES)


def retries_left(run: Run) -> bool:
    """Whether a statement that failed while executing gets another try."""
    return run.failures < run.most_retries


def retry(attempt: Attempt, reason: Exception, now: dt.datetime) -> None:
    run = attempt.run
    until = now + FAILURE_PAUSES[min(run.failures, len(FAILURE_PAUSES) - 1)]
    note = Message(
        "It failed while executing, and waits for retry {number} of {most}. {reason}",
        number=run.failures + 1,
        most=run.most_retries,
        reason=quote(reason, attempt.reads),
    )
    _give_back(
        attempt, now, Run.State.WAITING, note=note, failures=run.failures + 1, retry_at=until, look_at=until
    )


def hold_again(attempt: Attempt, why: Hold, now: dt.datetime) -> None:
    until = now + why.patience
    _give_back(attempt, now, Run.State.HELD, note=why.note, clears_itself=why.clears_itself, look_at=until)


def put_off(run: Run, reason: Exception, now: dt.datetime) -> None:
    """Retry later, because the warehouse was unreachable during the checks before the run's start."""
    _startable(run).filter(outages=run.outages).update(**_pause(run, reason, now))


def release(attempt: Attempt, now: dt.datetime, outage: Exception | None = None, clean: bool = False) -> None:
    """Put an interrupted run back in the queue. A `clean` shutdown does not count as an interruption."""
    with locked(attempt.run.plan.warehouse):
        run = Run.objects.get(pk=attempt.run_id)
        if run.cancelled_at and not run.written:
            if _is_relied_on(run):
                _end(attempt, now, state=Run.State.WAITING, cancelled_at=None, look_at=None)
            else:
                _end(attempt, now, state=Run.State.CANCELLED)
        elif outage and may_retry(run):
            _end(attempt, now, **_pause(run, outage, now))
        elif outage:
            error = Message("It gave up after {count} retries. {reason}", count=run.outages, reason=outage)
            fail(attempt, error, now, unreachable=True)
        elif (count := run.interruptions + (not clean)) < MOST_INTERRUPTIONS:
            note = Message("It was interrupted, and will start again.")
            _end(attempt, now, state=Run.State.WAITING, note=note, look_at=None, interruptions=count)
        else:
            fail(
                attempt,
                Message(
                    "It was interrupted {count} times. See in the worker's log why the worker keeps "
                    "stopping, such as for lack of memory.",
                    count=count,
                ),
                now,
            )


def _is_relied_on(cancelled: Run) -> bool:
    """Whether a plan made after the cancel saw this run as running, and counts on it to succeed."""
    plan = cancelled.plan
    since = plan.warehouse.plans.internal().filter(started_at__gt=cancelled.cancelled_at, cancelled_at=None)
    waits = Q(pk__in=cancelled.dependents.filter(needed=True).values("run__plan")) | Q(pk=plan.replaced_by_id)
    return since.filter(waits).exists() or any(
        later.asks_for(cancelled.date, cancelled.table) for later in since
    )


def recover_next(now: dt.datetime) -> bool:
    """Take one run away from a worker that has stopped renewing its lease."""
    expired = Run.objects.filter(state=Run.State.RUNNING, leased_until__lt=now)
    run = expired.select_related("plan__warehouse").first()
    if not run:
        return False
    with locked(run.plan.warehouse):
        if expired.filter(pk=run.pk, tries=run.tries).update(leased_until=None):  # unless it just renewed
            release(run.attempts.get(number=run.tries), now)
    return True


def take_to_send(runs: RunQuerySet, now: dt.datetime) -> list[int]:
    """The ids to send to workers: these runs if due and not yet sent, runs given a slot, and rollbacks."""
    due = runs.due().filter(wants_slot=False).exclude(look_at__gt=now)
    to_roll_back = Run.objects.filter(pk__in=Backup.objects.to_restore().values("run")).exclude(
        look_at__gt=now
    )
    numbers = [*slots.next_in_line(), *due.order_by(*slots.IN_TURN).values_list("pk", flat=True)[:500]]
    numbers += to_roll_back.exclude(pk__in=numbers).values_list("pk", flat=True)
    Run.objects.filter(pk__in=numbers).update(look_at=now + RESEND, wants_slot=False)
    return numbers


def _pause(run: Run, reason: Exception, now: dt.datetime) -> dict[str, object]:
    until = now + PAUSES[run.outages]
    note = Message(
        "It waits for retry {number} of {most}. {reason}",
        number=run.outages + 1,
        most=len(PAUSES),
        reason=reason,
    )
    return {
        "state": Run.State.WAITING,
        "note": note,
        "outages": run.outages + 1,
        "retry_at": until,
        "look_at": until,
    }


def _new_attempt(run: Run, now: dt.datetime) -> Attempt:
    run.refresh_from_db(fields=["state", "tries", "written", "outages", "failures"])
    run.attempts.filter(ended_at=None).update(ended_at=now)
    worker = f"{socket.gethostname()}:{os.getpid()}"
    return Attempt.objects.create(run=run, number=run.tries, worker=worker, started_at=now)


def _give_back(attempt: Attempt, now: dt.datetime, state: str, **changes: object) -> None:
    with locked(attempt.run.plan.warehouse):
        if owned(attempt).cancelling().exists():
            release(attempt, now)
        else:
            _end(attempt, now, state=state, **changes)


def _startable(run: Run) -> RunQuerySet:
    return Run.objects.filter(pk=run.pk, state__in=Run.STARTABLE)


def _end(attempt: Attempt, now: dt.datetime, **changes: object) -> bool:
    Attempt.objects.filter(pk=attempt.pk, ended_at=None).update(ended_at=now)
    return bool(owned(attempt).update(ended_at=now, leased_until=None, **changes))


def _title(run: Run) -> Message:
    match run.action:
        case Run.Action.LOAD:
            return Message("{table} failed to load for {date}", table=run.table, date=run.date)
        case Run.Action.RESTORE:
            return Message("{table} could not be restored from its checkpoint", table=run.table)
        case Run.Action.SAVE:
            return Message("{table} could not be checkpointed for {date}", table=run.table, date=run.date)
        case _:
            return Message("{table} could not be checked for {date}", table=run.table, date=run.date)
