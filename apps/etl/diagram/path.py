"""A column's path as a diagram, with the steps that explain it."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest
from operator import attrgetter

from apps.base.bulk import among
from apps.catalog.models import Column
from apps.etl.diagram.cards import Card, Diagram, Line, column_lines, make_cards, table_lines
from apps.etl.graph import Crossing, Direction, column_path
from apps.etl.impact.reach import Impact
from apps.etl.models import Edge, Job


@dataclass
class Step:
    """One expression on the path, with a line for each column of the path that it reads."""

    direction: str
    hop: int
    kind: str
    expression: str
    file: str
    line: int
    job: Job | None
    manual: bool
    lines: list[Line] = field(default_factory=list)


def path_diagram(column: Column, opened: Collection[str], limit: int, conditions: bool) -> Diagram:
    """The path through its nearest `limit` tables. `conditions` adds the indirect edges on the way here."""
    upstream = column_path(column, Direction.UPSTREAM)
    if conditions:
        upstream += conditions_of(upstream, column)
    downstream = column_path(column, Direction.DOWNSTREAM)
    crossings = sorted(upstream + downstream, key=attrgetter("hop"))
    return lit_diagram(column, crossings, nearest_tables(column, crossings), opened, limit)


def impact_diagram(impact: Impact, opened: Collection[str], limit: int) -> Diagram:
    """The nearest `limit` tables that are reached, and the lines by which they are."""
    tables = list(dict.fromkeys([impact.table.pk, *impact.hops]))
    if not impact.column:
        cards = make_cards(tables[:limit], opened)
        return Diagram(cards, table_lines(cards) + column_lines(cards), left_out=len(tables) - len(cards))
    crossings = column_path(impact.column, Direction.DOWNSTREAM)
    diagram = lit_diagram(impact.column, crossings, tables, opened, limit)
    diagram.lines += row_lines(impact, diagram.cards)
    return diagram


def row_lines(impact: Impact, cards: list[Card]) -> list[Line]:
    """The lines along which other rows in one table give other rows in the next."""
    keys = {card.table.name: card.table.pk for card in cards}
    return [
        replace(line, kind="indirect")
        for line in table_lines(cards)
        if line.source_table != line.target_table
        and impact.passes_rows(keys[line.source_table], keys[line.target_table])
    ]


def lit_diagram(
    column: Column, crossings: list[Crossing], tables: list[int], opened: Collection[str], limit: int
) -> Diagram:
    shown = set(tables[:limit])
    # A cycle is both upstream and downstream: each of its edges is told once, on its nearer side.
    nearest = {crossing.edge: crossing for crossing in reversed(crossings) if crossing.table in shown}
    edges = edges_between(nearest, shown)
    steps = make_steps(edges, nearest)
    lit = {pk for edge in edges for pk in (edge.source_column_id, edge.target_column_id) if pk}
    cards = make_cards(shown, {column.table.name, *opened}, lit)
    lines = sorted({line for step in steps for line in step.lines})
    return Diagram(cards, lines, steps, left_out=len(tables) - len(shown))


def nearest_tables(column: Column, crossings: list[Crossing]) -> list[int]:
    """From each side in turn, so that a wide one never crowds the other out."""
    sides = (
        dict.fromkeys([column.table_id, *(each.table for each in crossings if each.direction is side)])
        for side in Direction
    )
    return [table for table in dict.fromkeys(chain(*zip_longest(*sides))) if table]


def conditions_of(upstream: list[Crossing], column: Column) -> list[Crossing]:
    """The joins, filters and groupings that decide the rows of the column's table and of those upstream."""
    hops = {crossing.table: crossing.hop for crossing in reversed(upstream)} | {column.table_id: 0}
    edges = Edge.objects.filter(target_table__in=among(hops), kind="indirect")
    return [
        Crossing(hops[target] + 1, edge, source, Direction.UPSTREAM)
        for edge, source, target in edges.values_list("pk", "source_table", "target_table")
    ]


def edges_between(keys: Collection[int], tables: set[int]) -> list[Edge]:
    related = "job", "source_table", "source_column", "target_table", "target_column"
    fields = (
        "kind",
        "expression",
        "file",
        "line",
        "repository",
        "job__active",
        *(f"{name}__name" for name in related),
    )
    edges = Edge.objects.filter(pk__in=among(keys)).select_related(*related).only(*fields)
    return [edge for edge in edges if edge.source_table_id in tables and edge.target_table_id in tables]


def make_steps(edges: list[Edge], crossings: dict[int, Crossing]) -> list[Step]:
    """Nearest first, and within a hop direct before indirect, and active jobs before the others."""

    def order(edge: Edge) -> tuple:
        idle = edge.job is not None and not edge.job.active
        return crossings[edge.pk].hop, edge.kind, idle, edge.file, edge.line, line_of(edge)

    steps: dict[tuple, Step] = {}
    for edge in sorted(edges, key=order):
        crossing = crossings[edge.pk]
        side = crossing.direction.name.lower()
        told = edge.kind, edge.expression, edge.file, edge.line, edge.job, edge.repository_id is None
        key = side, edge.target_table_id, edge.target_column_id, *told
        steps.setdefault(key, Step(side, crossing.hop, *told)).lines.append(line_of(edge))
    return list(steps.values())


def line_of(edge: Edge) -> Line:
    source, target = (column.name if column else "" for column in (edge.source_column, edge.target_column))
    manual = edge.repository_id is None
    return Line(edge.source_table.name, source, edge.target_table.name, target, edge.kind, manual)
