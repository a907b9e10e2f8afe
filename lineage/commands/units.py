"""Splits what the scripts do into units: the smallest pieces that can run alone and leave nothing out."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

import networkx

from lineage import periods
from lineage.commands import programs
from lineage.commands.operations import Operation, Operations, script_can_run
from lineage.commands.programs import Role
from lineage.commands.starts import Start
from lineage.jobs.drafts import JobDraft
from lineage.readers.interface import Invocation
from lineage.sql import unknowns
from lineage.sql.names import short_name
from lineage.triggers import Trigger


@dataclass(slots=True, eq=False)
class Unit:
    start: Start
    operations: list[Operation]
    script: Invocation | None = None  # what to run, if the operations cannot run without their script
    fence: bool = False  # it has a command that may concern any other unit of its script
    repeats: list["Unit"] = field(default_factory=list)  # the earlier units that do a part of its work

    @property
    def file(self) -> str:
        """The script, or the scheduler's file, that starts it."""
        return self.start.invocation.script

    @property
    def drafts(self) -> list[JobDraft]:
        return list(dict.fromkeys(each.draft for each in self.operations if each.draft))

    @property
    def work(self) -> list[Operation]:
        """What it is there for, without the helpers, unless that is all that it has."""
        return [each for each in self.operations if not each.assists] or self.operations

    @property
    def trigger(self) -> Trigger:
        """A script runs on its scheduler's days, whatever tests of the date it makes itself."""
        given = self.start.command.trigger if self.start.command else None
        own = next(filter(None, (each.trigger for each in self.work)), None)
        return (given or (own and (own.outer or own)) if self.script else own or given) or Trigger()

    @property
    def is_sql(self) -> bool:
        return not self.script and all(each.role is Role.SQL for each in self.work)


class UnitFinder:
    def __init__(self, operations: Operations, starts: Sequence[Start]) -> None:
        """`starts` has the likeliest nightly ones first. An operation belongs to the first to reach it."""
        self.starts = starts
        self.operations = cache(lambda start: operations.of(start.invocation))
        self.by_script: dict[str, list[Start]] = defaultdict(list)
        for start in starts:
            self.by_script[start.invocation.script].append(start)
        self.taken: dict[Hashable, Unit] = {}
        self.reached: dict[tuple[str, int], str] = {}  # the first script to reach each command's line

    def find(self) -> dict[Start, list[Unit]]:
        """The units that each start runs, in order. Several may run the same one."""
        return {start: list(dict.fromkeys(self._units(start))) for start in self.starts}

    def _units(self, start: Start) -> Iterator[Unit]:
        operations = self.operations(start)
        if not _matters(start, operations):
            return
        for unit in self._split(start, start):
            known = [self.taken[each.key] for each in unit.work if each.key in self.taken]
            if unit.work and len(known) == len(unit.work):
                yield from known
            elif start.nodes or not all(self._is_reached(each, start) for each in unit.work):
                unit.repeats = known
                for each in unit.work:
                    self.taken.setdefault(each.key, unit)
                yield unit
        for each in operations:
            self.reached.setdefault(each.place, start.name)

    def _is_reached(self, operation: Operation, start: Start) -> bool:
        """Whether a caller has been here. Only the caller knows the arguments that a script really gets."""
        guessed = (start.is_called and not (operation.resolved and operation.copies)) or bool(
            unknowns.names_in(" ".join(start.invocation.arguments))
        )
        guessed = guessed or any("argument" in name for name in unknowns.names_in(operation.text))
        return guessed and self.reached.get(operation.place, start.name) != start.name

    def _split(self, start: Start, arm: Start) -> list[Unit]:
        operations, invocation = self.operations(arm), arm.invocation
        work = [each for each in operations if not each.assists]
        only_sql = bool(work) and all(each.role is Role.SQL for each in work)
        if only_sql:  # the rest of a SQL script's own statements is set-up, and a notice need not be sent
            operations = [each for each in operations if each.draft or _is_kept(each, work)]
        whole = not (invocation.complete or only_sql) or any(_needs_script(e, invocation) for e in operations)
        units = [] if whole else _groups(start, operations)
        whole = whole or any(len(unit.drafts) > unit.is_sql or _has_other_days(unit) for unit in units)
        if (whole or any(unit.fence for unit in units)) and (arms := self._arms(arm)):
            return [unit for each in arms for unit in self._split(start, each)]
        if whole:
            return [Unit(start, self.operations(arm), invocation)]
        if any(unit.fence for unit in units) and not any(unit.drafts for unit in units):
            joined = Unit(start, operations)
            return [Unit(start, operations, invocation) if _has_other_days(joined) else joined]
        return units

    def _arms(self, whole: Start) -> list[Start]:
        """Narrower arguments, or called scripts, that together do all of it, each thing once. Else empty."""

        def keys(start: Start) -> dict[Hashable, bool]:
            return {each.key: each.resolved for each in self.operations(start) if each.role is not Role.SETUP}

        wanted = keys(whole)
        left, arms = set(wanted), []
        scripts = [whole.invocation.script, *sorted(whole.files if whole.invocation.delegates else ())]
        others = (each for script in scripts for each in self.by_script.get(script, ()))
        for other in sorted(others, key=lambda each: len(keys(each))):
            own, invocation = keys(other), other.invocation
            # What is resolved only in the arm is under a condition that the arm does not have.
            fits = own.keys() <= left and all(wanted[key] or not own[key] for key in own)
            usable = invocation.complete and not unknowns.names_in(" ".join(invocation.arguments))
            if fits and usable and 0 < len(own) < len(wanted):
                left -= own.keys()
                arms.append(other)
        order = {key: position for position, key in enumerate(wanted)}
        return [] if left else sorted(arms, key=lambda arm: min(map(order.__getitem__, keys(arm))))


def _matters(start: Start, operations: list[Operation]) -> bool:
    """Whether it is ETL. Unless a scheduler runs it, a script that only starts a service is not."""
    if start.nodes:
        # SQL that only fills a folder, as for another system to load, is in no SQL job.
        fills = any(action.directories or action.loads for each in operations for action in each.actions)
        works = any(each.command or not each.assists for each in operations)
        return fills or works or not start.invocation.complete
    return any(
        each.role in (Role.SQL, Role.TRANSFER)
        or (each.role is Role.PROGRAM and each.words and re.search(r"spark\d?-submit|\$\{date", each.text))
        for each in operations
    )


def _is_kept(helper: Operation, work: list[Operation]) -> bool:
    if not helper.command or any(_expires(helper, each) for each in work):
        return False
    return helper.resolved or programs.changes_data(helper.words)


def _expires(helper: Operation, job: Operation) -> bool:
    """Whether it removes an earlier date's files from the job's table. A rerun would read it as empty."""
    dates = [periods.parse(each) for each in periods.PLACEHOLDER.findall(helper.text)]
    earlier = bool(dates) and all(each.hours is None or each.hours < 0 for each in dates)
    return earlier and programs.removes(helper.words) and _names_table(helper, job)


def _names_table(helper: Operation, other: Operation) -> bool:
    """Whether it uses a folder of the other's table, or one that is named after that table or its source."""
    names = {*map(short_name, other.tables), *other.remote_names}
    # The last part that is no date or partition: a folder further up may hold many tables.
    ends = ([part for part in folder if part.isidentifier()][-1:] for folder in helper.folders)
    return bool(helper.tables & other.tables) or any(map(names.intersection, ends))


def _has_other_days(unit: Unit) -> bool:
    """Whether a test of the date lets one of its commands run on other days than the rest."""
    triggers = (each.trigger or Trigger() for each in unit.operations if each.role is not Role.SETUP)
    commands = any(each.command for each in unit.operations)
    return commands and len({(each.period, each.fires_on) for each in triggers}) > 1


def _needs_script(operation: Operation, invocation: Invocation) -> bool:
    if operation.draft:
        return not operation.resolved and script_can_run(operation.draft, invocation)
    return not operation.resolved


def _groups(start: Start, operations: list[Operation]) -> list[Unit]:
    """A unit for each job, transfer and program, with its helpers. Those that share an output are one."""
    work = [each for each in operations if not each.assists]
    if not work:
        return [Unit(start, operations)]
    position = {each: index for index, each in enumerate(operations)}
    graph = networkx.Graph({each: [] for each in work})
    first: dict[Hashable, Operation] = {}
    graph.add_edges_from((each, first.setdefault(out, each)) for each in work for out in _outputs(each))
    loose = [each for each in operations if each.role is Role.HELPER]
    # A helper may concern only another helper, as the `rm` before a rename does.
    for _ in range(2):
        placed = sorted(graph, key=position.__getitem__)
        for helper in loose:
            related = [each for each in placed if _concerns(helper, each)]
            inside = [each for each in related if _removes_above(helper, each)]
            owners = inside or _nearest(helper, related, position)
            graph.add_edges_from((helper, owner) for owner in owners)
        loose = [each for each in loose if each not in graph]
    graph.add_edges_from((helper, *_nearest(helper, work, position)) for helper in loose)
    groups = sorted(
        networkx.connected_components(graph), key=lambda group: min(map(position.__getitem__, group))
    )
    units = []
    for group in groups:
        last = position[operations[-1]] if group is groups[-1] else max(map(position.__getitem__, group))
        setup = {each for each in operations[: last + 1] if each.role is Role.SETUP}
        setup = {each for each in setup if _sets_up(each, group, work)}
        fence = len(groups) > 1 and not group.isdisjoint(loose)
        units.append(Unit(start, sorted(group | setup, key=position.__getitem__), fence=fence))
    return units


def _outputs(operation: Operation) -> Iterator[Hashable]:
    if operation.draft:
        yield operation.draft
    for copy in operation.copies:
        yield from () if copy.inward else copy.remote.tables
    yield from (each.table for each in operation.joined if each.copy.inward)


def _sets_up(setup: Operation, group: set[Operation], work: list[Operation]) -> bool:
    """Whether the unit needs it: it makes a folder that the unit uses, or concerns no unit in particular."""
    return any(_concerns(setup, each) for each in group) or not any(_concerns(setup, each) for each in work)


def _concerns(helper: Operation, other: Operation) -> bool:
    if helper.tables & other.tables or (not other.assists and _names_table(helper, other)):
        return True
    if helper.words and programs.is_database_client(helper.words):
        return any(re.search(rf"\b{re.escape(name)}\b", helper.text, re.I) for name in other.remote_names)
    return any(one[: len(two)] == two[: len(one)] for one in helper.folders for two in other.folders)


def _removes_above(helper: Operation, other: Operation) -> bool:
    """Whether it removes a folder that holds the other's folder, and perhaps those of more units."""
    if other.assists or other.draft or not (helper.words and programs.removes(helper.words)):
        return False
    patterns = (posixpath.join(*folder, "") for folder in helper.folders)
    return any(posixpath.join(*folder).startswith(each) for each in patterns for folder in other.folders)


def _nearest(helper: Operation, others: list[Operation], position: dict[Operation, int]) -> list[Operation]:
    """What clears the way belongs with what follows it, and anything else with what it follows."""
    before = [each for each in others if position[each] < position[helper]][-1:]
    after = [each for each in others if position[each] > position[helper]][:1]
    clears = programs.removes(helper.words) if helper.words else True
    clears = clears or bool(re.search(r"\b(?:delete|truncate)\s", helper.text, re.I))
    return (after or before) if clears else (before or after)
