"""Jobs written in the browser. Each is stored as a repository of its own, so no import touches it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from django.db import transaction

from apps.accounts.models import User
from apps.catalog.defining import lock_catalog
from apps.catalog.models import Table
from apps.catalog.names import normalise
from apps.etl.importing import store
from apps.etl.models import Job, Repository
from apps.etl.reading import Code, column_names, lenders
from lineage import model, passwords
from lineage.messages import InputError, Message
from lineage.source import Source
from lineage.sql.split import split, without_comments

WRITTEN = Repository.Origin.WRITTEN
_USE = re.compile(r"use\s+([\w`]+)", re.I)
_DROP = re.compile(
    r"drop\s+(?P<what>table|view|database|schema)\b\s*(?:if\s+exists\b\s*)?(?P<name>[^\s.]+(?:\s*\.\s*\S+)?)",
    re.I,
)


@dataclass
class Draft:
    """What a text would be stored as."""

    name: str
    text: str  # with no password
    repository: model.Repository
    refusal: Message | None

    @property
    def job(self) -> model.Job:
        return self.repository.jobs[0]


def draft(name: str, sql: str, database: str, client: str) -> Draft:
    sql = sql.removeprefix("\ufeff").replace("\r\n", "\n")
    # A file on its own is read as Spark SQL when it names that client.
    marked = f"{sql}\n;\n-- spark-sql" if client == "spark-sql" else sql
    read = Code.typed(f"{name}.sql", marked, database, {}).read(name).repository
    if (
        refusal := _not_one_job(read)
        or _drops_real_table(sql, database, read.jobs[0])
        or _redefines(read, name)
    ):
        return Draft(name, passwords.mask(sql), read, refusal)
    job = read.jobs[0]
    if error := next((each for each in read.findings if each.severity == "error"), None):
        job.missing = job.missing or error.message
    job.name, job.client, job.active = name, client, job.active and job.runnable
    read.edges = [replace(edge, job=name) if edge.job else edge for edge in read.edges]
    return Draft(name, passwords.mask(sql), read, None)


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
    for what, dropped in _drops(sql, database):
        own = dropped in rebuilt or dropped in job.scratch or _is_temporary(dropped, sql)
        if what in ("database", "schema") or not own or real.filter(name=dropped).exists():
            return Message("This drops {name}, and a job runs every day. Take the DROP out.", name=dropped)
    return None


def _redefines(read: model.Repository, name: str) -> Message | None:
    """Hive skips a CREATE of a table that exists, so edges traced by its columns would be wrong."""
    rebuilt = {write.table for write in read.jobs[0].writes if write.mode is model.Mode.SNAPSHOT}
    declared = {each.name: each for each in read.tables.values() if each.ddl and each.name not in rebuilt}
    for table in lenders(name).filter(name__in=declared):
        if column_names(table.spec) != column_names(declared[table.name]):
            return Message("{table} already exists with other columns. Take the CREATE out.", table=table)
    return None


def _is_temporary(table: str, sql: str) -> bool:
    bare = re.escape(table.rpartition(".")[2])
    return bool(re.search(rf"\btemp(?:orary)?\s+(?:table|view)\s[\w\s.`]{{0,200}}?\b{bare}\b", sql, re.I))


def _drops(sql: str, database: str) -> Iterator[tuple[str, str]]:
    for statement in split(Source.at(sql, "")):
        text = without_comments(statement.text).strip()
        if use := _USE.match(text):
            database = normalise(use[1])
        elif drop := _DROP.match(text):
            what, name = drop["what"].lower(), "".join(normalise(drop["name"]).split())
            yield what, name if "." in name or what in ("database", "schema") else f"{database}.{name}"


@transaction.atomic
def save(name: str, sql: str, database: str, client: str, author: User, edited: int) -> Job:
    """`edited` is the number of the version that the author started from, or 0 for a new job."""
    lock_catalog()
    job = Job.objects.filter(repository__name=name, repository__origin=WRITTEN).first()
    if latest_number(job) != edited:
        raise InputError(
            Message("Someone saved {name} meanwhile. Copy your SQL, and open it again.", name=name)
        )
    new = draft(name, sql, database, client)
    if new.refusal:
        raise InputError(new.refusal)
    if job and job.active:
        new.job.active = True  # a fault then holds its table's loads, where no job at all would skip them
    stored = store(new.repository, name, origin=WRITTEN, author=author, database=database)
    Repository.objects.filter(pk=stored.pk).update(text=new.text)
    return stored.jobs.get()


def latest_number(job: Job | None) -> int:
    return (job and job.versions.values_list("number", flat=True).first()) or 0


def retire(repository: Repository) -> None:
    """Take a written job or a paste out. Its runs and versions stay."""
    store(model.Repository(), repository.name, origin=repository.origin)
