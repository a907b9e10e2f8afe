"""The number of rows that a load wrote, where something has already counted them."""

import contextlib
import datetime as dt

from apps.catalog.models import Table
from apps.checks.models import date_column_of
from apps.runs import job_effects, storage
from apps.runs.executor.figures import harmlessly
from apps.runs.executor.leases import Lease
from apps.runs.models import Checkpoint, Run
from apps.warehouses.session import Session, SqlError
from lineage.hours import parse_date
from lineage.model import Job, StatementKind
from lineage.sql.names import quoted_name


def record(lease: Lease, session: Session, job: Job, date: dt.date) -> None:
    """Call this after the run's rules, whose counts it may use."""
    found = {}
    for table in Table.objects.filter(name__in=lease.run.changes):
        with harmlessly(lease, table):
            if table.name in job_effects.undated(job):
                rows = _of_undated(lease.run, job, table, date)
            elif (rows := _measured(lease, job, table)) is None:
                rows = _from_warehouse(lease.run, session, job, table, date)
            if rows is not None:
                found[table.name] = rows
    Run.objects.filter(pk=lease.run.pk).update(rows_written=found)


def _of_undated(run: Run, job: Job, table: Table, date: dt.date) -> int | None:
    """The rows of its checkpoint or, if the job only appends, how many more they are than the last one's."""

    def rows_on(day: dt.date) -> int | None:
        kept = table.checkpoints.filter(date=day, state=Checkpoint.State.KEPT)
        return kept.values_list("rows", flat=True).first()

    rows, statements = rows_on(date), job_effects.changing(job, table.name).values()
    if rows is None or job.static_partitions_of(table.name):
        return None
    if table.name not in job_effects.cumulative(job):
        return rows
    if any(write.dynamic for write in job.writes) or not statements:
        return None  # it leaves the partitions that it has no rows for
    if job_effects.only_overwrites(job, table.name):
        return rows
    if not all(job_effects.appends(each) and not job_effects.overwrites(each) for each in statements):
        return None
    previous = run.loaded_through.get(table.name)
    before = rows_on(parse_date(previous)) if previous else 0
    return None if before is None else rows - before


def _measured(lease: Lease, job: Job, table: Table) -> int | None:
    """The date's rows, by the run's own figures or by a rule that counts them all."""
    run = lease.run
    if job.static_partitions_of(table.name):  # the date may have other partitions too
        return None
    if (figures := run.figures.filter(table=table).first()) and figures.after:
        return figures.after["rows"]
    results = run.results().filter(rule__table=table, counted={"kind": "row_count"})
    count = results.filter(checked_at__gte=lease.attempt.started_at).values_list("count", flat=True).first()
    return None if count is None or date_column_of(table) else int(count)


def _from_warehouse(run: Run, session: Session, job: Job, table: Table, date: dt.date) -> int | None:
    """The warehouse knows how many rows it inserted, but would have to read files that came from outside."""
    statements = job.statements_by_position
    kinds = {statements[position].kind for position in job_effects.filling(job, table.name)}
    embedded = run.plan.warehouse.embedded
    if kinds != {StatementKind.INSERT} or job.command_steps or not (embedded or job.client == "hive"):
        return None  # Spark leaves Hive's statistics as they were
    static_partitions = job.static_partitions_of(table.name)
    if not (embedded or any(write.dynamic for write in job.writes)):
        with contextlib.suppress(SqlError):  # the table spells the date in another way, or has more keys
            named = storage.named_on(table.date_keys, date, static_partitions)
            return storage.rows_counted(session, table.name, named)
    own = storage.static_partitions_on(session, table.name, table.date_keys, date, static_partitions)
    if embedded:
        return session.execute(f"select count(*) from {quoted_name(table.name)}{storage.where(own)}")[0][0]
    return storage.rows_by_statistics(session, table.name, own)
