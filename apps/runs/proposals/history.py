"""The stored versions, as sets of dates for each table. A year of them is too many to read row by row."""

import datetime as dt
import functools
from collections import defaultdict
from collections.abc import Iterable

from django.db.models import Count, Exists, Max, Min, OuterRef, Q, QuerySet

from apps.checks.models import Result
from apps.runs.models import Checkpoint, Run, Version

Dates = dict[int, frozenset[dt.date]]  # by table; one with none gives an empty set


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


def loaded() -> Dates:
    """Most tables have every date from their first to their last, which a count shows."""
    versions = Version.objects.loaded()
    spans = list(versions.values_list("table").annotate(Min("date"), Max("date"), Count("date")))
    gapped = {table for table, first, last, count in spans if count <= (last - first).days}
    found = dates_of(versions.filter(table__in=gapped))
    found.update((table, _span(first, count)) for table, first, _last, count in spans if table not in gapped)
    return found


@functools.lru_cache(100)
def _span(first: dt.date, count: int) -> frozenset[dt.date]:
    return frozenset(first + dt.timedelta(days) for days in range(count))
