"""The tables that are failed, held, stale, late or waiting for a date, as the lineage diagram shows them."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q
from django.urls import reverse

from apps.base.bulk import among
from apps.etl.models import Job
from apps.runs.external.late_inputs import late_on
from apps.runs.models import Readiness, Run, Version
from apps.runs.models.versions import VersionQuerySet
from apps.runs.presentation.day_rows import Day
from apps.runs.presentation.states import TROUBLE

ORDER = (*TROUBLE, "stale", "late", "waiting")


class TableState(NamedTuple):
    table: str
    state: str
    date: dt.date  # of an hourly table, the first hour in this state
    url: str


def table_states(date: dt.date) -> list[TableState]:
    """The most urgent first. A table can be in several states, and is listed once for each."""
    first: dict[tuple[str, str], TableState] = {}
    for each in [*_stopped(date), *_stale(date), *_late(date)]:
        first.setdefault((each.table, each.state), each)
    return sorted(first.values(), key=lambda each: (ORDER.index(each.state), each.table))


def has_runs(date: dt.date) -> bool:
    return Run.objects.filter(date__within=(date, date)).exists()


def stale_among(versions: VersionQuerySet) -> list[Version]:
    """The versions that pages call stale, by date. A first load that is under way has its run's state."""
    loads = Run.objects.unfinished().filter(action=Run.Action.LOAD)
    coming = Exists(loads.filter(job__writes=OuterRef("table"), date=OuterRef("date")))
    marked = versions.stale().filter(Q(loaded_at__isnull=False) | ~coming)
    found = list(marked.select_related("table").defer("table__ddl").order_by("date"))
    if all(each.loaded_at for each in found):
        return found
    exports = list(loads.filter(job__isnull=False, job__writes=None).values_list("job", "date"))
    targets = _outputs({job for job, _ in exports})
    sending = {(target, date) for job, date in exports for target in targets[job]}
    return [each for each in found if each.loaded_at or (each.table.name, each.date) not in sending]


def _outputs(jobs: set[int]) -> dict[int | None, list[str]]:
    """The tables that each job writes or, if it writes none, exports to."""
    found: dict[int | None, list[str]] = defaultdict(list)
    writes = Job.writes.through.objects.filter(job__in=among(jobs))
    for key, table in writes.values_list("job", "table__name"):
        found[key].append(table)
    for job in Job.objects.filter(pk__in=among(jobs - found.keys())):
        found[job.pk] = [each.target for each in job.spec.exports]
    return found


def _stopped(date: dt.date) -> Iterator[TableState]:
    """The rows of the day's page. A job that failed, is held or waits has loaded none of its tables."""
    rows = Day.of(date).in_states(*TROUBLE, "waiting")[:]
    outputs = _outputs({row.job_id for row in rows if row.job_id and row.state != "rules_failed"})
    for row in rows:
        for table in {row.table, *outputs[row.job_id]}:
            yield TableState(table, row.state, row.date or date, row.url)


def _stale(date: dt.date) -> Iterator[TableState]:
    versions = stale_among(Version.objects.filter(date__within=(date, date)))
    stale = [(each.table.name, each.date, each.stale_in_id) for each in versions if each.stale_in_id]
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
