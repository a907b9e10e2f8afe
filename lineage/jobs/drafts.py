"""A script's draft jobs: one for each table that it loads, or for tables that cannot be loaded apart."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import networkx

from lineage import periods, windows
from lineage.graph.schema import is_named
from lineage.graph.scratch import ActionSequence
from lineage.jobs.dates import Windows
from lineage.jobs.modes import due_of, reach, write_of
from lineage.jobs.runnability import refusal, stopped_by
from lineage.jobs.statements import own_actions, rebuilds, steps_for, used_scratch, with_scratch
from lineage.messages import Message
from lineage.model import Finding, Job, Mode, Node, Read, Table, Write
from lineage.periods import written_format
from lineage.sql import unknowns
from lineage.sql.actions import Action, Kind, Target
from lineage.sql.ddl import keeps_files
from lineage.triggers import Trigger
from lineage.windows.units import Due

_WRONG_DATA = {"column_order", "unquoted_date"}  # the findings that stop a job even as warnings


@dataclass(slots=True, eq=False)
class JobDraft:
    """A job before it is named, and compared with the other jobs that write its tables."""

    job: Job
    table: str  # the table that it is named after: the last one, if it writes several
    loads: list[Action]
    targets: list[Target]
    actions: list[Action]  # all of its statements except the session's settings
    flows: list[str] = field(default_factory=list)  # the scheduler's files that run it
    nodes: list[Node] = field(default_factory=list)  # the nodes that run it
    doubt: Message | None = None  # why it may not be a daily job
    spare: bool = False  # its path says that it is a backup, a trial or a repair
    joined: list[object] = field(default_factory=list)  # the keys of the drafts that were merged into it

    @property
    def key(self) -> object:
        """Equal for drafts of the same SQL, which several `case` branches or callers often reach."""
        return tuple((load.place, load.source.text) for load in self.loads)


class JobSplitter:
    def __init__(
        self,
        sequence: ActionSequence,
        tables: Mapping[str, Table],
        views: Mapping[str, set[str]],
        moved: set[str],
        dated: Mapping[Action, Windows],
    ) -> None:
        """`views` holds the tables behind each view. The rest are from `moved_tables` and `dated_reads`."""
        self.dated = dated
        self.moved = moved
        self.sequence = sequence
        self.tables = tables
        self.views = views
        self.on_table: dict[str, list[Action]] = defaultdict(list)
        for action in sequence.actions:
            for name in sequence.lasting(action):
                self.on_table[name].append(action)
        self.needs = {
            name: with_scratch(sequence, own_actions(self._table(name), actions))
            for name, actions in self.on_table.items()
            if any(action.loads for action in actions)
        }
        self.renamed = {a.definition.like for a in sequence.actions if a.kind is Kind.RENAME and a.definition}
        self.reads = {action: self._reads(action) for action in set().union(*self.needs.values())}

    def drafts(self) -> list[JobDraft]:
        order = {name: index for index, name in enumerate(self.needs)}
        groups = networkx.strongly_connected_components(networkx.DiGraph(self._ties()))
        drafts = [self._draft(sorted(group, key=order.__getitem__)) for group in groups]
        return sorted(drafts, key=lambda draft: self.sequence.position[draft.loads[0]])

    def _ties(self) -> Iterator[tuple[str, str]]:
        """Pairs of a table and one that it needs. Tables that need each other are one job."""
        for name, actions in self.needs.items():
            yield name, name
            stages: dict[str, set[bool]] = defaultdict(set)
            for action in actions:
                for other in self.needs.keys() & self.sequence.lasting(action):
                    yield from ((name, other), (other, name))
                for read in self.reads[action]:
                    if read.table in self.needs and not self._is_past(read, action):
                        changes = [*self._loads(read.table), *self._clears(read.table)]
                        stages[read.table] |= {self._is_before(action, change) for change in changes}
            for other, seen in stages.items():
                yield name, other
                if len(seen) > 1:  # it sees the table both before and after a write
                    yield other, name

    def _draft(self, names: list[str]) -> JobDraft:
        actions = sorted(
            {action for name in names for action in self.needs[name]}, key=self.sequence.position.__getitem__
        )
        loads = [action for action in actions if action.loads and self.sequence.lasting(action)]
        targets = [target for action in loads for target in action.targets if target.table in names]
        # A module that many Python programs share may put an ADD PARTITION before each one's own INSERT.
        own = (
            load for load in loads if load.place[0] == load.call.script and load.call.script.endswith(".py")
        )
        job = Job("", *next(own, loads[0]).place, loads[0].call.client, actions[0].database)
        job.period, job.fires_on = _due(actions)
        job.steps = [*steps_for(self.sequence, actions)]
        job.writes = [write_of(self._table(name), actions, self._earlier(name, actions)) for name in names]
        job.reads = self._job_reads(job, actions)
        scratch = {each for action in actions for each in used_scratch(self.sequence, action)}
        job.scratch = sorted({each.table.name for each in scratch if not each.temporary})
        keys = {key for name in job.tables & self.tables.keys() for key in self.tables[name].date_keys}
        job.missing = refusal(job, actions, keys) or self._unrepeatable(job) or self._moved(job, actions)
        sets_up = any(self._sets_up(write, actions) for write in job.writes)
        one_off = sets_up or _is_one_off(job, loads, targets)
        job.writes = [write for write in job.writes if is_named(write.table)]
        job.one_off = one_off or not job.writes
        return JobDraft(job, names[-1], loads, targets, actions)

    def _table(self, name: str) -> Table:
        return self.tables[name] if is_named(name) else Table(name)

    def _reads(self, action: Action) -> list[Read]:
        names = set(self.sequence.inputs(action))
        known = self.dated.get(action, {})
        names = names.union(*(self.views.get(name, ()) for name in names))
        return [known.get(name) or Read(name) for name in sorted(names) if is_named(name)]

    def _job_reads(self, job: Job, actions: list[Action]) -> list[Read]:
        """What the job has just written itself is not an input."""
        modes = {write.table: write.mode for write in job.writes}
        reads, early = [], set()
        for action in actions:
            for read in self.reads[action]:
                before = read.table in self.needs and self._is_before(action, self._loads(read.table)[0])
                if read.table not in modes and before:
                    early.add(read.table)
                if (
                    read.table not in modes
                    or before
                    or (modes[read.table].dated and self._first(read, action) != 0)
                ):
                    reads.append(read)
        return [
            replace(read, before_write=read.table in early)
            for read in windows.merge(reads, due_of(actions[-1]))
        ]

    def _earlier(self, name: str, actions: list[Action]) -> Read | None:
        first = self._loads(name)[0]
        reads = [r for a in actions if self._is_before(a, first) for r in self.reads[a] if r.table == name]
        own_date = [read for read in reads if (start := self._first(read, first)) is not None and start >= 0]
        return next(iter(own_date or reads), None)

    def _first(self, read: Read, reader: Action) -> int | None:
        return reach(read, self._table(read.table), reader)[0]

    def _loads(self, name: str) -> list[Action]:
        """Adding a partition only prepares for an insert or a file load, where there is one."""
        loads = [action for action in self.on_table[name] if action.loads]
        return [action for action in loads if action.kind is not Kind.ATTACH] or loads

    def _clears(self, name: str) -> list[Action]:
        return [action for action in self.on_table.get(name, ()) if action.kind is Kind.CLEAR]

    def _is_before(self, reader: Action, writer: Action) -> bool:
        return self.sequence.position[reader] <= self.sequence.position[writer]

    def _is_past(self, read: Read, reader: Action) -> bool:
        """Whether it reads only earlier partitions, of a table that this script loads one date at a time."""
        table = self._table(read.table)
        last = reach(read, table, reader)[1]
        return last is not None and last < 0 and write_of(table, self.needs[read.table], None).mode.dated

    def _sets_up(self, write: Write, actions: list[Action]) -> bool:
        """Whether the load depends on DDL that a second run would not repeat."""
        load = self._loads(write.table)[0]
        earlier = [action for action in self.on_table[write.table] if self._is_before(action, load)]
        if load.definition:
            replaces = (
                re.match(r"create\s+or\s+replace", load.source.text, re.I) or write.table in self.renamed
            )
            repeats = replaces or (load.definition.if_not_exists and write.mode is Mode.SNAPSHOT)
            return not repeats and not any(action.kind is Kind.DROP for action in earlier)
        table = self._table(write.table)
        if keeps_files(table) and not table.partitioned and not load.call.standalone:
            return False  # dropping and creating an external table keeps its rows
        left_out = [each for each in earlier if each.place[0] == load.place[0] and each not in actions]
        return write.mode is Mode.CUMULATIVE and rebuilds(left_out)

    def _unrepeatable(self, job: Job) -> Message | None:
        for write in job.writes:
            if write.table in self.renamed:
                return Message(
                    "The script renames {table}, which a rerun cannot undo. "
                    "Drop the old table after the rename, or load it with INSERT OVERWRITE.",
                    table=write.table,
                )
        for name in (read.table for read in job.reads if read.table not in self.needs):
            if any(not clear.targets[0].partition for clear in self._clears(name)):
                return Message(
                    "The script empties {table}, so a rerun would have nothing to read. "
                    "Keep its rows, in a partition for each date.",
                    table=name,
                )
        return None

    def _moved(self, job: Job, actions: list[Action]) -> Message | None:
        """Refuse a job that uses a table whose location something else changes for each date."""
        made = {action.targets[0].table for action in actions if action.definition}
        for name in sorted(job.tables):
            folder = self.tables[name].location if name in self.tables and name not in made else ""
            if name in self.moved or periods.PLACEHOLDER.search(folder):
                return Message(
                    "{table} is pointed at another folder each date, which a run would not do. "
                    "Make each folder a partition.",
                    table=name,
                )
        return None


def stop_faulty(drafts: list[JobDraft], findings: Iterable[Finding]) -> None:
    """Make the jobs with a serious finding not runnable.

    Pass the repository's final `findings`, in which doubtful errors have been lowered to information.
    """
    serious = {each for each in findings if each.severity == "error" or each.code in _WRONG_DATA}
    for draft in (draft for draft in drafts if draft.job.runnable):
        own = (each for action in draft.actions for each in action.findings if each in serious)
        draft.job.faults = list(dict.fromkeys(own))
        draft.job.missing = stopped_by(draft.job.faults)


def moved_tables(actions: list[Action]) -> set[str]:
    """The tables whose location a script sets to the date's folder, or to a folder given as an argument."""
    moves = (action for action in actions if action.kind is Kind.MOVE)
    return {
        move.targets[0].table
        for move in moves
        if periods.PLACEHOLDER.search(move.value)
        or any("argument" in name for name in unknowns.names_in(move.value))
    }


def _due(actions: list[Action]) -> Due:
    """When the statements run. If a test on the date picks among them, it is whenever their script does."""
    trigger = actions[-1].call.trigger or Trigger()
    if len(set(map(due_of, actions))) > 1:
        trigger = trigger.outer or trigger
    return Due(trigger.period, trigger.fires_on)


def _is_one_off(job: Job, loads: list[Action], targets: list[Target]) -> bool:
    """Whether the job is meant to run once: a copy with a literal date, seed rows, or a repair."""
    if all(load.kind is Kind.ATTACH for load in loads):
        return not job.writes[0].mode.dated
    if any(periods.PLACEHOLDER.search(statement.sql) for statement in job.statements):
        return False
    fixed = any(written_format(value or "") for target in targets for value in target.partition.values())
    return fixed or (loads[0].call.standalone and not job.reads)
