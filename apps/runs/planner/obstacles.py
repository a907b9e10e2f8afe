"""The needed runs that must be refused, because they cannot give what a clean run would."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import chain

from apps.runs.planner.delays import Delays
from apps.runs.planner.model import PlannerRequest, PlannerState
from apps.runs.planner.needs import NeededRuns, Runs
from apps.runs.planner.nodes import JobInput, JobNode, TableNode
from lineage.calendars import FOREVER, NEVER, date_at, instant
from lineage.messages import Message
from lineage.model import Mode


class Obstacles:
    def __init__(
        self, needs: NeededRuns, delays: Delays, state: PlannerState, request: PlannerRequest
    ) -> None:
        self._needs, self._delays = needs, delays
        self._marked = {(name, instant(date)) for name, date in state.stale}
        self._cannot_limit = cache(partial(_cannot_limit, state))
        self._last_run = {node: max(runs, default=0) for node, runs in needs.needed.items()}
        self.reasons: list[Message] = []
        premature = delays.premature()
        unasked = _unasked(needs) if request.tables and not request.upstream else {}
        holds = {table.hold for table in state.tables.values()}
        holds.update(map(_lost_job, needs.graph.tables.values()))
        found: Runs = {}
        lasting: Runs = {}
        for node, runs in needs.needed.items():
            own = self._first_of_each(node, sorted(runs)) if runs else {}
            lasting[node] = {when: reason for when, reason in own.items() if reason not in holds}
            if some := premature.get(node, {}) | unasked.get(node, {}) | own:
                self.reasons.append(some[min(some)])  # a job's oldest obstacle is the one to deal with first
                found[node] = dict.fromkeys(some, self.reasons[-1])
        self.blocked = needs.ahead(found)
        # Other blocked runs can go once an input has come, a rule has passed or a steward has answered.
        self.blocked_for_good = needs.ahead(lasting)

    def filtered(self, link: JobInput, some: Iterable[int]) -> set[int]:
        """The runs that read the table through a future-partition filter."""
        ahead = [] if link.window.same or link.node.is_command else list(filter(link.window.future, some))
        if not ahead:
            return set()
        writer = None if link.table.state.shared else link.table.loader
        sole = (
            writer
            and not writer.is_command
            and not any(write.static_partitions or write.mode is Mode.ATTACH for write in writer.job.writes)
        )
        # Something else may add a later partition between now and the run.
        anytime = not sole and not self._cannot_limit(link.node, link.table.name)
        newest = FOREVER if anytime else self._newest(link)
        return {when for when in ahead if link.window.sees_future(when, newest)}

    def _newest(self, link: JobInput) -> int:
        """The table's last partition by the end of the plan."""
        # An external input gains partitions as the plan goes on, since later runs wait for them.
        return max(link.table.newest, *link.table.interrupted, self._last_run[link.table.loader or link.node])

    def _seeing_future(self, link: JobInput, some: list[int]) -> list[int]:
        """The runs that would read partitions which a clean run does not have yet."""
        node, table, window = link.node, link.table, link.window
        if window.same or node.sends_all_of(table):
            return []
        newest = self._newest(link)
        found = [when for when in some if window.sees_future(when, newest)]
        if not node.is_command:
            return found
        # The nightly load sees what the old scheduler's did. And new partitions wait for a command in turn.
        nightly = {when for when in found if when >= self._needs.graph.newest_due(node)} - node.done
        there = max([table.newest, *table.interrupted]) if table.loader else newest
        delayed = self._delays.turns(node)
        return [
            when
            for when in found
            if when not in nightly and (when in delayed or window.sees_future(when, there))
        ]

    def _first_of_each(self, node: JobNode, some: list[int]) -> dict[int, Message]:
        return dict(reversed(list(self._find(node, some))))

    def _find(self, node: JobNode, some: list[int]) -> Iterator[tuple[int, Message]]:
        unreadable = (link.table.state.hold for link in node.inputs if not link.table.writer)
        # Its next files would take the place of those that cannot be loaded.
        unloadable = (loader.obstacle for loader in node.feeds if node.shares_a_folder)
        if always := node.obstacle or next(filter(None, chain(unreadable, unloadable)), None):
            yield from ((when, always) for when in some)
            return
        once = node.moves_files or bool(node.job.imports)
        for when in some if once else some[: bisect_right(some, max(node.first, node.takeover))]:
            if reason := _too_early(node, when) or (once and self._unnamed_repeat(node, when)):
                yield when, reason
        for link in node.inputs:
            if reason := _lost_job(link.table):
                yield from ((when, reason) for when in some if when < (link.table.loaded_through or NEVER))
            if link.table.dated:
                yield from _gone(link, some)
            early = self._seeing_future(link, some)
            if early and (reason := self._cannot_limit(node, link.table.name)):
                yield from ((when, reason) for when in early)

    def _unnamed_repeat(self, node: JobNode, when: int) -> Message | None:
        """Files that were moved are gone, and an import's source has moved on."""
        if not node.job.writes:  # an import of files is repeated only with the job that loads them
            return None
        if when in self._needs.reported.get(node, ()):
            return None
        if node.fed_by and all(each.inputs and when in self._needs.needed[each] for each in node.fed_by):
            return None  # its programs make the files again
        for table in node.outputs:
            repeated = when in table.known or (not table.dated and when <= node.takeover)
            if repeated and when not in table.interrupted and (table.name, when) not in self._marked:
                if node.job.imports or node.fed_by:
                    return Message(
                        "{table} must be imported again for {date}, but its source has moved on. "
                        "To import it all the same, rerun that table.",
                        table=table.name,
                        date=date_at(when),
                    )
                return Message(
                    "{table} must be loaded again for {date}, but its load moved the files. "
                    "Put them back, then rerun that table.",
                    table=table.name,
                    date=date_at(when),
                )
        return None


def _unasked(needs: NeededRuns) -> Runs:
    """The runs upstream of the chosen tables, apart from those that earlier plans left."""
    left = {
        node: {when: runs[when] for when in needs.marked(node) & runs.keys()}
        for node, runs in needs.roots.items()
    }
    allowed = needs.behind(left)
    return {
        node: {
            when: Message(
                "{table} must be loaded for {date} first. Choose it too, or load what is upstream as well.",
                table=node.outputs[0].name if node.job.writes else node.job.name,
                date=date_at(when),
            )
            for when in runs.keys() - allowed[node].keys()
        }
        for node, runs in needs.needed.items()
        if node not in needs.graph.chosen
    }


def _cannot_limit(state: PlannerState, node: JobNode, table: str) -> Message | None:
    if not node.is_command:
        return state.cannot_limit(node.job, table)
    return Message(
        "{job} would also read later partitions of {table}, and they cannot be hidden from a "
        "command. Limit its read to the date being loaded, and import it again.",
        job=node.job.name,
        table=table,
    )


def _too_early(node: JobNode, when: int) -> Message | None:
    if node.cumulative and when <= node.takeover:
        return Message(
            "{table} builds on its own earlier rows, and Tierline has no copy of it from before its "
            "takeover on {date}, so it can rebuild only later dates. To repair the others, run the "
            "safe part first. Then make its job external under “Moving over”, rebuild the table with "
            "your own scripts, and take it over again.",
            table=node.cumulative[0].name,
            date=date_at(node.takeover),
        )
    if when < node.first:
        return Message(
            "{job} does not run before its first date, {date}. Start from that date, or have a steward "
            "press “Correct the date” on its table's page.",
            job=node.job.name,
            date=date_at(node.first),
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
        date=date_at(latest),
    )


def _gone(link: JobInput, some: list[int]) -> Iterator[tuple[int, Message]]:
    table = link.table
    if table.loader and link.window.span(some[0]).stop > table.first:  # whatever is missing can be made again
        return
    # Only a run that has had a partition can lose it, unless the loss is on record.
    for when in some if table.dropped else filter(link.node.done.__contains__, some):
        if lost := _lost_partition(link, when):
            yield (
                when,
                Message(
                    "{job} reads {table} for {date}, and that partition is gone. Put it back in the "
                    "warehouse, or choose dates that do not read it.",
                    job=link.node.job.name,
                    table=table.name,
                    date=date_at(lost),
                ),
            )


def _lost_partition(link: JobInput, when: int) -> int | None:
    table, node = link.table, link.node
    fresh = sorted(link.window.fresh({when}, NEVER)) if link.essential else []
    lacking = [each for each in fresh if each not in table.loaded and each not in table.skipped]
    if lacking and (newest := fresh[-1]) in lacking and newest < table.first and newest not in table.dropped:
        # Unless someone confirmed the first date, it may only be the oldest that retention has left.
        inherited = when <= node.takeover and when in node.done and link.window.orders
        return newest if inherited and not table.state.first else None
    if table.loader:
        return None
    for each in lacking:
        if each in table.dropped or (when in node.done and each >= table.first):
            return each
    lost = min(filter(link.window.span(when).__contains__, table.dropped), default=None)
    return lost if lost and node.ran_among({when}) else None
