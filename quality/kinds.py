"""The kinds of rule. To add one, list it here, and give it a case in `sql.measures.own_measure`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from lineage.messages import Message


@dataclass(frozen=True)
class RuleKind:
    label: Message
    meaning: Message  # shown on the rule form and under each result
    dimension: str  # the one of `health.DIMENSIONS` that it counts towards
    keys: tuple[str, ...] = ()  # that a rule of this kind may have, besides those of every rule
    required: tuple[str, ...] = ()
    has_failing_rows: bool = False  # it counts particular rows, so a sample of them can be shown
    reveals_values: bool = False  # its figure comes from a column's values, and may be sensitive
    bound_labels: Mapping[str, Message] = field(default_factory=dict)  # where the usual ones would mislead


KINDS = {
    "row_count": RuleKind(Message("Row count"), Message("Counts the rows."), "completeness"),
    "nulls": RuleKind(
        Message("Nulls"),
        Message("Counts the rows in which any of the columns is NULL."),
        "completeness",
        keys=("columns", "empty_is_null"),
        required=("columns",),
        has_failing_rows=True,
    ),
    "duplicates": RuleKind(
        Message("Duplicates"),
        Message("Counts the rows that repeat another's key."),
        "uniqueness",
        keys=("columns",),
        required=("columns",),
        has_failing_rows=True,
    ),
    "value_range": RuleKind(
        Message("Value range"),
        Message("Counts the rows that do not meet the condition."),
        "validity",
        keys=("columns", "must", "allow_null"),
        required=("must",),
        has_failing_rows=True,
    ),
    "cross_table": RuleKind(
        Message("Cross-table"),
        Message("Counts the rows here minus the rows in the other table."),
        "consistency",
        keys=("other", "other_where"),
        required=("other",),
    ),
    "cross_sum": RuleKind(
        Message("Cross-table sum"),
        Message("Counts a column's sum here minus its sum in the other table."),
        "consistency",
        keys=("columns", "other", "other_columns", "other_where"),
        required=("columns", "other"),
        reveals_values=True,
        bound_labels={"count": Message("Difference"), "percent": Message("Percent of the other table's sum")},
    ),
    "references": RuleKind(
        Message("References"),
        Message("Counts the rows whose key is missing from the other table."),
        "consistency",
        keys=("columns", "other", "other_columns", "other_where"),
        required=("columns", "other"),
        has_failing_rows=True,
    ),
    "metric": RuleKind(
        Message("Metric"),
        Message("Measures an aggregate of the rows, such as a sum or a ratio."),
        "validity",
        keys=("value",),
        required=("value",),
        reveals_values=True,
        bound_labels={"count": Message("Value")},
    ),
    "sql": RuleKind(
        Message("SQL query"),
        Message("Counts the rows that the query returns."),
        "consistency",
        keys=("query",),
        required=("query",),
        has_failing_rows=True,
    ),
}
