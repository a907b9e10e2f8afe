"""What an import changes, found by comparing the catalog before and after it."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass

from django.db.models import Q

from apps.catalog.models import Column, Table
from apps.etl import versions
from apps.etl.models import Edge, Finding, Job, Repository
from apps.etl.reading import Reading
from lineage.messages import Message

SHOWN = 200  # of each kind of change to each part


@dataclass(frozen=True)
class Item:
    """A table, column, job, edge or finding, as far as a change to it matters."""

    name: str
    text: str = ""
    message: Message | None = None
    table: str = ""


@dataclass
class Change:
    item: Item
    diff: list[str]


@dataclass
class Group:
    part: str
    kind: str
    count: int
    shown: list[Change]


@dataclass
class Preview:
    groups: list[Group]
    digest: str  # of every change, shown or not


Snapshot = dict[str, dict[object, Item]]


def caused_by(store: Callable[[], object], reading: Reading) -> Preview:
    """Call `store`, and say what it changed. Roll the transaction back to make that a preview."""
    own = Table.objects.filter(repositories__name=reading.name).values_list("name", flat=True)
    tables = {*own, *reading.repository.tables}
    before = _snapshot(reading.name, tables)
    store()
    return _compare(before, _snapshot(reading.name, tables))


def _compare(before: Snapshot, after: Snapshot) -> Preview:
    groups, digest = [], hashlib.sha256()
    for part, old in before.items():
        new = after[part]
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
            shown = [Change(item, _diff(part, kind, was, item.text)) for item, was in pairs[:SHOWN]]
            groups.append(Group(part, kind, len(pairs), shown))
    return Preview(groups, digest.hexdigest())


def _differs(old: Item, new: Item) -> bool:
    return old.text != new.text or old.message != new.message


def _diff(part: str, kind: str, old: str, new: str) -> list[str]:
    return versions.diff(old, new) if kind == "changed" or (part, kind) == ("jobs", "added") else []


def _snapshot(repository: str, names: Collection[str]) -> Snapshot:
    tables = Table.objects.filter(name__in=names, retired=False)
    columns = Column.objects.filter(table__in=tables).values_list("table__name", "name", "type", "comment")
    return {
        "tables": {table.name: _table(table) for table in tables.prefetch_related("columns")},
        "columns": {
            (table, name): Item(f"{table}.{name}", " ".join(rest).strip(), table=table)
            for table, name, *rest in columns
        },
        "jobs": _jobs(repository, names),
        "edges": _edges(repository, names),
        "findings": _findings(repository),
    }


def _table(table: Table) -> Item:
    columns = [f"{each.name}{' (partition)' * each.is_partition}" for each in table.columns.all()]
    if not table.defined:
        columns.sort()  # the order in which they were seen means nothing
    lines = [table.kind, table.comment, table.location, *columns]
    return Item(table.name, "\n".join(filter(None, lines)), table=table.name)


def _jobs(repository: str, tables: Collection[str]) -> dict[object, Item]:
    """With other repositories' jobs for the same tables, since one may become active or stop being so."""
    near = Q(repository__name=repository) | Q(pk__in=Job.objects.filter(writes__name__in=tables))
    items: dict[object, Item] = {}
    for job in Job.objects.filter(near, retired=False):
        spec = job.spec
        state = "-- active" if job.active else "-- not active"
        steps = [f"-- {step.command}" for step in spec.outside]
        items[job.pk] = Item(job.name, "\n".join([state, *steps, versions.sql_of(spec)]), spec.missing)
    return items


def _edges(repository: str, tables: Collection[str]) -> dict[object, Item]:
    """With others' edges at the same tables, which a column takes along when it goes."""
    near = Table.objects.filter(name__in=tables)
    own = Repository.objects.filter(name=repository)
    edges = Edge.objects.filter(Q(repository__in=own) | Q(source_table__in=near) | Q(target_table__in=near))
    ends = ["source_table__name", "source_column__name", "target_table__name", "target_column__name"]
    expressions: dict[tuple[str, str], set[str]] = {}
    for *names, expression in edges.values_list(*ends, "expression").iterator():
        source, target = (".".join(filter(None, end)) for end in (names[:2], names[2:]))
        expressions.setdefault((f"{source} → {target}", names[2]), set()).add(expression)
    return {
        name: Item(name, "\n".join(sorted(texts)), table=table)
        for (name, table), texts in expressions.items()
    }


def _findings(repository: str) -> dict[object, Item]:
    """A finding that only moves to another line is the same one."""
    items: dict[object, Item] = {}
    seen: Counter[object] = Counter()
    for each in Finding.objects.filter(repository__name=repository):
        key = each.code, each.file, each.message
        seen[key] += 1
        items[key, seen[key]] = Item(f"{each.file}:{each.line}", each.severity, each.message)
    return items
