"""What a statement's query shows about dates: those that it reads, and the keys that it gives one value."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from lineage import cache, windows
from lineage.graph.scratch import ActionSequence
from lineage.jobs.modes import due_of
from lineage.model import Read, Table
from lineage.sql.actions import Action, Kind, Target
from lineage.sql.names import name_parts
from lineage.sql.query import Query
from lineage.windows.constants import constant_keys
from lineage.windows.units import Due

Windows = dict[str, Read]  # by table


def windows_of(actions: list[Action], tables: Mapping[str, Table]) -> Iterator[Windows]:
    """For each action, all of which have a query."""
    tasks = [(each.query, each.database, due_of(each)) for each in actions]
    return cache.each(_windows, tables, tasks, (each.call.script for each in actions))


def _windows(tables: Mapping[str, Table], query: Query, database: str, due: Due) -> Windows:
    with suppress(RecursionError):  # a window that is not understood has no bounds
        return {read.table: read for read in windows.reads(query.tree, database, tables, due)}
    return {}


def dated_reads(
    sequences: list[ActionSequence], tables: Mapping[str, Table], views: Mapping[str, set[str]]
) -> dict[Action, Windows]:
    """The windows of each load or scratch table's query that reads a view, or a table with dates."""
    dated = {*views, *(name for name, table in tables.items() if table.date_keys)}
    actions = [
        action
        for sequence in sequences
        for action in sequence.actions
        if action.query and action.targets and not dated.isdisjoint(sequence.inputs(action))
    ]
    return dict(zip(actions, windows_of(actions, tables), strict=True))


def prove_keys(sequences: list[ActionSequence], tables: Mapping[str, Table]) -> None:
    """Sets `constant` on the targets of each insert with dynamic keys."""
    tasks = {}
    for sequence in sequences:
        for action in sequence.actions:
            dynamic = any(None in target.partition.values() for target in action.targets)
            if action.kind is Kind.INSERT and action.query and dynamic and not action.error:
                hidden = {name.lstrip(".") for name in action.views}
                names = (name for name in action.tables if name not in sequence.scratch[action])
                seen = sorted(name for name in names if name_parts(name)[1] not in hidden)
                tasks[action] = action.query, action.targets, action.database, seen
    proved = cache.each(_constants, tables, list(tasks.values()), (each.call.script for each in tasks))
    for action, constants in zip(tasks, proved, strict=True):
        for target, keys in zip(action.targets, constants, strict=True):
            target.constant = keys


def _constants(
    tables: Mapping[str, Table], query: Query, targets: list[Target], database: str, names: list[str]
) -> list[dict[str, str]]:
    seen = {name: table for name in names if (table := tables.get(name))}
    found = {}
    with suppress(RecursionError):
        for target, keys in constant_keys(query.tree, targets, database, seen):
            found[id(target)] = keys
    return [found.get(id(target), {}) for target in targets]
