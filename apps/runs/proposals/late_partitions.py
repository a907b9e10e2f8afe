"""Partitions that came from outside after a run had read their table without them."""

import datetime as dt
from collections import defaultdict
from collections.abc import Mapping, Set

from django.db.models import Q

from apps.runs import specs
from apps.runs.models import Run
from lineage import model


def among(new: Mapping[str, Set[dt.date]], jobs: Mapping[int, model.Job]) -> dict[str, set[dt.date]]:
    """`new` is what no plan has seen yet, so a run has had such a partition only if it waited for it."""
    late: dict[str, set[dt.date]] = defaultdict(set)
    if not (oldest := min((date for dates in new.values() for date in dates), default=None)):
        return late
    began = Q(state__in=[Run.State.RUNNING, Run.State.SUCCEEDED]) | Q(written=True)
    readers = [pk for pk, job in jobs.items() if any(new.get(read.table) for read in job.reads)]
    runs = Run.objects.filter(began, action=Run.Action.LOAD, job__in=readers, date__gte=oldest)
    latest = {(job, date): awaits for job, date, awaits in runs.values_list("job", "date", "awaits") if date}
    for (job, date), awaits in latest.items():
        for read in jobs[job].reads:
            late[read.table].update(
                each
                for each in new.get(read.table, ())
                if specs.in_window(read, date, each) and [read.table, str(each)] not in awaits
            )
    return late
