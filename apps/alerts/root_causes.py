"""Which faults follow from which. It is decided from all of them at once, whatever order they came in."""

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from django.db.models import Q, QuerySet

from apps.alerts.models import Incident
from apps.alerts.reach import links
from apps.etl.graph import Direction

# What a fault of each kind can bring about, on its own table or downstream. What else keeps a table
# rewound is not guessed from lineage: the table's runs know it, and give it as `explained_by`.
EFFECTS = {
    "run": {"run", "rule", "check", "unready"},
    "late": {"run", "rule", "check", "unready"},
    "rule": {"run", "rule", "check", "unready"},
    "rewound": {"rule", "rewound", "unready"},
    "check": {"unready"},  # a rule that could not run says nothing of the data, but may hold jobs
    "unready": {"unready"},
    "schedule": set(),
    "drift": set(),  # it has no business date, so it could swallow any fault downstream
}
RANK = {kind: rank for rank, kind in enumerate(EFFECTS)}  # on one table, causes come before effects
SAME_OUTAGE = dt.timedelta(hours=1)  # after a longer quiet, a warehouse that is down is news again

Moves = dict[int, int]  # each incident's new root, which is itself if it is to stand alone


class Fault(NamedTuple):
    id: int
    kind: str
    table: int
    date: dt.date
    rules: Sequence[int]
    outage: int | None  # the warehouse that did not answer
    since: dt.datetime
    seen_at: dt.datetime
    own_severity: str = "critical"
    holds: bool = False
    explained_by: int | None = None
    warehouse: int | None = None  # if it is about all of one, and not about its table

    @property
    def let_through(self) -> bool:
        return self.kind in ("rule", "check") and self.own_severity == "critical" and not self.holds


def moves_of_all(free: Collection[int]) -> Moves:
    """Only a follower that is `free` may become a root."""
    tops = _current_roots(Incident.objects.failing())
    sources = links({fault.table for fault in tops if not fault.outage}, Direction.UPSTREAM)
    return _moves(tops, sources, free)


def moves_around(incident: Incident, free: Collection[int] = ()) -> Moves:
    """What one new or changed fault moves, at a cost that does not grow with the others in a storm.

    A follower that it would explain better alerts nobody where it is, and is left to `of_all`.
    """
    failing = Incident.objects.failing()
    others = failing.exclude(pk=incident.pk)
    if not (incident.root_id or others.exists()):
        return {}
    sources = links([incident.table_id], Direction.UPSTREAM)
    near = Q(table__in=list(sources))
    elsewhere = others.roots().exclude(table__in=list(sources))
    if elsewhere.filter(Q(date=incident.date) | Q(kind=Incident.Kind.REWOUND)).exists():
        readers = links([incident.table_id], Direction.DOWNSTREAM)
        near |= Q(table__in=list(readers), root=None)
        upstream = set(sources)
        for table, found in readers.items():
            for reader in set(found) - upstream:
                sources.setdefault(reader, []).append(table)
    if incident.outage_id:
        near |= Q(pk__in=others.filter(outage=incident.outage_id).order_by("-seen_at").values("pk")[:1])
    # One whose known cause is out of sight here must not be given another.
    tops = _current_roots(failing.filter(near | Q(pk__in=failing.filter(near).values("explained_by"))))
    moves = _moves(tops, sources, free)
    carried = Incident.objects.unresolved().filter(root__in=moves).values_list("pk", "root")
    return {pk: moves[root] for pk, root in carried} | moves


def find_roots(
    faults: Iterable[Fault], sources: Mapping[int, Sequence[int]], kept: Mapping[int, int]
) -> dict[int, int]:
    """Each fault's root, which is itself if nothing explains it.

    `sources` has the tables that each table reads. A fault in `kept` that nothing explains stays under the
    root given there, which may have passed.
    """
    listed = sorted(faults)
    on_table = defaultdict(list)
    for fault in listed:
        if not fault.warehouse:
            on_table[fault.table].append(fault)
    ids = {fault.id for fault in listed}
    parents = {**kept, **_outages(listed)}
    for fault in listed:
        if fault.explained_by in ids:
            parents[fault.id] = fault.explained_by
        elif not (fault.outage or fault.warehouse):
            causes = (each for each in _causes(fault, on_table, sources) if _may_stand_for(each, fault))
            if cause := next(causes, None):
                parents[fault.id] = cause.id
    return _tops([fault.id for fault in listed], parents)


def _outages(faults: Iterable[Fault]) -> dict[int, int]:
    parents: dict[int, int] = {}
    latest: dict[int | None, Fault] = {}
    for fault in sorted((each for each in faults if each.outage), key=lambda each: each.since):
        last = latest.get(fault.outage)
        if last and fault.since <= last.seen_at + SAME_OUTAGE:
            parents[fault.id] = last.id
        if not last or fault.seen_at > last.seen_at:
            latest[fault.outage] = fault
    return parents


def _causes(
    fault: Fault, on_table: Mapping[int, list[Fault]], sources: Mapping[int, Sequence[int]]
) -> Iterator[Fault]:
    """Those that would explain it, the likeliest first."""
    beside = on_table[fault.table]
    yield from (each for each in beside if RANK[each.kind] < RANK[fault.kind] and _brings(each, fault))
    for table in _upstream(fault.table, sources):
        yield from (each for each in on_table.get(table, ()) if _brings(each, fault))
    yield from (each for each in beside if _repeats(each, fault))


def _may_stand_for(cause: Fault, fault: Fault) -> bool:
    """A failure that was let through is dealt with, so nobody would look behind it for what stops jobs."""
    return not cause.let_through or fault.let_through or fault.own_severity != "critical"


def _brings(cause: Fault, fault: Fault) -> bool:
    """Only on its own date, or one that is left open would swallow every later fault downstream."""
    dated = cause.date <= fault.date if fault.kind == "rewound" else cause.date == fault.date
    return dated and fault.kind in EFFECTS[cause.kind]


def _repeats(first: Fault, fault: Fault) -> bool:
    """The same failure on another date."""
    alike = first.kind == fault.kind and bool(EFFECTS[fault.kind]) and not first.outage
    return alike and first.id < fault.id and set(fault.rules) <= set(first.rules)


def _upstream(table: int, sources: Mapping[int, Sequence[int]]) -> Iterator[int]:
    seen, queue = {table}, [table]
    for each in queue:
        for source in sources.get(each, ()):
            if source not in seen:
                seen.add(source)
                queue.append(source)
                yield source


def _tops(ids: Sequence[int], parents: Mapping[int, int]) -> dict[int, int]:
    tops: dict[int, int] = {}
    for start in ids:
        path: dict[int, int] = {}
        at = start
        while at not in tops and at not in path:
            path[at] = len(path)
            at = parents.get(at, at)
        # The walk ends in a loop, usually of one. Of tables that feed each other, the first to fail leads.
        top = tops[at] if at in tops else min(list(path)[path[at] :])
        tops.update(dict.fromkeys(path, top))
    return {each: tops[each] for each in ids}


def _current_roots(incidents: QuerySet[Incident]) -> dict[Fault, int]:
    """Each one's fault, and the root that it has now."""
    rows = incidents.order_by().values_list("root", *Fault._fields)
    faults = ((root, Fault(*fields)) for root, *fields in rows)
    return {fault._replace(rules=tuple(fault.rules)): root or fault.id for root, fault in faults}


def _moves(
    tops: Mapping[Fault, int], sources: Mapping[int, Sequence[int]], free: Collection[int] = ()
) -> Moves:
    before = {fault.id: root for fault, root in tops.items()}
    kept = {pk: root for pk, root in before.items() if pk not in free}
    return {pk: root for pk, root in find_roots(tops, sources, kept).items() if root != before[pk]}
