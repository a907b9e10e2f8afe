"""Export tasks: dates that a target has wrong, where the export appends or another scheduler runs it."""

import datetime as dt
from collections.abc import Collection

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from apps.alerts.incidents import open_incident, resolve_incident
from apps.alerts.models import Incident
from apps.catalog.models import Table
from apps.etl.models import Job
from apps.runs import job_effects
from apps.runs.models import Checkpoint, ExportTask, Version
from apps.runs.versions import dates as version_dates
from apps.runs.versions import repairs
from lineage.messages import InputError, Message

CAUSE = "export:"


def targets_of(job: Job) -> QuerySet[Table]:
    return Table.objects.filter(name__in=job_effects.exported_as(job.spec))


def add(dates: Collection[tuple[Job, dt.date]], unattended: bool, now: dt.datetime) -> None:
    """Store a plan's pending exports. Whoever starts a rerun sees its external ones, and gets no alert."""
    for job, date in dates:
        _task, new = ExportTask.objects.get_or_create(job=job, date=date)
        if new and (unattended or not job.external):
            target = targets_of(job)[0]
            title = Message("{table} must be exported again", table=target)
            evidence = Message(
                "It keeps the old rows of {date} until someone exports them again, under “Exports to "
                "repeat” on the Runs page.",
                date=date,
            )
            warning = Incident.Severity.WARNING
            open_incident(f"{CAUSE}{job.pk}", target, date, title, evidence, now, reads=(), severity=warning)
    if dates:
        repairs.note_readers()  # before the rule passes, which would resolve its incident


def is_ready(task: ExportTask) -> bool:
    """Whether the tables that it exports have been rebuilt."""
    reads = {read.table: read for read in task.job.spec.reads}
    stale = Version.objects.stale().touched().filter(table__name__in=reads).select_related("table")
    return not any(job_effects.in_window(reads[each.table.name], task.date, each.date) for each in stale)


def earlier_versions(task: ExportTask) -> dict[str, str]:
    """The undated tables that have moved on from the task's date, each with its copy of that date, or ""."""
    found = {}
    for table in task.job.reads.filter(loaded_through__gt=task.date):
        version = version_dates.latest(version_dates.job_of(table), task.date)
        copies = table.checkpoints.filter(state=Checkpoint.State.KEPT, date=version)
        found[table.name] = copies.values_list("copy", flat=True).first() or ""
    return found


@transaction.atomic
def tick_off(task: ExportTask, now: dt.datetime) -> None:
    """A person has brought the target up to date for the task's date."""
    if not is_ready(task):
        raise InputError(Message("Its tables are not rebuilt yet, so it would export the old rows."))
    for target in targets_of(task.job):
        done = {"stale_in": None, "loaded_at": now, "interrupted": False}
        Version.objects.update_or_create(table=target, date=task.date, defaults=done)
    ExportTask.objects.filter(pk=task.pk).delete()
    review(now)
    repairs.review(now)


def review(now: dt.datetime) -> None:
    """Forget the tasks whose date is no longer wrong or whose job is gone, and resolve their incidents."""
    for job in Job.objects.filter(Exists(ExportTask.objects.filter(job=OuterRef("pk")))):
        wrong = Version.objects.stale().filter(table__in=targets_of(job) if job.active else ())
        job.export_tasks.exclude(date__in=wrong.values("date")).delete()
    for cause in (
        Incident.objects.unresolved().filter(cause__startswith=CAUSE).values_list("cause", flat=True)
    ):
        if not ExportTask.objects.filter(job=int(cause.removeprefix(CAUSE))).exists():
            resolve_incident(cause, now)


def audit_message(task: ExportTask) -> Message:
    return Message("Ticked off the export of {date} by {job}", date=task.date, job=task.job)
