"""The tables that are failed, held, stale or late for a date, as the lineage diagram shows them."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from django.urls import reverse

from apps.base.bulk import among
from apps.etl.models import Job
from apps.runs.external.late_inputs import late_on
from apps.runs.models import Readiness, Run, Version
from apps.runs.presentation.day_rows import Day
from apps.runs.presentation.states import TROUBLE

ORDER = (*TROUBLE, "stale", "late")


class TableState(NamedTuple):
    table: str
    state: str
    date: dt.date  # of an hourly table, the first hour in this state
    url: str


def table_states(date: dt.date) -> list[TableState]:
    """The most urgent first. A table can be in several states, and is listed once for each."""
    first: dict[tuple[str, str], TableState] = {}
    for each in [*_in_trouble(date), *_stale(date), *_late(date)]:
        first.setdefault((each.table, each.state), each)
    return sorted(first.values(), key=lambda each: (ORDER.index(each.state), each.table))


def _in_trouble(date: dt.date) -> Iterator[TableState]:
    """The rows of the day's page. A job that failed or is held has loaded none of its tables."""
    rows = Day.of(date).in_states(*TROUBLE)[:]
    stopped = among(row.job_id for row in rows if row.job_id and row.state != "rules_failed")
    written: dict[int | None, list[str]] = defaultdict(list)
    for job, table in Job.writes.through.objects.filter(job__in=stopped).values_list("job", "table__name"):
        written[job].append(table)
    for row in rows:
        for table in {row.table, *written[row.job_id]}:
            yield TableState(table, row.state, row.date or date, row.url)


def _stale(date: dt.date) -> Iterator[TableState]:
    """Data that must be loaded again. A date that awaits its first load has none."""
    versions = Version.objects.stale().touched().filter(date__within=(date, date)).order_by("date")
    stale = list(versions.values_list("table__name", "date", "stale_in"))
    loads = Run.objects.filter(
        plan__in=among({plan for *_, plan in stale}), date__within=(date, date), action=Run.Action.LOAD
    )
    runs = {row[1:]: row[0] for row in loads.values_list("pk", "job__writes__name", "date", "plan")}
    for table, when, plan in stale:
        run = runs.get((table, when, plan))
        url = reverse("runs:run", args=[run]) if run else reverse("runs:plan", args=[plan])
        yield TableState(table, "stale", when, url)


def _late(date: dt.date) -> Iterator[TableState]:
    """Tables that missed their SLA, and external inputs that are overdue."""
    missed = Readiness.objects.filter(date__within=(date, date), on_time=False).order_by("date")
    late = [*missed.values_list("table__name", "date", "incident"), *late_on(date)]
    loads = Run.objects.filter(
        date__within=(date, date), table__in=missed.values("table"), action=Run.Action.LOAD
    )
    runs = {row[1:]: row[0] for row in loads.order_by("pk").values_list("pk", "table__name", "date")}
    for table, when, incident in late:
        if incident:
            url = reverse("overview:incident", args=[incident])
        elif run := runs.get((table, when)):
            url = reverse("runs:run", args=[run])
        else:
            url = reverse("overview:table", args=[table])
        yield TableState(table, "late", when, url)
