"""Incidents for unattended imports: one that waits for a person or has failed, and a failing poll."""

import datetime as dt
from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Max
from django.utils import timezone

from apps.alerts import incidents
from apps.alerts.models import Incident
from apps.base.changes import joined
from apps.catalog.models import Table
from apps.etl.imports import uploads
from apps.etl.models import GitSource, Import
from apps.warehouses.models import Warehouse
from lineage.messages import Message


class Problem(NamedTuple):
    cause: str
    repository: str
    title: Message
    evidence: Message | str
    subject: str = ""  # the table or column that it is about


def review(now: dt.datetime) -> None:
    """Each problem opens one incident. It does not open again if someone resolves it by hand."""
    known = Incident.objects.filter(kind=Incident.Kind.IMPORT)
    opened = set(known.unresolved().values_list("cause", flat=True))
    problems = {each.cause: each for each in _problems()}
    for cause in opened - problems.keys():
        incidents.resolve_incident(cause, now)
    for cause in problems.keys() - opened:
        problem = problems[cause]
        if known.filter(cause=cause).exists():
            continue
        table, warehouse = _subject_of(problem)
        if table:
            incidents.open_incident(
                cause,
                table,
                timezone.localdate(now),
                problem.title,
                problem.evidence,
                now,
                reads=(),
                kind=Incident.Kind.IMPORT,
                severity=Incident.Severity.WARNING,
                warehouse=warehouse,
            )


def _problems() -> Iterator[Problem]:
    for source in GitSource.objects.exclude(failing_since=None).select_related("repository"):
        name = source.repository.name
        title = Message("The git branch of {name} cannot be polled", name=name)
        yield Problem(f"poll:{source.pk}:{source.failing_since}", name, title, source.error or "")
    imports = Import.objects.defer("reading")
    for row in imports.filter(unattended=True, state=Import.State.READY):
        changes = uploads.breaking_changes_of(row)
        title = Message("An import of {name} would break something, and waits for a person", name=row.name)
        lines = [
            Message("{file}:{line}: {cause}", file=each.file, line=each.line, cause=each.message)
            for each in changes
        ]
        evidence = joined(lines, "\n")
        yield Problem(f"import:{row.pk}", row.name, title, evidence, changes[0].subject if changes else "")
    # CI hears of a failure itself. A polled commit's failure matters until another import has been read.
    ended = Import.objects.exclude(state__in=[Import.State.WAITING, Import.State.RUNNING])
    latest = ended.filter(name__in=GitSource.objects.values("repository__name")).values("name").order_by()
    failed = imports.filter(polled=True, state=Import.State.FAILED)
    for row in failed.filter(pk__in=latest.annotate(last=Max("pk")).values("last")):
        title = Message("The latest commit of {name} could not be imported", name=row.name)
        yield Problem(f"import:{row.pk}:failed", row.name, title, row.error or "")


def _subject_of(problem: Problem) -> tuple[Table | None, Warehouse | None]:
    """The table that breaks. With none it is about the warehouse, though every incident needs some table."""
    tables = Table.objects.filter(retired=False).exclude(kind__in=Table.OUTSIDE)
    if named := tables.filter(name__in=[problem.subject, problem.subject.rpartition(".")[0]]).first():
        return named, None
    table = tables.filter(repositories__name=problem.repository).first() or tables.first()
    return table, table.find_warehouse() if table else None
