"""The load of one job for one date: back up its tables, empty them, run its steps, and record the result."""

import contextlib
import datetime as dt
import re
from collections.abc import Iterator
from dataclasses import replace

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.catalog.models import Table
from apps.etl.jobs import column_order
from apps.etl.models import Job
from apps.runs import capabilities, job_effects, storage
from apps.runs.commands import approvals
from apps.runs.commands.runner import Commands
from apps.runs.executor import embedded_tables, empty_overwrites, file_loads, queue
from apps.runs.executor.leases import Lease
from apps.runs.executor.sessions import AttemptSession
from apps.runs.executor.step_runners import StepContext, run_step
from apps.runs.models import Backup, Takeover, Version
from apps.runs.proposals.catalog import LazyCatalog
from apps.runs.proposals.shapes import JOB_CHANGED, fits
from apps.runs.versions import backups, checkpoints, dates, old_code, takeover, write_counts
from apps.warehouses.session import Session, SqlError
from lineage import model
from lineage.hours import Hour, parse_date
from lineage.messages import InputError, Message
from lineage.periods import period_of, render, shift_of
from lineage.sql import names
from lineage.windows import future_filter, sees_later

# Hive's tasks that run once an overwrite has begun to replace the old files.
AFTER_THE_QUERY = re.compile(r"MoveTask|Stats\w*Task")


class JobLoad:
    """One attempt at a load. It is safe to repeat after an interruption at any point."""

    def __init__(self, lease: Lease, session: AttemptSession, job: Job, date: dt.date) -> None:
        self.lease, self.session, self.job, self.date = lease, session, job, date
        self.run, self.spec, self.warehouse = lease.run, job.spec, lease.run.plan.warehouse
        self.tables = list(Table.objects.filter(name__in=self.run.changes))
        self.undated = job_effects.undated(self.spec)
        self.by_command = job_effects.written_by_commands(self.spec)
        self.job_version = old_code.number_of(job)
        self.commands = Commands(lease, session, self.spec, date)
        self.plain: Table | None = None  # its one table, if it ends with a plain overwrite of one partition

    def carry_out(self) -> None:
        script = self._script()
        # The job has its own session, so that its `SET` and `USE` do not affect backups and rules.
        job_session = AttemptSession(self.lease, self.spec.client)
        with job_session:
            job_session.check_settings(render(each.sql, self.date) for each in script.statements)
            if self.warehouse.embedded:
                embedded_tables.create_missing(self.session, self.job)
            with self.session.remembering():
                column_order.check(self.session, self.job)
                if script.statements:
                    self._open(job_session, script.statements[0])
                progress = file_loads.resume(self.lease, self.session, self.job, self.date)
                unsaved = self._prepare(progress)
            self._run_steps(job_session, script.steps, progress, unsaved)
        self._finish()
        self.lease.stop_as_usual()

    def _open(self, job_session: AttemptSession, first: model.Statement) -> None:
        """Connect before anything is emptied, in case the job's engine is down."""
        job_session.open()
        if first.kind is not model.StatementKind.USE:
            job_session.execute(f"use {names.quoted(self.spec.database)}")

    def _script(self) -> model.Job:
        """The job as this run must send it, with a future-partition filter on each table that needs one."""
        spec, run = self.spec, self.run
        moved = any(each.warehouse_id not in (None, self.warehouse.pk) for each in self.tables)
        if moved or not fits(spec, run.shape):
            raise InputError(JOB_CHANGED)
        logs, former = dates.jobless_inputs(spec, self.date)
        if not (filtered := former.union(run.future_filters)):
            return spec
        return replace(spec, steps=future_filter.filtered_steps(spec, filtered, LazyCatalog([spec]), logs))

    def _prepare(self, progress: file_loads.FileLoadProgress) -> list[Table]:
        """Back up and empty the tables. Returns the tables that need no backup."""
        tables = [each for each in self.tables if each.name not in progress.holders]
        for table in tables:
            self._check_start(table)
        overwritten = [each for each in tables if self._overwrite_suffices(each)]
        earlier = {each.table_id: each for each in self.run.backups.needed()}
        self.plain = next(filter(self._is_only_write, overwritten), None)
        unsaved = [each for each in tables if each.pk not in earlier and self._needs_no_backup(each)]
        saved = {
            each: earlier.get(each.pk) or self._back_up(each, progress.redelivered)
            for each in tables
            if each not in unsaved
        }
        to_empty = [each for each in saved if each not in overwritten and self._can_empty(each)]
        for table in to_empty:
            if saved[table].contents["copy"]:
                capabilities.require_restore(self.session, self.warehouse, table.name)
        with self.lease.recording():
            for table, backup in saved.items():
                backups.rely_on(backup)
                self._mark(table, interrupted=True)
        counted = [each for each in self.tables if not self._ignores_later_dates(each)]
        write_counts.count_write(self.session, counted, self.date)
        for table, backup in saved.items():
            if table.name in self.undated:
                self._reset_table(backup, retry=table.pk in earlier, empty=table in to_empty)
            elif table != self.plain or table.pk in earlier:  # or its backup has just added the partition
                self._empty_date(table, overwritten=table in overwritten)
        return unsaved

    def _check_start(self, table: Table) -> None:
        if table.name not in self.undated and not table.date_keys and not self._attaches(table):
            raise InputError(
                Message("It is not known which partition key of {table} is the date.", table=table)
            )
        if table.name not in self.undated and not self._attaches(table) and self._shares_partition(table):
            raise InputError(
                Message(
                    "A partition of {table} holds the rows of several runs, so {date} cannot replace it. "
                    "Import its repository again.",
                    table=table,
                    date=self.date,
                )
            )
        if any(each.mode.dated and each.shift != shift_of(table.date_keys) for each in self._writes(table)):
            raise InputError(
                Message(
                    "The job and the catalog differ on which partition of {table} is the date's. "
                    "Import the job's repository again.",
                    table=table,
                )
            )
        if table.name in self.run.loaded_through and not Takeover.objects.filter(table=table).exists():
            # Something else may have loaded it since the plan was made.
            if storage.has_rows_in(self.session, table.name, self.spec.static_partitions_of(table.name)):
                raise InputError(takeover.needs_date(table.name))
            Takeover.objects.create(table=table)

    def _shares_partition(self, table: Table) -> bool:
        kept_by = period_of(table.date_keys)
        if isinstance(self.date, Hour):
            return kept_by != model.Period.HOUR
        return kept_by == model.Period.MONTH != self.spec.period

    def _overwrite_suffices(self, table: Table) -> bool:
        """Whether the job's own overwrite replaces all the old rows, so they need not be deleted first."""
        if table.name in self.by_command:
            return not any(
                write.dynamic or write.adds or write.mode is model.Mode.APPEND
                for write in self._writes(table)
            )
        own_reads = [read for read in self.spec.reads if read.table == table.name]
        if not (
            job_effects.only_overwrites(self.spec, table.name)
            and not any(write.dynamic or write.mode is model.Mode.CUMULATIVE for write in self._writes(table))
            and all(read.last is not None and read.last < 0 for read in own_reads)
        ):
            return False
        if all(each.kind is model.StatementKind.LOAD for each in self._changing(table).values()):
            return True  # `load data` fails if there are no files, so its result is never empty
        return empty_overwrites.known_to_empty(self.session, self.warehouse, self.spec, table.name)

    def _needs_no_backup(self, table: Table) -> bool:
        if table.name in self.by_command:  # adding the partition would make a folder, which Sqoop refuses
            return table.name not in self.undated and not self._has_partition(table)
        if self._attaches(table):  # the job only registers files that something else wrote
            return True
        return table == self.plain and self._has_partition(table)

    def _is_only_write(self, table: Table) -> bool:
        """Whether the job's last statement is its only write, and is to one partition.

        Hive replaces a partition only once the query has succeeded. Spark may delete the old files first.
        """
        return (
            table.name not in self.by_command
            and self.spec.client == "hive"
            and [write.mode for write in self.spec.writes] == [model.Mode.PARTITION]
            and len(self.spec.static_partitions_of(table.name)) <= 1
            and list(self._changing(table)) == [len(self.spec.steps) - 1]
        )

    def _can_empty(self, table: Table) -> bool:
        """False if the job needs the old rows, or begins by dropping or truncating the table itself."""
        snapshot = table.name not in job_effects.cumulative(self.spec)
        return table.name not in self.undated or (snapshot and self._begins_by_overwriting(table))

    def _begins_by_overwriting(self, table: Table) -> bool:
        first = next(iter(self._changing(table).values()), None)
        return bool(first and job_effects.overwrites(first))

    def _back_up(self, table: Table, redelivered: bool) -> Backup:
        date = None if table.name in self.undated else self.date
        static_partitions = self.spec.static_partitions_of(table.name)
        backup = backups.make(self.session, self.run, table, date, static_partitions, table == self.plain)
        appends_files = bool(date) and any(write.adds for write in self._writes(table))
        imported = any(each.table == table.name for each in self.spec.imports)
        repeated = imported and (bool(date) or table.loaded_through == self.date)
        backup.only_copy |= redelivered or appends_files or (repeated and table.name in self.by_command)
        if backup.only_copy and backup.has_own_rows:
            text = _("The rows being replaced stay in {copy} until someone drops it.")
            self.lease.write(text.format(copy=backup.copy))
        return backup

    def _reset_table(self, backup: Backup, retry: bool, empty: bool) -> None:
        table = backup.table
        if table.name in self.run.loaded_through and backup.interrupted and not backup.loaded_through:
            previous = self.run.loaded_through[table.name]  # the run found it partly written
            checkpoints.restore(self.session, table, previous and parse_date(previous))
        elif empty:
            storage.clear(self.session, table.name, self.spec.static_partitions_of(table.name))
        elif retry:
            storage.put_back(self.session, table.name, backup.contents)

    def _empty_date(self, table: Table, overwritten: bool) -> None:
        static_partitions = self.spec.static_partitions_of(table.name)
        unregister = job_effects.needs_no_partition(self.spec, table.name)
        storage.empty_date(
            self.session, table.name, table.date_keys, self.date, static_partitions, overwritten, unregister
        )

    def _run_steps(
        self,
        job_session: Session,
        steps: list[model.Step],
        progress: file_loads.FileLoadProgress,
        unsaved: list[Table],
    ) -> None:
        context = StepContext(
            self.lease,
            self.spec,
            self.date,
            self.session,
            job_session,
            progress,
            self.commands,
            plain=bool(self.plain and not self.spec.scratch),  # a multi-insert may fill a scratch table too
        )
        for position, step in enumerate(steps):
            if position in progress.done and not step.repeats_on_resume:
                continue
            self.lease.write(f"{step.file}:{step.line}")
            if isinstance(step, model.CommandStep):
                self._mark_all([each for each in unsaved if each.name in self.by_command], interrupted=True)
            with self._marked_interrupted([each for each in unsaved if position in self._changing(each)]):
                run_step(context, position, step)
            if progress.moved and position > max(progress.done, default=-1):
                file_loads.record_progress(self.job, self.date, position)

    @contextlib.contextmanager
    def _marked_interrupted(self, tables: list[Table]) -> Iterator[None]:
        """Mark tables that have no backup as partly written. Undo that if the step fails before it writes."""
        whole = [
            each for each in tables if not each.versions.filter(date=self.date, interrupted=True).exists()
        ]
        self._mark_all(whole, interrupted=True)
        try:
            yield
        except SqlError as error:
            if not AFTER_THE_QUERY.search(str(error)):
                self._mark_all(whole, interrupted=False)
            raise

    def _mark_all(self, tables: list[Table], interrupted: bool) -> None:
        for table in tables:
            with self.lease.recording():
                self._mark(table, interrupted)

    def _mark(self, table: Table, interrupted: bool) -> None:
        Version.objects.update_or_create(table=table, date=self.date, defaults={"interrupted": interrupted})
        Table.objects.filter(pk=table.pk).update(loaded_through=None)

    def _finish(self) -> None:
        session, date = self.session, self.date
        dated = [table for table in self.tables if table.name not in self.undated]
        # A plain overwrite keeps its partition, even with no rows.
        empty = [table for table in dated if table != self.plain and not self._has_partition(table)]
        made = [
            checkpoints.make(session, self.warehouse, each, date) for each in self.tables if each not in dated
        ]
        with self.lease.recording():
            for checkpoint in made:
                checkpoints.keep(checkpoint)
                Table.objects.filter(pk=checkpoint.table_id).update(loaded_through=date)
            for table in self.tables or Table.objects.filter(name__in=self.run.outputs):
                loaded = {"loaded_at": timezone.now(), "interrupted": False, "empty": table in empty}
                Version.objects.update_or_create(table=table, date=date, defaults=loaded)
                table.versions.filter(date=date, stale_in=self.run.plan).update(stale_in=None)
            backups.release(self.run)
            self.job.file_moves.filter(date=date).delete()
            if self.spec.command_steps:
                approvals.starts_of(self.run).delete()
                self.job.export_tasks.filter(date=date).delete()
            queue.owned(self.lease.attempt).update(written=True, job_version=self.job_version)

    def _ignores_later_dates(self, table: Table) -> bool:
        """Whether loading a date again gives the same rows, whatever later dates were loaded meanwhile."""
        return table.name not in self.undated and not any(
            sees_later(self.spec, read) for read in self.spec.reads
        )

    def _has_partition(self, table: Table) -> bool:
        static_partitions = self.spec.static_partitions_of(table.name)
        return storage.has_date(self.session, table.name, table.date_keys, self.date, static_partitions)

    def _attaches(self, table: Table) -> bool:
        return table.name in job_effects.attached(self.spec)

    def _writes(self, table: Table) -> list[model.Write]:
        return [write for write in self.spec.writes if write.table == table.name]

    def _changing(self, table: Table) -> dict[int, model.Statement]:
        return job_effects.changing(self.spec, table.name)
