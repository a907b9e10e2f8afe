"""Loads that lineage could not follow column by column: any column of the source may reach the target."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q

from apps.base.bulk import among, batches
from apps.catalog.models import Column, Table
from apps.etl import job_definitions
from apps.etl.models import Edge, Finding, Job
from lineage.model import Statement
from lineage.sql.formulas import digest
from lineage.sql.names import short_name, unquoted
from lineage.sql.parse import SqlParseError, tokenize


class UntracedLoad(NamedTuple):
    source: str
    target: str
    job: int | None
    sql: str | None  # the job's or the view's
    columns: list[str]  # the target's columns whose sources are unknown

    @property
    def digest(self) -> str:
        return _digest(self.sql)

    def has_code(self, sql: str | None) -> bool:
        return sql == self.sql or _digest(sql) == self.digest


def loads() -> list[UntracedLoad]:
    unparsed = set(_unparsed())
    found = sorted(_doubtful() | unparsed, key=str)
    columns = defaultdict(list)
    traced: set[tuple] = set()
    for batch in batches({target for _, target, _ in found}):
        dating = dict(Table.objects.filter(name__in=batch).values_list("name", "date_keys"))
        for table, name in Column.objects.filter(table__name__in=batch).values_list("table__name", "name"):
            if name not in dating[table]:
                columns[table].append(name)
        traced.update(_traced(batch))
    code = _code(found)
    return [
        UntracedLoad(
            source,
            target,
            job,
            code.get(job or target),
            [
                name
                for name in columns[target]
                if (source, target, job) in unparsed or (job, target, name) not in traced
            ],
        )
        for source, target, job in found
    ]


def without_code(earlier: list[UntracedLoad]) -> list[UntracedLoad]:
    """The earlier loads whose job, view or transfer has since been removed or changed."""
    code = _code([load[:3] for load in earlier])
    joined: set[tuple[str, str]] = set()
    for batch in batches({load.target for load in earlier if not load.job}):
        edges = Edge.objects.filter(job=None, target_table__name__in=batch)
        edges = edges.filter(Q(observed_in="") | Q(source_column=None))
        joined.update(edges.values_list("source_table__name", "target_table__name"))
    return [
        load
        for load in earlier
        if not load.has_code(code.get(load.job or load.target)) or not (load.job or load[:2] in joined)
    ]


def _traced(targets: Collection[str]) -> Iterable[tuple]:
    """The job, table and column of each edge. A fully traced statement does not vouch for a partial one."""
    edges = Edge.objects.filter(target_table__name__in=targets).exclude(job=None)
    partial = Edge.objects.filter(job=OuterRef("job"), target_table=OuterRef("target_table"), partial=True)
    # An edge with a digest and no column was traced, and has only lost its column since.
    partial = partial.filter(Q(digest="") | Q(target_column__isnull=False))
    edges = edges.filter(Q(partial=True) | ~Exists(partial), target_column__isnull=False)
    return edges.values_list("job", "target_table__name", "target_column__name")


def _doubtful() -> set[tuple[str, str, int | None]]:
    """The source, target and job of each load whose edges may be incomplete."""
    by_column = Edge.objects.filter(
        source_table=OuterRef("source_table"),
        target_table=OuterRef("target_table"),
        target_column__isnull=False,
    ).exclude(repository=None, author=None)  # code or a person can vouch for a copy, and a run cannot
    outside = Table.objects.filter(kind__in=Table.OUTSIDE)
    blind_copy = Q(target_column=None) & ~Exists(by_column)
    doubts = [  # one query for each, since combined they would use no index
        Q(partial=True),
        Q(repository=None, source_column=None),
        Q(source_table__in=outside) & blind_copy,
        Q(target_table__in=outside) & blind_copy,
    ]
    unread = Job.objects.filter(
        ~Exists(Edge.objects.filter(job=OuterRef("pk"))) | Q(findings__code="parse_error"), retired=False
    )
    found = set(unread.values_list("reads__name", "writes__name", "pk"))
    for doubt in doubts:
        found.update(
            Edge.objects.filter(doubt).values_list("source_table__name", "target_table__name", "job")
        )
    return {(source, target, job) for source, target, job in found if source and target and source != target}


def _unparsed() -> Iterator[tuple[str, str, int | None]]:
    """A statement that does not parse may read any table that it names, and fill any column."""
    errors = defaultdict(list)
    findings = Finding.objects.filter(code="parse_error", jobs__retired=False)
    for job, file, line in findings.values_list("jobs", "file", "line"):
        errors[job].append((file, line))
    if not errors:
        return
    tables = defaultdict(set)  # by full name and by short name
    for name in Table.objects.exclude(kind__in=Table.OUTSIDE).values_list("name", flat=True):
        tables[name].add(name)
        tables[short_name(name)].add(name)
    jobs, writes = Job.objects.filter(pk__in=among(errors)), defaultdict(set)
    for job, name in jobs.filter(writes__isnull=False).values_list("pk", "writes__name"):
        writes[job].add(name)
    for job, definition in jobs.values_list("pk", "definition"):
        for each in _statements(definition):
            lines = range(each.line, each.line + each.sql.count("\n") + 1)
            if any(file == each.file and line in lines for file, line in errors[job]):
                words = re.findall(r"\w+(?:\.\w+)?", unquoted(each.sql))
                named = {name for word in words for name in tables.get(word, ())}
                targets = named & writes[job] or writes[job]  # else it fills a scratch table
                yield from ((source, target, job) for source in named for target in targets - {source})


def _code(found: Collection[tuple[str, str, int | None]]) -> dict[int | str, str]:
    """The SQL of each job by its key, and of each view by its name."""
    code: dict[int | str, str] = {}
    if keys := {job for _, _, job in found if job}:
        jobs = Job.objects.filter(pk__in=among(keys), retired=False)
        for key, definition in jobs.values_list("pk", "definition").iterator():
            code[key] = "\n;".join(each.sql for each in _statements(definition))
    for batch in batches({target for _, target, job in found if not job}):
        views = Table.objects.filter(name__in=batch, kind=Table.Kind.VIEW)
        code |= dict(views.values_list("name", "ddl"))
    return code


def _statements(definition: job_definitions.JobDefinition) -> tuple[Statement, ...]:
    return job_definitions.load(definition).statements if definition else ()


@lru_cache(maxsize=2000)  # a job has a load for each table that it reads
def _digest(sql: str | None) -> str:
    """A digest of the tokens and not of the syntax tree, since the SQL may not parse."""
    if sql is None:
        return ""
    with suppress(SqlParseError):
        words = (sql[token.start : token.end + 1] for token in tokenize(sql))
        return digest(*(word if word[-1:] in "'\"" else word.lower() for word in words))
    return digest(*sql.split())
