"""Which open incidents belong under another root than they have. Nothing here writes."""

from collections.abc import Collection, Mapping, Sequence

from django.db.models import Q, QuerySet

from apps.alerts.causes import Fault, find_roots
from apps.alerts.models import Incident
from apps.alerts.reach import links
from apps.etl.graph import Direction

Moves = dict[int, int]  # each incident's new root, which is itself if it is to stand alone


def of_all(free: Collection[int]) -> Moves:
    """Only a follower that is `free` may become a root."""
    tops = _tops(Incident.objects.failing())
    sources = links({fault.table for fault in tops if not fault.outage}, Direction.UPSTREAM)
    return _moves(tops, sources, free)


def around(incident: Incident, free: Collection[int] = ()) -> Moves:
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
    tops = _tops(failing.filter(near | Q(pk__in=failing.filter(near).values("explained_by"))))
    moves = _moves(tops, sources, free)
    carried = Incident.objects.unresolved().filter(root__in=moves).values_list("pk", "root")
    return {pk: moves[root] for pk, root in carried} | moves


def _tops(incidents: QuerySet[Incident]) -> dict[Fault, int]:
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
