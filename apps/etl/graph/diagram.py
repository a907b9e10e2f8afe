"""The lineage diagram: a card for each table, the lines between them, and the steps of a column's path."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest
from operator import attrgetter

from django.db.models import Count, Max, Min, Q

from apps.base.bulk import among
from apps.catalog.models import Column, Table
from apps.etl.graph.impact import Impact
from apps.etl.graph.traversal import Crossing, Direction, column_path, neighbours, table_hops
from apps.etl.models import ComputedValue, Edge, Job

HOPS = 2
WIDTH = 15  # the most cards that one hop, or one expansion, adds
WHOLE = 100  # the most tables that the API gives all at once
_STAR = re.compile(r"([\w`]+\s*\.\s*)*\*(\s*(except|replace)\b.*)?", re.IGNORECASE | re.DOTALL)
_ORIGINS = Count("repository"), Max("observed_in")


@dataclass
class Card:
    table: Table
    column_count: int
    columns: list[Column]
    hidden_upstream: int = 0
    hidden_downstream: int = 0


@dataclass(frozen=True, order=True)
class Line:
    """All the edges between two ends, drawn as one. An end without a column is the table itself."""

    source_table: str
    source_column: str
    target_table: str
    target_column: str
    kind: str
    manual: bool = False  # people added all of these edges
    observed: bool = False  # no code shows these edges, and a run reported some


@dataclass
class Diagram:
    cards: list[Card]
    lines: list[Line]
    steps: list = field(default_factory=list)
    left_out: int = 0  # tables on a column's path that have no card


def whole_is_legible() -> bool:
    return Table.objects.filter(retired=False).count() <= WHOLE


def whole_warehouse(opened: Collection[str]) -> Diagram:
    return table_diagram(set(Table.objects.filter(retired=False).values_list("pk", flat=True)), opened)


def around(table: Table, expanded: Iterable[tuple[str, Direction]], opened: Collection[str]) -> Diagram:
    """The tables near this one. Each entry in `expanded` adds up to `WIDTH` more neighbours of its table."""
    shown = {pk for direction in Direction for pk in table_hops(table, direction, HOPS, WIDTH)}
    for name, direction in expanded:
        start = list(Table.objects.filter(name=name).values_list("pk", flat=True))
        shown.update(start)
        shown.update([far for _, far in neighbours(start, direction) if far not in shown][:WIDTH])
    return table_diagram(shown, {table.name, *opened})


def table_diagram(shown: set[int], opened: Collection[str]) -> Diagram:
    cards = make_cards(shown, opened)
    above, below = (
        Counter(near for near, far in neighbours(shown, direction) if far not in shown)
        for direction in (Direction.UPSTREAM, Direction.DOWNSTREAM)
    )
    for card in cards:
        card.hidden_upstream, card.hidden_downstream = above[card.table.pk], below[card.table.pk]
    return Diagram(cards, table_lines(cards) + column_lines(cards))


def make_cards(
    shown: Collection[int], opened: Collection[str], highlighted: Collection[int] = ()
) -> list[Card]:
    """An opened table's card lists all its columns. Other cards list only the `highlighted` ones."""
    tables = Table.objects.filter(pk__in=shown).select_related("layer", "owner").defer("ddl")
    counts = dict(Column.objects.filter(table__in=shown).values_list("table").annotate(Count("pk")))
    whole = [table.pk for table in tables if table.name in opened]
    columns = defaultdict(list)
    for column in Column.objects.filter(Q(table__in=whole) | Q(pk__in=highlighted)):
        columns[column.table_id].append(column)
    return [Card(table, counts.get(table.pk, 0), columns[table.pk]) for table in tables]


def table_lines(cards: list[Card]) -> list[Line]:
    """One line for each pair of tables. It is direct if any of its edges is."""
    names = {card.table.pk: card.table.name for card in cards}
    edges = Edge.objects.filter(source_table__in=names, target_table__in=names).order_by()
    pairs = edges.values_list("source_table", "target_table").annotate(Min("kind"), *_ORIGINS)
    return sorted(
        Line(names[source], "", names[target], "", kind, *_origin(*origins))
        for source, target, kind, *origins in pairs
    )


def _origin(in_code: object, observed_in: str) -> tuple[bool, bool]:
    """A line's `manual` and `observed`."""
    return not (in_code or observed_in), bool(observed_in and not in_code)


def column_lines(cards: list[Card]) -> list[Line]:
    """The direct edges between the cards that show their columns."""
    tables = [card.table.pk for card in cards if card.columns]
    ends = {column.pk: (card.table.name, column.name) for card in cards for column in card.columns}
    edges = Edge.objects.filter(source_table__in=tables, target_table__in=tables, kind="direct").order_by()
    pairs = edges.values_list("source_column", "target_column").annotate(*_ORIGINS)
    return sorted(
        Line(*ends[source], *ends[target], "direct", *_origin(*origins))
        for source, target, *origins in pairs
        if source in ends and target in ends
    )


@dataclass
class PathStep:
    """One expression on the path, with a line for each column of the path that it reads."""

    direction: str
    hop: int
    kind: str
    expression: str
    file: str
    line: int
    job: Job | None
    manual: bool = False
    observed: bool = False
    observed_in: str = ""
    star: str = ""
    lines: list[Line] = field(default_factory=list)


def path_diagram(column: Column, opened: Collection[str], limit: int, conditions: bool) -> Diagram:
    """The column's lineage, through its `limit` nearest tables. `conditions` adds indirect edges upstream."""
    upstream = column_path(column, Direction.UPSTREAM)
    computed, counted = computed_steps(upstream, column)
    if conditions:
        upstream += conditions_of(upstream, column)
    downstream = column_path(column, Direction.DOWNSTREAM)
    crossings = sorted(upstream + downstream, key=attrgetter("hop"))
    tables = list(dict.fromkeys([*nearest_tables(column, crossings), *counted]))
    diagram = highlighted_diagram(column, crossings, tables, opened, limit)
    shown = {"", *(card.table.name for card in diagram.cards)}
    for step in computed:
        step.lines = [line for line in step.lines if {line.source_table, line.target_table} <= shown]
    steps = [step for step in computed if step.lines]
    diagram.steps = sorted([*diagram.steps, *steps], key=attrgetter("hop"))
    counts = (line for step in steps for line in step.lines if line.source_table)
    diagram.lines = sorted({*diagram.lines, *(replace(line, target_column="") for line in counts)})
    return diagram


def computed_steps(upstream: list[Crossing], column: Column) -> tuple[list[PathStep], list[int]]:
    """The counts, dates and constants in which the column's path begins, and the tables that they count."""
    hops = {each.column: each.hop for each in reversed(upstream) if each.column} | {column.pk: 0}
    values = ComputedValue.objects.filter(column__in=among(hops))
    values = values.select_related("job", "column__table", "counted_table").defer("job__definition")
    values = values.order_by("file", "line", "pk")
    steps: dict[tuple, PathStep] = {}
    for value in values:
        facts = value.kind, value.expression, value.file, value.line, value.job
        step = steps.setdefault(
            (value.column_id, *facts), PathStep("upstream", hops[value.column_id] + 1, *facts)
        )
        source = value.counted_table.name if value.counted_table else ""
        step.lines.append(Line(source, "", value.column.table.name, value.column.name, "indirect"))
    return list(steps.values()), [each.counted_table_id for each in values if each.counted_table_id]


def impact_diagram(impact: Impact, opened: Collection[str], limit: int) -> Diagram:
    """The nearest `limit` tables that are affected, and the lines that lead to them."""
    tables = list(dict.fromkeys([impact.table.pk, *impact.hops]))
    if not impact.column:
        cards = make_cards(tables[:limit], {impact.table.name, *opened})
        return Diagram(cards, table_lines(cards) + column_lines(cards), left_out=len(tables) - len(cards))
    crossings = column_path(impact.column, Direction.DOWNSTREAM)
    diagram = highlighted_diagram(impact.column, crossings, tables, opened, limit)
    diagram.lines += row_lines(impact, diagram.cards)
    return diagram


def row_lines(impact: Impact, cards: list[Card]) -> list[Line]:
    """The lines along which a change in one table's rows changes the next table's rows."""
    keys = {card.table.name: card.table.pk for card in cards}
    return [
        replace(line, kind="indirect")
        for line in table_lines(cards)
        if line.source_table != line.target_table
        and impact.passes_rows(keys[line.source_table], keys[line.target_table])
    ]


def highlighted_diagram(
    column: Column, crossings: list[Crossing], tables: list[int], opened: Collection[str], limit: int
) -> Diagram:
    shown = set(tables[:limit])
    # A cycle is both upstream and downstream: each of its edges is shown once, on its nearer side.
    nearest = {crossing.edge: crossing for crossing in reversed(crossings) if crossing.table in shown}
    edges = edges_between(nearest, shown)
    steps = make_steps(edges, nearest)
    highlighted = {pk for edge in edges for pk in (edge.source_column_id, edge.target_column_id) if pk}
    cards = make_cards(shown, {column.table.name, *opened}, highlighted)
    lines = sorted({line for step in steps for line in step.lines})
    return Diagram(cards, lines, steps, left_out=len(tables) - len(shown))


def nearest_tables(column: Column, crossings: list[Crossing]) -> list[int]:
    """Upstream and downstream tables in turn, so that a wide side never crowds the other out."""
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
        "observed_in",
        "job__active",
        *(f"{name}__name" for name in related),
    )
    edges = Edge.objects.filter(pk__in=among(keys)).select_related(*related).only(*fields)
    return [edge for edge in edges if edge.source_table_id in tables and edge.target_table_id in tables]


def make_steps(edges: list[Edge], crossings: dict[int, Crossing]) -> list[PathStep]:
    """Nearest first, and within a hop direct before indirect, and active jobs before the others."""

    def order(edge: Edge) -> tuple:
        idle = edge.job is not None and not edge.job.active
        kept = edge.source_column_id == edge.target_column_id  # its earlier rows say least about a column
        return crossings[edge.pk].hop, edge.kind, idle, kept, edge.file, edge.line, line_of(edge)

    steps: dict[tuple, PathStep] = {}
    for edge in sorted(edges, key=order):
        crossing = crossings[edge.pk]
        side = crossing.direction.name.lower()
        manual, observed = _origin(edge.repository_id, edge.observed_in)
        text, star = spelled_out(edge)
        facts = edge.kind, text, edge.file, edge.line, edge.job, manual, observed, edge.observed_in, star
        key = side, edge.target_table_id, edge.target_column_id, *facts
        steps.setdefault(key, PathStep(side, crossing.hop, *facts)).lines.append(line_of(edge))
    return list(steps.values())


def spelled_out(edge: Edge) -> tuple[str, str]:
    """The edge's expression and, if that is a star, the column that it stands for and the star."""
    if not _STAR.fullmatch(edge.expression):
        return edge.expression, ""
    return edge.source_column.name if edge.source_column else "", edge.expression


def line_of(edge: Edge) -> Line:
    source, target = (column.name if column else "" for column in (edge.source_column, edge.target_column))
    origin = _origin(edge.repository_id, edge.observed_in)
    return Line(edge.source_table.name, source, edge.target_table.name, target, edge.kind, *origin)
