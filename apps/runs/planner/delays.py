"""The needed runs that wait for an external input or keep failing, and the runs that depend on them."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from enum import IntEnum

from apps.runs.planner.graph import NEVER, JobNode, TableNode, days
from apps.runs.planner.model import PlannerRequest, PlannerState
from apps.runs.planner.needs import MARKED, NeededRuns, Runs
from lineage.messages import Message


class Turn(IntEnum):
    """The order in which runs are planned.

    An undated table holds one date at a time, so a run that may never end must not go before the others.
    """

    READY = 0
    RETRY = 1  # an old date of a job that has failed on several
    OVERDUE = 2  # it waits for a date that may never come


class Delays:
    def __init__(self, needs: NeededRuns, state: PlannerState, request: PlannerRequest) -> None:
        self._needs, self._state = needs, state
        self._reported = {(name, when.toordinal()) for name, when in request.wrong}
        self._marked = {(name, when.toordinal()) for name, when in state.stale}
        self.expected = _expected(needs.needed)
        self._arrived = max((table.newest for table in needs.graph.tables.values()), default=NEVER)
        for node, runs in needs.needed.items():
            if runs and node.moves_files:
                self._arrived = max([self._arrived, *(runs.keys() - node.no_files)])
        waiting: Runs = defaultdict(dict)
        overdue: Runs = defaultdict(dict)
        for node, runs in needs.needed.items():
            for day, lacking, reason in self._lacking(node) if runs else ():
                waiting[node].setdefault(day, reason)
                if self._is_overdue(node, day, lacking):
                    overdue[node][day] = reason
        self.failing = {node: some for node in needs.needed if len(some := _failed(node, needs)) > 1}
        self.waiting = needs.ahead(waiting)
        self._overdue = needs.ahead(overdue)
        self._retries = needs.ahead(
            {node: dict.fromkeys(some, MARKED) for node, some in self.failing.items()}
        )

    def turns(self, node: JobNode) -> dict[int, Turn]:
        """The turn of each of the job's dates that is not READY."""
        retries = dict.fromkeys(self._retries[node], Turn.RETRY)
        return retries | dict.fromkeys(self._overdue[node], Turn.OVERDUE)

    def premature(self) -> Runs:
        """The runs to refuse, because waiting for their inputs would undo what is loaded."""
        needs = self._needs
        replays = {node: self._stalled_replay(node) for node, runs in self.waiting.items() if runs}
        found: Runs = defaultdict(dict)
        for node, runs in needs.behind(replays).items() if any(replays.values()) else ():
            for day in runs.keys() & self.waiting[node]:
                if day in replays[node] or not self._is_marked(node, day):
                    found[node][day] = self.waiting[node][day]
        for node in needs.needed:
            found[node] |= self._before_first(node)
        return {
            node: {day: _too_soon(node, day, why) for day, why in runs.items()}
            for node, runs in found.items()
        }

    def _before_first(self, node: JobNode) -> dict[int, Message]:
        """New dates older than any that the job has. They are refused together, as each needs the next."""
        oldest = min((table.oldest for table in node.outputs if table.oldest), default=NEVER)
        early = sorted(day for day in self._needs.needed[node] if node.first <= day < oldest)
        early = [day for day in early if not self._is_marked(node, day)]
        reasons = (self.waiting[node].get(day) or _never_had(node, day) for day in early)
        return dict.fromkeys(early, reason) if (reason := next(filter(None, reasons), None)) else {}

    def _stalled_replay(self, node: JobNode) -> dict[int, Message]:
        """Loaded dates of an undated table that must be made again, and cannot be yet.

        A replay that an earlier plan began may wait, unless it would rewind the table first.
        """
        waiting = self.waiting[node]
        again = node.ran_among(set(waiting)) if node.undated else set()
        current = all(table.loaded_through == table.newest for table in node.undated)
        rewinds = current and min(self._needs.needed[node], default=NEVER) not in waiting
        return {day: waiting[day] for day in again if rewinds or not self._is_marked(node, day)}

    def _lacking(self, node: JobNode) -> Iterator[tuple[int, int | None, Message]]:
        """Each run that cannot start by itself, with the date that it lacks and why."""
        runs = self._needs.needed[node]
        if unready := self._state.unready.get(node.job.name):
            yield from ((day, None, unready) for day in runs)
        for day in runs.keys() & node.no_files:
            yield day, day, node.outputs[0].state.no_files[date.fromordinal(day)]
        for link in node.inputs:
            table = link.table
            for lacking in self.expected.get(table, ()):
                reason = _no_partition(table, lacking)
                yield from ((day, lacking, reason) for day in runs if lacking in link.window(day))
            for held, reason in self._held(table):
                yield from ((day, held, reason) for day in runs if link.reads_any(day, {held}))
        for table in node.cumulative:
            for held, reason in self._held(table):
                yield from ((d, held, reason) for d in runs if self._needs.previous(table, node, d) == held)

    def _held(self, table: TableNode) -> Iterator[tuple[int, Message]]:
        """The versions that a blocking rule holds, and that this plan does not replace."""
        remade = self._needs.needed[table.writer] if table.writer else ()
        for when in table.state.held:
            if (day := when.toordinal()) not in remade and (table.name, day) not in self._reported:
                text = Message(
                    "A blocking rule has not passed on {table} for {date}.", table=table.name, date=when
                )
                yield day, text

    def _is_overdue(self, node: JobNode, day: int, lacking: int | None) -> bool:
        if lacking is None or day >= self._needs.graph.last_day:
            return False
        return lacking <= self._arrived or self._is_marked(node, day)

    def _is_marked(self, node: JobNode, day: int) -> bool:
        return any((table.name, day) in self._marked for table in node.outputs)


def _expected(needed: Runs) -> dict[TableNode, list[int]]:
    """The missing external partitions that some run requires. Every run that reads one waits for it."""
    found: dict[TableNode, set[int]] = defaultdict(set)
    for node, runs in needed.items():
        for link in node.inputs:
            table = link.table
            if table.dated and not table.loader and (link.first is None or link.first <= link.last):
                since = table.first if link.essential else max(table.first, table.newest + 1)
                missing = {day + link.last for day in runs} - table.loaded - table.skipped
                found[table].update(day for day in missing if day >= since)
    return {table: sorted(some) for table, some in found.items() if some}


def _failed(node: JobNode, needs: NeededRuns) -> set[int]:
    return needs.needed[node].keys() & days(when for table in node.outputs for when in table.state.failed)


def _never_had(node: JobNode, day: int) -> Message | None:
    """Refuse a date from before an input began. The input would read as empty, but a typo is likelier."""
    for table in (link.table for link in node.inputs if link.last == 0 and link.table.dated):
        if day < table.first and not table.state.first and day not in table.skipped:
            return _no_partition(table, day)
    return None


def _no_partition(table: TableNode, day: int) -> Message:
    return Message("{table} has no partition for {date}.", table=table.name, date=date.fromordinal(day))


def _too_soon(node: JobNode, day: int, reason: Message) -> Message:
    return Message(
        "{job} cannot run for {date} yet, so what is loaded stays as it is. {reason}",
        job=node.job.name,
        date=date.fromordinal(day),
        reason=reason,
    )
