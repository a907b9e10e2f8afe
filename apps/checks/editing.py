"""Making, changing and deleting rules, from a form or from files."""

import copy
import datetime as dt
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext

from apps.base.changes import compare
from apps.catalog.models import Table
from apps.checks import queries, visibility
from apps.checks.audit_fields import rule_fields
from apps.checks.measuring import dating
from apps.checks.models import DateColumn, Rule, date_column_of
from apps.checks.naming import Tables, types_of
from apps.checks.recording import lock, record, settle
from apps.sensitivity.policy import DataPolicy
from apps.sensitivity.rules import check_column, check_rule
from lineage.messages import Message
from quality import conditions, files, rules
from quality.rules import RuleError

Definitions = dict[tuple[str, str], tuple[rules.Rule, files.Keys]]


def validate(table: Table, definition: rules.Rule, tables: Tables, user: Any = None) -> rules.Rule:
    """Hold a rule against its tables, its author's grants and the guard."""
    definition = _resolve(table, definition, tables, user)
    queries.check(definition, table, _other_of(table, definition, tables), timezone.localdate())
    return definition


def draft(table: Table, definition: rules.Rule, tables: Tables, date_column: str | None = None) -> Rule:
    """An unsaved rule, to try. A `date_column` stands in for the table's own."""
    definition, table = validate(table, definition, tables), copy.copy(table)
    if date_column is not None:
        table.date_column = DateColumn(name=date_column)
    rule = Rule(table=table)
    _fill(rule, definition, _other_of(table, definition, tables))
    if rule.other == table:
        rule.other = table
    return rule


def validate_date_column(table: Table, name: str, user: Any = None) -> None:
    with rules.under("date_column"):
        if name:
            conditions.check_column(name, types_of(table))
    if user and name != date_column_of(table):
        check_column("date_column", table, name, DataPolicy(user))


@transaction.atomic
def save_rule(rule: Rule, definition: rules.Rule, now: dt.datetime) -> list[Message]:
    """Returns what changed.

    New bounds judge the failures again at once. After any other edit, they stand until rechecked.
    """
    lock(rule.table)
    stored = stored_text(rule)
    before = rule.name, rule.blocking
    _fill(rule, definition, Table.objects.get(name=definition.other) if definition.other else None)
    read = queries.check(definition, rule.table, rule.other, timezone.localdate(now))
    rule.save()
    rule.reads.set(read)
    failing = list(rule.results.failing())
    measured = [result for result in failing if result.measured and result.counted == rule.counted]
    if again := [result for result in measured if result.outdated]:
        record(rule.table, again, now)
    if (rule.name, rule.blocking) != before:  # its incidents have its name, and its severity
        settle(rule.table, {result.date for result in failing}, now)
    return compare(rule_fields(stored), rule_fields(rule.written))


def stored_text(rule: Rule) -> dict[str, Any]:
    """As `Rule.written` is now, and empty for a new rule."""
    if not rule.pk:
        return {}
    if written := Rule.objects.filter(pk=rule.pk).values_list("written", flat=True).first():
        return written
    raise RuleError("name", Message("Someone has just deleted this rule."))


@transaction.atomic
def delete_rule(rule: Rule, now: dt.datetime) -> None:
    lock(rule.table)
    dates = set(rule.results.failing().values_list("date", flat=True))
    rule.delete()
    settle(rule.table, dates, now)


def set_date_column(table: Table, name: str) -> list[Message]:
    """Returns what changed."""
    label = Message("Date column of {table}", table=table)
    before = DateColumn.objects.filter(table=table).values_list("name", flat=True).first()
    if name:
        DateColumn.objects.update_or_create(table=table, defaults={"name": name})
    else:
        DateColumn.objects.filter(table=table).delete()
    table.refresh_from_db()
    return compare({label: before}, {label: name})


def import_rules(
    contents: Mapping[str, bytes], user: Any = None, report: Callable[[list[Message]], None] | None = None
) -> int:
    """Add the files' rules, or update those of the same table and name. All of them are stored, or none.

    `report` is given what changed.
    """
    documents = [document for file, data in contents.items() for document in files.read(file, data)]
    tables = Tables()
    definitions, date_columns = _validate_documents(documents, tables, user)
    changes, policy = [], DataPolicy(user)
    with transaction.atomic():
        tables.save()
        for name, column in date_columns.items():
            changes += set_date_column(Table.objects.get(name=name), column)
        for (table_name, name), (definition, keys) in definitions.items():
            table = Table.objects.get(name=table_name)
            rule = table.rules.filter(name=name).first() or Rule(table=table)
            new = not rule.pk
            with keys.located():  # the guard looks only now, once the catalog has the new tables
                if user:
                    visibility.check_editable(rule, policy)
                edits = save_rule(rule, definition, timezone.now())
            about = {"name": rule.quoted_name, "table": table}
            if new:
                changes.append(Message("Added the rule “{name}” of {table}", **about))
            else:
                changes += [Message("“{name}” of {table}: {change}", change=each, **about) for each in edits]
        if report:
            report(changes)
    return len(definitions)


def export_rules(chosen: QuerySet[Rule], policy: DataPolicy | None = None) -> str:
    """A rule that the reader may not see is only named in a comment, so an import leaves it whole."""
    found = list(chosen.select_related("table__date_column"))
    found = visibility.rules(found, policy) if policy else found
    left_out = [
        Message(
            "“{name}” of {table} is left out. {reason}", name=rule.name, table=rule.table, reason=rule.hidden
        )
        for rule in found
        if rule.hidden
    ]
    by_table = groupby((rule for rule in found if not rule.hidden), lambda rule: rule.table)
    return "".join(f"# {each.say(gettext)}\n" for each in left_out) + files.write(
        (table.name, date_column_of(table), [rule.definition for rule in group]) for table, group in by_table
    )


def _resolve(table: Table, definition: rules.Rule, tables: Tables, user: Any) -> rules.Rule:
    """Hold a rule against its tables and its author's grants, and write out the other table's name."""
    other = _other_of(table, definition, tables)
    outside = definition.other_is_outside
    rules.check_against(definition, types_of(table), types_of(other) if other and not outside else None)
    if user:
        check_rule(definition, table, other, DataPolicy(user), dating(table, other))
    return replace(definition, other=other.name) if other else definition


def _other_of(table: Table, definition: rules.Rule, tables: Tables) -> Table | None:
    with rules.under("other"):
        return tables.find_beside(table, definition.other) if definition.other else None


def _fill(rule: Rule, definition: rules.Rule, other: Table | None) -> None:
    rule.name, rule.kind, rule.blocking = definition.name, definition.kind, definition.blocking
    rule.other, rule.written = other, definition.written()


def _validate_documents(
    documents: list[files.Document], tables: Tables, user: Any
) -> tuple[Definitions, dict[str, str]]:
    """The rules by table and name, and the date columns by table."""
    definitions: Definitions = {}
    date_columns: dict[str, str] = {}
    for document in documents:
        with document.keys.located():
            with rules.under("table"):
                table = tables.find(document.table)
            if (column := document.date_column) is not None:
                validate_date_column(table, column, user)
                if date_columns.setdefault(table.name, column) != column:
                    raise RuleError("date_column", Message("{table} is given two date columns.", table=table))
        for definition, keys in document.rules:
            with keys.located():
                if (table.name, definition.name) in definitions:
                    raise name_taken(table, definition.name)
                definitions[table.name, definition.name] = _resolve(table, definition, tables, user), keys
    return definitions, date_columns


def check_name(rule: Rule, name: str) -> None:
    if rule.table.rules.filter(name=name).exclude(pk=rule.pk).exists():
        raise name_taken(rule.table, name)


def name_taken(table: Table, name: str) -> RuleError:
    return RuleError("name", Message("{table} already has a rule named {name}.", table=table, name=name))
