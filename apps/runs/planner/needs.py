"""Which runs a plan needs: stale runs are found downstream, and their missing inputs upstream."""

from collections.abc import Iterable, Iterator
from datetime import date
from functools import cached_property
from heapq import heappop, heappush

from apps.runs.planner import exports
from apps.runs.planner.graph import JobGraph, by_table
from apps.runs.planner.model import PlannerRequest, PlannerState
from apps.runs.planner.nodes import JobInput, JobNode, TableNode, sends_all
from lineage.calendars import NEVER, PER_DAY, with_hours
from lineage.messages import InputError, Message

Runs = dict[JobNode, dict[int, Message]]  # each job's dates, with the reason for each

MOST_DATES = 366

REPORTED = Message("It was reported wrong.")
MARKED = Message("An earlier plan was to build this date, and has not. This plan takes that over.")
UNLOADED = Message("It has not been loaded for this date.")
INTERRUPTED = Message("Its last run did not finish.")
LATEST = Message("The table's latest date has no checkpoint.")
UNSKIPPED = Message("It was skipped, and can now be loaded.")
BUILDS_ON = Message("It builds on its previous date, which changes.")
ENDS_WITH_LATEST = Message("An earlier date is exported, which overwrites this one.")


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
        self.reported: dict[JobNode, set[int]] = {}  # the runs that a person asks to repeat
        self._mended: dict[JobNode, set[int]] = {}  # the runs that another scheduler has repeated
        self.stale: Runs = {node: {} for node in graph.nodes}
        self._wanted: dict[JobNode, set[int]] = {node: set() for node in graph.nodes}
        self._forwards = Frontier(self.stale)
        self._marked = by_table(state.stale)
        self._new: set[int] = set()  # the days of the needed runs that their job has never run for
        self.deferred: Runs = {}  # the runs that get no step in this plan, and are only marked stale
        self._seed(request)
        while True:
            self._spread()
            self.roots = {node: self._without_deferred(node, self._roots(node)) for node in graph.nodes}
            self._supply_tasks()
            self.needed = self.behind(self.roots)
            if not self._fill_gaps():
                break

    def marked(self, node: JobNode) -> set[int]:
        return set().union(*(self._marked.get(table.name, ()) for table in node.outputs))

    def repeats(self, node: JobNode, some: Iterable[int]) -> set[int]:
        return exports.repeats(node, set(some), self.graph.load)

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
            fresh = {when for when in fresh if when >= since}
            self._refuse_gap(node, fresh)
            for maker, lacking in self._lacking(node, fresh):
                if lacking:
                    reason = Message("{job} needs this date of it.", job=node.job.name)
                    frontier.add(maker, lacking, reason)
        for node, runs in needed.items():
            runs.update((when, self.stale[node][when]) for when in runs.keys() & self.stale[node])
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
                frontier.add(link.node, self._reading(link, fresh), reason)
            for flow in node.followers:
                later = flow.window.readers(fresh, self.graph.last) & self._in_play(flow.later)
                frontier.add(flow.later, later, reason)
            if node.must_end_with_latest:
                oldest = min(fresh)
                frontier.add(node, (when for when in self._in_play(node) if when > oldest), reason)
            for table in node.cumulative:
                later = set(fresh)
                for when in sorted(self._in_play(node)):
                    if self.previous(table, node, when) in later:
                        later.add(when)
                frontier.add(node, later, reason)
        return found

    def _reading(self, link: JobInput, versions: set[int]) -> Iterable[int]:
        in_play = self._in_play(link.node)
        if link.table.dated and in_play:
            return link.window.readers(versions, max(in_play)) & in_play
        return (when for when in in_play if link.version(when) in versions)

    def _in_play(self, node: JobNode) -> set[int]:
        return self.needed[node].keys() | self.stale[node].keys()

    def previous(self, table: TableNode, node: JobNode, when: int) -> int | None:
        """The version of its own table that a cumulative run adds to."""
        before = node.calendar.latest(when - 1)
        if node.skips_none or before in node.done or before in self.stale[node]:
            return table.as_of(when - 1)
        earlier = (each for each in (*node.done, *self.stale[node], node.takeover) if NEVER < each < when)
        return max(earlier, default=None)

    def _refuse_gap(self, node: JobNode, some: set[int]) -> None:
        """A running total skips no date, so a mistyped year would ask for every date between."""
        if not node.obstacle:
            self._new.update(when // PER_DAY for when in some if node.is_new(when))
        if len(self._new) > MOST_DATES and len(unknown := self._new - self._known_days) > MOST_DATES:
            raise InputError(
                Message(
                    "This would need more than {most} dates that were never loaded, such as {date}. "
                    "Check the year, or load the dates between first.",
                    most=MOST_DATES,
                    date=date.fromordinal(min(unknown)),
                )
            )

    @cached_property
    def _known_days(self) -> set[int]:
        known = set().union(*self._marked.values(), *(table.loaded for table in self.graph.tables.values()))
        return {when // PER_DAY for when in known}

    def _seed(self, request: PlannerRequest) -> None:
        for name, some in by_table(request.wrong).items():
            if table := self.graph.tables.get(name):
                self._report(table, some)
        for node in self.graph.nodes:
            if node.job.runnable or node.job.writes or node.job.exports:  # or nobody waits for it
                self._want(node, node.periods_in(self.marked(node)) - self._mended.get(node, set()), MARKED)
        for table in (table for table in self.graph.tables.values() if table.arrived):
            self._changed(table, table.arrived)
            if table.loader:
                self._want(
                    table.loader, table.loader.periods_in(table.unskipped) - table.loader.done, UNSKIPPED
                )
        for node in self.graph.nodes:
            # An import of files runs when the job that loads them needs it.
            if node in self.graph.chosen and (node.job.writes or not node.feeds):
                self._want(node, set(filter(node.is_new, self.graph.to_load(node))), UNLOADED)
            if node.latest_only and node.job.runnable:
                self._want(node, exports.before_skips(node), UNLOADED)

    def _report(self, table: TableNode, some: set[int]) -> None:
        """A partition that something else loads was mended there, so only its readers are rebuilt."""
        node = table.writer
        if not node:
            some = with_hours(some)
            self._changed(table, set(filter(table.calendar.__contains__, some)) if table.dated else some)
        elif table.dated and not table.loader and node.job.writes:
            self._mended.setdefault(node, set()).update(node.periods_in(some))
            self._changed(table, node.periods_in(some))
        else:
            some = node.periods_in(some)
            if some and node.latest_only:
                some = {max(some | node.done)}
            # An import fetches the files of all its tables at once.
            for each in {node, *node.fed_by}.union(*(source.feeds for source in node.fed_by)):
                self.reported.setdefault(each, set()).update(each.periods_in(some))
                self._want(each, self.reported[each], REPORTED)

    def _want(self, node: JobNode, some: set[int], reason: Message) -> None:
        some = some - node.skipped
        self._wanted[node] |= some
        self._forwards.add(node, some, reason)

    def _spread(self) -> None:
        for node, fresh in self._forwards:
            for table in node.outputs:
                self._changed(table, fresh)
            # A program that reads tables makes its files anew, and they must be loaded again.
            for loader in node.feeds if node.inputs else ():
                reason = Message("{job} makes its files again.", job=node.job.name)
                self._forwards.add(loader, loader.ran_among(loader.periods_in(fresh)), reason)
            if node.cumulative:
                self._forwards.add(node, node.ran_after(min(fresh)), BUILDS_ON)

    def _changed(self, table: TableNode, some: set[int]) -> None:
        reason = Message("It reads {table}, which changes.", table=table.name)
        for node, readers in table.readers_of(some, self.graph.last):
            self._forwards.add(node, readers, reason)

    def _roots(self, node: JobNode) -> dict[int, Message]:
        """The runs that are needed whether or not anything reads them."""
        stale, roots = self.stale[node], {}
        shown = set(self._wanted[node])
        if not all(map(sends_all, node.job.exports)):
            shown |= node.ran_among(set(stale))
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
        roots |= {when: stale[when] for when in shown}
        if node.latest_only:
            roots = stale | roots
            return {when: roots[when] for when in exports.latest(node, set(roots), self._wanted[node])}
        return roots

    def _without_deferred(self, node: JobNode, roots: dict[int, Message]) -> dict[int, Message]:
        """Leave out the exports that wait for a person, and what is only downstream of the chosen tables."""
        deferred = exports.pending(node, set(roots), self.graph.load)
        if node not in self.graph.chosen:
            deferred |= roots.keys() - self.marked(node)
        self.deferred[node] = {when: roots.pop(when) for when in deferred}
        return roots

    def _supply_tasks(self) -> None:
        """A person who repeats an external export needs its inputs: dropped partitions, and checkpoints."""
        for node in (node for node, some in self.deferred.items() if some and not node.job.runnable):
            reason = Message("{job} needs this date of it.", job=node.job.name)
            for link in node.inputs if node.only_exports else ():
                if loader := link.table.loader:
                    tasks = set(self.deferred[node])
                    if link.table.dated:
                        lacking = _missing_partitions(link, tasks) & link.table.dropped
                    else:
                        lacking = self.stale[loader].keys() & {link.version(when) for when in tasks}
                    self.roots[loader] = dict.fromkeys(lacking, reason) | self.roots[loader]

    def _lacking(self, node: JobNode, some: set[int]) -> Iterator[tuple[JobNode, set[int]]]:
        for link in node.inputs:
            table = link.table
            if table.dated and table.loader:
                yield table.loader, _missing_partitions(link, some) - table.skipped
            elif not table.dated and table.writer:
                unusable = self._unusable(table, table.writer, map(link.version, some))
                yield table.writer, {when for when in unusable if not table.is_to_come(when)}
        for flow in node.follows:
            first_runs, earlier = some - node.ran_among(some) - node.outputs[0].interrupted, flow.earlier
            if earlier in node.fed_by and earlier.inputs:
                yield earlier, flow.window.versions(some, earlier.first) & self.stale[earlier].keys()
            if not earlier.latest_only:
                due = flow.window.versions(first_runs, max(earlier.first, earlier.takeover + 1))
                yield earlier, due - earlier.done - earlier.skipped
        for table in node.cumulative:
            yield node, self._unusable(table, node, (self.previous(table, node, when) for when in some))

    def _unusable(self, table: TableNode, maker: JobNode, versions: Iterable[int | None]) -> set[int]:
        return {when for when in versions if when and (when in self.stale[maker] or not table.keeps(when))}

    def _fill_gaps(self) -> bool:
        """Mark newly loaded dates as stale, so that what ran without them is rebuilt."""
        found = False
        for node, runs in self.needed.items():
            for when in runs.keys() - self.stale[node].keys():
                if node.is_new(when):
                    self._want(node, {when}, runs[when])
                    found = True
            if runs and node.must_end_with_latest:
                later = sorted(node.ran_after(min(runs)))
                if again := set(later if node.overwrites_later else later[-1:]) - self._wanted[node]:
                    self._want(node, again, ENDS_WITH_LATEST)
                    found = True
        return found


def _missing_partitions(link: JobInput, some: set[int]) -> set[int]:
    """A gap from before takeover, or one left by retention, is filled only where a run depends on it."""
    table, window = link.table, link.window
    if window.same:
        return window.versions(some - table.loaded, table.first)
    # A cumulative job is taken over as a whole, with the partitions that it also writes.
    takeover = table.loader.takeover if table.loader and table.loader.cumulative else table.takeover
    missing = window.versions(some, max(table.first, takeover + 1)) - table.dropped
    if link.essential and (takeover or table.dropped):
        missing |= window.fresh(some, table.first or table.oldest)
    if table.dropped:
        missing |= table.dropped & window.versions(link.node.ran_among(some), min(table.dropped))
    return missing - table.loaded
