"""What stored versions and runs say of each table, read in bulk as sets of dates."""

import datetime as dt
import functools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Set

from django.db.models import Count, Exists, Max, Min, OuterRef, Q, QuerySet

from apps.base.bulk import among
from apps.catalog.models import Table
from apps.checks.models import Result
from apps.runs import job_effects
from apps.runs.models import Checkpoint, Run, Version
from lineage import model
from lineage.hours import first_hour, length_of

Dates = dict[int, frozenset[dt.date]]  # by table id; a table with no dates gives an empty set


def dates_of(versions: QuerySet[Version] | QuerySet[Checkpoint]) -> Dates:
    return _grouped(versions.values_list("table", "date"))


def failed() -> Dates:
    """The stale versions whose job has failed since it last made them."""
    runs = Run.objects.filter(
        state=Run.State.FAILED, action=Run.Action.LOAD, table=OuterRef("table"), date=OuterRef("date")
    )
    since = Exists(runs.filter(ended_at__gt=OuterRef("loaded_at")))
    return dates_of(Version.objects.stale().filter(since | Q(Exists(runs), loaded_at=None)))


def held() -> Dates:
    """The versions on which a blocking rule has not passed."""
    return _grouped(Result.objects.holding().values_list("rule__table", "date"))


def _grouped(pairs: Iterable[tuple[int, dt.date]]) -> Dates:
    found = defaultdict(list)
    for table, date in pairs:
        found[table].append(date)
    return defaultdict(frozenset, {table: frozenset(dates) for table, dates in found.items()})


def loaded(tables: Iterable[Table]) -> Dates:
    """Each table's loaded dates. Only tables with gaps are read date by date, and a count finds those."""
    versions = Version.objects.loaded().filter(table__in=among(table.pk for table in tables))
    spans = list(versions.values_list("table").annotate(Min("date"), Max("date"), Count("date")))
    gapped = {table for table, first, last, count in spans if not _is_span(first, last, count)}
    found = dates_of(Version.objects.loaded().filter(table__in=gapped))
    found.update((table, _span(first, count)) for table, first, _last, count in spans if table not in gapped)
    return found


def _is_span(first: dt.date, last: dt.date, count: int) -> bool:
    return first + length_of(first) * (count - 1) == last


@functools.lru_cache(100)
def _span(first: dt.date, count: int) -> frozenset[dt.date]:
    return frozenset(first + length_of(first) * each for each in range(count))


def late_partitions(
    new: Mapping[str, Set[dt.date]], jobs: Mapping[int, model.Job]
) -> dict[str, set[dt.date]]:
    """The external partitions that arrived after a run had read their table without them.

    `new` holds the partitions that no plan has seen yet, so a run has read one only if it waited for it.
    """
    late: dict[str, set[dt.date]] = defaultdict(set)
    if not (oldest := min((date for dates in new.values() for date in dates), default=None)):
        return late
    began = Q(state__in=[Run.State.RUNNING, Run.State.SUCCEEDED]) | Q(written=True)
    readers = [pk for pk, job in jobs.items() if any(new.get(read.table) for read in job.reads)]
    runs = Run.objects.filter(began, action=Run.Action.LOAD, job__in=readers, date__gte=first_hour(oldest))
    latest = {(job, date): awaits for job, date, awaits in runs.values_list("job", "date", "awaits") if date}
    for (job, date), awaits in latest.items():
        for read in jobs[job].reads:
            late[read.table].update(
                each
                for each in new.get(read.table, ())
                if job_effects.in_window(read, date, each) and [read.table, str(each)] not in awaits
            )
    return late
