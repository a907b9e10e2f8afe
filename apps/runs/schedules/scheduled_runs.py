"""Scheduled runs: the plans that a schedule starts. A date stays due until a plan has been started for it."""

import datetime as dt
import itertools
import logging

from django.db.models import Q, QuerySet

from apps.alerts.incidents import open_incident, resolve_incident
from apps.alerts.models import Incident
from apps.base.changes import joined
from apps.catalog.models import Table
from apps.etl.models import Job
from apps.runs import planner, plans, proposals
from apps.runs.locks import locked
from apps.runs.models import Plan, Schedule
from apps.runs.proposals import PlanRequest, warehouse_state
from apps.runs.schedules.clock import ScheduledRun
from apps.sensitivity import reads
from apps.sensitivity.policy import DataPolicy
from apps.sensitivity.redaction import may_quote_rows
from apps.warehouses.models import Warehouse
from apps.warehouses.session import Unreachable, WarehouseError
from lineage.hours import DAY, HOUR, Hour
from lineage.messages import InputError, Message, reason_of
from lineage.model import Period

logger = logging.getLogger(__name__)

KIND = Incident.Kind.SCHEDULE
RETRY = dt.timedelta(minutes=1)


def start_due(schedule: Schedule, now: dt.datetime) -> Plan | None:
    _forget_refusal(schedule, now)
    if not (schedule.on and schedule.since and schedule.next_date):
        return None
    days = schedule.clock.due(schedule.since, schedule.next_date, now)
    loads = [days] if days and not _catching_up(schedule, days) else []
    if hours := _hours_due(schedule, now):
        loads.append(hours)
    if not loads:
        return None
    if not _unchanged(schedule).filter(Q(try_at=None) | Q(try_at__lte=now)).update(try_at=now + RETRY):
        return None
    started = [_try_to_start(schedule, load, now) for load in loads]  # neither kind holds up the other
    if all(started):
        _unchanged(schedule).update(try_at=None)
        resolve_incident(_stuck(schedule), now)
    return next(filter(None, started), None)


def _hours_due(schedule: Schedule, now: dt.datetime) -> ScheduledRun | None:
    """With no hourly job, hours pass without a plan, so that a new job does not begin with a backfill."""
    clock, known = schedule.clock, schedule.next_hour
    due = known and clock.hours_due(known, now)
    if known and not due:
        return None
    if known and hourly_jobs(schedule.warehouse).exists():
        return due
    if _unchanged(schedule).update(next_hour=clock.hour_at(now)):
        schedule.next_hour = clock.hour_at(now)
    return None


def hourly_jobs(warehouse: Warehouse) -> QuerySet[Job]:
    hourly = Q(definition__period=Period.HOUR) | Q(period_chosen__period=Period.HOUR)
    return warehouse_state.active_jobs(warehouse).filter(hourly, pk__in=Job.objects.internal())


def _try_to_start(schedule: Schedule, load: ScheduledRun, now: dt.datetime) -> Plan | None:
    try:
        return _start(schedule, load, now)
    except Exception as error:  # whatever it is, on-call must hear that nothing is loading
        if not isinstance(error, WarehouseError | InputError):
            logger.exception("A schedule met an unexpected error")
        title = Message(
            "The scheduled load of {warehouse} for {date} could not start",
            warehouse=schedule.warehouse,
            date=load.first,
        )
        _report_stuck(schedule, load, title, error, now)
        return None


def reschedule(schedule: Schedule, now: dt.datetime) -> None:
    """Call after a schedule is turned on or off or its time changes. Turning it off forgets due dates."""
    schedule.try_at = None
    if not schedule.on:
        schedule.since = schedule.next_date = schedule.next_hour = schedule.refused_from = None
        resolve_incident(_stuck(schedule), now)
        resolve_incident(_refused(schedule), now)
        resolve_incident(_refused_hours(schedule), now)
    elif first := next(schedule.clock.loads(now), None):
        schedule.since, schedule.next_date = now, min(first.last, schedule.next_date or first.last)
        hour = schedule.clock.hour_at(now)
        schedule.next_hour = min(hour, schedule.next_hour or hour)


def next_loads(schedule: Schedule, now: dt.datetime, count: int) -> list[ScheduledRun]:
    """The next scheduled runs. Times are naive, in the schedule's zone, so templates do not convert them."""
    clock = schedule.clock
    loads = itertools.islice(clock.loads(now, schedule.next_date), count)
    return [load._replace(at=load.at.astimezone(clock.zone).replace(tzinfo=None)) for load in loads]


def cancelled_plan(warehouse: Warehouse) -> Plan | None:
    """The cancelled plan that has work left on every table, and so leaves the schedule nothing to load.

    If all its tables are dated, later dates may not depend on it. The scheduled load then finds that out.
    """
    latest = warehouse.plans.internal().first()
    if not (latest and latest.paused and latest.marks.filter(table__date_keys={}).exists()):
        return None
    others = (
        warehouse_state.active_jobs(warehouse)
        .filter(pk__in=Job.objects.internal())
        .exclude(writes__in=latest.marks.values("table"))
    )
    return None if others.exists() else latest


def incidents(schedule: Schedule) -> QuerySet[Incident]:
    causes = [_stuck(schedule), _refused(schedule), _refused_hours(schedule)]
    return Incident.objects.filter(cause__in=causes, resolved_at=None)


def stuck_incident(schedule: Schedule) -> Incident | None:
    return incidents(schedule).filter(cause=_stuck(schedule)).first()


def _start(schedule: Schedule, load: ScheduledRun, now: dt.datetime) -> Plan | None:
    warehouse = schedule.warehouse
    if _waits_for_a_person(schedule, load, now):
        return None
    if not warehouse_state.active_jobs(warehouse).exists():
        raise InputError(
            Message(
                "No active job is on {warehouse}. Import a repository for it, or turn its schedule off.",
                warehouse=warehouse,
            )
        )
    hourly = isinstance(load.last, Hour)
    first = load.first if hourly else schedule.refused_from or load.first
    first = max(first, load.last - (planner.MOST_DATES - 1) * DAY)
    moved_on = {"next_hour": load.last + HOUR} if hourly else {"next_date": load.last + DAY}
    request = PlanRequest(first, load.last, unattended=True)
    found = proposals.read_warehouse(warehouse, request, now)
    with locked(warehouse):
        # While the warehouse was read, someone may have cancelled a plan, or another worker started this one.
        if _waits_for_a_person(schedule, load, now):
            return None
        if not _unchanged(schedule).update(**moved_on):
            return None
        plan, refusal = plans.start(found, request, now, safe_part=True)
        if hourly:  # refused hours are asked for again with their day, and other tables are its concern too
            cause = _refused_hours(schedule)
            if refusal and not Table.objects.filter(name__in=refusal.wrong, period=Period.HOUR).exists():
                refusal = None
        else:
            cause = _refused(schedule)
            Schedule.objects.filter(pk=schedule.pk).update(
                plan=plan, refused_from=request.first if refusal else None
            )
        if refusal:
            _report_refusal(schedule, cause, request, refusal, now)
        else:
            resolve_incident(cause, now)
    vars(schedule).update(moved_on)
    return plan


def _unchanged(schedule: Schedule) -> QuerySet[Schedule]:
    same = {name: getattr(schedule, name) for name in ("pk", "since", "next_date", "next_hour")}
    return Schedule.objects.filter(**same)


def _catching_up(schedule: Schedule, load: ScheduledRun) -> bool:
    """Dates that did not fit in the last plan wait until it has gone as far as it can."""
    plan = schedule.plan
    return bool(plan and load.at <= plan.started_at and plans.progress(plan).state == "running")


def _waits_for_a_person(schedule: Schedule, load: ScheduledRun, now: dt.datetime) -> bool:
    if plan := cancelled_plan(schedule.warehouse):
        title = Message(
            "The scheduled load of {warehouse} waits until someone resumes the cancelled plan {number}",
            warehouse=schedule.warehouse,
            number=plan.pk,
        )
        _report_stuck(schedule, load, title, None, now)
    return bool(plan)


def _forget_refusal(schedule: Schedule, now: dt.datetime) -> None:
    """Stop requesting refused dates once a person has started a load of them that was not refused."""
    if not (schedule.refused_from and schedule.plan):
        return
    later = schedule.warehouse.plans.filter(pk__gt=schedule.plan.pk, kind=Plan.Kind.LOAD)
    covering = later.filter(first__lte=schedule.refused_from, last__gte=schedule.plan.last)
    if any(not (plan.left_wrong or plan.tables or isinstance(plan.last, Hour)) for plan in covering):
        with locked(schedule.warehouse):
            if _unchanged(schedule).update(refused_from=None):
                schedule.refused_from = None
                resolve_incident(_refused(schedule), now)


def _report_stuck(
    schedule: Schedule, load: ScheduledRun, title: Message, error: Exception | None, now: dt.datetime
) -> None:
    """Open the schedule's incident. One that was resolved by hand stays so until the next scheduled run."""
    cause, warehouse = _stuck(schedule), schedule.warehouse
    dismissed = Incident.objects.filter(cause=cause, dismissed=True, resolved_at__gte=max(load.at, now - DAY))
    if not any(each.title == title for each in dismissed) and (table := _first_table(warehouse)):
        outage = warehouse if isinstance(error, Unreachable) else None
        policy = DataPolicy(None)
        # Planning may read any table, so its error may quote any sensitive one.
        quotes = error and not isinstance(error, InputError) and may_quote_rows(error)
        read = reads.record({name for name, _ in policy.tagged_tables()}, policy) if quotes else ()
        open_incident(
            cause,
            table,
            load.first,
            title,
            reason_of(error) if error else "",
            now,
            reads=read,
            kind=KIND,
            outage=outage,
            warehouse=warehouse,
        )


def _report_refusal(
    schedule: Schedule, cause: str, request: PlanRequest, refusal: planner.Refusal, now: dt.datetime
) -> None:
    title = Message(
        "Part of the scheduled load of {warehouse} for {date} was refused",
        warehouse=schedule.warehouse,
        date=request.first,
    )
    if table := _first_table(schedule.warehouse, refusal.wrong):
        open_incident(
            cause,
            table,
            request.first,
            title,
            joined(refusal.reasons, "\n"),
            now,
            reads=(),
            kind=KIND,
        )


def _first_table(warehouse: Warehouse, among: tuple[str, ...] = ()) -> Table | None:
    """Every incident needs a table. Use one from the lowest layer that goes unloaded."""
    tables = Table.objects.filter(writers__in=warehouse_state.active_jobs(warehouse))
    tables = tables.filter(name__in=among) if among else tables
    if not tables.exists():  # no job is on the warehouse, and on-call must still hear of that
        tables = warehouse.tables.all() if warehouse.tables.exists() else Table.objects.all()
    return tables.exclude(layer=None).order_by("layer__position", "name").first() or tables.first()


def _stuck(schedule: Schedule) -> str:
    return f"schedule-stuck:{schedule.warehouse_id}"


def _refused_hours(schedule: Schedule) -> str:
    return f"schedule-refused-hours:{schedule.warehouse_id}"


def _refused(schedule: Schedule) -> str:
    return f"schedule-refused:{schedule.warehouse_id}"
