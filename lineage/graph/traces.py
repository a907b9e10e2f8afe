"""The trace of each script, in an order in which the columns that it needs are known."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import NamedTuple

import networkx

from lineage import cache, failures
from lineage.graph.databases import Databases
from lineage.graph.edges import Tracer
from lineage.graph.scratch import ActionSequence
from lineage.graph.undeclared import Positions
from lineage.messages import Message
from lineage.model import Column, Finding, Table

_FILLED_IN = "targets", "error", "reads", "edges", "computed", "directories", "findings"  # of an action


@dataclass
class _Schema:
    """All that a script's trace may ask about the rest of the repository."""

    tables: dict[str, Table]
    names: Databases

    def columns(self, table: str) -> list[Column]:
        return self.tables[table].columns if table in self.tables else []

    def full_name(self, written: str, database: str) -> str:
        return self.names.full_name(written, database)


class _Trace(NamedTuple):
    """All that tracing a script changes."""

    actions: list[tuple]  # the fields in `_FILLED_IN`
    clients: list[str]
    made: list[Table]
    positions: Positions
    findings: list[Finding]


def trace(
    sequences: list[ActionSequence],
    tables: dict[str, Table],
    names: Databases,
    findings: list[Finding],
    counted: Callable[[list[ActionSequence]], Iterable[ActionSequence]] = iter,
) -> Positions:
    """Fills in each action's `reads` and `edges`, and the columns of tables made by a query or LIKE."""
    sequences = [each for each in sequences if each.actions]
    tasks = [(each, {t.name: t for t in _made(each) if tables.get(t.name) is t}) for each in sequences]
    scripts = (each.actions[0].call.script for each in sequences)
    traces = cache.each(_trace, _Schema(tables, names), tasks, scripts, changing=True)
    positions = Positions()
    for sequence, found in zip(counted(sequences), traces, strict=True):
        _apply(found, sequence)
        positions.add(found.positions)
        findings += found.findings
    return positions


def _trace(schema: _Schema, sequence: ActionSequence, declared: dict[str, Table]) -> _Trace:
    """`declared` has the repository's tables that this script defines, and so may change."""

    def columns(table: str) -> list[Column]:
        return declared[table].columns if table in declared else schema.columns(table)

    tracer = Tracer(sequence, columns, schema.full_name)
    for action in sequence.actions:
        named = action.reads
        try:
            tracer.trace(action)
        except RecursionError:
            action.error = Message("The SQL is nested too deeply to read.")
            tracer.report(action, "parse_error", action.error)
        except Exception as error:  # a fault of ours must not cost the other statements
            tracer.findings.append(failure := failures.of_statement(error, *action.place))
            action.error = failure.message
            action.reads |= named
    filled = list(map(attrgetter(*_FILLED_IN), sequence.actions))
    clients = [action.call.client for action in sequence.actions]
    return _Trace(filled, clients, _made(sequence), tracer.positions, tracer.findings)


def _apply(found: _Trace, sequence: ActionSequence) -> None:
    """The trace may have been made from a copy of the script."""
    for action, values, client in zip(sequence.actions, found.actions, found.clients, strict=True):
        action.call.client = client
        for name, value in zip(_FILLED_IN, values, strict=True):
            setattr(action, name, value)
    for table, traced in zip(_made(sequence), found.made, strict=True):
        for each in fields(Table):
            setattr(table, each.name, getattr(traced, each.name))


def _made(sequence: ActionSequence) -> list[Table]:
    return [action.definition.table for action in sequence.actions if action.definition]


def makers_first(sequences: list[ActionSequence], tables: dict[str, Table]) -> list[ActionSequence]:
    """Orders the scripts so that a view's query is traced before its readers, which need its columns."""
    needs = networkx.DiGraph()
    needs.add_nodes_from(range(len(sequences)))
    for index, sequence in enumerate(sequences):
        for action in sequence.actions:
            names = [*sorted(action.reads), *(target.table for target in action.targets)]
            if made := action.definition:
                names.append(made.like)
                if (made.like or made.query_at) and tables.get(made.table.name) is made.table:
                    needs.add_edge(made.table.name, index)
            needs.add_edges_from((index, name) for name in names)
    return [sequences[node] for node in networkx.dfs_postorder_nodes(needs) if isinstance(node, int)]
