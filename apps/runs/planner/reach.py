"""A plan's reach: the tables whose partitions and rows can make a difference to it."""

from collections.abc import Iterable, Iterator, Set

from apps.runs.planner.graph import JobGraph
from apps.runs.planner.model import PlannerRequest, PlannerState
from apps.runs.planner.needs import NeededRuns
from apps.runs.planner.nodes import JobNode, TableNode


def reach_of_tables(state: PlannerState, request: PlannerRequest, names: Set[str]) -> set[str]:
    """The reach of a change to these tables. It depends only on the jobs, so it can be asked first."""
    graph = JobGraph(state, request)
    return set(names) | _reach(table for name, table in graph.tables.items() if name in names)


def reach_of_plan(state: PlannerState, request: PlannerRequest) -> set[str]:
    """The reach of all that the plan changes, with earlier plans' work and missing inputs.

    The plan is right if `state` is right about these tables. Correcting one of them can widen the reach.
    """
    needs = NeededRuns(graph := JobGraph(state, request), state, request)
    busy = [
        node
        for node in graph.nodes
        if needs.stale[node] or needs.needed[node] or needs.deferred[node] or needs.marked(node)
    ]
    changed = [table for node in busy for table in node.outputs]
    changed += [table for table in graph.tables.values() if table.arrived]
    # Whether a skip still holds depends on the table and its inputs.
    skipped = [table for table in graph.tables.values() if table.skipped or table.state.skipped]
    return _reach(changed) | {each.name for table in skipped for each in _around(table)}


def _reach(changed: Iterable[TableNode]) -> set[str]:
    found = set(changed)
    left = list(found)
    while left:
        fresh = {table for node in _next_jobs(left.pop()) for table in node.outputs} - found
        found |= fresh
        left += fresh
    return {each.name for table in found for each in _around(table)}


def _next_jobs(table: TableNode) -> Iterator[JobNode]:
    yield from (link.node for link in table.readers)
    if node := table.writer:
        yield from (node, *node.feeds, *node.fed_by)


def _around(table: TableNode) -> Iterator[TableNode]:
    """The table and what its job waits for, each with its job's other tables, which share their dates."""
    tables = [table]
    if node := table.writer:
        tables += [link.table for link in node.inputs]
        tables += [each for flow in node.follows for each in flow.earlier.outputs]
    for each in tables:
        yield from each.writer.outputs if each.writer else [each]
