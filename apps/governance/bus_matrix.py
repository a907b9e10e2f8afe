"""The bus matrix: which facts meet which dimensions, by the names of keys and by the jobs' joins."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import Q

from apps.catalog.models import Column, Table
from apps.etl.models import Edge
from lineage.dimensional import keys
from lineage.sql.names import database_of

Link = tuple[int, int, str]  # a fact, a dimension, and the fact's column
Keys = dict[int, Column]  # each dimension's first column
GRAIN_HOPS = 3
MOST_COLUMNS = 24


@dataclass
class Cell:
    columns: set[str] = field(default_factory=set)
    joined: bool = False  # a job joins them or copies the key; otherwise only the names match

    @property
    def names(self) -> str:
        return ", ".join(sorted(self.columns))


class FactRow(NamedTuple):
    fact: Table
    cells: list[Cell | None]
    others: list[str]  # further dimensions that it meets, for which the matrix has no room


@dataclass
class Matrix:
    dimensions: list[Table]
    rows: list[FactRow]
    apart: list[Table]  # the dimensions that none of these facts meets

    @property
    def overflows(self) -> bool:
        return any(row.others for row in self.rows)

    @property
    def headings(self) -> list[tuple[Table, str]]:
        return [(each, keys.subject(each.name)) for each in self.dimensions]


def bus_matrix(facts: Sequence[Table]) -> Matrix:
    current = Table.objects.filter(shape__in=Table.DIMENSIONS, retired=False)
    dimensions = list(current.defer("ddl"))
    firsts = Column.objects.filter(table__in=current, position=0).select_related("copy_of__table")
    key_of = {key.table_id: key for key in firsts.defer("copy_of__table__ddl")}
    cells: dict[tuple[int, int], Cell] = defaultdict(Cell)
    for fact, dimension, column in [*_joins(facts), *_copies(facts, key_of)]:
        cells[fact, dimension].columns.add(column)
        cells[fact, dimension].joined = True
    for fact, dimension, column in _named(facts, dimensions, key_of):
        cells[fact, dimension].columns.add(column)
    met = Counter(dimension for _, dimension in cells)
    by_use = sorted((each for each in dimensions if each.pk in met), key=lambda each: -met[each.pk])
    shown = sorted(by_use[:MOST_COLUMNS], key=str)
    others = [(each.pk, each.name) for each in by_use[MOST_COLUMNS:]]
    rows = [
        FactRow(
            fact,
            [cells.get((fact.pk, each.pk)) for each in shown],
            [name for dimension, name in others if (fact.pk, dimension) in cells],
        )
        for fact in facts
    ]
    return Matrix(shown, rows, [each for each in dimensions if each.pk not in met])


def _named(facts: Sequence[Table], dimensions: list[Table], key_of: Keys) -> Iterator[Link]:
    """Links where a fact's column is named like a dimension's key."""
    holders, heirs = defaultdict(list), defaultdict(list)
    for each in dimensions:
        key = key_of.get(each.pk)
        for name in keys.keys_of(each.name, key.name if key else ""):
            holders[name].append(each)
        if key and key.copy_of and key.copy_of.name == "id":
            # Facts keep the source's name: `product_id`, for a `dim_goods` keyed by `ods_goods_product.id`.
            source = keys.subject(key.copy_of.table.name).removeprefix("ods_")
            for name in keys.keys_of(source.removeprefix(f"{keys.subject(each.name)}_"), ""):
                heirs[name].append(each)
    holders = heirs | holders
    calendars = [each for each in dimensions if keys.subject(each.name) in keys.CALENDARS]
    by_key = {fact.pk: fact for fact in facts}
    for table, column in Column.objects.filter(table__in=by_key).values_list("table", "name"):
        fact = by_key[table]
        found = next((holders[name] for name in keys.endings(column) if name in holders), [])
        for dimension in _nearest(fact, calendars if column in fact.date_keys else found):
            yield table, dimension.pk, column


def _nearest(fact: Table, dimensions: list[Table]) -> list[Table]:
    """Of several dimensions with one key, prefer those in the fact's database, and tables to views."""
    database = database_of(fact.name)
    near = [each for each in dimensions if each.name.startswith(f"{database}.")] or dimensions
    return [each for each in near if each.kind != Table.Kind.VIEW] or near


def _copies(facts: Sequence[Table], key_of: Keys) -> Iterator[Link]:
    """Links where a fact's column is a copy of a dimension's key, or of that key's source.

    A fact's first column is traced several hops back, since running totals get it through daily tables.
    """
    holders = defaultdict(list)
    for dimension, key in key_of.items():
        for column in filter(None, [key.pk, key.copy_of_id]):
            holders[column].append(dimension)
    copies = Edge.objects.filter(target_table__in=facts, copied=True)
    links = set(copies.values_list("source_column", "target_table", "target_column__name"))
    grains = Column.objects.filter(table__in=facts, position=0, name__regex=keys.KEY)
    reached = set(grains.values_list("pk", "table", "name"))
    for _hop in range(GRAIN_HOPS):
        edges = Edge.objects.filter(target_column__in={each[0] for each in reached}, counted=False)
        sources = defaultdict(list)
        for target, source in edges.values_list("target_column", "source_column"):
            sources[target].append(source)
        reached = {(source, fact, name) for column, fact, name in reached for source in sources[column]}
        links |= reached
    return ((fact, dimension, name) for column, fact, name in links for dimension in holders[column])


def _joins(facts: Sequence[Table]) -> Iterator[Link]:
    """Links where one condition of a job has both a dimension's key and a fact's column."""
    ours = {fact.pk for fact in facts}
    readers = Edge.objects.filter(source_table__in=ours).values("target_table")
    of_dimension = Q(source_table__shape__in=Table.DIMENSIONS, source_column__name__regex=keys.KEY)
    edges = Edge.objects.filter(
        Q(source_table__in=ours) | of_dimension,
        target_table__in=readers,
        kind="indirect",
        source_column__is_partition=False,
    ).values_list("source_table", "source_column__name", "target_table", "expression")
    used, conditions = defaultdict(list), []
    for table, column, target, expression in edges:
        condition = expression.partition("\n")[0].lower()
        if table in ours:
            used[target].append((table, column, condition))
        elif "=" in condition:
            conditions.append((table, target, condition))
    for dimension, target, condition in conditions:
        # The edge of a column that is also grouped or filtered on has that clause as its expression,
        # and not the join. Such a column is found by its name in the condition.
        words = set(re.findall(r"\w+", condition))
        quoting = [(table, column) for table, column, text in used[target] if text == condition]
        own = quoting or [(table, column) for table, column, _ in used[target] if column in words]
        keyed = [(table, column) for table, column in own if re.search(keys.KEY, column)]
        yield from ((table, dimension, column) for table, column in keyed or own)
