"""The sensitivity tags, computed from the catalog, the edges and the stewards' decisions.

Only the changed tables' columns and the sensitive columns' edges are read, and only what differs is written.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from itertools import pairwise

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from apps.base.bulk import among, batches
from apps.catalog.defining import lock_catalog
from apps.catalog.models import Change, Column, Table
from apps.etl.models import Edge, Job
from apps.sensitivity.models import Decision, Tag
from lineage import model
from lineage.sensitivity import spreading
from lineage.sensitivity.suggesting import suggest
from lineage.sql.relation import Ref

LONGEST_PATH = 50  # as shown; sensitivity itself goes any distance
ENDS = ("source_table__name", "source_column__name", "target_table__name", "target_column__name")


def refreshed() -> QuerySet[Tag]:
    """All tags, after `refresh`. Read them only through this, or they may be stale."""
    refresh()
    return Tag.objects.all()


def refresh() -> None:
    """If anything has changed, lock the catalog and write the tags anew."""
    if Change.objects.exists():
        _recompute()


@transaction.atomic
def _recompute() -> None:
    lock_catalog()
    # Only these are cleared: one that is committed meanwhile may not be seen below.
    if not (changes := dict(Change.objects.values_list("pk", "table"))):
        return
    columns = Column.objects.order_by()
    _suggest(
        columns.filter(table__name__in=Change.objects.values("table")) if all(changes.values()) else columns
    )
    suggested = sorted(
        columns.exclude(suggested="").values_list("table__name", "position", "name", "pk", "suggested")
    )
    kinds = {Ref(table, name): kind for table, _position, name, _key, kind in suggested}
    keys = {Ref(table, name): key for table, _position, name, key, _kind in suggested}
    decided = Decision.objects.order_by("pk").values_list("table__name", "column", "verdict")
    decisions = {Ref(table, column): spreading.Verdict(verdict) for table, column, verdict in decided}
    leaving, arriving = (partial(_edges, end, keys) for end in ("source_column", "target_column"))
    tags = spreading.spread(kinds, decisions, leaving, arriving, _untraced())
    _save({(*ref, keys.get(ref)): _describe(ref, tags, kinds) for ref in tags})
    Change.objects.filter(pk__in=among(changes)).delete()


def _suggest(columns: QuerySet[Column]) -> None:
    changed = defaultdict(list)
    rows = columns.values_list("pk", "suggested", "table__name", "name", "type", "comment")
    for key, old, table, name, type_, comment in rows.iterator():
        if (new := suggest(table, model.Column(name, type_, comment)) or "") != old:
            changed[new].append(key)
    for kind, keys in changed.items():
        Column.objects.filter(pk__in=among(keys)).update(suggested=kind)


def _edges(end: str, keys: dict[Ref, int], refs: Collection[Ref]) -> Iterator[model.Edge]:
    """The direct edges with one of these columns at that end. `keys` gains each column that is met."""
    for batch in batches({ref.table for ref in refs if ref not in keys}):
        rows = (
            Column.objects.filter(table__name__in=batch).order_by().values_list("table__name", "name", "pk")
        )
        keys |= {Ref(table, name): key for table, name, key in rows}
    fields = "source_column", "target_column", *ENDS, "kind", "file", "line", "expression"
    edges = Edge.objects.filter(**{f"{end}__in": among(keys[ref] for ref in refs if ref in keys)})
    direct = edges.filter(counted=False, source_column__isnull=False, target_column__isnull=False)
    for _key, source, target, *rest in sorted(direct.values_list("pk", *fields)):
        keys[Ref(*rest[:2])], keys[Ref(*rest[2:4])] = source, target
        yield model.Edge(*rest)


def _describe(ref: Ref, tags: Mapping[Ref, spreading.Tag], kinds: Mapping[Ref, str]) -> tuple[str, str, list]:
    """A tag's reason, kind and path."""
    path = [ref]
    while (
        (tag := tags.get(path[-1])) and tag.through and tag.through not in path and len(path) < LONGEST_PATH
    ):
        path.append(tag.through)
    steps = [[*far, tags[near].reason == spreading.Reason.ORIGIN] for near, far in pairwise(path)]
    return tags[ref].reason, next(filter(None, map(kinds.get, path)), ""), steps


def _save(wanted: dict[tuple, tuple]) -> None:
    fields = "table", "column", "key", "reason", "kind", "path"
    stale = []
    for pk, *row in Tag.objects.values_list("pk", *fields).iterator():
        if wanted.get(place := tuple(row[:3])) == tuple(row[3:]):
            del wanted[place]
        else:
            stale.append(pk)
    Tag.objects.filter(pk__in=among(stale)).delete()
    new = (Tag(**dict(zip(fields, place + rest, strict=True))) for place, rest in wanted.items())
    Tag.objects.bulk_create(new, batch_size=1000)


def _untraced() -> dict[str, list[Ref]]:
    """For a table, the columns elsewhere that are loaded from it in some way that lineage does not know."""
    loads = sorted(_doubtful_loads(), key=str)
    unknown = defaultdict(list)
    known: set[tuple] = set()
    for batch in batches({target for _, target, _ in loads}):
        dating = dict(Table.objects.filter(name__in=batch).values_list("name", "date_keys"))
        for table, name in Column.objects.filter(table__name__in=batch).values_list("table__name", "name"):
            if name not in dating[table]:
                unknown[table].append(Ref(table, name))
        edges = Edge.objects.filter(target_table__name__in=batch, target_column__isnull=False)
        known.update(edges.values_list("job", *ENDS[2:]))
    reached: dict[str, list[Ref]] = defaultdict(list)
    for source, target, job in loads:
        reached[source] += [ref for ref in unknown[target] if job is None or (job, *ref) not in known]
    return reached


def _doubtful_loads() -> set[tuple[str, str, int | None]]:
    """Each as its source, its target and its job."""
    by_column = Edge.objects.filter(
        source_table=OuterRef("source_table"),
        target_table=OuterRef("target_table"),
        target_column__isnull=False,
    )
    outside = Table.objects.filter(kind__in=Table.OUTSIDE)
    blind_copy = Q(target_column=None) & ~Exists(by_column)
    doubts = [  # asked one by one, as only then does each use an index
        Q(partial=True),
        Q(repository=None, target_column=None),
        Q(source_table__in=outside) & blind_copy,
        Q(target_table__in=outside) & blind_copy,
    ]
    unread = Job.objects.filter(
        ~Exists(Edge.objects.filter(job=OuterRef("pk"))) | Q(findings__code="parse_error"), retired=False
    )
    loads = set(unread.values_list("reads__name", "writes__name", "pk"))
    for doubt in doubts:
        loads.update(
            Edge.objects.filter(doubt).values_list("source_table__name", "target_table__name", "job")
        )
    return {(source, target, job) for source, target, job in loads if source and target and source != target}
