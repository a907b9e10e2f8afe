"""The tables that a repository declares."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from lineage import dates
from lineage.model import Finding, Table
from lineage.sql.actions import Action, Kind
from lineage.sql.ddl import Definition, alter_columns
from lineage.sql.parse import SqlError
from lineage.tracing.scratch import Sequence


def declare(sequences: list[Sequence]) -> dict[str, Table]:
    """One table for each name. Those made by a query or LIKE get their columns when that is traced."""
    versions: dict[str, list[Definition]] = defaultdict(list)
    changes: list[Action] = []
    for sequence in sequences:
        for action in sequence.actions:
            if action.definition and sequence.lasting(action) and is_named(action.targets[0].table):
                versions[action.targets[0].table].append(action.definition)
            elif action.kind is Kind.ALTER and sequence.lasting(action):
                changes.append(action)
    for action in changes:
        for definition in versions.get(action.targets[0].table, ()):
            if definition.table.columns:
                alter(definition.table, action)
    return {name: _latest(definitions) for name, definitions in versions.items()}


def borrow(
    known: Mapping[str, Table], declared: Mapping[str, Table], actions: list[Action]
) -> dict[str, Table]:
    """Copies of the known tables that the actions use, and that the repository does not declare."""
    used = {name for action in actions for name in action.tables}
    return {
        name: replace(known[name], columns=list(known[name].columns))
        for name in sorted(used & known.keys() - declared.keys())
    }


def alter(table: Table, action: Action) -> dict[str, str]:
    """Gives the new name of each column that it renames."""
    if action.value[:3].lower() == "set":
        table.storage_changes = [*table.storage_changes, action.value[3:].strip()]
        return {}
    before = [column.name for column in table.columns]
    try:
        table.columns = alter_columns(table.columns, action.value)
    except SqlError as error:
        action.findings.append(Finding("parse_error", "error", *action.place, error.message))
    after = [column.name for column in table.columns]
    gone, come = (
        [name for name in before if name not in after],
        [name for name in after if name not in before],
    )
    return dict(zip(gone, come, strict=True)) if len(gone) == len(come) else {}


def is_named(table: str) -> bool:
    """False where the name is in a variable whose value is not known."""
    return not dates.UNKNOWN.search(table)


def _latest(definitions: list[Definition]) -> Table:
    """Within a file the last stands. Between files, ALTER VIEW, or else the widest: tables gain columns."""
    by_file = {definition.table.file: definition for definition in definitions}
    return max(by_file.values(), key=lambda d: (d.alters, len(d.table.columns), bool(d.table.ddl))).table
