"""Stores what was read from a repository in place of its last import, keeping people's work."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, prefetch_related_objects

from apps.accounts.models import User
from apps.base.bulk import link_all, save_all, unreferenced
from apps.catalog.defining import define, lock_catalog
from apps.catalog.models import Column, Table, Words
from apps.etl import active, deriving, own_edges, versions
from apps.etl.models import Edge, Finding, Job, JobVersion, Repository, Transfer
from apps.warehouses.models import Warehouse
from lineage import model
from lineage.messages import InputError, Message

JOB_LINKS = [Job.reads.through, Job.writes.through]


@transaction.atomic
def store(
    repository: model.Repository,
    name: str,
    warehouse: Warehouse | None = None,
    path: str = "",
    *,
    origin: str = Repository.Origin.FILES,
    author: User | None = None,
    database: str = "",
) -> Repository:
    """Without a warehouse or a database, the repository keeps the one that it had."""
    lock_catalog()
    if Repository.objects.filter(name=name).exclude(origin=origin).exists():
        raise InputError(Message("The name {name} is taken by something else. Give another.", name=name))
    changes: dict[str, object] = {"path": path, "origin": origin}
    changes |= {key: value for key, value in {"warehouse": warehouse, "database": database}.items() if value}
    stored, _ = Repository.objects.update_or_create(name=name, defaults=changes)
    before = set(stored.tables.values_list("pk", flat=True))
    stored.edges.all().delete()
    stored.findings.all().delete()
    stored.transfers.all().delete()
    tables = _store_tables(stored, _all_tables(repository), warehouse)
    jobs = _store_jobs(stored, repository, tables)
    versions.record(stored, {jobs[job.name]: job for job in repository.jobs}, author)
    _store_edges(stored, repository.edges, tables, jobs)
    own_edges.reattach()
    _store_transfers(stored, [*repository.imports, *repository.exports], tables)
    _store_findings(stored, repository, jobs)
    _clear_away_tables()
    active.elect()
    deriving.note_copies(before | {*tables.values()})
    return stored


def _all_tables(repository: model.Repository) -> list[model.Table]:
    """With every table that a job, transfer or edge names and, where there is no DDL, every column."""
    used: dict[str, list[str]] = defaultdict(list)
    for job in repository.jobs:
        used.update({name: [] for name in [*(r.table for r in job.reads), *(w.table for w in job.writes)]})
    for transfer in [*repository.imports, *repository.exports]:
        used.update({transfer.source: [], transfer.target: []})
    for edge in repository.edges:
        used[edge.source_table].append(edge.source_column)
        used[edge.target_table].append(edge.target_column)
    specs = {name: model.Table(name) for name in used} | repository.tables
    return [
        spec if spec.ddl else _with_columns(spec, [model.Column(name) for name in used[spec.name] if name])
        for spec in specs.values()
    ]


def _with_columns(spec: model.Table, more: Iterable[model.Column]) -> model.Table:
    columns = {column.name: column for column in spec.columns}
    for column in more:
        columns.setdefault(column.name, column)
    return replace(spec, columns=sorted(columns.values(), key=lambda column: column.is_partition))


def _store_tables(stored: Repository, specs: list[model.Table], move_to: Warehouse | None) -> dict[str, int]:
    rows = Table.objects.in_bulk([spec.name for spec in specs], field_name="name")
    elsewhere = Q(registered=True) | Q(repositories__in=Repository.objects.exclude(pk=stored.pk))
    shared = set(Table.objects.filter(elsewhere).order_by().values_list("name", flat=True))
    mentioned = {spec.name for spec in specs if spec.name in shared and not spec.ddl}
    prefetch_related_objects([rows[name] for name in mentioned], "columns")
    definitions = []
    for spec in specs:
        table = rows.get(spec.name) or Table(name=spec.name)
        only_mentioned = spec.name in mentioned
        if not table.warehouse_id or (move_to and not only_mentioned):
            table.warehouse_id = stored.warehouse_id
        definitions.append((table, _merge(table, spec) if only_mentioned else spec))
    define(definitions)
    Table.objects.filter(repositories=stored, registered=False).update(retired=True)
    Repository.tables.through.objects.filter(repository=stored).delete()
    link_all(Repository.tables, ((stored.pk, table.pk) for table, _ in definitions))
    Table.objects.filter(retired=True, repositories__isnull=False).update(retired=False)
    return {table.name: table.pk for table, _ in definitions}


def _merge(table: Table, mention: model.Table) -> model.Table:
    """A mention adds to what a person or another repository has said, and takes nothing away."""
    spec = replace(table.spec, date_keys=mention.date_keys or table.date_keys)
    return spec if table.defined else _with_columns(spec, mention.columns)


def _store_jobs(stored: Repository, repository: model.Repository, tables: dict[str, int]) -> dict[str, int]:
    specs, steps = repository.jobs, _steps(repository.schedule)
    rows = {job.name: job for job in stored.jobs.all()}
    names = {spec.name for spec in specs}
    # A job whose script was only moved or renamed keeps its runs.
    gone = {_text(job.spec): job for job in rows.values() if job.name not in names and not job.retired}
    jobs = []
    for spec in specs:
        job = rows.get(spec.name) or gone.pop(_text(spec), None) or Job(repository=stored, active=False)
        job.spec, job.retired, job.scheduled_by = spec, False, steps.get(spec.name, [])
        jobs.append(job)
    stored.jobs.update(retired=True)
    save_all(jobs, ["name", "definition", "runnable", "retired", "scheduled_by"])
    Job.reads.through.objects.filter(job__repository=stored).delete()
    Job.writes.through.objects.filter(job__repository=stored, job__retired=False).delete()
    keys = {job.name: job.pk for job in jobs}
    link_all(Job.reads, ((keys[spec.name], tables[read.table]) for spec in specs for read in spec.reads))
    link_all(Job.writes, ((keys[spec.name], tables[write.table]) for spec in specs for write in spec.writes))
    return keys


def _steps(schedule: list[model.Node]) -> dict[str, list[dict[str, object]]]:
    steps: dict[str, list[dict[str, object]]] = defaultdict(list)
    for node in schedule:
        for job in dict.fromkeys(node.jobs):
            steps[job].append({"flow": node.flow, "name": node.name, "file": node.file, "line": node.line})
    return steps


def _text(job: model.Job) -> tuple[object, ...]:
    return repr(job.writes), tuple(statement.sql for statement in job.statements)


def _store_edges(
    stored: Repository, edges: list[model.Edge], tables: dict[str, int], jobs: dict[str, int]
) -> None:
    known = Column.objects.filter(table__repositories=stored).order_by().values_list("table", "name", "pk")
    columns = {(table, name): pk for table, name, pk in known}
    rows = []
    for edge in dict.fromkeys(edges):
        source, target = tables[edge.source_table], tables[edge.target_table]
        ends = [(source, edge.source_column), (target, edge.target_column)]
        # With a column that the catalog's definition lacks, all that is certain is that the table is read.
        sound = all(not name or (table, name) in columns for table, name in ends)
        rows.append(
            Edge(
                repository_id=stored.pk,
                job_id=jobs.get(edge.job),
                source_table_id=source,
                source_column_id=columns.get(ends[0]) if sound else None,
                target_table_id=target,
                target_column_id=columns.get(ends[1]) if sound else None,
                kind=edge.kind if sound else "indirect",
                expression=edge.expression,
                copied=edge.copied,
                counted=edge.counted,
                partial=edge.partial or not sound,
                file=edge.file,
                line=edge.line,
            )
        )
    Edge.objects.bulk_create(rows, batch_size=1000)
    detach_retired()


def detach_retired() -> None:
    """An edge whose column has left its table joins only the tables, and leaves its target untraced."""
    retired = Column.with_retired.filter(retired=True)
    Edge.objects.filter(Q(source_column__in=retired) | Q(target_column__in=retired)).update(
        source_column=None, target_column=None, kind="indirect", partial=True
    )


def _store_transfers(stored: Repository, transfers: list[model.Transfer], tables: dict[str, int]) -> None:
    Transfer.objects.bulk_create(
        Transfer(
            repository=stored,
            source_id=tables[each.source],
            target_id=tables[each.target],
            command=each.command,
            file=each.file,
            line=each.line,
        )
        for each in dict.fromkeys(transfers)
    )


def _store_findings(stored: Repository, repository: model.Repository, jobs: dict[str, int]) -> None:
    rows = Finding.objects.bulk_create(
        Finding(
            repository=stored, code=f.code, severity=f.severity, file=f.file, line=f.line, message=f.message
        )
        for f in repository.findings
    )
    at_line = defaultdict(list)
    for row in rows:
        at_line[row.file, row.line].append(row.pk)
    link_all(
        Finding.jobs,
        (
            (pk, jobs[job.name])
            for job in repository.jobs
            for line in _lines(job)
            for pk in at_line.get(line, ())
        ),
    )


def _lines(job: model.Job) -> Iterator[tuple[str, int]]:
    yield job.file, job.line
    for statement in job.statements:
        yield from ((statement.file, statement.line + n) for n in range(statement.sql.count("\n") + 1))


def _clear_away_tables() -> None:
    """Delete the retired tables that hold nobody's work: no words, choice, rule, run or incident."""
    never_run = unreferenced(Job.objects.filter(retired=True), ignoring=[JobVersion, *JOB_LINKS])
    untouched = (
        Table.objects.filter(retired=True, description="", owner=None, layer_chosen=False, stands_at=None)
        .filter(subject_area="", shape_chosen=False)
        .exclude(Exists(Column.with_retired.filter(table=OuterRef("pk")).exclude(description="")))
        .exclude(writers__in=Job.objects.exclude(pk__in=never_run))
    )
    unreferenced(untouched, ignoring=[Column, Words, *JOB_LINKS]).delete()
