"""Early warnings: the incident for a missed SLA opens as soon as the forecast says that it will be missed.

It stays open whatever later forecasts say, so it cannot flap. It resolves when the table is ready.
"""

import datetime as dt

from django.db.models import Exists, OuterRef, Q, QuerySet

from apps.alerts.incidents import open_incident, resolve_incident
from apps.alerts.models import Incident
from apps.base.changes import joined
from apps.catalog.models import Table
from apps.runs.forecasts.outlook import Forecast, forecasts
from apps.runs.models import Readiness, Schedule
from apps.runs.schedules.scheduled_runs import stuck_incident
from apps.runs.versions.stale_marks import MISSED_SLA
from lineage.messages import Message

MADE_IT = Message("Resolved: it was ready in time after all")
SLA_CHANGED = Message("Closed: its SLA was changed")


def cause_of(table: int, date: dt.date) -> str:
    return f"{MISSED_SLA}{table}:{date}"


def warn(schedule: Schedule, now: dt.datetime) -> None:
    """Tables that will be late because of the same runs share one alert."""
    late = [each for each in forecasts(schedule.warehouse, now) if each.late and each.due_at > now]
    explained: dict[int, int] = {}  # the incident that each run on a late path is part of
    for forecast in sorted(late, key=lambda each: each.path[-1].end):
        runs = [step.run.pk for step in forecast.path]
        known = Incident.objects.filter(cause=cause_of(forecast.table.pk, forecast.date))
        shared = _cause_of_wait(forecast, schedule) or next(
            (explained[run] for run in runs if run in explained), None
        )
        incident = known.filter(Q(resolved_at=None) | Q(dismissed=True)).first() or _open(
            forecast, schedule, shared, now
        )
        if not incident.resolved_at:
            explained = dict.fromkeys(runs, incident.pk) | explained


def open_warnings() -> QuerySet[Incident]:
    """Once the SLA time has come there is a `Readiness`, and the incident is about a late table."""
    judged = Readiness.objects.filter(table=OuterRef("table"), date=OuterRef("date"))
    return Incident.objects.unresolved().filter(~Exists(judged), cause__startswith=MISSED_SLA)


def withdraw(table: Table, now: dt.datetime) -> None:
    """Call when the table's SLA changes. The next forecast is held against the new one."""
    for cause in open_warnings().filter(table=table).values_list("cause", flat=True):
        resolve_incident(cause, now, SLA_CHANGED)


def _cause_of_wait(forecast: Forecast, schedule: Schedule) -> int | None:
    """The open incident of a held run, or of a schedule that cannot start. It has already alerted."""
    if forecast.ready_at:
        return None
    incident = forecast.unknown_run.incident if forecast.unknown_run else stuck_incident(schedule)
    return incident.pk if incident and not incident.resolved_at else None


def _open(forecast: Forecast, schedule: Schedule, explained_by: int | None, now: dt.datetime) -> Incident:
    def local(moment: dt.datetime) -> str:
        return f"{moment.astimezone(schedule.clock.zone):%Y-%m-%d %H:%M}"

    title = Message("{table} will miss its SLA for {date}", table=forecast.table, date=forecast.date)
    times = {
        "expected": local(forecast.path[-1].end),
        "due": local(forecast.due_at),
        "zone": schedule.time_zone,
    }
    if forecast.ready_at:
        said = Message("Expected at {expected}, due at {due} ({zone}). Its critical path:", **times)
    else:
        said = Message("Not before {expected}, due at {due} ({zone}). Its critical path:", **times)
    return open_incident(
        cause_of(forecast.table.pk, forecast.date),
        forecast.table,
        forecast.date,
        title,
        joined([said, *(step.run.table.name for step in forecast.longest_steps)], "\n"),
        now,
        reads=(),
        kind=Incident.Kind.UNREADY,
        explained_by=explained_by,
    )
