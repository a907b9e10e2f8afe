"""Import and export of rules as YAML files."""

from collections.abc import Callable, Mapping
from itertools import groupby
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext

from apps.catalog.models import Table
from apps.checks import visibility
from apps.checks.models import Rule, date_column_of
from apps.checks.rules.edits import name_taken, resolve, save_rule, set_date_column, validate_date_column
from apps.checks.rules.tables import TableFinder
from apps.sensitivity.policy import DataPolicy
from lineage.messages import Message
from quality import rule_files, rules
from quality.rules import RuleError

Definitions = dict[tuple[str, str], tuple[rules.RuleDefinition, rule_files.Keys]]


def import_rules(
    contents: Mapping[str, bytes], user: Any = None, report: Callable[[list[Message]], None] | None = None
) -> int:
    """Add the files' rules, or update those of the same table and name. All of them are stored, or none.

    `report` is given what changed.
    """
    documents = [document for file, data in contents.items() for document in rule_files.read(file, data)]
    tables = TableFinder()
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
            with keys.located():  # the guard runs only here, once the catalog has the new tables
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
    """A rule that the reader may not see becomes a comment, so importing the file leaves that rule alone."""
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
    return "".join(f"# {each.say(gettext)}\n" for each in left_out) + rule_files.write(
        (table.name, date_column_of(table), [rule.definition for rule in group]) for table, group in by_table
    )


def _validate_documents(
    documents: list[rule_files.Document], tables: TableFinder, user: Any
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
                definitions[table.name, definition.name] = resolve(table, definition, tables, user), keys
    return definitions, date_columns
