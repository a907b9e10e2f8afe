"""A job's facts, a table's jobs, and the buttons that make a job active or overrule its findings."""

from typing import Any

from django.contrib import messages
from django.db import transaction
from django.db.models import F, Min, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from apps.accounts import audit
from apps.accounts.permissions import Permission, needs
from apps.catalog.definitions import lock_catalog
from apps.catalog.models import Table
from apps.etl.forms import PeriodForm
from apps.etl.jobs import active, descriptions, overrules, periods, versions
from apps.etl.models import Job, Transfer
from lineage.messages import InputError, Message

READERS_SHOWN = 20


def job_context(request: HttpRequest, pk: int) -> dict[str, Any]:
    """What this app shows on the job's page. `apps.overview` adds the cards of the higher apps."""
    job = get_object_or_404(Job.objects.select_related("repository"), pk=pk)
    spec = job.spec
    names = [*(read.table for read in spec.reads), *(write.table for write in spec.writes)]
    # A retired job may name tables that are gone too.
    tables = {name: Table(name=name) for name in names}
    tables |= Table.objects.select_related("layer").in_bulk(names, field_name="name")
    rivals = Job.objects.filter(writes__in=job.writes.all(), retired=False).exclude(pk=pk)
    exports = Transfer.objects.filter(source__writers=job).select_related("source", "target")
    return {
        "job": job,
        "spec": spec,
        "period": periods.describe(spec),
        "period_in_code": periods.is_in_code(job),
        "writes": [
            (tables[write.table], descriptions.describe_write(write), write.path) for write in spec.writes
        ],
        "reads": [
            (tables[read.table], descriptions.describe_read(read, tables[read.table])) for read in spec.reads
        ],
        "statements": [(statement, descriptions.formatted(statement.sql)) for statement in spec.statements],
        "rivals": _listed(Job.objects.filter(pk__in=rivals)),
        "findings": job.findings.all(),
        "exports": descriptions.with_differences(exports),
        **_history(job, request.GET.get("version", "")),
    }


def _history(job: Job, asked: str) -> dict[str, object]:
    """Every version, and what one of them changed: the one asked for, or the latest."""
    listed = list(job.versions.select_related("author").defer("sql"))
    if not listed:
        return {}
    shown = next((each for each in listed if str(each.number) == asked), listed[0])
    earlier = job.versions.filter(number__lt=shown.number).first()
    return {"versions": listed, "shown": shown, "diff": earlier and versions.diff(earlier.sql, shown.sql)}


@needs(Permission.CHANGE_SQL)
@require_POST
def choose_job(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=pk)
    try:
        left = active.choose(job, timezone.now())
    except InputError as error:
        messages.error(request, error.message.say(_))
    else:
        messages.success(request, _("This is now the active job. Later imports keep the choice."))
        what = Message("Made {name} the active job", name=job.name)
        if not (job.active and job.chosen_at):  # `job` still has its state from before the choice
            audit.record(request, audit.Verb.CHANGED, what, job.get_absolute_url())
        if left:
            text = _("No active job loads these any more: {tables}.")
            messages.warning(request, text.format(tables=", ".join(table.name for table in left)))
    return redirect(job)


@needs(Permission.CHANGE_SQL)
@require_POST
def withdraw_job(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=pk)
    if job.chosen_at:
        active.withdraw(job)
        what = Message("Undid the choice of the job {name}", name=job.name)
        audit.record(request, audit.Verb.CHANGED, what, job.get_absolute_url())
    messages.success(request, _("The repository decides again which job is active."))
    return redirect(job)


@needs(Permission.CHANGE_SQL)
@require_POST
def overrule_findings(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=pk)
    before = job.overruled
    try:
        overrules.overrule(job, request.POST.getlist("finding"))
    except InputError as error:
        messages.error(request, error.message.say(_))
        return redirect(job)
    if job.runnable:
        what = Message("Overruled the findings of the job {name}", name=job.name)
    else:
        what = Message("Let its findings stop the job {name} again", name=job.name)
    if job.overruled != before:
        audit.record(request, audit.Verb.CHANGED, what, job.get_absolute_url())
    return redirect(job)


@needs(Permission.CHANGE_SQL)
@transaction.atomic
def job_period(request: HttpRequest, pk: int) -> HttpResponse:
    if request.method == "POST":
        lock_catalog()  # before the job is read, so that the form sees a colleague's change
    job = get_object_or_404(Job, pk=pk)
    form = PeriodForm(request.POST or None, job.spec)
    if not form.is_valid():
        return render(request, "etl/job_period.html", {"job": job, "form": form})
    try:
        periods.choose(job, form.cleaned_data["period"], form.fires_on)
    except InputError as error:
        messages.error(request, error.message.say(_))
        return redirect(job)
    what = Message("Changed the period of the job {name}", name=job.name)
    audit.record_changes(request, what, form.changes, job.get_absolute_url())
    messages.success(request, _("Saved.") if job.active else _("Saved. It runs once you make it active."))
    return redirect(job)


def table_jobs(request: HttpRequest, name: str) -> HttpResponse:
    return HttpResponse(jobs_card(request, get_object_or_404(Table, name=name)))


def jobs_card(request: HttpRequest, table: Table) -> str:
    """The jobs that load or read a table, for its page."""
    # A job's row is large, so only those that are shown are read.
    links = Job.reads.through.objects.filter(table=table).order_by("job")  # a retired job has no links
    context = {
        "table": table,
        "writers": sorted(table.writers.all(), key=lambda job: (not job.active, job.retired)),
        "readers": _listed(Job.objects.filter(pk__in=links.values("job")[:READERS_SHOWN])),
        "more": max(links.count() - READERS_SHOWN, 0),
    }
    return render_to_string("etl/table_jobs.html", context, request)


def _listed(jobs: QuerySet[Job]) -> QuerySet[Job]:
    """The jobs, in the order of the layers that they write."""
    return jobs.annotate(tier=Min("writes__layer__position")).order_by(
        F("tier").asc(nulls_last=True), "name", "pk"
    )
