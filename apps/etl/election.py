"""The rule that makes one of a table's jobs the active one. An import's preview applies it too."""

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from operator import attrgetter
from typing import NamedTuple

from apps.etl.models import Job


class Candidate(NamedTuple):
    job: Hashable  # its key
    writes: Collection[str]
    chosen_at: dt.datetime | None
    by_default: bool
    active: bool


def candidates() -> list[Candidate]:
    """The current jobs, oldest first."""
    writes = defaultdict(set)
    for job, table in Job.writes.through.objects.values_list("job", "table__name"):
        writes[job].add(table)
    current = Job.objects.filter(retired=False).order_by("pk")
    rows = current.values_list("pk", "chosen_at", "definition__active", "active")
    return [Candidate(key, writes[key], *rest) for key, *rest in rows]


def winners(jobs: Sequence[Candidate]) -> set[Hashable]:
    """A steward's choice comes first, then the defaults. Between repositories, the holder stays."""
    chosen = sorted((each for each in jobs if each.chosen_at), key=attrgetter("chosen_at"), reverse=True)
    defaults = [each for each in jobs if each.by_default and not each.chosen_at]
    taken: set[str] = set()
    won = set()
    for each in [*chosen, *sorted(defaults, key=attrgetter("active"), reverse=True)]:
        if taken.isdisjoint(each.writes):
            taken.update(each.writes)
            won.add(each.job)
    return won
