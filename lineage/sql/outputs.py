"""The outputs of select items that have several or no alias, and of Spark's PIVOT and UNPIVOT."""

import re
from collections.abc import Callable
from functools import reduce

from sqlglot import exp

from lineage.sql.relation import GAP, Field, Relation, Sources, either

_TUPLES = {"json_tuple", "parse_url_tuple"}  # one result for each argument after the first
_REGEX = re.compile(r"[|?*+^\[]")
_SLOW_REGEX = re.compile(r"\)[*+{]|(?:[^*+]*+[*+]){9}")  # repeats that could take for ever to match

Value = Callable[[exp.Expr], Field]


def is_regex(column: exp.Column) -> bool:
    return bool(column.this.args.get("quoted") and _REGEX.search(column.name))


def matching(regex: str, fields: list[Field]) -> list[Field] | None:
    """The fields of a regex column list. None if it is only an odd name."""
    if _SLOW_REGEX.search(regex):
        return [Field(GAP, {})]
    try:
        pattern = re.compile(regex, re.IGNORECASE)
    except re.error:
        return None
    return [each for each in fields if each.name == GAP or pattern.fullmatch(each.name)] or None


def cast_name(item: exp.Expr) -> str:
    """`cast(a as int)` is named after its column."""
    return item.this.name.lower() if isinstance(item, exp.Cast) and isinstance(item.this, exp.Column) else ""


def result_names(item: exp.Expr, alone: bool) -> list[str]:
    """The names of a table function's results. Empty for an item with one value."""
    if isinstance(item, exp.Aliases):
        return [name.name.lower() for name in item.expressions]
    if isinstance(item, exp.QueryTransform):
        schema = item.args.get("schema")
        return [column.name.lower() for column in schema.expressions] if schema else ["key", "value"]
    if isinstance(item, exp.Anonymous) and item.name.lower() in _TUPLES:
        return [f"c{index}" for index in range(len(item.expressions) - 1)]
    if isinstance(item, exp.Explode | exp.Inline | exp.Stack) or (alone and isinstance(item, exp.Anonymous)):
        return [GAP]  # how many depends on the argument's type, or on a function we cannot see
    return []


def pivoted(relation: Relation, pivot: exp.Expr, value: Value) -> Relation:
    """The columns that the clause does not name, then those that it makes."""
    clause = pivot.args["fields"][0]
    named = {column.name.lower() for column in pivot.find_all(exp.Column)}
    kept = [each for each in relation.fields if each.name not in named]
    if pivot.args.get("unpivot"):
        return Relation(kept + _stacked(pivot, clause, value), relation.conditions)
    groups: Sources = {ref: each.site for each in kept for ref in each.sources}
    return Relation(kept + _spread(pivot, clause, value), groups | relation.conditions)


def _spread(pivot: exp.Expr, clause: exp.Expr, value: Value) -> list[Field]:
    """Each new column is an aggregate over a CASE on the key, so the key is among its sources."""
    key = value(clause.this)
    totals = [(each.alias.lower(), either(value(each.unalias()), key)) for each in pivot.expressions]
    return [
        total.renamed(label if len(totals) == 1 else f"{label}_{name}", total.site)
        for label in (each.alias_or_name.lower() for each in clause.expressions)
        for name, total in totals
    ]


def _stacked(pivot: exp.Expr, clause: exp.Expr, value: Value) -> list[Field]:
    rows = [_items(each.unalias()) for each in clause.expressions]
    names = [name.name.lower() for each in pivot.expressions for name in _items(each)]
    values = [reduce(either, map(value, column)) for column in zip(*rows, strict=False)]
    made = [each.renamed(name, each.site) for name, each in zip(names, values, strict=False)]
    return [Field(clause.this.name.lower(), {}), *made]


def _items(node: exp.Expr) -> list[exp.Expr]:
    return node.expressions if isinstance(node, exp.Tuple) else [node]
