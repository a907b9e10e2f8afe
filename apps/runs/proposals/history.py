"""The stored versions, as sets of dates for each table. A year of them is too many to read row by row."""

import datetime as dt
import functools
from collections import defaultdict

from django.db.models import Count, Max, Min, QuerySet

from apps.runs.models import Checkpoint, Version

Dates = dict[int, frozenset[dt.date]]  # by table; one with none gives an empty set


def dates_of(versions: QuerySet[Version] | QuerySet[Checkpoint]) -> Dates:
    found = defaultdict(list)
    for table, date in versions.values_list("table", "date"):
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
