"""Which runs a plan needs: stale runs are found downstream, and their missing inputs upstream."""

from collections.abc import Iterable, Iterator
from datetime import date
from functools import cached_property
from heapq import heappop, heappush

from apps.runs.planner.graph import NEVER, JobGraph, JobInput, JobNode, TableNode, by_table, days, widen
from apps.runs.planner.model import PlannerRequest, PlannerState
from lineage.messages import InputError, Message

Runs = dict[JobNode, dict[int, Message]]  # each job's dates, with the reason for each

MOST_DATES = 366

REPORTED = Message("It was reported wrong.")
MARKED = Message("An earlier plan left it unfinished.")
UNLOADED = Message("It has not been loaded for this date.")
INTERRUPTED = Message("Its last run did not finish.")
LATEST = Message("The table's latest date has no checkpoint.")
UNSKIPPED = Message("It was skipped, and can now be loaded.")
BUILDS_ON = Message("It builds on its previous date, which changes.")


class Frontier:
    """A queue of runs to visit. Jobs come in rank order, so most are visited once, for all their dates."""

    def __init__(self, runs: Runs, backwards: bool = False) -> None:
        self._runs = runs
        self._direction = -1 if backwards else 1
        self._fresh: dict[JobNode, set[int]] = {}
        self._heap: list[tuple[int, JobNode]] = []

    def add(self, node: JobNode, some: Iterable[int], reason: Message) -> None:
        known = self._runs[node]
        if fresh := set(some).difference(known):
            known.update(dict.fromkeys(fresh, reason))
            if node not in self._fresh:
                heappush(self._heap, (node.rank * self._direction, node))
            self._fresh.setdefault(node, set()).update(fresh)

    def __iter__(self) -> Iterator[tuple[JobNode, set[int]]]:
        while self._heap:
            _, node = heappop(self._heap)
            yield node, self._fresh.pop(node)


class NeededRuns:
    def __init__(self, graph: JobGraph, state: PlannerState, request: PlannerRequest) -> None:
        self.graph = graph
        self.stale: Runs = {node: {} for node in graph.nodes}
        self._wanted: dict[JobNode, set[int]] = {node: set() for node in graph.nodes}
        self._forwards = Frontier(self.stale)
        self._marked = days(version.date for version in state.stale)
        self._new: set[int] = set()  # the needed dates that no table has
        self._seed(state, request)
        while True:
            self._spread()
            self.roots = {node: self._roots(node) for node in graph.nodes}
            self.needed = self.behind(self.roots)
            if not self._fill_gaps():
                break

    def behind(self, roots: Runs) -> Runs:
        """These runs, and the upstream runs that make their missing inputs."""
        needed: Runs = {node: {} for node in self.graph.nodes}
        frontier = Frontier(needed, backwards=True)
        for node, runs in roots.items():
            frontier.add(node, runs, MARKED)
            needed[node].update(runs)
        for node, fresh in frontier:
            # A date that the job cannot run for needs no inputs. `Obstacles` refuses it later.
            since = max(node.first, node.takeover + 1) if node.cumulative else node.first
            fresh = {day for day in fresh if day >= since}
            self._refuse_gap(node, fresh)
            for maker, lacking in self._lacking(node, fresh):
                if lacking:
                    reason = Message("{job} needs this date of it.", job=node.job.name)
                    frontier.add(maker, lacking, reason)
        for node, runs in needed.items():
            runs.update((day, self.stale[node][day]) for day in runs.keys() & self.stale[node])
        return needed

    def ahead(self, roots: Runs) -> Runs:
        """These runs, and the stale or needed runs downstream of them, each with its root's reason."""
        found: Runs = {node: {} for node in self.graph.nodes}
        frontier = Frontier(found)
        for node, runs in roots.items():
            frontier.add(node, runs, MARKED)
            found[node].update(runs)
        for node, fresh in frontier:
            reason = found[node][min(fresh)]
            for link in (link for table in node.outputs for link in table.readers):
                readers = (day for day in self._in_play(link.node) if link.reads_any(day, fresh))
                frontier.add(link.node, readers, reason)
            for table in node.cumulative:
                later = set(fresh)
                for day in sorted(self._in_play(node)):
                    if self.previous(table, node, day) in later:
                        later.add(day)
                frontier.add(node, later, reason)
        return found

    def _in_play(self, node: JobNode) -> set[int]:
        return self.needed[node].keys() | self.stale[node].keys()

    def previous(self, table: TableNode, node: JobNode, day: int) -> int | None:
        """The version of its own table that a cumulative run adds to."""
        if node.skips_none or day - 1 in node.done or day - 1 in self.stale[node]:
            return table.as_of(day - 1)
        earlier = (each for each in (*node.done, *self.stale[node], node.takeover) if NEVER < each < day)
        return max(earlier, default=None)

    def _refuse_gap(self, node: JobNode, some: set[int]) -> None:
        """A running total skips no date, so a mistyped year would ask for every date between."""
        if not node.obstacle:
            self._new.update(day for day in some - self._known_days if _is_new(node, day))
        if len(self._new) > MOST_DATES:
            raise InputError(
                Message(
                    "This would need more than {most} dates that were never loaded, such as {date}. "
                    "Check the year, or load the dates between first.",
                    most=MOST_DATES,
                    date=date.fromordinal(min(self._new)),
                )
            )

    @cached_property
    def _known_days(self) -> set[int]:
        return self._marked.union(*(table.loaded for table in self.graph.tables.values()))

    def _seed(self, state: PlannerState, request: PlannerRequest) -> None:
        for versions, reason in ((request.wrong, REPORTED), (state.stale, MARKED)):
            for name, some in by_table(versions).items():
                table = self.graph.tables.get(name)
                if table and table.writer:
                    self._want(table.writer, some, reason)
                elif table and reason is REPORTED:
                    self._changed(table, some)
        for table in (table for table in self.graph.tables.values() if table.arrived):
            self._changed(table, table.arrived)
            if table.loader:
                self._want(table.loader, table.unskipped - table.loader.done, UNSKIPPED)
        load = days(request.load)
        for node in self.graph.nodes:
            if node.job.runnable:
                since = max(node.first, node.takeover + 1) if node.undated else node.first
                self._want(node, {day for day in load - node.done if day >= since}, UNLOADED)

    def _want(self, node: JobNode, some: set[int], reason: Message) -> None:
        some = some - node.skipped
        self._wanted[node] |= some
        self._forwards.add(node, some, reason)

    def _spread(self) -> None:
        for node, fresh in self._forwards:
            for table in node.outputs:
                self._changed(table, fresh)
            if node.cumulative:
                later = widen(fresh, 1, None, NEVER, self.graph.last_day)
                self._forwards.add(node, node.ran_among(later), BUILDS_ON)

    def _changed(self, table: TableNode, some: set[int]) -> None:
        reason = Message("It reads {table}, which changes.", table=table.name)
        for node, readers in table.readers_of(some, self.graph.last_day):
            self._forwards.add(node, readers, reason)

    def _roots(self, node: JobNode) -> dict[int, Message]:
        """The runs that are needed whether or not anything reads them."""
        stale, roots = self.stale[node], {}
        shown = set(self._wanted[node])
        for table in node.outputs:
            if node.job.runnable:
                roots.update(dict.fromkeys(table.interrupted - node.skipped, INTERRUPTED))
            if table.dated:
                shown |= stale.keys() & table.loaded
                continue
            latest = max(table.newest, table.takeover, *stale)
            shown |= stale.keys() & {latest, table.loaded_through}
            if latest and not table.keeps(latest) and node.job.runnable:
                roots[latest] = LATEST
        return roots | {day: stale[day] for day in shown}

    def _lacking(self, node: JobNode, some: set[int]) -> Iterator[tuple[JobNode, set[int]]]:
        for link in node.inputs:
            table = link.table
            if table.dated and table.loader:
                yield table.loader, _missing_partitions(link, some) - table.skipped
            elif not table.dated and table.writer:
                yield (
                    table.writer,
                    self._unusable(table, table.writer, (table.as_of(day + link.last) for day in some)),
                )
        for table in node.cumulative:
            yield node, self._unusable(table, node, (self.previous(table, node, day) for day in some))

    def _unusable(self, table: TableNode, maker: JobNode, versions: Iterable[int | None]) -> set[int]:
        return {day for day in versions if day and (day in self.stale[maker] or not table.keeps(day))}

    def _fill_gaps(self) -> bool:
        """Mark newly loaded dates as stale, so that what ran without them is rebuilt."""
        found = False
        for node, runs in self.needed.items():
            for day in runs.keys() - self.stale[node].keys():
                if _is_new(node, day):
                    self._want(node, {day}, runs[day])
                    found = True
        return found


def _is_new(node: JobNode, day: int) -> bool:
    return day not in node.done and day >= node.first and not (node.undated and day <= node.takeover)


def _missing_partitions(link: JobInput, some: set[int]) -> set[int]:
    """A gap from before takeover, or one left by retention, is filled only where a run depends on it."""
    table = link.table
    if not some or (link.first is not None and link.first > link.last):
        return set()
    if link.same_day:
        return {day for day in some - table.loaded if day >= table.first}
    high = max(some)
    missing = widen(some, link.first, link.last, max(table.first, table.takeover + 1), high)
    missing -= table.dropped
    if link.essential:
        missing |= widen(some, link.last, link.last, table.first, high)
    if table.dropped:
        repeats = link.node.ran_among(some)
        missing |= table.dropped & widen(repeats, link.first, link.last, min(table.dropped), high)
    return missing - table.loaded
