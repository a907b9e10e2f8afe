"""What each kind of run does in the warehouse. Each can be repeated from any point at which it stops."""

import datetime as dt
import re

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.catalog.models import Table
from apps.checks.running import check_table
from apps.runs import checkpoints, restored, specs, storage, takeover
from apps.runs.executor import embedded, intake, queue, strays
from apps.runs.executor.leases import Interrupted, Lease
from apps.runs.executor.sessions import Watched
from apps.runs.models import Run, Takeover, Version
from apps.runs.proposals.catalog import Catalog
from apps.runs.proposals.drafts import shape_of
from apps.warehouses.session import Session
from lineage import limits, model, partitions
from lineage.dates import render
from lineage.messages import InputError, Message
from lineage.modes import repeatable
from lineage.sql.ddl import EXTERNAL

SETS_OR_INSERTS = re.compile(r"\s*(set|use|add|create\s+temporary\s+function|insert|with|from)\b", re.I)
IF_NOT_EXISTS = re.compile(r"\bif\s+not\s+exists\b", re.I)


def perform(lease: Lease) -> int:
    """Carry out the run, and give the number of its rules that did not pass."""
    run = lease.run
    for stray in strays.in_the_way_of(run):
        text = _("Making sure that an earlier query, of run {number}, has stopped.")
        lease.write(text.format(number=stray.attempt.run_id))
        strays.stop(stray)
    with Watched(lease) as session:
        restored.catch_up(session, run.plan.warehouse, timezone.now())
        if queue.owned(lease.attempt).cancelling().exists():
            raise Interrupted
        if run.action == Run.Action.RESTORE:
            _restore(lease, session, run.table, run.date)
            return 0
        assert run.date
        if run.action == Run.Action.SAVE:
            checkpoint = checkpoints.make(session, run.plan.warehouse, run.table, run.date)
            with lease.recording():
                checkpoints.keep(checkpoint)
            return 0
        if run.action == Run.Action.REPORT:
            intake.take_in(lease, session, run.date)
        elif run.job and not run.written:
            _load(lease, session, run.job.spec, run.date)
        tables = Table.objects.filter(name__in=run.changes or [run.table.name])
        return sum(_check(lease, session, table, run.date) for table in tables)


def _restore(lease: Lease, session: Session, table: Table, date: dt.date | None) -> None:
    with lease.recording():
        _stand(table, None)
    restored.count_write(session, [table], date)
    checkpoints.restore(session, table, date)
    with lease.recording():
        _stand(table, date)


def _load(lease: Lease, session: Session, spec: model.Job, date: dt.date) -> None:
    run = lease.run
    statements = _statements(run, spec)
    tables = list(Table.objects.filter(name__in=run.changes))
    # Its own session, so that its `SET` and `USE` reach neither the checkpoints nor the rules.
    with Watched(lease, spec.client) as own:
        if run.plan.warehouse.embedded and run.job:
            embedded.create_missing(session, run.job)
        own.execute(f"use {partitions.quoted(spec.database)}")
        for table in tables:
            _check_start(lease, session, spec, table, date)
        with lease.recording():
            for table in tables:
                _begin(table, date)
        restored.count_write(session, [each for each in tables if not _repeats_alike(spec, each)], date)
        for table in tables:
            _make_room(lease, session, spec, table, date)
        for statement in statements:
            lease.write(f"{statement.file}:{statement.line}")
            own.execute(render(repeatable(spec, statement.sql), date))
    _finish(lease, session, spec, tables, date)


def _statements(run: Run, spec: model.Job) -> list[model.Statement]:
    if not (spec.active and spec.runnable and shape_of(spec) == run.shape):
        raise InputError(Message("The job changed after this plan was made. Make a new plan."))
    return limits.limit_job(spec, run.limits, Catalog([spec])) if run.limits else spec.statements


def _check_start(lease: Lease, session: Session, spec: model.Job, table: Table, date: dt.date) -> None:
    """Refuse to write over rows that nothing could bring back."""
    if table.name in lease.run.stands and not Takeover.objects.filter(table=table).exists():
        # Something else may have loaded it since the plan was made.
        if storage.has_own_rows(session, table.name, spec.parts_of(table.name)):
            raise InputError(takeover.needs_date(table.name))
        Takeover.objects.create(table=table)
    adds_moved = any(w.adds and not w.local and w.mode.dated for w in spec.writes if w.table == table.name)
    interrupted = adds_moved and table.versions.filter(date=date, interrupted=True).exists()
    if interrupted and storage.has_rows(session, table.name, partitions.values_for(table.date_keys, date)):
        raise InputError(
            Message(
                "An interrupted load left rows in {table} for {date}, and they may be the only copy. "
                "Move those files back with the others, then rerun the table.",
                table=table,
                date=date,
            )
        )


def _begin(table: Table, date: dt.date) -> None:
    Version.objects.update_or_create(table=table, date=date, defaults={"interrupted": True})
    _stand(table, None)


def _make_room(lease: Lease, session: Session, spec: model.Job, table: Table, date: dt.date) -> None:
    """Undo whatever an earlier run or attempt wrote for the date."""
    run, modes = lease.run, _modes(spec, table)
    if table.name in run.stands:
        if lease.attempt.number > 1:
            previous = run.stands[table.name]
            checkpoints.restore(session, table, previous and dt.date.fromisoformat(previous))
    elif table.name in specs.undated(spec) or model.Mode.ATTACH in modes:
        return
    elif not table.date_keys:
        raise InputError(Message("It is not known which partition key of {table} is the date.", table=table))
    elif model.Mode.FILES not in modes:
        parts, overwritten = spec.parts_of(table.name), _overwrites(spec, table)
        storage.empty_date(session, table.name, table.date_keys, date, parts, overwritten)
    elif any(write.adds for write in spec.writes if write.table == table.name):
        _set_aside(lease, session, spec, table, date)


def _overwrites(spec: model.Job, table: Table) -> bool:
    """Whether the job gives the same rows if its partition is not emptied first.

    An external table is emptied by just such an overwrite. Others may be transactional, and some versions
    of Hive leave those as they are when the query has no rows.
    """
    own = [read for read in spec.reads if read.table == table.name]
    return (
        spec.client == "hive"
        and bool(EXTERNAL.match(table.ddl))
        and _modes(spec, table) == {model.Mode.PARTITION}
        and all(read.last is not None and read.last < 0 for read in own)
        and all(
            SETS_OR_INSERTS.match(each.sql) and not IF_NOT_EXISTS.search(each.sql) for each in spec.statements
        )
    )


def _set_aside(lease: Lease, session: Session, spec: model.Job, table: Table, date: dt.date) -> None:
    """A load without `overwrite` would double the rows, yet those in the table may be the only copy."""
    partition = partitions.values_for(table.date_keys, date)
    if storage.has_rows(session, table.name, partition):
        aside = checkpoints.set_aside(session, lease.run.plan.warehouse, table, date, partition)
        lease.write(_("The rows being replaced stay in {copy} until someone drops it.").format(copy=aside))
        storage.empty_date(session, table.name, table.date_keys, date, spec.parts_of(table.name))


def _finish(lease: Lease, session: Session, spec: model.Job, tables: list[Table], date: dt.date) -> None:
    run = lease.run
    dated = [table for table in tables if table.name not in specs.undated(spec)]
    empty = [
        table
        for table in dated
        if date not in storage.dates_of(session, table.name, table.date_keys, spec.parts_of(table.name))
    ]
    made = [checkpoints.make(session, run.plan.warehouse, each, date) for each in tables if each not in dated]
    with lease.recording():
        for checkpoint in made:
            checkpoints.keep(checkpoint)
            _stand(checkpoint.table, date)
        for table in tables:
            version = table.versions.filter(date=date)
            version.update(loaded_at=timezone.now(), interrupted=False, empty=table in empty)
            version.filter(stale_in=run.plan).update(stale_in=None)
        queue.owned(lease.attempt).update(written=True)


def _check(lease: Lease, session: Session, table: Table, date: dt.date) -> int:
    to_come = Run.objects.unfinished().filter(action=Run.Action.LOAD, date=date, written=False)
    awaited = set(to_come.values_list("job__writes__name", flat=True))
    results = check_table(table, date, session, awaited=awaited)
    lease.write(*(f"{result.rule}: {result.outcome}. {result.message or ''}" for result in results))
    return sum(result.failing for result in results)


def _repeats_alike(spec: model.Job, table: Table) -> bool:
    """Whether loading a date again gives the same rows, whatever later dates were loaded meanwhile."""
    return all(mode.dated for mode in _modes(spec, table)) and all(
        read.last is not None and read.last <= 0 for read in spec.reads
    )


def _modes(spec: model.Job, table: Table) -> set[model.Mode]:
    return {write.mode for write in spec.writes if write.table == table.name}


def _stand(table: Table, date: dt.date | None) -> None:
    Table.objects.filter(pk=table.pk).update(stands_at=date)
