"""Which values of a column account for a metric's change between two dates."""

import datetime as dt
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from sqlglot import exp

from lineage.sql.names import quoted
from quality.expressions import aggregates, conditions
from quality.guard import statements
from quality.guard.writer import write
from quality.numbers import WIDE, Number, measured, minus
from quality.rules import RuleDefinition
from quality.sql.sources import ScanSource

SHOWN = 10


@dataclass(frozen=True)
class Part:
    """The metric over some of the rows, on the baseline's date and on the result's."""

    before: Number | None
    after: Number | None
    rows_before: int
    rows_after: int
    value: str | None = None  # of the column

    @property
    def change(self) -> Number | None:
        if self.before is None or self.after is None:
            return None
        is_noise = math.isclose(self.before, self.after, rel_tol=1e-14)  # the last digits of a sum of doubles
        return 0 if is_noise else minus(self.after, self.before)


@dataclass(frozen=True)
class Breakdown:
    parts: list[Part]  # largest first
    rest: Part  # all other values together; it has figures only if the metric is additive
    others: int  # how many values the rest stands for
    total: Part
    additive: bool

    def share(self, part: Part) -> Decimal | None:
        """Its percentage of the whole change."""
        if not self.additive or part.change is None or not self.total.change:
            return None
        return WIDE.divide(100 * part.change, self.total.change)


def break_down(
    rule: RuleDefinition,
    source: ScanSource,
    column: str,
    dates: tuple[dt.date, dt.date],
    execute: Callable[[str], Sequence[Sequence[Any]]],
) -> Breakdown:
    """`dates` has the baseline's first. The warehouse ranks the values, since there may be millions."""
    summable = _summable(rule.value)
    value, additive = summable or aggregates.to_sql(rule.value), bool(summable)
    key = f"cast({quoted(column)} as string)"
    figures = [
        aggregates.narrowed(each, source.picks(date)) for each in (value, "count(1)") for date in dates
    ]
    items = ", ".join(f"{figure} as n{number}" for number, figure in enumerate(figures))
    where = f" and {conditions.to_sql(rule.where)}" if rule.where else ""
    rows = f"from {source.sql} where {source.picks_any(dates)}{where}"
    values = f"count(distinct {key}) + nvl(max(case when {key} is null then 1 else 0 end), 0)"
    [(*whole, count)] = execute(f"select {items}, {values} as n4 {rows}")
    total = _part(whole)
    # An average's change is weighted by its rows. A value with no figure on one date takes the total's.
    usual = 0 if additive else float(total.before or 0)
    weight = f"abs(nvl(cast(n1 as double), {usual}) - nvl(cast(n0 as double), {usual}))"
    weight += "" if additive else " * (n2 + n3)"
    grouped = f"select {items}, {key} as n4 {rows} group by {key}"
    ranked = (
        f"select n0, n1, n2, n3, n4, {weight} as n5 from ({grouped}) parts order by n5 desc, n4 limit {SHOWN}"
    )
    parts = [_part(row[:4], row[4]) for row in execute(ranked)]
    return Breakdown(parts, _rest(total, parts, additive), count - len(parts), total, additive)


def _summable(value: str) -> str:
    """The metric's SQL, if its figures for groups of rows add up to its figure for them all.

    A sum of nothing is made 0, or `sum(a) - sum(b)` would lose a group that has no `b`.
    """
    tree = statements.parse(aggregates.to_sql(value))
    pending = [tree]
    while pending:
        match node := pending.pop():
            case exp.Paren() | exp.Neg():
                pending.append(node.this)
            case exp.Add() | exp.Sub():
                pending += [node.this, node.expression]
            case exp.Mul() | exp.Div() if node.expression.is_number:
                pending.append(node.this)
            case exp.Mul() if node.this.is_number:
                pending.append(node.expression)
            case exp.Anonymous(name="nvl" | "coalesce", expressions=[inner, exp.Literal(name="0")]):
                pending.append(inner)
            case exp.Anonymous(name="sum" | "count") if not node.find(exp.Distinct):
                node.replace(exp.Anonymous(this="nvl", expressions=[node.copy(), exp.Literal.number(0)]))
            case _:
                return ""
    return write(tree)


def _part(row: Sequence[Any], value: str | None = None) -> Part:
    before, after = map(measured, row[:2])
    return Part(before, after, row[2], row[3], value)


def _rest(total: Part, parts: list[Part], additive: bool) -> Part:
    def left(name: str) -> Any:
        return minus(getattr(total, name) or 0, sum(getattr(part, name) or 0 for part in parts))

    before, after = (left(name) if additive else None for name in ("before", "after"))
    return Part(before, after, left("rows_before"), left("rows_after"))
