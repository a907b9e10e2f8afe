"""The rules that would give a sensitive value away."""

from collections.abc import Iterator

from apps.catalog.models import Table
from apps.sensitivity.policy import DataPolicy
from lineage.messages import Message
from quality import conditions, rules


def check_rule(rule: rules.Rule, table: Table, other: Table | None, policy: DataPolicy) -> None:
    """Counting the rows that meet a condition reads a value out, one guess at a time. So does a sum."""
    for key, owner, names in _probed(rule, table, other, policy):
        for name in sorted(names):
            check_column(key, owner, name, policy)


def check_column(key: str, table: Table, name: str, policy: DataPolicy) -> None:
    if name and policy.barred(table, name):
        message = Message(
            "{table}.{column} is sensitive. "
            "To write or sample a rule that uses it, ask an admin for the right.",
            table=table.name,
            column=name,
        )
        raise rules.RuleError(key, message)


def _probed(
    rule: rules.Rule, table: Table, other: Table | None, policy: DataPolicy
) -> Iterator[tuple[str, Table, set[str]]]:
    texts = [
        ("where", table, rule.where),
        ("must", table, rule.must),
        ("other_where", other, rule.other_where),
    ]
    for key, owner, text in texts:
        if owner and text:
            yield key, owner, conditions.columns_in(text, rule.columns, policy.known(owner))
    if other and rule.kind == "cross_sum":
        yield "columns", table, set(rule.columns)
        yield "other_columns", other, set(rule.columns_there)
