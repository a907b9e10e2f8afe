"""The needed runs that wait for an input or a person, or keep failing, and the runs that depend on them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum

from apps.runs.planner.model import PlannerRequest, PlannerState
from apps.runs.planner.needs import NeededRuns, Runs
from apps.runs.planner.nodes import JobInput, JobNode, TableNode
from lineage.calendars import NEVER, date_at, day_start, instant, instants
from lineage.messages import Message

FOLDER_IN_USE = Message("Its one folder is needed for another date's files. Load or skip that date first.")
FAILING = Message("Its job has failed on several dates. Mend it, then load the newest of them.")

NOT_THE_PRESENT = Message("It takes its source as it is now, and this is not the newest date.")
APPENDS_AGAIN = Message("It appends to its export's target, and has run for this date before.")


class Turn(IntEnum):
    """The order in which runs are planned.

    An undated table holds one date at a time, so a run that may never end must not go before the others.
    """

    READY = 0
    RETRY = 1  # an old date of a job that has failed on several
    OVERDUE = 2  # it waits for a date that may never come, or for a person


class Delays:
    def __init__(self, needs: NeededRuns, state: PlannerState, request: PlannerRequest) -> None:
        self._needs, self._state = needs, state
        self._reported = {(name, instant(date)) for name, date in request.wrong}
        self._marked = {(name, instant(date)) for name, date in state.stale}
        self.expected = _expected(needs.needed)
        self._arrived = max((table.newest for table in needs.graph.tables.values()), default=NEVER)
        for node, runs in needs.needed.items():
            if runs and node.moves_files:
                self._arrived = max([self._arrived, *(runs.keys() - node.no_files.keys())])
        waiting: Runs = defaultdict(dict)
        overdue: Runs = defaultdict(dict)
        for node, runs in needs.needed.items():
            for when, lacking, reason in self._lacking(node) if runs else ():
                waiting[node].setdefault(when, reason)
                if self._is_overdue(node, when, lacking):
                    overdue[node][when] = reason
        self.approvals = {node: self._approvals(node) for node, runs in needs.needed.items() if runs}
        for node, runs in self.approvals.items():
            overdue[node] |= runs | dict.fromkeys(_behind_unloaded_files(node, needs.needed), FOLDER_IN_USE)
        self.failing = {node: some for node in needs.needed if len(some := _failed(node, needs)) > 1}
        self.waiting = needs.ahead(waiting)
        self._overdue = self._delayed_by(overdue)
        self._retries = self._delayed_by(
            {node: dict.fromkeys(some, FAILING) for node, some in self.failing.items()}
        )

    def _delayed_by(self, roots: Runs) -> Runs:
        """These runs, what follows them, and the imports into one folder that must keep their loads' turn."""
        needed, found = self._needs.needed, self._needs.ahead(roots)
        more = {
            node: dict.fromkeys(some, FOLDER_IN_USE) | found[node]
            for node in needed
            if node.shares_a_folder and (some := _held_by_loads(node, needed, found) - found[node].keys())
        }
        return self._delayed_by(found | more) if more else found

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
            for when in runs.keys() & self.waiting[node]:
                if when in replays[node] or not self._is_marked(node, when):
                    found[node][when] = self.waiting[node][when]
        for node in needs.needed:
            found[node] |= self._before_first(node)
        return {
            node: {when: _too_soon(node, when, why) for when, why in runs.items()}
            for node, runs in found.items()
        }

    def _approvals(self, node: JobNode) -> dict[int, Message]:
        """The runs that a person must agree to, each with the reason."""
        runs = self._needs.needed[node]
        found = dict.fromkeys(self._needs.repeats(node, runs), APPENDS_AGAIN) if node.job.exports else {}
        if node.reads_the_present:
            newest = self._needs.graph.newest_due(node)
            found |= {when: NOT_THE_PRESENT for when in runs if when < newest and not node.is_approved(when)}
        return found

    def awaited(self, link: JobInput, when: int) -> list[int]:
        """The versions of an external input that the run reads, and that have yet to come."""
        expected = self.expected.get(link.table, [])
        if not link.table.dated:
            return [each for each in expected if each == link.version(when)]
        span = link.window.span(when)
        return expected[bisect_left(expected, span.start) : bisect_left(expected, span.stop)]

    def _before_first(self, node: JobNode) -> dict[int, Message]:
        """New dates older than any that the job has. They are refused together, as each needs the next."""
        oldest = min((table.oldest for table in node.outputs if table.oldest), default=NEVER)
        early = sorted(when for when in self._needs.needed[node] if node.first <= when < oldest)
        early = [when for when in early if not self._is_marked(node, when)]
        reasons = (self.waiting[node].get(when) or _never_had(node, when) for when in early)
        return dict.fromkeys(early, reason) if (reason := next(filter(None, reasons), None)) else {}

    def _stalled_replay(self, node: JobNode) -> dict[int, Message]:
        """Loaded dates of an undated table that must be made again, and cannot be yet.

        A replay that an earlier plan began may wait, unless it would rewind the table first.
        """
        waiting = self.waiting[node]
        again = node.ran_among(set(waiting)) if node.undated else set()
        current = all(table.loaded_through == table.newest for table in node.undated)
        rewinds = current and min(self._needs.needed[node], default=NEVER) not in waiting
        return {when: waiting[when] for when in again if rewinds or not self._is_marked(node, when)}

    def _lacking(self, node: JobNode) -> Iterator[tuple[int, int | None, Message]]:
        """Each run that cannot start by itself, with the date that it lacks and why."""
        runs = self._needs.needed[node]
        if unready := self._state.unready.get(node.job.name):
            yield from ((when, None, unready) for when in runs)
        for when, reason in node.no_files.items():
            if when in runs:
                yield when, when, reason
        for link in node.inputs:
            table = link.table
            for when in runs if table in self.expected else ():
                for lacking in self.awaited(link, when)[:1]:
                    yield when, lacking, _not_there(table, lacking)
            for held, reason in self._held(table):
                yield from ((when, held, reason) for when in runs if link.reads_any(when, {held}))
        for table in node.cumulative:
            for held, reason in self._held(table):
                yield from ((d, held, reason) for d in runs if self._needs.previous(table, node, d) == held)

    def _held(self, table: TableNode) -> Iterator[tuple[int, Message]]:
        """The versions that a blocking rule holds, and that this plan does not replace."""
        remade = self._needs.needed[table.writer] if table.writer else ()
        for date in table.state.held:
            if (when := instant(date)) not in remade and (table.name, when) not in self._reported:
                text = Message(
                    "A blocking rule has not passed on {table} for {date}. On its incident's page, rerun the "
                    "table or let the load through.",
                    table=table.name,
                    date=date,
                )
                yield when, text

    def _is_overdue(self, node: JobNode, when: int, lacking: int | None) -> bool:
        if lacking is None or when >= self._needs.graph.last:
            return False
        return lacking <= self._arrived or self._is_marked(node, when)

    def _is_marked(self, node: JobNode, when: int) -> bool:
        return any((table.name, when) in self._marked for table in node.outputs)


def _expected(needed: Runs) -> dict[TableNode, list[int]]:
    """The missing external versions that some run requires. Every run that reads one waits for it."""
    found: dict[TableNode, set[int]] = defaultdict(set)
    for node, runs in needed.items():
        for link in node.inputs:
            table = link.table
            if table.loader or not runs:
                continue
            if table.dated:
                since = table.first if link.essential else max(table.first, table.newest + 1)
                required = link.window.fresh(runs, since)
                found[table] |= required - table.loaded - table.skipped
            elif table.writer:
                found[table].update(
                    each for each in map(link.version, runs) if each and table.is_to_come(each)
                )
    return {table: sorted(some) for table, some in found.items() if some}


def _behind_unloaded_files(node: JobNode, needed: Runs) -> list[int]:
    """An import's runs that must wait, since its one folder still holds a later date's files."""
    loads = (when for loader in node.feeds if node.shares_a_folder for when in needed[loader])
    unloaded = max((when for when in loads if when in node.done and when not in needed[node]), default=NEVER)
    return [when for when in needed[node] if when < unloaded]


def _held_by_loads(node: JobNode, needed: Runs, delayed: Runs) -> set[int]:
    """An import waits with its date's load. Every date waits if that load's files are in the folder now."""
    loads = {when for loader in node.feeds for when in delayed[loader].keys() & needed[loader].keys()}
    runs = set(needed[node])
    return runs if (loads & node.done) - runs else runs & loads


def _failed(node: JobNode, needs: NeededRuns) -> set[int]:
    return needs.needed[node].keys() & instants(date for table in node.outputs for date in table.state.failed)


def _never_had(node: JobNode, when: int) -> Message | None:
    """Refuse a date from before an input began. The input would read as empty, but a typo is likelier."""
    for link in (link for link in node.inputs if link.table.dated and link.window.orders):
        table, newest = link.table, link.window.newest(when) or NEVER
        if day_start(when) <= newest < table.first and not table.state.first and newest not in table.skipped:
            return _not_there(table, newest)
    return None


def _not_there(table: TableNode, when: int) -> Message:
    if table.dated:
        return Message(
            "{table} has no partition for {date}. Check the date, or try again once the partition has come.",
            table=table.name,
            date=date_at(when),
        )
    return Message(
        "No load of {table} is reported for {date}. Check the date, or report the load with "
        "`tierline report_load`.",
        table=table.name,
        date=date_at(when),
    )


def _too_soon(node: JobNode, when: int, reason: Message) -> Message:
    return Message(
        "{job} cannot run for {date} yet, so what is loaded stays as it is. {reason}",
        job=node.job.name,
        date=date_at(when),
        reason=reason,
    )
