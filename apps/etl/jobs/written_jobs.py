"""Jobs written in the browser. Each is stored as a repository of its own, so no import touches it."""

import re
from dataclasses import dataclass, field, replace

from django.db import transaction

from apps.accounts.models import User
from apps.catalog.definitions import lock_catalog
from apps.catalog.models import Table
from apps.etl.imports.code import ParsedCode, column_names, defined_elsewhere
from apps.etl.imports.storage import store
from apps.etl.imports.tables import resolve
from apps.etl.jobs import column_order, written_code
from apps.etl.models import Job, Repository
from apps.warehouses.connections import TEST_SECONDS, connect
from apps.warehouses.session import WarehouseError
from lineage import model
from lineage.files import passwords
from lineage.jobs.steps import read_step
from lineage.messages import InputError, Message
from lineage.sql.names import short_name
from lineage.sql.source import Source
from lineage.sql.split import split

WRITTEN = Repository.Origin.WRITTEN


@dataclass
class WrittenJob:
    """A job's SQL as typed, parsed and checked, but not saved yet."""

    name: str
    text: str  # with passwords masked
    reading: ParsedCode
    refusal: Message | None = None
    unchecked: Message | None = None  # why it was not compared with its tables in the warehouse
    found: dict[str, model.Table] = field(default_factory=dict)  # as `Code.found`

    @property
    def repository(self) -> model.Repository:
        return self.reading.repository

    @property
    def job(self) -> model.Job:
        return self.repository.jobs[0]


def draft(name: str, sql: str, database: str, client: str) -> WrittenJob:
    """Parse and check the SQL. This queries the warehouse, so call it outside any transaction."""
    sql = sql.removeprefix("\ufeff").replace("\r\n", "\n")
    code = written_code.code_of(name, sql, database, client)
    new = WrittenJob(name, passwords.mask(sql), code.read(name))
    read = new.repository
    new.refusal = _not_one_job(read) or _drops_real_table(sql, database, new.job) or _redefines(read, name)
    if not new.refusal:
        _compare_with_warehouse(new)
    if new.refusal:
        return new
    if new.found:
        new.reading = replace(new.reading, repository=replace(code, found=new.found).read(name).repository)
    written_code.name_job(new.repository, name, client)
    job = new.job
    # An imported job is active only if something schedules it. A written job is plainly meant to run.
    job.active = job.runnable and not (job.one_off or job.first_load)
    job.why_inactive = None if job.active else job.why_inactive
    return new


def _compare_with_warehouse(new: WrittenJob) -> None:
    """Check the column order in the warehouse itself.

    The catalog may be out of date, and Hive skips the job's `CREATE` if the table exists.
    """
    tables = resolve(new.repository, new.name, WRITTEN)
    if not tables.warehouse:
        new.unchecked = Message(
            "It is not known which warehouse this job's table is on, so its columns were not compared with "
            "the real ones. The job cannot run until you choose one on the table's page."
        )
        return
    names = column_order.relied_on(new.job, new.repository.edges)
    try:
        with connect(tables.warehouse, reply_seconds=TEST_SECONDS) as session:
            there = {table: session.columns(table) for table in names}
    except WarehouseError as error:
        new.unchecked = Message(
            "The warehouse {name} could not be asked, so the job's columns were not compared with the real "
            "ones. Check again once it answers. It said: {reason}",
            name=tables.warehouse,
            reason=error,
        )
        return
    for table, columns in there.items():
        spec = tables.specs[table]
        if columns and (spec.ddl or table in new.reading.borrowed):
            expected = column_order.order_of(spec.columns)
            new.refusal = new.refusal or column_order.mismatch(table, expected, columns)
        elif columns:
            new.found[table] = model.Table(table, columns=columns)


def _not_one_job(read: model.Repository) -> Message | None:
    if not read.jobs:
        return Message("This loads no table, so it is no job. To add DDL to the catalog, import it.")
    if len(read.jobs) > 1:
        tables = ", ".join(write.table for job in read.jobs for write in job.writes)
        return Message("This loads {tables} one by one. Write a job for each.", tables=tables)
    return None


def _drops_real_table(sql: str, database: str, job: model.Job) -> Message | None:
    """A job may drop its scratch tables, and an undated table that it makes again from a query."""
    rebuilt = [write.table for write in job.writes if write.mode is model.Mode.SNAPSHOT]
    real = Table.objects.exclude(name__in=rebuilt, date_keys={}, kind=Table.Kind.TABLE)
    for what, dropped in column_order.drops(
        (read_step(each.text) for each in split(Source.at(sql, ""))), database
    ):
        own = dropped in rebuilt or dropped in job.scratch or _is_temporary(dropped, sql)
        if what in ("database", "schema") or not own or real.filter(name=dropped).exists():
            return Message("This drops {name}, and a job runs every day. Take the DROP out.", name=dropped)
    return None


def _redefines(read: model.Repository, name: str) -> Message | None:
    """Hive skips a CREATE of a table that exists, so edges traced by its columns would be wrong."""
    rebuilt = {write.table for write in read.jobs[0].writes if write.mode is model.Mode.SNAPSHOT}
    declared = {each.name: each for each in read.tables.values() if each.ddl and each.name not in rebuilt}
    for table in defined_elsewhere(name).filter(name__in=declared):
        if column_names(table.spec) != column_names(declared[table.name]):
            return Message("{table} already exists with other columns. Take the CREATE out.", table=table)
    return None


def _is_temporary(table: str, sql: str) -> bool:
    bare = re.escape(short_name(table))
    return bool(re.search(rf"\btemp(?:orary)?\s+(?:table|view)\s[\w\s.`]{{0,200}}?\b{bare}\b", sql, re.I))


@transaction.atomic
def save(new: WrittenJob, database: str, author: User, edited: int) -> Job:
    """`edited` is the number of the version that the author started from, or 0 for a new job."""
    lock_catalog()
    job = Job.objects.filter(repository__name=new.name, repository__origin=WRITTEN).first()
    if latest_number(job) != edited:
        raise InputError(
            Message("Someone saved {name} meanwhile. Copy your SQL, and open it again.", name=new.name)
        )
    if refusal := new.refusal or _redefines(new.repository, new.name):
        raise InputError(refusal)
    new.reading.check_current()
    if job and job.active:
        # A broken job that stays active blocks its table's loads. With no job they would be skipped silently.
        new.job.active = True
    stored = store(new.repository, new.name, origin=WRITTEN, author=author, database=database, text=new.text)
    job = stored.jobs.get()
    job.column_order |= {name: column_order.order_of(table.columns) for name, table in new.found.items()}
    job.save(update_fields=["column_order"])
    return job


def latest_number(job: Job | None) -> int:
    return (job and job.versions.values_list("number", flat=True).first()) or 0


def retire(repository: Repository) -> None:
    """Retire a written job, or all that was pasted or imported. Runs and versions are kept."""
    store(model.Repository(), repository.name, origin=repository.origin)
