"""The page where people write and edit jobs."""

from typing import Any, cast

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from apps.accounts import audit
from apps.accounts.models import User
from apps.accounts.permissions import Permission, needs
from apps.base.changes import Fields, Withheld, compare
from apps.catalog.models import Table
from apps.etl.forms import JobForm
from apps.etl.jobs import descriptions, written_jobs
from apps.etl.models import Job, Repository
from lineage.messages import InputError, Message


@needs(Permission.CHANGE_SQL)
@sensitive_post_parameters()
def write_job(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    """Write a new job or edit a written one. An imported job is copied, as an import would undo the edit."""
    job = get_object_or_404(Job, pk=pk) if pk else None
    form = form_for(request, job)
    context: dict[str, Any] = {"job": job, "form": form}
    if form.is_valid():
        data = form.cleaned_data
        draft = written_jobs.draft(data["name"], data["sql"], data["database"], data["client"])
        if "save" in request.POST and request.POST.get("checked", form.digest) != form.digest:
            context |= {**_checked(draft), "unsaved": True}
        elif "save" in request.POST:
            before = _audit_fields(job) if job and job.written else {}
            try:
                saved = written_jobs.save(draft, data["database"], cast(User, request.user), data["edited"])
            except InputError as error:
                form.add_error(None, error.message.say(_))
            else:
                messages.success(request, _("Saved {name}.").format(name=saved.name))
                if draft.unchecked:
                    messages.warning(request, draft.unchecked.say(_))
                what = Message("Saved the SQL of the job {name}", name=saved.name)
                changes = compare(before, _audit_fields(Job.objects.get(pk=saved.pk)))
                audit.record_changes(request, what, changes, saved.get_absolute_url())
                return redirect(saved)
        else:
            context |= _checked(draft)
    return render(request, "etl/job_edit.html", context)


def form_for(request: HttpRequest, job: Job | None) -> JobForm:
    form = JobForm(request.POST or None, initial=_initial(job) if job else {})
    form.fields["name"].disabled = bool(job and job.written)
    return form


def _initial(job: Job) -> dict[str, Any]:
    spec = job.spec
    if job.repository and job.written:
        own = job.repository
        edited = written_jobs.latest_number(job)
        return {
            "name": job.name,
            "sql": own.text,
            "database": own.database,
            "client": spec.client,
            "edited": edited,
            "retired": job.retired,
        }
    sql = "\n".join(f"{statement.sql};" for statement in spec.statements)
    return {"name": f"{job.name}-copy", "sql": sql, "database": spec.database, "client": spec.client}


def _audit_fields(job: Job) -> Fields:
    written = _initial(job)
    return {
        Message("SQL"): Withheld(written["sql"]),
        Message("Database"): written["database"],
        Message("Engine"): written["client"],
        Message("Retired"): job.retired,
    }


def _checked(draft: written_jobs.WrittenJob) -> dict[str, Any]:
    if draft.refusal:
        return {"draft": draft}
    rivals = Job.objects.filter(active=True, writes__name__in=[write.table for write in draft.job.writes])
    return {
        "draft": draft,
        "writes": [(write.table, descriptions.describe_write(write)) for write in draft.job.writes],
        "reads": [
            (read.table, descriptions.describe_read(read, _dated(draft, read.table)))
            for read in draft.job.reads
        ],
        "rivals": rivals.exclude(repository__name=draft.name).distinct(),
    }


def _dated(draft: written_jobs.WrittenJob, name: str) -> Table:
    spec = draft.repository.tables.get(name)
    return Table(name=name, date_keys=spec.date_keys if spec else {})


@needs(Permission.CHANGE_SQL)
@require_POST
def retire_job(request: HttpRequest, pk: int) -> HttpResponse:
    written = get_object_or_404(Repository, jobs=pk, origin=Repository.Origin.WRITTEN)
    if written.jobs.filter(retired=False).exists():
        written_jobs.retire(written)
        audit.record(request, audit.Verb.CHANGED, Message("Retired the job {name}", name=written))
    messages.success(request, _("The job is retired. To bring it back, edit and save it."))
    return redirect("overview:job", pk)
