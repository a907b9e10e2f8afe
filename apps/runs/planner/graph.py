"""The graph of jobs and tables: its links, its order, and the dates for which each job runs."""

from collections.abc import Iterable, Set
from dataclasses import replace
from datetime import timedelta
from functools import cache, reduce

import networkx as nx

from apps.runs import job_effects
from apps.runs.planner.model import PlannerRequest, PlannerState, TableState, VersionKey
from apps.runs.planner.nodes import FlowLink, JobInput, JobNode, TableNode
from apps.runs.planner.windows import Window, own_period
from lineage.calendars import NEVER, Calendar, calendar_of, day_start, instant, instants, with_hours
from lineage.messages import Message
from lineage.model import Job, Mode, Period, Read


class JobGraph:
    def __init__(self, state: PlannerState, request: PlannerRequest) -> None:
        self._states, self._now = state.tables, state.now
        self._window = cache(Window)
        self.load = with_hours(instants(request.load))
        self._due: dict[Calendar, set[int]] = {}
        self.tables: dict[str, TableNode] = {}
        self.nodes = [self._node(job) for job in state.jobs if job_effects.outputs(job)]
        by_name = {node.job.name: node for node in self.nodes}
        for node in self.nodes:
            for read in node.job.reads:
                self._link(node, read)
            for name in node.job.after:
                if (earlier := by_name.get(name)) and earlier is not node:
                    link = self._feed if job_effects.delivers_to(earlier.job, node.job) else self._follow
                    link(earlier, node)
            self._feed_loaders(node)
        for name in (name for name, table in state.tables.items() if table.hold):
            self._table(name)  # a table that no job uses may still need a restore
        self._rank()
        self.chosen = self._choose(request.tables)
        self._set_dates(state, request)
        if any(table.skipped or table.state.skipped for table in self.tables.values()):
            self._set_skips()
            self._set_dates(state, request, unskipped=True)

    def to_load(self, node: JobNode) -> set[int]:
        """The job's periods that the request asks to load."""
        if node.calendar not in self._due:
            self._due[node.calendar] = set(filter(node.calendar.__contains__, self.load))
        due = self._due[node.calendar] if node.job.runnable else set()
        return due - _inherited_hours(node, due) if node.calendar.hourly else due

    def newest_due(self, node: JobNode) -> int:
        """The job's last period that has ended."""
        now = self._now and self._now - timedelta(hours=node.job.delay // 3600)
        return node.calendar.latest(instant(now) - 1 if now else self.last)

    def _table(self, name: str) -> TableNode:
        if name not in self.tables:
            self.tables[name] = TableNode(name, self._states.get(name) or TableState())
        return self.tables[name]

    def _node(self, job: Job) -> JobNode:
        node = JobNode(job, calendar_of(job.period, tuple(job.fires_on)), obstacle=_cannot_run(job))
        for name in job_effects.outputs(job):
            table = self._table(name)
            modes = {write.mode for write in job.writes if write.table == name}
            node.obstacle = node.obstacle or table.state.hold
            if table.writer:
                node.obstacle = table.writer.obstacle = Message(
                    "{job} and {other} both write {table}. Press “Make this the active job” on the page of "
                    "the one that should run.",
                    job=table.writer.job.name,
                    other=job.name,
                    table=name,
                )
            table.writer, table.calendar = node, node.calendar
            table.dated = all(mode.dated for mode in modes)
            if not table.dated and table.takeover and not table.keeps(table.takeover):
                table.takeover = node.calendar.latest(table.takeover)
            node.outputs.append(table)
            if not table.dated and modes != {Mode.SNAPSHOT}:
                node.cumulative.append(table)
        return node

    def _link(self, node: JobNode, read: Read) -> None:
        table = self._table(read.table)
        if table in node.outputs and not table.dated:
            if read.before_write and table not in node.cumulative:
                node.cumulative.append(table)
            node.skips_none |= table in node.cumulative
            return
        node.inputs.append(self._input(node, table, read))
        table.readers.append(node.inputs[-1])

    def _input(self, node: JobNode, table: TableNode, read: Read) -> JobInput:
        own = table.writer is node
        lag = int(own or bool(read.before_write and table.writer))
        shape = replace(read, table="", before_write=False) if table.dated else None
        constant = not table.dated and not table.writer  # it has no period of its own
        window = self._window(shape, lag, node.calendar, node.calendar if constant else table.calendar)
        up_to_now = not lag and (read.last is None or read.last >= 0)
        return JobInput(node, table, window, own or up_to_now or table.calendar.is_finer_than(node.calendar))

    def _follow(self, earlier: JobNode, later: JobNode) -> None:
        """Of a job that another scheduler runs, only the partitions can be waited for."""
        read = own_period(later.calendar)
        if earlier.job.runnable:
            link = FlowLink(earlier, later, self._window(read, 0, later.calendar, earlier.calendar))
            later.follows.append(link)
            earlier.followers.append(link)
        elif earlier.job.writes:
            dated = (table for table in earlier.outputs if table.dated)
            later.inputs += (self._input(later, table, read) for table in dated)

    def _feed_loaders(self, node: JobNode) -> None:
        staged = (self.tables.get(each.table) for each in node.job.imports if each.staged)
        for loader in dict.fromkeys(table.loader for table in staged if table):
            if loader and loader is not node and node.job.runnable:
                self._feed(node, loader)

    def _feed(self, source: JobNode, loader: JobNode) -> None:
        self._follow(source, loader)
        source.feeds.append(loader)
        loader.fed_by.append(source)

    def _rank(self) -> None:
        """Sort writers before readers. Only same-date reads count, as earlier dates run first anyway."""
        position = {node: index for index, node in enumerate(self.nodes)}
        order: nx.DiGraph = nx.DiGraph()
        order.add_nodes_from(range(len(self.nodes)))
        for node in self.nodes:
            earlier = [link.table.writer for link in node.inputs if link.window.orders]
            earlier += [link.earlier for link in node.follows if link.window.orders]
            order.add_edges_from((position[each], position[node]) for each in earlier if each)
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

    def _choose(self, names: Set[str]) -> set[JobNode]:
        """The jobs that the request asks to load: all, or those of its tables with their imports."""
        writers = (table.writer for name, table in self.tables.items() if name in names)
        return (
            {each for node in writers if node for each in (node, *node.fed_by)} if names else set(self.nodes)
        )

    def _set_dates(self, state: PlannerState, request: PlannerRequest, unskipped: bool = False) -> None:
        asked = by_table([*state.stale, *request.wrong])
        for name, table in self.tables.items() if unskipped else ():
            asked[name] = asked.get(name, set()) | table.unskipped
        any_asked = self.load.union(*asked.values())
        known = [when for t in self.tables.values() for when in (t.oldest, t.newest, t.takeover) if when]
        earliest = day_start(min([*known, *any_asked], default=NEVER))
        self.last = max([*known, *any_asked], default=NEVER)
        # A job that has never run begins with this plan, even if none of its periods is due in it.
        begins = min(self.load or with_hours(any_asked), default=self.last + 1)
        first_day = sorted(filter(calendar_of(Period.DAY).__contains__, self.load))[:1]
        for node in self.nodes:
            wanted = self.to_load(node).union(*(asked.get(table.name, ()) for table in node.outputs))
            if node.job.runnable and node.calendar.sparse:  # or a reader's backfill would leave a gap in it
                wanted.update(first_day)
            _set_first(node, wanted - node.skipped, earliest, begins if node.job.runnable else NEVER)
            if node.only_exports:
                _set_exported(node, earliest, self.last if request.wrong or not node.job.runnable else NEVER)
            elif not node.job.writes:
                node.first = node.outputs[0].first = earliest

    def _set_skips(self) -> None:
        """Skip a job's tables together, and the jobs that a skip leaves with nothing to do."""
        for node in self.nodes:
            node.skip(set().union(*(table.skipped for table in node.outputs)))
        while sum(node.skip(_left_without_work(node, self.last)) for node in self.nodes):
            pass


def _inherited_hours(node: JobNode, some: set[int]) -> set[int]:
    """The hours for which the old scheduler built the job's inputs, and so ran the job too.

    An export, a program or a snapshot has no partitions to show that, and a day's load asks for all 24 hours.
    """
    links = [link for link in node.inputs if link.table.loader and link.table.calendar.hourly]
    if not links or node.cumulative or any(write.mode.dated for write in node.job.writes):
        return set()
    if node.job.writes:  # a snapshot may be new, so its latest hour is loaded
        some = some - {max(some, default=NEVER)}
    return {
        when for when in some if all(when <= link.table.takeover and link.was_there(when) for link in links)
    }


def _left_without_work(node: JobNode, last: int) -> set[int]:
    """A snapshot with no input would be emptied. An export would have nothing new, and an import no use."""
    recorded = instants(node.outputs[0].state.skipped)
    horizon = max([last, *recorded])
    if node.undated and not node.cumulative:
        links = [link for link in node.inputs if link.table.dated and link.table.writer is not node]
        found = set().union(*(link.only_skipped(horizon) for link in links))
    elif node.only_exports and node.inputs:
        found = set.intersection(*(link.only_skipped(horizon) for link in node.inputs))
    elif node.feeds and not node.job.writes:
        found = set.intersection(*(loader.skipped for loader in node.feeds))
    else:
        return set()
    runs_for = range(max(node.first, node.takeover + 1), last + 1) if node.first else ()
    return {when for when in found if when in recorded or when in runs_for}


def _set_first(node: JobNode, wanted: set[int], earliest: int, begins: int) -> None:
    node.takeover = max(table.takeover for table in node.outputs)
    node.done = reduce(set.intersection, (table.known for table in node.outputs))
    confirmed = max((table.first for table in node.outputs if table.state.first), default=NEVER)
    if confirmed:
        confirmed = min(with_hours({confirmed})) if node.calendar.hourly else confirmed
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
        node.first = min(dates or node.skipped, default=begins)
    for table in node.outputs:
        table.first = node.first


def _set_exported(node: JobNode, earliest: int, last: int) -> None:
    """A target cannot be listed, so until its records begin, a date that was there counts as exported."""
    node.takeover = node.takeover or max((link.table.takeover for link in node.inputs), default=NEVER)
    recorded = min(node.done, default=last + 1) if node.job.runnable else last + 1
    node.inherited = range(earliest, max(recorded, node.takeover + 1))
    node.first = earliest
    for table in node.outputs:
        table.first = earliest


def _cannot_run(job: Job) -> Message | None:
    if job.runnable:
        return None
    if job.writes and all(write.mode.dated for write in job.writes):
        return Message(
            "{job} cannot be run here. Repair its table in the scheduler that runs it. "
            "Then report that load, and rerun that table.",
            job=job.name,
        )
    return Message(
        "{job} cannot be run here, and its page says why. Rebuild its table in the scheduler that runs it.",
        job=job.name,
    )


def _refuse_cycle(nodes: list[JobNode]) -> None:
    names = ", ".join(node.job.name for node in nodes)
    for node in nodes:
        node.obstacle = Message(
            "These jobs read each other's tables for the same date, so none can go first: {jobs}. "
            "Have one of them read the day before, and import it again.",
            jobs=names,
        )


def by_table(versions: Iterable[VersionKey]) -> dict[str, set[int]]:
    found: dict[str, set[int]] = {}
    for name, date in versions:
        found.setdefault(name, set()).add(instant(date))
    return dict(sorted(found.items()))
