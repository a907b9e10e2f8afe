"""Storage of an import. It replaces the repository's last import, and keeps what people have added."""

import json
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import cache
from operator import attrgetter
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from apps.accounts.models import User
from apps.base import bulk
from apps.base.bulk import among, batches, unreferenced
from apps.catalog import placement
from apps.catalog.definitions import define, lock_catalog
from apps.catalog.models import Column, SearchIndex, Table
from apps.etl import catalog_facts
from apps.etl.graph import former_edges, manual_edges
from apps.etl.imports import pending
from apps.etl.imports.tables import ResolvedTables, resolve
from apps.etl.jobs import active, declarations, versions, written_code
from apps.etl.jobs.column_order import order_of, relied_on
from apps.etl.models import Edge, Finding, Job, JobVersion, Repository
from apps.warehouses.models import Warehouse
from lineage import model
from lineage.messages import InputError, Message

JOB_LINKS = [Job.reads.through, Job.writes.through]
DELETED_AT_ONCE = 200  # tables

ColumnKeys = dict[tuple[str, str], int]  # by table and name


def store(
    repository: model.Repository,
    name: str,
    warehouse: Warehouse | None = None,
    path: str = "",
    *,
    origin: str = Repository.Origin.FILES,
    author: User | None = None,
    database: str = "",
    move_from: Warehouse | None = None,
    commands: bool = False,
    variables: str = "",
    text: str = "",
    commit: Mapping[str, str] | None = None,
    polled: bool = False,
    versioned: bool = True,
    guard: Callable[[], object] = lambda: None,
) -> Repository:
    """Store parsed code under this name. A warehouse, database, variables or text that is not given stays.

    `commands` makes its command jobs Tierline's, which later imports keep.
    `text` is a written job as it was typed. Unless `versioned` is false, changed jobs get a version.
    `guard` is called first in the transaction, and raises if the catalog has changed since the parsing.
    On SQLite nothing else can write during the transaction, so do all slow work before calling this.
    """
    with transaction.atomic(), ExitStack() as stack:
        lock_catalog()
        guard()
        stack.enter_context(former_edges.keeping_untraced_loads())
        check_name(name, origin)
        pending.supersede(name)
        found = resolve(repository, name, origin, warehouse, move_from)
        changes: dict[str, object] = {"path": path, "origin": origin, "coverage": asdict(repository.coverage)}
        kept = {"warehouse": found.warehouse, "database": database, "runs_commands": commands}
        kept |= {"variables": variables, "text": text}
        changes |= {key: value for key, value in kept.items() if value}
        written = written_code.read_again(found.specs) if origin != Repository.Origin.WRITTEN else {}
        stored, _ = Repository.objects.update_or_create(name=name, defaults=changes)
        before = set(stored.tables.values_list("pk", flat=True))
        # A command has no author and counts as an admin. A sync or a poll does not: others decide its tables.
        by_admin = origin != Repository.Origin.WAREHOUSE and not polled and placement.may_widen(author)
        tables = _store_tables(stored, found, by_admin)
        jobs = _store_jobs(stored, repository, found)
        if versioned:
            versions.record(stored, {jobs[job.name]: job for job in repository.jobs}, author, commit or {})
        known = Column.objects.filter(table__repositories=stored).order_by()
        columns = {(table, name): pk for table, name, pk in known.values_list("table__name", "name", "pk")}
        _store_edges(stored, repository.edges, tables, columns, jobs)
        _store_computed(stored, repository.computed, tables, columns, jobs)
        manual_edges.reattach()
        for job in stored.jobs.filter(retired=False).exclude(declared={}):
            declarations.link(job, author)
        _store_transfers(stored, [*repository.imports, *repository.exports], tables)
        _store_findings(stored, repository, jobs)
        active.elect()
        catalog_facts.update_copied_columns(before | {*tables.values()})
        store_read_again(written, author)
        if found.warehouse and found.moving:  # last, as the move checks the newly active jobs
            placement.move(found.moving, found.warehouse, move_from, author)
    _delete_unused_tables()
    return stored


def store_read_again(written: Mapping[Repository, model.Repository], author: User | None = None) -> None:
    """Each job keeps the column order that it was written for, so a run still refuses a reordered table."""
    for stored, read in written.items():
        order = stored.jobs.get().column_order
        store(read, stored.name, origin=stored.origin, author=author, versioned=False)
        stored.jobs.update(column_order=order)


def check_name(name: str, origin: str) -> None:
    if Repository.objects.filter(name=name).exclude(origin=origin).exists():
        raise InputError(Message("The name {name} is taken by something else. Give another.", name=name))


def _store_tables(stored: Repository, found: ResolvedTables, by_admin: bool) -> dict[str, int]:
    for table in found.rows.values():
        table.warehouse_id = table.warehouse_id or stored.warehouse_id
    define([(found.rows[name], spec) for name, spec in found.specs.items()], by_admin)
    keys = {name: table.pk for name, table in found.rows.items()}
    stored.tables.filter(registered=False).exclude(pk__in=among(keys.values())).update(retired=True)
    links = Repository.tables.through.objects.filter(repository=stored)
    bulk.replace(links, ["repository", "table"], ((stored.pk, key) for key in keys.values()))
    Table.objects.filter(retired=True, repositories__isnull=False).update(retired=False)
    return keys


def match_jobs(name: str, specs: list[model.Job]) -> list[Job]:
    """For each parsed job, its stored row or else a new one. Nothing is saved."""
    known = {job.name: job for job in Job.objects.filter(repository__name=name)}
    names = {spec.name for spec in specs}
    # A job whose script was only moved or renamed keeps its runs.
    gone = {_text(job.spec): job for job in known.values() if job.name not in names and not job.retired}
    return [known.get(spec.name) or gone.pop(_text(spec), None) or Job(active=False) for spec in specs]


def _store_jobs(stored: Repository, repository: model.Repository, found: ResolvedTables) -> dict[str, int]:
    specs, steps = repository.jobs, _scheduler_nodes(repository.schedule)
    jobs = match_jobs(stored.name, specs)
    edges = defaultdict(list)
    for edge in repository.edges:
        edges[edge.job].append(edge)
    fields = ["name", "definition", "runnable", "retired", "scheduled_by", "column_order"]
    values = attrgetter(*fields)
    before = {job.pk: values(job) for job in jobs if job.pk}
    for job, spec in zip(jobs, specs, strict=True):
        job.repository_id, job.spec, job.retired = stored.pk, spec, False
        job.scheduled_by = steps.get(spec.name, [])
        defined = (table for table in relied_on(spec, edges[spec.name]) if found.rows[table].defined)
        job.column_order = {table: order_of(found.specs[table].columns) for table in defined}
    bulk.save_by_name(stored.jobs.all(), [job for job in jobs if values(job) != before.get(job.pk)], fields)
    keys = {job.name: job.pk for job in jobs}
    stored.jobs.exclude(pk__in=among(keys.values())).update(retired=True)

    def link(links: Any, kind: str) -> None:
        pairs = (
            (keys[spec.name], found.rows[each.table].pk) for spec in specs for each in getattr(spec, kind)
        )
        bulk.replace(links, ["job", "table"], pairs)

    link(Job.reads.through.objects.filter(job__repository=stored), "reads")
    link(Job.writes.through.objects.filter(job__repository=stored, job__retired=False), "writes")
    return keys


def _scheduler_nodes(schedule: list[model.Node]) -> dict[str, list[dict[str, object]]]:
    steps: dict[str, list[dict[str, object]]] = defaultdict(list)
    for node in schedule:
        for job in dict.fromkeys(node.jobs):
            steps[job].append({"flow": node.flow, "name": node.name, "file": node.file, "line": node.line})
    return steps


def _text(job: model.Job) -> tuple[object, ...]:
    return (
        repr(job.writes),
        tuple(statement.sql for statement in job.statements),
        tuple(step.words for step in job.command_steps),
    )


def fitted(edges: Iterable[model.Edge], columns: Container[tuple[str, str]]) -> Iterator[model.Edge]:
    """The edges, with each one that names an unknown column reduced to an edge between its tables."""
    for edge in edges:
        if (not edge.source_column or (edge.source_table, edge.source_column) in columns) and (
            not edge.target_column or (edge.target_table, edge.target_column) in columns
        ):
            yield edge
        else:
            yield replace(edge, source_column="", target_column="", kind="indirect", partial=True)


def _store_edges(
    stored: Repository,
    edges: list[model.Edge],
    tables: dict[str, int],
    columns: ColumnKeys,
    jobs: dict[str, int],
) -> None:
    ends = ["repository", "job", "source_table", "source_column", "target_table", "target_column"]
    plain = ["kind", "expression", "copied", "counted", "partial", "file", "line"]
    values, as_json = attrgetter(*plain), cache(json.dumps)
    wanted = [
        (
            stored.pk,
            jobs.get(edge.job),
            tables[edge.source_table],
            columns.get((edge.source_table, edge.source_column)),
            tables[edge.target_table],
            columns.get((edge.target_table, edge.target_column)),
            edge.digest,
            *values(edge),
            as_json(edge.paths),
        )
        for edge in fitted(edges, columns)
    ]
    staying = ((source, target, digest, text) for _, _, _, source, _, target, digest, _, text, *_ in wanted)
    former_edges.keep_others(stored.edges.all(), staying)
    bulk.replace(stored.edges.all(), [*ends, "digest", *plain, "paths"], wanted)
    detach_retired()


def _store_computed(
    stored: Repository,
    values: list[model.Edge],
    tables: dict[str, int],
    columns: ColumnKeys,
    jobs: dict[str, int],
) -> None:
    plain = ["kind", "expression", "file", "line"]
    rows = (
        (stored.pk, jobs.get(each.job), tables.get(each.source_table), column, *attrgetter(*plain)(each))
        for each in values
        if (column := columns.get((each.target_table, each.target_column)))
    )
    bulk.replace(stored.computed_values.all(), ["repository", "job", "counted_table", "column", *plain], rows)


def detach_retired() -> None:
    """Reduce each edge whose column was dropped to an edge between its tables, marked as partial."""
    retired = Column.with_retired.filter(retired=True)
    edges = Edge.objects.filter(Q(source_column__in=retired) | Q(target_column__in=retired))
    former_edges.keep_edges(edges)
    edges.update(source_column=None, target_column=None, kind="indirect", partial=True)


def _store_transfers(stored: Repository, transfers: list[model.Transfer], tables: dict[str, int]) -> None:
    bulk.replace(
        stored.transfers.all(),
        ["repository", "source", "target", "command", "file", "line", "where", "date_column"],
        (
            (stored.pk, tables[t.source], tables[t.target], t.command, t.file, t.line, t.where, t.date_column)
            for t in transfers
        ),
    )


def _store_findings(stored: Repository, repository: model.Repository, jobs: dict[str, int]) -> None:
    bulk.replace(
        stored.findings.all(),
        ["repository", "code", "severity", "file", "line", "message"],
        ((stored.pk, f.code, f.severity, f.file, f.line, f.message) for f in repository.findings),
    )
    at_line = defaultdict(list)
    for pk, file, number in stored.findings.order_by().values_list("pk", "file", "line"):
        at_line[file, number].append(pk)
    bulk.replace(
        Finding.jobs.through.objects.filter(finding__repository=stored),
        ["finding", "job"],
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


def _delete_unused_tables() -> None:
    """Delete the retired tables that have no description, owner, setting, rule, run or incident."""
    never_run = unreferenced(Job.objects.filter(retired=True), ignoring=[JobVersion, *JOB_LINKS])
    untouched = (
        Table.objects.filter(
            retired=True, description="", owner=None, layer_chosen=False, loaded_through=None
        )
        .filter(subject_area="", shape_chosen=False)
        .exclude(Exists(Column.with_retired.filter(table=OuterRef("pk")).exclude(description="")))
        .exclude(writers__in=Job.objects.exclude(pk__in=never_run))
    )
    unused = unreferenced(untouched, ignoring=[Column, SearchIndex, *JOB_LINKS])
    for batch in batches(
        unused.values_list("pk", flat=True), DELETED_AT_ONCE
    ):  # others can write between batches
        with transaction.atomic():
            lock_catalog()
            former_edges.keep_columns(unused.filter(pk__in=batch))
            unused.filter(pk__in=batch).delete()
