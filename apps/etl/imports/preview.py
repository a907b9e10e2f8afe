"""The preview of an import: what it would change in the catalog. Nothing is written."""

import hashlib
import math
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from operator import attrgetter

from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL

from apps.base.bulk import among
from apps.catalog.definitions import specs_of
from apps.catalog.models import Table
from apps.catalog.placement import listed
from apps.etl.imports.breaking_changes import findings_of
from apps.etl.imports.code import ParsedCode
from apps.etl.imports.storage import check_name, fitted, match_jobs
from apps.etl.imports.tables import ResolvedTables, held_by_others, resolve
from apps.etl.jobs import active, versions, written_code
from apps.etl.models import Edge, Job, Repository
from apps.warehouses.models import Warehouse
from lineage import model
from lineage.changes import Change
from lineage.changes.findings import differing
from lineage.messages import Message

SHOWN = 200  # of each kind of change to each part
LABELS = {
    "tables": Message("Tables"),
    "columns": Message("Columns"),
    "jobs": Message("Jobs"),
    "edges": Message("Edges"),
    "findings": Message("Findings"),
    "removed": Message("Removed"),
    "changed": Message("Changed"),
    "added": Message("Added"),
}


@dataclass(frozen=True)
class Item:
    """A table, column, job, edge or finding, reduced to the text that is compared."""

    name: str
    text: str = ""
    message: Message | None = None
    table: str = ""


@dataclass
class ItemChange:
    item: Item
    diff: list[str]


@dataclass
class Group:
    part: str
    kind: str
    count: int
    shown: list[ItemChange]


@dataclass
class Preview:
    groups: list[Group]
    digest: str  # of every change, shown or not
    move: Message | None = None  # of tables to another warehouse
    coverage: model.Coverage | None = None
    breaking: list[Change] = field(default_factory=list)  # of an unattended import

    @property
    def summary(self) -> list[Message]:
        """The counts of the changes, for the audit log."""
        counts = [
            Message(
                "{part} · {kind}: {count}", part=LABELS[each.part], kind=LABELS[each.kind], count=each.count
            )
            for each in self.groups
            if each.count
        ]
        lines = [*counts, self.move] if self.move else counts
        return lines or [Message("No table, column, job, edge or finding changed.")]


@dataclass
class Snapshot:
    """A repository's tables, jobs, edges and findings, before or after the import.

    It includes others' jobs and edges at those tables, since an import can deactivate or detach them.
    """

    tables: dict[str, model.Table]
    warehouses: dict[str, int | None]  # of each table
    registered: set[str]
    jobs: dict[Hashable, model.Job]  # by primary key, or by name if the job is new
    edges: list[model.Edge]
    findings: list[model.Finding]

    def items(self) -> dict[str, dict[object, Item]]:
        names = dict(Warehouse.objects.values_list("pk", "name"))
        return {
            "tables": {
                name: _table(spec, names.get(self.warehouses.get(name) or 0, ""), name in self.registered)
                for name, spec in self.tables.items()
            },
            "columns": {
                (name, each.name): Item(
                    f"{name}.{each.name}", f"{each.type} {each.comment}".strip(), table=name
                )
                for name, spec in self.tables.items()
                for each in spec.columns
            },
            "jobs": {key: _job(spec) for key, spec in self.jobs.items()},
            "edges": _edges(self.edges),
            "findings": _findings(self.findings),
        }


def preview_of(
    reading: ParsedCode, origin: str, warehouse: Warehouse | None, move_from: Warehouse | None
) -> Preview:
    check_name(reading.name, origin)
    found = resolve(reading.repository, reading.name, origin, warehouse, move_from)
    caused = caused_by(reading, found)
    caused.coverage = reading.repository.coverage
    if found.moving:
        tables = listed(found.moving)
        caused.move = Message(
            "Moved {tables} from {old} to {new}", tables=tables, old=move_from, new=found.warehouse
        )
    return caused


def caused_by(reading: ParsedCode, found: ResolvedTables) -> Preview:
    own = Table.objects.filter(repositories__name=reading.name).values_list("name", flat=True)
    names = {*own, *found.specs}
    before = stored(reading.name, names)
    return compare(before, _imported(before, reading, found, names))


def compare(before: Snapshot, after: Snapshot) -> Preview:
    groups, digest = [], hashlib.sha256()
    gone, come = differing(before.findings, after.findings)
    before, after = _without_same(replace(before, findings=gone), replace(after, findings=come))
    for (part, old), new in zip(before.items().items(), after.items().values(), strict=True):
        found = {
            "removed": [(old[key], "") for key in old.keys() - new.keys()],
            "changed": [
                (new[key], old[key].text) for key in old.keys() & new.keys() if _differs(old[key], new[key])
            ],
            "added": [(new[key], "") for key in new.keys() - old.keys()],
        }
        for kind, pairs in found.items():
            pairs.sort(key=repr)
            digest.update(repr((part, kind, pairs)).encode())
            shown = [ItemChange(item, _diff(part, kind, was, item.text)) for item, was in pairs[:SHOWN]]
            groups.append(Group(part, kind, len(pairs), shown))
    return Preview(groups, digest.hexdigest())


def _without_same(before: Snapshot, after: Snapshot) -> tuple[Snapshot, Snapshot]:
    """Leaves out the jobs and each table's edges that have not changed, which are most of them."""
    shown = attrgetter("target_table", "target_column", "source_table", "source_column", "expression")
    changed = {edge[0] for edge in {*map(shown, before.edges)} ^ {*map(shown, after.edges)}}
    same = {key for key, job in before.jobs.items() if job == after.jobs.get(key)}

    def rest(snapshot: Snapshot) -> Snapshot:
        jobs = {key: job for key, job in snapshot.jobs.items() if key not in same}
        return replace(snapshot, jobs=jobs, edges=[e for e in snapshot.edges if e.target_table in changed])

    return rest(before), rest(after)


def _differs(old: Item, new: Item) -> bool:
    return old.text != new.text or old.message != new.message


def _diff(part: str, kind: str, old: str, new: str) -> list[str]:
    return versions.diff(old, new) if kind == "changed" or (part, kind) == ("jobs", "added") else []


def stored(repository: str, names: Collection[str]) -> Snapshot:
    tables = Table.objects.filter(pk__in=_keys(names), retired=False)
    near = Q(repository__name=repository) | Q(pk__in=Job.objects.filter(writes__in=_keys(names)))
    written = Repository.objects.filter(origin=Repository.Origin.WRITTEN, tables__in=_keys(names))
    near |= Q(repository__in=written)
    owners = Repository.objects.filter(Q(name=repository) | Q(pk__in=written))
    others = _others_edges(repository, names).filter(Q(source_name="") | Q(source_column__isnull=False))
    return Snapshot(
        specs_of(tables),
        dict(tables.values_list("name", "warehouse")),
        set(tables.filter(registered=True).values_list("name", flat=True)),
        {job.pk: job.spec for job in Job.objects.filter(near, retired=False)},
        [*_read(Edge.objects.filter(repository__name=repository)), *_read(others)],
        findings_of(*owners),
    )


def _imported(
    before: Snapshot, reading: ParsedCode, found: ResolvedTables, names: Collection[str]
) -> Snapshot:
    """The snapshot that `stored` will give after `storage.store`."""
    staying = set(held_by_others(reading.name).values_list("name", flat=True))
    tables = {name: spec for name, spec in before.tables.items() if name in staying} | found.specs
    home = found.warehouse.pk if found.warehouse else None
    moving = {table.name for table in found.moving}
    placed = {
        name: None if found.specs[name].outside else home if name in moving else row.warehouse_id or home
        for name, row in found.rows.items()
    }
    registered = before.registered | {name for name, row in found.rows.items() if row.registered}
    jobs = _jobs_after(before.jobs, reading)
    written = written_code.read_again(found.specs)
    edges = _edges_after(reading, found, names, written)
    replaced = Counter(findings_of(*Repository.objects.filter(name=reading.name), *written))
    findings = [
        *(Counter(before.findings) - replaced).elements(),
        *dict.fromkeys(reading.repository.findings),
    ]
    for other, read in written.items():
        findings += dict.fromkeys(read.findings)
        job = other.jobs.get()
        job.spec = read.jobs[0]
        jobs[job.pk] = replace(job.spec, active=jobs[job.pk].active)
    return Snapshot(tables, before.warehouses | placed, registered, jobs, edges, findings)


def _jobs_after(before: Mapping[Hashable, model.Job], reading: ParsedCode) -> dict[Hashable, model.Job]:
    specs = reading.repository.jobs
    old = set(Job.objects.filter(repository__name=reading.name).values_list("pk", flat=True))
    jobs = {key: spec for key, spec in before.items() if key not in old}
    candidates = {each.job: each for each in active.candidates() if each.job not in old}
    for row, spec in zip(match_jobs(reading.name, specs), specs, strict=True):
        key, writes = row.pk or spec.name, [write.table for write in spec.writes]
        row.spec = spec  # the setter applies the steward's overruling
        jobs[key] = row.spec
        candidates[key] = active.Candidate(key, writes, row.chosen_at, spec.active, row.active)
    oldest_first = sorted(candidates, key=lambda key: key if isinstance(key, int) else math.inf)
    winners = active.winners([candidates[key] for key in oldest_first])
    return {key: replace(spec, active=key in winners) for key, spec in jobs.items()}


def _edges_after(
    reading: ParsedCode,
    found: ResolvedTables,
    names: Collection[str],
    written: Mapping[Repository, model.Repository],
) -> list[model.Edge]:
    others = _others_edges(reading.name, names)
    edges = [
        *reading.repository.edges,
        *_read(others.exclude(repository=None).exclude(repository__in=written)),
        *(
            e
            for read in written.values()
            for e in read.edges
            if e.source_table in names or e.target_table in names
        ),
    ]
    added = list(_read(others.filter(repository=None), "source_name", "target_name"))
    far = {table for e in [*edges, *added] for table in (e.source_table, e.target_table)} - found.specs.keys()
    tables = specs_of(Table.objects.filter(pk__in=_keys(far))) | found.specs
    columns = {(name, each.name) for name, spec in tables.items() for each in spec.columns}
    # A person's edge counts only while both of its columns exist.
    return [*fitted(edges, columns), *(edge for edge in fitted(added, columns) if not edge.partial)]


def _keys(names: Collection[str]) -> RawSQL:
    return among(key for name, key in Table.objects.order_by().values_list("name", "pk") if name in names)


def _others_edges(repository: str, names: Collection[str]) -> QuerySet[Edge]:
    near = _keys(names)
    edges = Edge.objects.filter(Q(source_table__in=near) | Q(target_table__in=near))
    return edges.exclude(repository__in=Repository.objects.filter(name=repository))


def _read(
    edges: QuerySet[Edge], source: str = "source_column__name", target: str = "target_column__name"
) -> Iterator[model.Edge]:
    fields = "source_table__name", source, "target_table__name", target, "kind", "file", "line", "expression"
    for row in edges.values_list(*fields):
        yield model.Edge(row[0], row[1] or "", row[2], row[3] or "", *row[4:])


def _table(spec: model.Table, warehouse: str, registered: bool) -> Item:
    columns = [*dict.fromkeys(f"{each.name}{' (partition)' * each.is_partition}" for each in spec.columns)]
    if not spec.ddl and not registered:
        columns.sort()  # the order in which they were seen means nothing
    lines = [spec.kind, warehouse and f"warehouse {warehouse}", spec.comment, spec.location, *columns]
    return Item(spec.name, "\n".join(filter(None, lines)), table=spec.name)


def _job(spec: model.Job) -> Item:
    state = "-- active" if spec.active else "-- not active"
    note = spec.missing or (None if spec.active else spec.why_inactive)
    steps = [f"-- {step.command}" for step in spec.commands]
    period = " ".join(map(str, [spec.period, *spec.fires_on]))
    facts = [f"-- {spec.name}, in {spec.file}", f"-- {spec.client}, each {period}", state]
    return Item(spec.name, "\n".join([*facts, *steps, versions.sql_of(spec)]), note)


def _edges(edges: Iterable[model.Edge]) -> dict[object, Item]:
    expressions: dict[tuple[str, str], set[str]] = {}
    for edge in edges:
        source = ".".join(filter(None, [edge.source_table, edge.source_column]))
        target = ".".join(filter(None, [edge.target_table, edge.target_column]))
        expressions.setdefault((f"{source} → {target}", edge.target_table), set()).add(edge.expression)
    return {
        name: Item(name, "\n".join(sorted(texts)), table=table)
        for (name, table), texts in expressions.items()
    }


def _findings(findings: Iterable[model.Finding]) -> dict[object, Item]:
    items: dict[object, Item] = {}
    seen: Counter[object] = Counter()
    for each in sorted(findings, key=lambda each: each.line):
        key = each.code, each.file, each.message
        seen[key] += 1
        items[key, seen[key]] = Item(f"{each.file}:{each.line}", each.severity, each.message)
    return items
