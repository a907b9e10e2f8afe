"""Measures: the numbers that each kind of rule needs from a table."""

from collections.abc import Mapping
from dataclasses import dataclass

from lineage.sql.names import quoted
from quality.expressions import aggregates, conditions
from quality.rules import RuleDefinition
from quality.sql.sources import ScanSource

EXACT = "decimal(38,18)"
WHOLE = {"tinyint", "smallint", "int", "integer", "bigint"}
NUMERIC = WHOLE | {"float", "double", "decimal"}


@dataclass(frozen=True)
class Lookup:
    """The keys of another table, for the same date."""

    source: ScanSource
    pairs: tuple[tuple[str, str], ...]  # each part of the key: here, and there
    where: str = ""


@dataclass(frozen=True)
class Measure:
    """One number to compute over a date's rows that meet the `conditions`. By default, how many they are."""

    conditions: tuple[str, ...] = ()
    key: tuple[str, ...] = ()  # if set: the number of distinct values of these columns
    summed: str = ""  # if set: the sum of this column
    missing_from: Lookup | None = None  # if set: only the rows whose key the other table lacks
    value: str = ""  # if set: this expression of aggregates

    @property
    def distinct(self) -> bool:
        return bool(self.key or (self.value and aggregates.has_distinct(self.value)))


def rows_measure(rule: RuleDefinition) -> Measure:
    return Measure((conditions.to_sql(rule.where, rule.columns),) if rule.where else ())


def own_measure(rule: RuleDefinition, lookup: Lookup | None = None) -> Measure:
    """The rule's measure of its own table. This is where each kind of rule says what it counts."""
    rows = rows_measure(rule).conditions
    match rule.kind:
        case "nulls":
            return Measure((*rows, _any_null(rule)))
        case "duplicates":
            return Measure(rows, key=tuple(rule.columns))
        case "value_range":
            must = conditions.to_sql(rule.must, rule.columns)
            return Measure((*rows, f"not coalesce({must}, {_excused(rule)})"))
        case "references":
            whole = (f"{quoted(column)} is not null" for column in rule.columns)
            return Measure((*rows, *whole), missing_from=lookup)
        case "cross_sum":
            return Measure(rows, summed=rule.columns[0])
        case "metric":
            return Measure(rows, value=aggregates.to_sql(rule.value))
    return Measure(rows)


def other_measure(rule: RuleDefinition) -> Measure | None:
    """The rule's measure of the other table, which is subtracted from its own."""
    if rule.kind not in ("cross_table", "cross_sum") or rule.other_is_outside:
        return None
    where = (conditions.to_sql(rule.other_where),) if rule.other_where else ()
    return Measure(where, summed=rule.columns_there[0] if rule.columns else "")


def lookup(
    rule: RuleDefinition, other: ScanSource, types: Mapping[str, str], other_types: Mapping[str, str]
) -> Lookup:
    pairs = []
    for here, there in zip(rule.columns, rule.columns_there, strict=True):
        common = _common_type(types.get(here, ""), other_types.get(there, ""))
        spelling = f"cast({{}} as {common})" if common else "{}"
        pairs.append((spelling.format(quoted(here)), spelling.format(quoted(there))))
    return Lookup(other, tuple(pairs), conditions.to_sql(rule.other_where) if rule.other_where else "")


def _common_type(first: str, second: str) -> str:
    """Left alone, Hive compares text with a number as doubles, so that long ids match their neighbours."""
    kinds = {type_.lower().partition("(")[0] for type_ in (first, second)}
    if first == second or kinds <= WHOLE:
        return ""
    return EXACT if kinds <= NUMERIC else "string"


def _excused(rule: RuleDefinition) -> str:
    """SQL for when a NULL `must` is acceptable: only if a column is NULL, and not for 'abc' > 0."""
    if not rule.allow_null:
        return "false"
    columns = dict.fromkeys([*map(quoted, rule.columns), *conditions.references(rule.must, rule.columns)])
    return f"({' or '.join(f'{column} is null' for column in columns) or 'false'})"


def _any_null(rule: RuleDefinition) -> str:
    test = "{0} is null or cast({0} as string) = ''" if rule.empty_is_null else "{0} is null"
    return f"({' or '.join(test.format(quoted(column)) for column in rule.columns)})"
