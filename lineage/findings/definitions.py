"""Tables that are created twice, with different columns."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest

from lineage.messages import Message
from lineage.model import Column, Finding, Table
from lineage.sql.actions import Kind
from lineage.tracing.scratch import Sequence

_SYNONYMS = {"integer": "int", "decimal": "decimal(10,0)", "double precision": "double"}


def conflicting_definitions(sequences: list[Sequence]) -> Iterator[Finding]:
    versions: dict[str, list[Table]] = defaultdict(list)
    for table in (table for sequence in sequences for table in _definitions(sequence)):
        versions[table.name].append(table)
    for name, tables in versions.items():
        widest = max(tables, key=lambda table: len(table.columns))
        for table in tables:
            if (table.file, table.line) != (widest.file, widest.line) and (column := _differs(table, widest)):
                message = Message(
                    "{table} is also created at {file}:{line}, and the two differ at the column {column}. "
                    "Keep one definition.",
                    table=name,
                    file=widest.file,
                    line=widest.line,
                    column=column,
                )
                yield Finding("conflicting_definitions", "warning", table.file, table.line, message)


def _definitions(sequence: Sequence) -> Iterator[Table]:
    """Those that list their columns. A script that drops, creates and fills a table always gets its own."""
    loaded = {target.table for action in sequence.actions if action.loads for target in action.targets}
    own: set[str] = set()
    for action in sequence.actions:
        if action.kind is Kind.DROP and not action.call.standalone:
            own |= loaded & {action.targets[0].table}
        if action.call.standalone and "--database" in action.call.sql.text:
            continue  # its usage note says that each caller picks the database
        made = action.definition
        if made and not (made.query_at or made.like or action.error) and sequence.lasting(action):
            name = made.table.name
            if made.table.columns and "${" not in name and name not in own:
                yield made.table


def _differs(table: Table, other: Table) -> str:
    """The first column at which they part, if any."""
    pairs = zip_longest(table.columns, other.columns, fillvalue=Column(""))
    return next((two.name or one.name for one, two in pairs if _meaning(one) != _meaning(two)), "")


def _meaning(column: Column) -> tuple[str, str, bool]:
    return column.name, _SYNONYMS.get(column.type, column.type), column.is_partition
