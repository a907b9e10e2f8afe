"""Stale marks, which say that a version must be rebuilt, and the incidents that end with them."""

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Iterable

from apps.alerts.incidents import resolve_incident
from apps.alerts.models import Incident
from apps.catalog.models import Table
from apps.runs import planner
from apps.runs.executor import queue
from apps.runs.external import late_inputs
from apps.runs.models import Run, Version
from lineage.messages import Message

MISSED_SLA = "ready:"  # the cause of an incident for a missed SLA
GIVEN_UP = Message("Closed: nothing is to load this date any more")


def by_table(versions: Iterable[planner.VersionKey]) -> dict[str, list[dt.date]]:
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
    """Stop planning these dates, and resolve their incidents for failed runs and late inputs."""
    table.versions.filter(date__in=dates).update(stale_in=None)
    for date in dates:
        resolve_incident(queue.cause_of(Run.Action.LOAD, table, date), now, GIVEN_UP)
    resolve_late(table.name, dates, now)


def give_up(table: Table, dates: Collection[dt.date], now: dt.datetime) -> None:
    """Forget skipped dates, which no longer count towards the table's SLA either."""
    forget_marks(table, dates, now)
    if table.checkpoints.exists():  # a checkpoint undoes what an interrupted load left
        table.versions.filter(date__in=dates).update(interrupted=False)
    table.readiness.filter(date__in=dates, ready_at=None).delete()
    for date in dates:
        resolve_incident(f"{MISSED_SLA}{table.pk}:{date}", now, GIVEN_UP)


def resolve_late(name: str, dates: Collection[dt.date], now: dt.datetime) -> None:
    """Resolve the table's incident for late input on these dates. Another late date opens a new one."""
    late = Incident.objects.unresolved().filter(cause__startswith=late_inputs.LATE, table__name=name)
    for cause in late.filter(date__in=dates).values_list("cause", flat=True):
        resolve_incident(cause, now, GIVEN_UP)
