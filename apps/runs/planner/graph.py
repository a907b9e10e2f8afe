"""The graph of jobs and tables. Dates are day numbers here, which makes arithmetic on them cheap."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, reduce
from itertools import chain

import networkx as nx

from apps.runs import job_effects
from apps.runs.planner.model import PlannerRequest, PlannerState, TableState, VersionKey
from lineage.messages import Message
from lineage.model import Job, Mode, Read

NEVER = 0  # before every day


class TableNode:
    """A table in the graph, and the dates that it has."""

    def __init__(self, name: str, state: TableState) -> None:
        self.name = name
        self.state = state
        self.dated = state.dated
        self.writer: JobNode | None = None
        self.readers: list[JobInput] = []
        self.loaded = days(state.loaded)
        self.dropped = days(state.dropped) - self.loaded
        self.interrupted = days(state.interrupted)
        self.checkpoints = days(state.checkpoints)
        self.skipped = days(state.given_up)  # the graph adds dates skipped because an input was
        self.takeover = state.takeover.toordinal() if state.takeover else NEVER
        self.loaded_through = state.loaded_through.toordinal() if state.loaded_through else None
        self.newest = max(self.loaded, default=NEVER)
        self.known = self.loaded | self.dropped if self.dropped else self.loaded
        self.oldest = min(chain(self.known, self.interrupted), default=NEVER)
        self.first = state.first.toordinal() if state.first else self.oldest

    @property
    def loader(self) -> "JobNode | None":
        """The runnable job that writes the table. Without one, the table is an external input."""
        return self.writer if self.writer and self.writer.job.runnable else None

    @property
    def unskipped(self) -> set[int]:
        """The dates whose skip has ended."""
        return days(self.state.skipped) - self.skipped

    @property
    def arrived(self) -> set[int]:
        """The dates that were missing when readers ran, and that have arrived since."""
        return self.unskipped | days(self.state.late)

    def readers_of(self, some: set[int], last_day: int) -> Iterator[tuple["JobNode", set[int]]]:
        """Each job that reads the table, with the dates on which it has read one of these versions."""
        if not self.dated and self.takeover in some:  # readers see that version until the first date
            some = some | set(range(self.takeover, self.first))
        if not self.dated and self.skipped:  # and on a skipped date they see the version before it
            some = some | {day for day in self.skipped if self.as_of(day) in some}
        for link in self.readers:
            reach = None if link.first is None else -link.first
            reached = some if link.same_day else widen(some, -link.last, reach, NEVER, last_day)
            yield link.node, link.node.ran_among(reached)

    def keeps(self, day: int) -> bool:
        return day in self.checkpoints or day == self.loaded_through

    def as_of(self, day: int) -> int | None:
        """The version of an undated table that a reader sees on the day; None is empty."""
        while day in self.skipped:
            day -= 1
        if day >= self.first:
            return day
        return min(day, self.takeover) if NEVER < self.takeover < self.first else None


@dataclass(frozen=True, slots=True)
class JobInput:
    """A job's read of a table, without the dates that a day-by-day run would not have had yet."""

    node: "JobNode"
    table: TableNode
    first: int | None
    last: int
    # If the SQL would also read future partitions: the first of them, in days after the job's date.
    future: int | None = None

    @property
    def essential(self) -> bool:
        """Whether the run makes no sense without the newest partition of the window."""
        return self.last == 0 or self.table.writer is self.node

    @property
    def same_day(self) -> bool:
        return self.first == self.last == 0

    def window(self, day: int) -> range:
        return range(NEVER if self.first is None else day + self.first, day + self.last + 1)

    def reads_any(self, day: int, versions: set[int]) -> bool:
        if self.same_day and self.table.dated:
            return day in versions
        if self.table.dated:
            return any(map(self.window(day).__contains__, versions))
        return self.table.as_of(day + self.last) in versions

    def only_skipped(self) -> set[int]:
        """The days on which every partition in the window is skipped."""
        table = self.table
        return {
            newest - self.last
            for newest in (table.skipped if table.dated else ())
            if (window := self.window(newest - self.last))
            and table.skipped.issuperset(range(max(window.start, table.first or newest), newest))
        }


@dataclass(eq=False)
class JobNode:
    job: Job
    outputs: list[TableNode] = field(default_factory=list)
    inputs: list[JobInput] = field(default_factory=list)  # without its own undated tables
    cumulative: list[TableNode] = field(default_factory=list)  # the outputs that it adds to
    skips_none: bool = False
    rank: int = 0  # writers before readers
    first: int = NEVER
    takeover: int = NEVER
    done: set[int] = field(default_factory=set)  # the dates it once succeeded for
    inherited: range = range(0)  # the dates that something else may have loaded, without a record here
    skipped: set[int] = field(default_factory=set)
    obstacle: Message | None = None  # why it cannot run for any date

    @cached_property
    def undated(self) -> list[TableNode]:
        return [table for table in self.outputs if not table.dated]

    @property
    def moves_files(self) -> bool:
        return bool(job_effects.moves(self.job))

    @property
    def no_files(self) -> set[int]:
        return days(self.outputs[0].state.no_files)

    def ran_among(self, some: set[int]) -> set[int]:
        ran = some & self.done
        return ran.union(filter(self.inherited.__contains__, some - ran - self.skipped))

    def skip(self, some: set[int]) -> bool:
        """Skip the dates, and return whether any of them was not skipped before."""
        fresh = some - self.done - self.skipped
        self.skipped |= fresh
        for table in self.outputs:
            table.skipped = self.skipped
        return bool(fresh)


class JobGraph:
    def __init__(self, state: PlannerState, request: PlannerRequest) -> None:
        self._states = state.tables
        self.tables: dict[str, TableNode] = {}
        self.nodes = [self._node(job) for job in state.jobs if job.writes]
        for node in self.nodes:
            for read in node.job.reads:
                self._link(node, read)
        for name in (name for name, table in state.tables.items() if table.hold):
            self._table(name)  # a table that no job uses may still need a restore
        self._rank()
        self._set_dates(state, request)
        if any(table.skipped or table.state.skipped for table in self.tables.values()):
            self._set_skips()
            self._set_dates(state, request, unskipped=True)

    def _table(self, name: str) -> TableNode:
        if name not in self.tables:
            self.tables[name] = TableNode(name, self._states.get(name) or TableState())
        return self.tables[name]

    def _node(self, job: Job) -> JobNode:
        node = JobNode(job, obstacle=_cannot_run(job))
        for name in dict.fromkeys(write.table for write in job.writes):
            table = self._table(name)
            modes = {write.mode for write in job.writes if write.table == name}
            node.obstacle = node.obstacle or table.state.hold
            if table.writer:
                node.obstacle = table.writer.obstacle = Message(
                    "{job} and {other} both write {table}. Make only one of them active.",
                    job=table.writer.job.name,
                    other=job.name,
                    table=name,
                )
            table.writer, table.dated = node, all(mode.dated for mode in modes)
            node.outputs.append(table)
            if not table.dated and modes != {Mode.SNAPSHOT}:
                node.cumulative.append(table)
        return node

    def _link(self, node: JobNode, read: Read) -> None:
        table = self._table(read.table)
        own = table in node.outputs
        if own and not table.dated:
            if read.before_write and table not in node.cumulative:
                node.cumulative.append(table)
            node.skips_none |= table in node.cumulative
            return
        seen = -1 if own or (read.before_write and table.writer) else 0
        if read.first is not None and read.first > seen and table.dated:
            # It reads only future partitions, so it depends on nothing.
            node.inputs.append(JobInput(node, table, read.first, seen, future=read.first))
            return
        if not table.dated:
            link = JobInput(node, table, seen, seen)
        elif read.last is not None and read.last <= seen:
            link = JobInput(node, table, read.first, read.last)
        else:
            link = JobInput(node, table, read.first, seen, future=seen + 1)
        node.inputs.append(link)
        table.readers.append(link)

    def _rank(self) -> None:
        """Sort writers before readers. Only same-date reads count, as earlier dates run first anyway."""
        position = {node: index for index, node in enumerate(self.nodes)}
        order: nx.DiGraph = nx.DiGraph()
        order.add_nodes_from(range(len(self.nodes)))
        order.add_edges_from(
            (position[link.table.writer], position[node])
            for node in self.nodes
            for link in node.inputs
            if link.table.writer and link.last == 0 and (link.first or 0) <= 0
        )
        groups = nx.condensation(order)
        members = {group: sorted(groups.nodes[group]["members"]) for group in groups}
        ranked: list[JobNode] = []
        for group in nx.lexicographical_topological_sort(groups, key=lambda group: members[group][0]):
            nodes = [self.nodes[index] for index in members[group]]
            if len(nodes) > 1:
                _refuse_cycle(nodes)
            ranked += nodes
        for rank, node in enumerate(ranked):
            node.rank = rank
        self.nodes = ranked

    def _set_dates(self, state: PlannerState, request: PlannerRequest, unskipped: bool = False) -> None:
        asked = by_table([*state.stale, *request.wrong])
        for name, table in self.tables.items() if unskipped else ():
            asked[name] = asked.get(name, set()) | table.unskipped
        load = days(request.load)
        known = [*load, *(day for each in asked.values() for day in each)]
        known += (day for t in self.tables.values() for day in (t.oldest, t.newest, t.takeover) if day)
        earliest, self.last_day = min(known, default=NEVER), max(known, default=NEVER)
        for node in self.nodes:
            wanted = {day for table in node.outputs for day in asked.get(table.name, ())}
            _set_first(node, (wanted | load if node.job.runnable else wanted) - node.skipped, earliest)

    def _set_skips(self) -> None:
        """Skip a job's tables together. A snapshot with no input is skipped too, or it would be emptied."""
        for node in self.nodes:
            node.skip(set().union(*(table.skipped for table in node.outputs)))
        snapshots = [node for node in self.nodes if node.undated and not node.cumulative]
        while sum(node.skip(_left_without_input(node, self.last_day)) for node in snapshots):
            pass


def _left_without_input(node: JobNode, last_day: int) -> set[int]:
    recorded = days(node.outputs[0].state.skipped)
    runs_for = range(max(node.first, node.takeover + 1), last_day + 1) if node.first else ()
    found = {day for link in node.inputs if link.table.writer is not node for day in link.only_skipped()}
    return {day for day in found if day in recorded or day in runs_for}


def _set_first(node: JobNode, wanted: set[int], earliest: int) -> None:
    node.takeover = max(table.takeover for table in node.outputs)
    node.done = reduce(set.intersection, (table.known for table in node.outputs))
    confirmed = max((table.first for table in node.outputs if table.state.first), default=NEVER)
    if node.takeover:
        node.inherited = range(
            confirmed if NEVER < confirmed <= node.takeover else earliest, node.takeover + 1
        )
    if confirmed:
        node.first = confirmed
    elif node.takeover and node.undated:  # an undated table's first date is not known
        node.first = NEVER if node.cumulative else earliest
    else:
        dates = [*wanted, *(table.oldest for table in node.outputs if table.oldest)]
        # With no first date at all, a reader's window would ask for the days before the skipped ones.
        node.first = min(dates or node.skipped, default=NEVER)
    for table in node.outputs:
        table.first = node.first


def _cannot_run(job: Job) -> Message | None:
    return None if job.runnable else Message("{job} cannot be run here. Its page says why.", job=job.name)


def _refuse_cycle(nodes: list[JobNode]) -> None:
    names = ", ".join(node.job.name for node in nodes)
    for node in nodes:
        node.obstacle = Message(
            "These jobs read each other's tables for the same date, so none can go first: {jobs}.", jobs=names
        )


def days(dates: Iterable[date]) -> set[int]:
    return set(map(date.toordinal, dates))


def by_table(versions: Iterable[VersionKey]) -> dict[str, set[int]]:
    found: dict[str, set[int]] = {}
    for name, when in versions:
        found.setdefault(name, set()).add(when.toordinal())
    return dict(sorted(found.items()))


def widen(some: set[int], before: int | None, after: int | None, low: int, high: int) -> set[int]:
    """The days from `day + before` to `day + after` for each day, within low and high. None is no bound."""
    found: set[int] = set()
    for start, end in _stretches(some):
        end = high if after is None else min(end + after, high)
        found.update(range(low if before is None else max(start + before, low), end + 1))
        low = max(low, end + 1)
    return found


def _stretches(some: set[int]) -> Iterable[tuple[int, int]]:
    """The first and last of each run of consecutive days."""
    if some and max(some) - min(some) < len(some):
        return [(min(some), max(some))]
    starts, ends = ([day for day in sorted(some) if day + step not in some] for step in (-1, 1))
    return zip(starts, ends, strict=True)
