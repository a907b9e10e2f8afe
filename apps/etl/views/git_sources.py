"""The page where an admin gives a git branch to poll."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from apps.accounts import audit
from apps.accounts.permissions import Permission, needs
from apps.base.forms import post_locks
from apps.base.views.removals import if_gone
from apps.etl.forms import GitSourceForm
from apps.etl.imports import polls
from apps.etl.models import GitSource, Import
from lineage.messages import Message


@needs(Permission.ADMINISTER)
@sensitive_post_parameters()
@post_locks(GitSource, "pk")
def git_source(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    source = get_object_or_404(GitSource, pk=pk) if pk else None
    form = GitSourceForm(request.POST or None, instance=source)
    if form.is_valid():
        changes, saved = form.changes, form.save()
        polls.restart(saved, form.changes_reading, timezone.now())
        what = Message("Saved the git branch of {name}", name=saved.repository)
        audit.record_changes(request, what, changes, saved.get_absolute_url())
        messages.success(request, _("Saved. A worker polls the branch in a few seconds."))
        return redirect(saved)
    imports = Import.objects.filter(polled=True).defer("reading", "preview")
    context = {
        "form": form,
        "source": source,
        "last": source and imports.filter(name=source.repository.name).first(),
        "sources": GitSource.objects.select_related("repository"),
    }
    return render(request, "etl/git_source.html", context)


@needs(Permission.ADMINISTER)
@require_POST
@if_gone("etl:new_git_source")
def stop_polling(request: HttpRequest, pk: int) -> HttpResponse:
    source = get_object_or_404(GitSource, pk=pk)
    source.delete()
    audit.record(request, audit.Verb.CHANGED, Message("Stopped polling {name}", name=source.repository))
    messages.success(request, _("The branch is no longer polled. Its tables and jobs stay."))
    return redirect("etl:new_git_source")
