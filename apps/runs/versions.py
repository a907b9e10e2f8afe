"""Storing stale marks and skips, and ending the incidents of dates that nothing waits for any more."""

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Iterable

from apps.alerts.incidents import resolve_incident
from apps.alerts.models import Incident
from apps.catalog.models import Table
from apps.runs import planner
from apps.runs.executor import queue
from apps.runs.models import Run, Version
from apps.runs.schedules import arrivals
from lineage.messages import Message

READY = "ready:"  # the cause of an incident for a missed SLA
GIVEN_UP = Message("Closed: nothing is to load this date any more")


def by_table(versions: Iterable[planner.Version]) -> dict[str, list[dt.date]]:
    dates = defaultdict(list)
    for name, date in versions:
        dates[name].append(date)
    return dates


def upsert(versions: list[Version], *fields: str) -> None:
    Version.objects.bulk_create(
        versions,
        update_conflicts=True,
        unique_fields=["table", "date"],
        update_fields=fields,
        batch_size=1000,
    )


def forget_marks(table: Table, dates: Collection[dt.date], now: dt.datetime) -> None:
    """No plan is to make these dates any more, so a failure or a delay on them is over."""
    table.versions.filter(date__in=dates).update(stale_in=None)
    for date in dates:
        resolve_incident(queue.cause_of(Run.Action.LOAD, table, date), now, GIVEN_UP)
    resolve_late(table.name, dates, now)


def give_up(table: Table, dates: Collection[dt.date], now: dt.datetime) -> None:
    """The dates are skipped, and so no longer due by the table's SLA either."""
    forget_marks(table, dates, now)
    if table.checkpoints.exists():  # which undo what an interrupted load left
        table.versions.filter(date__in=dates).update(interrupted=False)
    table.readiness.filter(date__in=dates, ready_at=None).delete()
    for date in dates:
        resolve_incident(f"{READY}{table.pk}:{date}", now, GIVEN_UP)


def resolve_late(name: str, dates: Collection[dt.date], now: dt.datetime) -> None:
    """If another date of the table is late too, it gets an incident of its own."""
    late = Incident.objects.unresolved().filter(cause__startswith=arrivals.LATE, table__name=name)
    for cause in late.filter(date__in=dates).values_list("cause", flat=True):
        resolve_incident(cause, now, GIVEN_UP)
