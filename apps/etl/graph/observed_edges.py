"""Edges that a program's runs report. They change no plan, and can only add sensitivity."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db import transaction
from django.db.models import Count, Min, Q, QuerySet

from apps.base.bulk import among
from apps.catalog.changes import outdate
from apps.catalog.definitions import define, lock_catalog, specs_of
from apps.catalog.models import Column, Table
from apps.etl.graph import former_edges
from apps.etl.models import Edge
from lineage import model
from lineage.graph.undeclared import extend

ENDS = ("source_table__name", "source_name", "target_table__name", "target_name")


class Link(NamedTuple):
    """The ends of an edge. As in `lineage.model.Edge`, a column may be empty."""

    source_table: str
    source_column: str
    target_table: str
    target_column: str


@dataclass
class Observation:
    """What one event says of a job."""

    job: str
    tables: dict[str, model.Table] = field(default_factory=dict)  # with the columns that the event names
    inputs: set[str] = field(default_factory=set)
    outputs: set[str] = field(default_factory=set)
    links: set[Link] = field(default_factory=set)  # its column lineage


def observed() -> QuerySet[Edge]:
    return Edge.objects.filter(repository=None).exclude(observed_in="")  # an index serves the first test


def at(table: Table) -> QuerySet:
    """A row for each job and pair of tables, with the `key` of one of its edges."""
    edges = observed().filter(Q(source_table=table) | Q(target_table=table))
    pair = "observed_in", "source_table__name", "target_table__name"
    return edges.values(*pair).annotate(key=Min("pk"), columns=Count("target_column")).order_by(*pair)


@transaction.atomic
def record(seen: Observation) -> int:
    """Adds the tables and edges that are new, and says how many edges. Nothing is ever taken away."""
    lock_catalog()
    grown = _add_tables(seen.tables)
    rows = Table.objects.defer("ddl").in_bulk([*seen.tables], field_name="name")
    keys = among(table.pk for table in rows.values())
    specs = specs_of(Table.objects.filter(pk__in=keys))
    stored = Column.objects.filter(table__in=keys).values_list("table__name", "name", "pk")
    columns = {(table, name): key for table, name, key in stored}
    arriving = Edge.objects.filter(target_table__in=keys)
    in_code = arriving.exclude(repository=None).values_list(
        "source_table__name", "source_column__name", "target_table__name", "target_column__name"
    )
    known = {Link(*(end or "" for end in ends)) for ends in in_code}
    held = set(arriving.filter(observed_in=seen.job).values_list(*ENDS))
    outputs = (specs[name] for name in sorted(seen.outputs) if specs[name].kind != Table.Kind.VIEW)
    links = {link for output in outputs for link in _links(seen, output, columns, known)} - held
    Edge.objects.bulk_create(
        (
            Edge(
                observed_in=seen.job,
                source_table=rows[link.source_table],
                source_name=link.source_column,
                source_column_id=columns.get(link[:2]),
                target_table=rows[link.target_table],
                target_name=link.target_column,
                target_column_id=columns.get(link[2:]),
                kind="direct" if link.target_column else "indirect",
            )
            for link in sorted(links)
        ),
        batch_size=500,
    )
    # No earlier event has said where these tables' new columns come from.
    explained = {link[2:] for link in seen.links}
    _join_tables([rows[name] for name, new in grown.items() if {(name, each) for each in new} - explained])
    if links:
        outdate(*{link.target_table for link in links})
    return len(links)


def _add_tables(named: Mapping[str, model.Table]) -> dict[str, list[str]]:
    """Adds tables, and columns to the tables that only events know. Gives each table's new columns."""
    rows = Table.objects.in_bulk([*named], field_name="name")
    ours = specs_of(_undeclared().filter(pk__in=among(table.pk for table in rows.values())))
    changed = [(Table(name=name), spec) for name, spec in named.items() if name not in rows]
    grown = {}
    for name, spec in ours.items():
        before = {column.name for column in spec.columns}
        extend(spec, named[name].columns)
        grown[name] = [column.name for column in spec.columns if column.name not in before]
        if grown[name] or rows[name].retired:
            changed.append((rows[name], spec))
    if changed:
        define(changed)
    return grown


def _undeclared() -> QuerySet[Table]:
    """The data policy hides a column that the catalog lacks, so events add none to anyone else's table."""
    return Table.objects.filter(ddl="", file="", registered=False, repositories=None)


def _links(
    seen: Observation, output: model.Table, columns: Collection[tuple[str, str]], known: set[Link]
) -> Iterator[Link]:
    """The edges into one output. An edge between tables stands for all that the event leaves unexplained."""
    told = {link for link in seen.links if link.target_table == output.name}
    if told and told <= known:  # the job is one whose code was read
        return
    placed = {
        link for link in told if link[:2] in columns and (not link.target_column or link[2:] in columns)
    }
    yield from placed - known
    vague = {link.source_table for link in told - placed}
    vague |= seen.inputs - {link.source_table for link in seen.links}
    values = {each.name for each in output.columns if not each.is_partition} - output.date_keys.keys()
    if values - {link.target_column for link in placed} or not placed:
        vague |= {link.source_table for link in told} or seen.inputs
    yield from (Link(source, "", output.name, "") for source in vague - {output.name})


def _join_tables(targets: Sequence[Table]) -> None:
    """Gives each observed load of these tables an edge between its tables, which may fill any column."""
    names = defaultdict(set)
    edges = observed().filter(target_table__in=targets)
    for edge in edges.values("observed_in", "source_table", "target_table", "source_name"):
        names[edge["observed_in"], edge["source_table"], edge["target_table"]].add(edge["source_name"])
    Edge.objects.bulk_create(
        Edge(observed_in=job, source_table_id=source, target_table_id=target, kind="indirect")
        for (job, source, target), held in names.items()
        if "" not in held
    )


def beside(edge: Edge) -> QuerySet[Edge]:
    """The edges of the same job between the same tables."""
    tables = {"source_table": edge.source_table_id, "target_table": edge.target_table_id}
    return observed().filter(observed_in=edge.observed_in, **tables)


@transaction.atomic
def remove(edges: QuerySet[Edge]) -> None:
    """Rows that came by these edges may remain, so sensitivity tags stay until a steward clears them."""
    lock_catalog()
    names = {name for pair in edges.values_list("source_table__name", "target_table__name") for name in pair}
    with former_edges.keeping_untraced_loads():
        former_edges.keep_edges(edges)
        edges.delete()
    _undeclared().filter(name__in=names, edges_in=None, edges_out=None).update(retired=True)
    outdate(*names)
