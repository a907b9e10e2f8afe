"""File loads (`load data inpath`), which move files into a table.

The table may then hold the only copy of the files, so an interrupted load is resumed and never rolled back.
"""

import datetime as dt
import enum
from collections.abc import Iterator
from dataclasses import dataclass, field

from django.db.models import F, Q
from django.utils.translation import gettext as _

from apps.catalog.models import Table
from apps.etl.models import Job
from apps.runs import job_effects, storage
from apps.runs.executor.leases import Lease
from apps.runs.executor.queue import Held, Hold
from apps.runs.external import folders, late_inputs
from apps.runs.job_effects import FileLoad
from apps.runs.models import FileMove, Run, Version
from apps.warehouses.connections import connect
from apps.warehouses.session import ExecutionError, NoFiles, Session, SqlError
from lineage import periods
from lineage.messages import InputError, Message


class Moved(enum.Enum):
    """How many of a file load's files have moved."""

    NONE = enum.auto()
    SOME = enum.auto()
    ALL = enum.auto()
    UNKNOWN = enum.auto()  # the path has files and the table has rows, but the folder cannot be listed


@dataclass
class FileLoadProgress:
    """How far earlier attempts, of this run or another, got with a job's file loads for a date."""

    moved: dict[FileLoad, Moved] = field(default_factory=dict)
    done: set[int] = field(default_factory=set)  # the positions of the steps that must not be run again
    holders: set[str] = field(default_factory=set)  # tables with moved files: never emptied or restored
    staged: bool = False  # moved files are in a scratch table, and not yet in the job's output
    redelivered: bool = False  # the files are back at their path, so the job starts again

    @property
    def to_come(self) -> list[FileLoad]:
        return [move for move, moved in self.moved.items() if moved is Moved.NONE]


def hold_on(run: Run, date: dt.date) -> Hold | None:
    if not run.job:
        return None
    if hold := _behind_unfinished(run.job, date):
        return hold
    if not (job_effects.moves(run.job.spec) or job_effects.attached(run.job.spec)):
        return None
    with connect(run.plan.warehouse) as session:
        moves = progress_of(session, run.job, date, run).to_come
        moves = [each for each in moves if not job_effects.follows_command(run.job.spec, each.position)]
        notes = (folders.wait_for(session, run.job, date, move, _by_hand(run)) for move in moves)
        note = next(filter(None, notes), None) or folders.wait_to_attach(session, run.job, date)
    return Hold(note, late_inputs.incident_of(run.table.name), clears_itself=True) if note else None


def progress_of(session: Session, job: Job, date: dt.date, run: Run | None = None) -> FileLoadProgress:
    """Find out which files have moved. Pass the `run` that is about to load them to detect a redelivery."""
    moves = job_effects.file_loads(job.spec, date)
    records = {each.path: each for each in job.file_moves.filter(date=date)} if moves else {}
    moved = {move: _moved(session, job, move, records.get(move.path)) for move in moves}
    begun = [move for move in moves if moved[move] is not Moved.NONE]
    if not begun:
        return FileLoadProgress(moved)
    if run and all(_is_redelivered(session, run, each, records[each.path], moved[each]) for each in begun):
        return FileLoadProgress(dict.fromkeys(moves, Moved.NONE), redelivered=True)
    if any(record.applied for record in records.values()):
        return FileLoadProgress(
            moved, set(range(_last_write(job) + 1)), {write.table for write in job.spec.writes}
        )
    last = begun[-1]
    reached = (at for at, sql in _reworking(job, begun).items() if sql == records[last.path].reached)
    start = min(reached, default=last.position + (moved[last] is Moved.ALL))
    # A table that was filled after a move may hold the only copy, since the staging table may be gone.
    tables, since = {write.table for write in job.spec.writes}, set(range(begun[0].position, start))
    holders = {each for each in tables if since.intersection(job_effects.filling(job.spec, each))}
    holders |= {move.table for move in begun if move.table}
    # The job's other tables are restored from backup, so all the statements that change them run again.
    done = set(range(start)) - (_changing(job, tables - holders) - _changing(job, holders))
    return FileLoadProgress(moved, done, holders, staged=any(not move.table for move in begun))


def resume(lease: Lease, session: Session, job: Job, date: dt.date) -> FileLoadProgress:
    """Find where this attempt must resume. Raises `InputError` if going on could lose or repeat rows."""
    progress = progress_of(session, job, date, lease.run)
    for move, moved in progress.moved.items():
        if moved is Moved.UNKNOWN:
            raise InputError(
                Message(
                    "An interrupted load may have moved only some of the files at {path}. See that all of "
                    "them are there, then rerun {table}. Its present rows will be kept in a backup.",
                    path=move.path,
                    table=lease.run.table,
                )
            )
        if moved is Moved.ALL:
            lease.write(_("The files at {path} have moved already.").format(path=move.path))
    _check_repeatable(job, progress)
    for other, other_date, table in _occupied(session, _shared_tables(job), (job.pk, date)):
        raise _only_copy(table, other, other_date)
    with lease.recording():
        forget_unmoved(job, date, progress)
    return progress


def forget_unmoved(job: Job, date: dt.date, progress: FileLoadProgress) -> None:
    """Delete the records of moves that never happened. Otherwise files deleted later would count as moved."""
    job.file_moves.filter(date=date, path__in=[move.path for move in progress.to_come]).delete()


def send(lease: Lease, session: Session, job_session: Session, move: FileLoad, moved: Moved) -> None:
    """Record the move, then send it in the job's session. After this, cancel and shutdown wait."""
    run = lease.run
    assert run.job
    assert run.date
    # The backup may have taken minutes, in which a new file may have begun to arrive.
    if moved is Moved.NONE and (note := folders.wait_for(session, run.job, run.date, move, _by_hand(run))):
        raise Held(Hold(note, clears_itself=True))
    names = folders.listing(session, move)
    lease.watch([])
    lease.finish_regardless()
    with lease.recording():
        record, _new = run.job.file_moves.get_or_create(
            date=run.date, path=move.path, defaults={"run": run, "names": names}
        )
    try:
        job_session.execute(move.appending if moved is Moved.SOME else move.sql)
    except NoFiles as error:
        record.delete()
        raise Held(Hold(folders.no_files(move), clears_itself=True)) from error
    except SqlError as error:
        if record.names is None and not isinstance(error, ExecutionError):  # it failed before moving
            record.delete()
        raise
    FileMove.objects.filter(pk=record.pk).update(done=True)


def record_progress(job: Job, date: dt.date, position: int) -> None:
    """Record how far the job has got. Once a staging table is changed, its readers cannot be repeated."""
    records = job.file_moves.filter(date=date)
    sent = [move for move in job_effects.file_loads(job.spec, date) if move.position <= position]
    if position == _last_write(job):
        records.update(applied=True)
    elif sent and (following := _reworking(job, sent).get(position + 1)):
        records.filter(path=sent[-1].path).update(reached=following)


def awaits_its_load(session: Session, restore: Run) -> bool:
    """Whether to skip a restore, because the table holds moved files whose load is the plan's next run.

    Raises `InputError` if some other run comes next, since the restore would delete the only copy.
    """
    for job, date, table in _occupied(session, {restore.table.name}):
        next_steps = Run.objects.filter(dependencies__earlier=restore, dependencies__needed=True)
        if set(next_steps.exclude(action=Run.Action.CHECK).values_list("job", "date")) != {(job.pk, date)}:
            raise _only_copy(table, job, date)
        return True
    return False


def _moved(session: Session, job: Job, move: FileLoad, record: FileMove | None) -> Moved:
    if not record:
        return Moved.NONE
    if record.done:
        return Moved.ALL
    names = folders.listing(session, move)
    if names is not None and record.names is not None:
        if left := set(record.names).intersection(names):
            return Moved.NONE if len(left) == len(set(record.names)) else Moved.SOME
    elif names or (names is None and folders.may_have_files(session, job, move)):
        return Moved.UNKNOWN if _has_rows(session, move, record) else Moved.NONE
    # The files are no longer at the path. If the table has no rows either, something else removed them.
    return Moved.ALL if not move.table or _has_rows(session, move, record) else Moved.NONE


def _has_rows(session: Session, move: FileLoad, record: FileMove) -> bool:
    dated = move.table and move.table not in job_effects.undated(record.job.spec)
    keys = Table.objects.get(name=move.table).date_keys if dated else {}
    return storage.has_rows(session, move.table or move.target, periods.values_for(keys, record.date))


def _is_redelivered(session: Session, run: Run, move: FileLoad, record: FileMove, moved: Moved) -> bool:
    """Whether all the files were delivered again. A single late file must not replace those that moved."""
    if moved is Moved.SOME:
        return False
    names, asked = folders.listing(session, move), _by_hand(run) and record.run_id != run.pk
    if names is None:
        return asked and folders.may_have_files(session, record.job, move)
    return bool(names) and (asked or bool(record.names and set(record.names) <= set(names)))


def _by_hand(run: Run) -> bool:
    return bool(run.plan.table and run.plan.table.name in run.changes)


def _last_write(job: Job) -> int:
    return max(
        (at for each in job.spec.writes for at in job_effects.changing(job.spec, each.table)), default=0
    )


def _changing(job: Job, tables: set[str]) -> set[int]:
    return {at for table in tables for at in job_effects.changing(job.spec, table)}


def _reworking(job: Job, moves: list[FileLoad]) -> dict[int, str]:
    """The statements after these moves that change their tables, by position."""
    positions = _changing(job, {move.target for move in moves})
    statements = job.spec.statements_by_position
    return {at: statements[at].sql for at in positions if at > moves[-1].position}


def _check_repeatable(job: Job, progress: FileLoadProgress) -> None:
    """Refuse to repeat an `insert into` that may have succeeded, on a table that must not be emptied."""
    for table in progress.holders:
        later = (
            each for at, each in job_effects.changing(job.spec, table).items() if at not in progress.done
        )
        if any(map(job_effects.appends, later)):
            raise InputError(
                Message(
                    "{job} stopped after moving its files, and going on could add rows twice. Put the files "
                    "back, then rerun {table}. Its present rows will be kept in a backup.",
                    job=job,
                    table=table,
                )
            )


def _shared_tables(job: Job) -> set[str]:
    """The job's scratch and undated tables, which the runs of all dates write."""
    return {*job.spec.scratch, *job_effects.undated(job.spec)}


def _behind_unfinished(job: Job, date: dt.date) -> Hold | None:
    """Hold this job while another load that is due has moved files into a table that they share."""
    if not _shared_tables(job) or job.file_moves.filter(date=date).exists():
        return None
    unfinished = Run.objects.due().filter(action=Run.Action.LOAD, job__file_moves__date=F("date"))
    for other in unfinished:
        if other.job and _shared_tables(other.job) & _shared_tables(job):
            note = Message("It waits for run {number}, which has begun to move files.", number=other.pk)
            return Hold(note, other.incident, clears_itself=True)
    return None


def _occupied(
    session: Session, tables: set[str], own: tuple[int, dt.date] | None = None
) -> Iterator[tuple[Job, dt.date, str]]:
    """Each unfinished load that has files in one of these undated or scratch tables: job, date and table."""
    unfinished = set(FileMove.objects.values_list("job", "date")) - {own} if tables else set()
    for job_id, date in sorted(unfinished):
        job = Job.objects.get(pk=job_id)
        if not tables & _shared_tables(job):
            continue
        wanted = Q(stale_in__isnull=False) | Q(interrupted=True)
        if not Version.objects.filter(wanted, table__writers=job, date=date).exists():
            job.file_moves.filter(date=date).delete()  # a person skipped or discarded the date
            continue
        progress = progress_of(session, job, date)
        if held := tables & progress.holders.union(job.spec.scratch if progress.staged else ()):
            yield job, date, min(held)


def _only_copy(table: str, job: Job, date: dt.date) -> InputError:
    return InputError(
        Message(
            "{job} stopped after moving the files of {date} into {table}, which now has their only "
            "copy. Finish that load first: press “Load this date…” on that date's Runs page. Or give "
            "it up with `tierline skip`.",
            table=table,
            date=date,
            job=job,
        )
    )
