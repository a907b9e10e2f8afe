"""What lineage says of a report's columns: which are measures, and which of those can be added up."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from sqlglot import exp

from apps.catalog.models import Table
from apps.etl.models import ComputedValue, Edge, Job
from lineage.sql.parse import SqlParseError, parse

MOST_HOPS = 6
SUBTOTALS = re.compile(r"\b(rollup|cube|grouping\s+sets)\b", re.I)


class Formula(NamedTuple):
    tree: exp.Expr | None  # None if it cannot be read
    source: tuple[int, str] | None = None  # a table's key and a column

    @property
    def copies(self) -> bool:
        return isinstance(self.tree, exp.Column | exp.Star)


class Measures:
    def __init__(self, table: Table) -> None:
        self._table = table.pk
        self._formulas: dict[int, dict[str, list[Formula]]] = {}

    def aggregated(self, column: str) -> bool:
        """Whether the table's own job computes it from many rows, as a count or a rate."""
        trees = (each.tree for each in self._of(self._table, column) if each.tree)
        return any(tree.find(exp.Count, exp.Sum, exp.Avg) and not tree.find(exp.Window) for tree in trees)

    def adds_up(self, metric: str, key: Collection[str]) -> bool:
        """Whether the metric is a sum of amounts, and the key's values come from the summed rows.

        A count is never added: `count(*)` over a grouped query is a distinct count, and lineage cannot tell.
        Nor are rows that the SQL labels itself, with a constant, `explode` or `rollup`, as those may overlap.
        """
        origins = self._origins(self._table, metric)
        labels = [each for name in key for each in self._origins(self._table, name)]
        amounts = all(_sums_amounts(each.tree) for each in origins)
        return amounts and all(map(_from_rows, labels)) and not _has_subtotals(self._formulas)

    def _origins(self, table: int, column: str, hops: int = MOST_HOPS) -> list[Formula]:
        """The formulas that first compute the column, before it is copied from table to table."""
        found = []
        for each in self._of(table, column):
            if each.copies and each.source:
                found += self._origins(*each.source, hops - 1) if hops else [Formula(None)]
            else:
                found.append(each)
        return found or [Formula(exp.column(column), (table, column))]

    def _of(self, table: int, column: str) -> list[Formula]:
        if table not in self._formulas:
            self._formulas[table] = _formulas(table)
        return self._formulas[table][column]


def _formulas(table: int) -> dict[str, list[Formula]]:
    """By column. A job that keeps the table's earlier rows adds no formula by that."""
    found = defaultdict(list)
    edges = Edge.objects.filter(target_table=table, kind="direct").exclude(source_table=table)
    edges = edges.exclude(source_table__kind__in=Table.OUTSIDE)  # an import is a command, and no formula
    fields = "target_column__name", "expression", "source_table", "source_column__name"
    outermost = cache(_outermost)
    for column, text, source_table, source_column in edges.values_list(*fields):
        found[column].append(Formula(outermost(text), (source_table, source_column)))
    for column, text in ComputedValue.objects.filter(column__table=table).values_list(
        "column__name", "expression"
    ):
        found[column].append(Formula(outermost(text)))
    return found


def _has_subtotals(tables: Collection[int]) -> bool:
    """Whether the SQL that makes one of these tables may count a row in several groups."""
    jobs = Job.objects.filter(writes__in=list(tables), retired=False)
    texts = [each.sql for job in jobs for each in job.spec.statements]
    texts += Table.objects.filter(pk__in=list(tables)).values_list("ddl", flat=True)  # a view's query
    return any(map(SUBTOTALS.search, texts))


def _outermost(expression: str) -> exp.Expr | None:
    """The first of an edge's lines that does more than pass a column on."""
    tree = None
    for line in expression.splitlines():
        try:
            tree = _bare(parse(f"select {line}").expressions[0])
        except (SqlParseError, IndexError):
            return None
        if not isinstance(tree, exp.Column | exp.Star):
            break
    return tree


def _bare(tree: exp.Expr) -> exp.Expr:
    """Without its alias, cast, rounding or default."""
    while isinstance(tree, exp.Alias | exp.Paren | exp.Cast | exp.Round) or (
        isinstance(tree, exp.Coalesce) and all(isinstance(each, exp.Literal) for each in tree.expressions)
    ):
        tree = tree.this
    return tree


def _sums_amounts(tree: exp.Expr | None) -> bool:
    return isinstance(tree, exp.Sum) and _is_amount(tree.this)


def _is_amount(tree: exp.Expr | None) -> bool:
    """`sum(if(…, 1, 0))` is a count, and `sum(a / b)` a sum of rates."""
    match tree and _bare(tree):
        case None | exp.Column() | exp.Null():
            return True
        case exp.Literal() as literal:
            return literal.name in ("0", "0.0")
        case exp.If() as choice:
            return _is_amount(choice.args["true"]) and _is_amount(choice.args.get("false"))
        case exp.Case() as choice:
            return all(map(_is_amount, [*choice.args["ifs"], choice.args.get("default")]))
        case exp.Add() | exp.Sub() | exp.Mul() as both:
            return _is_amount(both.left) and _is_amount(both.right)
    return False


def _from_rows(formula: Formula) -> bool:
    return bool(formula.source and formula.tree and not formula.tree.find(exp.Explode))
