"""The needed runs that must be refused, because they cannot give what a clean run would."""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import date
from functools import cache

from apps.runs.planner.delays import Delays
from apps.runs.planner.graph import NEVER, JobInput, JobNode, TableNode
from apps.runs.planner.model import PlannerRequest, PlannerState
from apps.runs.planner.needs import NeededRuns, Runs
from lineage.messages import Message
from lineage.model import Mode


class Obstacles:
    def __init__(
        self, needs: NeededRuns, delays: Delays, state: PlannerState, request: PlannerRequest
    ) -> None:
        self._reported = {(name, when.toordinal()) for name, when in request.wrong}
        self._marked = {(name, when.toordinal()) for name, when in state.stale}
        self._cannot_limit = cache(lambda node, name: state.cannot_limit(node.job, name))
        self._last_run = {node: max(runs, default=0) for node, runs in needs.needed.items()}
        self.reasons: list[Message] = []
        premature = delays.premature()
        holds = {table.hold for table in state.tables.values()}
        holds.update(map(_lost_job, needs.graph.tables.values()))
        found: Runs = {}
        lasting: Runs = {}
        for node, runs in needs.needed.items():
            own = self._first_of_each(node, sorted(runs)) if runs else {}
            lasting[node] = {day: reason for day, reason in own.items() if reason not in holds}
            if some := premature.get(node, {}) | own:
                self.reasons.append(some[min(some)])  # a job's oldest obstacle is the one to deal with first
                found[node] = dict.fromkeys(some, self.reasons[-1])
        self.blocked = needs.ahead(found)
        # Other blocked runs can go once an input has come, a rule has passed or a steward has answered.
        self.blocked_for_good = needs.ahead(lasting)

    def sees_future_before(self, link: JobInput) -> int:
        """Runs for days before this one would read partitions that a clean run does not have yet."""
        if link.future is None:
            return 0
        # An external input gains partitions as the plan goes on, since later runs wait for them.
        newest = max(
            link.table.newest, *link.table.interrupted, self._last_run[link.table.loader or link.node]
        )
        return newest - link.future + 1

    def filtered_before(self, link: JobInput) -> int:
        """Runs for days before this one read the table through a future-partition filter."""
        writer = None if link.table.state.shared else link.table.loader
        sole = writer and not any(
            write.static_partitions or write.mode is Mode.ATTACH for write in writer.job.writes
        )
        # Something else may add a later partition between now and the run.
        if link.future is not None and not sole and not self._cannot_limit(link.node, link.table.name):
            return date.max.toordinal()
        return self.sees_future_before(link)

    def _first_of_each(self, node: JobNode, some: list[int]) -> dict[int, Message]:
        return dict(reversed(list(self._find(node, some))))

    def _find(self, node: JobNode, some: list[int]) -> Iterator[tuple[int, Message]]:
        unreadable = (link.table.state.hold for link in node.inputs if not link.table.writer)
        if always := node.obstacle or next(filter(None, unreadable), None):
            yield from ((day, always) for day in some)
            return
        moves_files = node.moves_files
        for day in some if moves_files else some[: bisect_right(some, max(node.first, node.takeover))]:
            if reason := _too_early(node, day) or (moves_files and self._moved(node, day)):
                yield day, reason
        for link in node.inputs:
            if reason := _lost_job(link.table):
                yield from ((day, reason) for day in some if day < (link.table.loaded_through or NEVER))
            if link.table.dated:
                yield from _gone(link, some)
            until = self.sees_future_before(link)
            if some[0] < until and (reason := self._cannot_limit(node, link.table.name)):
                yield from ((day, reason) for day in some if day < until)

    def _moved(self, node: JobNode, day: int) -> Message | None:
        if any((table.name, day) in self._reported for table in node.outputs):
            return None
        for table in node.outputs:
            repeated = day in table.known or (not table.dated and day <= node.takeover)
            if repeated and day not in table.interrupted and (table.name, day) not in self._marked:
                return Message(
                    "{table} must be loaded again for {date}, but its load moved the files. "
                    "Put them back, then rerun that table.",
                    table=table.name,
                    date=date.fromordinal(day),
                )
        return None


def _too_early(node: JobNode, day: int) -> Message | None:
    if node.cumulative and day <= node.takeover:
        return Message(
            "{table} builds on its earlier state, and none is kept from before its takeover on {date}.",
            table=node.cumulative[0].name,
            date=date.fromordinal(node.takeover),
        )
    if day < node.first:
        return Message(
            "{job} does not run before its first date, {date}.",
            job=node.job.name,
            date=date.fromordinal(node.first),
        )
    return None


def _lost_job(table: TableNode) -> Message | None:
    """A table that has lost its job still holds the later dates that Tierline loaded into it."""
    latest = table.loaded_through
    if table.writer or table.state.shared or not latest or latest not in table.checkpoints:
        return None
    return Message(
        "{table} is loaded through {date} and has lost its job, so it cannot be read for an earlier date. "
        "Import its job again, or accept the table as it is with take_over.",
        table=table.name,
        date=date.fromordinal(latest),
    )


def _gone(link: JobInput, some: list[int]) -> Iterator[tuple[int, Message]]:
    table = link.table
    if table.loader and some[0] + link.last >= table.first:  # whatever is missing can be made again
        return
    for day in some:
        if (table.dropped or day + link.last not in table.loaded) and (lost := _lost_partition(link, day)):
            yield (
                day,
                Message(
                    "{job} reads {table} for {date}, and that partition is gone.",
                    job=link.node.job.name,
                    table=table.name,
                    date=date.fromordinal(lost),
                ),
            )


def _lost_partition(link: JobInput, day: int) -> int | None:
    table, node, window = link.table, link.node, link.window(day)
    newest = day + link.last
    lacks_newest = link.essential and newest in window and newest not in table.loaded
    lacks_newest &= newest not in table.skipped
    if lacks_newest and newest < table.first and newest not in table.dropped:
        # Unless someone confirmed the first date, it may only be the oldest that retention has left.
        return newest if day <= node.takeover and day in node.done and not table.state.first else None
    if table.loader:
        return None
    if lacks_newest and (newest in table.dropped or day in node.done):
        return newest
    lost = min(filter(window.__contains__, table.dropped), default=None)
    return lost if lost and node.ran_among({day}) else None
