"""What the planner is told, and what it answers. Table names are lower-case `database.table`."""

import datetime
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum
from typing import NamedTuple

from lineage.messages import Message
from lineage.model import Job


class Version(NamedTuple):
    """A partition of a dated table, or an undated table as of a date."""

    table: str
    date: date


@dataclass(frozen=True, slots=True)
class TableState:
    """What is known of a table. The default is one that was never loaded."""

    # It has a date partition. Where a job writes the table, that job's mode decides instead.
    dated: bool = False
    # Dated: the partitions it has now, whoever made them. Undated: every date its job succeeded for.
    loaded: Set[date] = frozenset()
    # Partitions it once had and no longer has.
    dropped: Set[date] = frozenset()
    # Dates whose write began and has not succeeded since. Such a partition does not count as loaded.
    interrupted: Set[date] = frozenset()
    # Earlier dates are empty and its job never runs for them. None: the earliest date known or asked for.
    first: date | None = None
    # The last date that something else loaded. None if the table was empty when Tierline began.
    takeover: date | None = None
    # Undated: the date it holds now. None while empty, and from the start of a write until it succeeds.
    loaded_through: date | None = None
    checkpoints: Set[date] = frozenset()
    # Undated: its latest date is stale and has no checkpoint, but the discarded copy is still there.
    stale_copy: bool = False
    # Dates that a person skipped, and whose data has not come since.
    given_up: Set[date] = frozenset()
    # Every date on record as skipped, by a person or because an input was.
    skipped: Set[date] = frozenset()
    # Partitions that something else has added since a run read the table without them.
    late: Set[date] = frozenset()
    # Dates on which its job failed, and that nobody is asking for again.
    failed: Set[date] = frozenset()
    # Dates on which a blocking rule has not passed.
    held: Set[date] = frozenset()
    # Dates whose files are not there for its job to load, each with the sentence that says so.
    no_files: Mapping[date, Message] = field(default_factory=dict)
    # Why its job may not run yet, such as a takeover date that no steward has confirmed.
    # With no job, why nothing may read it.
    hold: Message | None = None
    # Another scheduler has reported loads of it, and may load it again at any time.
    shared: bool = False

    def offers(self, when: date) -> bool:
        """Whether a reader of this date would not have to wait."""
        inherited = not self.dated and self.takeover is not None and when <= self.takeover
        return (when in self.loaded or inherited) and when not in self.held


@dataclass(frozen=True, slots=True)
class State:
    jobs: Sequence[Job]  # the active ones, runnable or not
    tables: Mapping[str, TableState]
    stale: Set[Version] = frozenset()  # the stored marks
    # Why a job would fail for every date, such as a table that the warehouse lacks.
    unready: Mapping[str, Message] = field(default_factory=dict)
    # Why a job's reads of a table cannot be limited to the date. Asked only where a plan needs that.
    cannot_limit: Callable[[Job, str], Message | None] = lambda job, table: None


@dataclass(frozen=True, slots=True)
class Request:
    """With neither part, the plan finishes what the stored marks call for."""

    load: Set[date] = frozenset()  # run every job that has not yet succeeded for these dates
    wrong: Set[Version] = frozenset()


class Action(StrEnum):
    RUN = "run"  # empty the date's partitions (not for files), run the job, checkpoint its undated tables
    RESTORE = "restore"  # put the table back to its copy of the date, unless it is there; no date empties it
    SAVE = "save"  # checkpoint the table, which stands at the date


class Step(NamedTuple):
    """A step is looked at once all of `needs` and `after` have ended, both being positions in the plan.

    It starts if all of `needs` succeeded. Otherwise it is given up, which also ends it. A step that
    failed or was given up is not started later, as tables have moved on: a new plan takes it up.
    """

    action: Action
    name: str  # the job of a run, otherwise the table
    date: datetime.date | None  # None only for a restore
    reason: Message
    needs: tuple[int, ...] = ()
    after: tuple[int, ...] = ()
    awaits: tuple[Version, ...] = ()  # partitions that something else must load first
    limits: tuple[str, ...] = ()  # tables whose reads go through `lineage.limits.limit_job`
    # Where each undated table that the run reads or adds to stands when it starts; None is empty.
    stands: tuple[tuple[str, datetime.date | None], ...] = ()


@dataclass(frozen=True, slots=True)
class Refusal:
    reasons: tuple[Message, ...]
    wrong: tuple[str, ...]  # the tables that stay wrong or unloaded after the safe part


@dataclass(frozen=True, slots=True)
class Plan:
    """With a refusal, the rest of the plan is the part that is safe.

    Before the first step, store the marks in `stale`, discard the checkpoints in `discard`, and record
    `skipped` in place of the skips on record.
    A run that succeeds clears the marks of the versions it writes.
    """

    # In clean order, but for the runs that may never end, which come last. A step waits only for earlier
    # ones, except that a rewind also waits for the inputs of its whole replay.
    steps: list[Step] = field(default_factory=list)
    stale: frozenset[Version] = frozenset()
    discard: frozenset[Version] = frozenset()
    skipped: frozenset[Version] = frozenset()
    constants: tuple[str, ...] = ()  # read as they are now, whatever the date
    refusal: Refusal | None = None
