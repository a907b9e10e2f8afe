"""The pages that list, add, edit and test source databases."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from apps.accounts import audit
from apps.accounts.permissions import Permission, needs
from apps.base.changes import compare
from apps.base.forms import post_locks
from apps.base.views.removals import if_gone
from apps.warehouses.audit_fields import source_fields
from apps.warehouses.forms.sources import SourceForm
from apps.warehouses.models import SourceDatabase
from apps.warehouses.sources.queries import problem_with
from lineage.messages import Message


@needs(Permission.ADMINISTER)
def sources(request: HttpRequest) -> HttpResponse:
    return render(request, "warehouses/sources.html", {"sources": SourceDatabase.objects.all()})


@needs(Permission.ADMINISTER)
@sensitive_post_parameters("password", "address")
def edit(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    return _test(request, pk) if "test" in request.POST else _edit(request, pk=pk)


def _test(request: HttpRequest, pk: int | None) -> HttpResponse:
    form = SourceForm(request.POST, instance=None if pk is None else get_object_or_404(SourceDatabase, pk=pk))
    errors = " ".join(str(error) for errors in form.errors.values() for error in errors)
    return render(request, "warehouses/check.html", {"problem": errors or problem_with(form.instance)})


@post_locks(SourceDatabase, "pk")
def _edit(request: HttpRequest, pk: int | None) -> HttpResponse:
    source = None if pk is None else get_object_or_404(SourceDatabase, pk=pk)
    name, before = (source.name, source_fields(source)) if source else ("", {})
    form = SourceForm(request.POST or None, instance=source)
    if not form.is_valid():
        return render(request, "warehouses/source.html", {"form": form, "source": source, "name": name})
    saved = form.save()
    if source:
        what = Message("Changed the source {name}", name=name)
        audit.record_changes(request, what, compare(before, source_fields(saved)))
    else:
        what = Message("Added the source {name} at {address}", name=saved, address=saved.address)
        audit.record(request, audit.Verb.CHANGED, what)
    messages.success(request, _("Saved {name}.").format(name=saved))
    return redirect("warehouses:sources")


@needs(Permission.ADMINISTER)
@require_POST
def check(request: HttpRequest, pk: int) -> HttpResponse:
    problem = problem_with(get_object_or_404(SourceDatabase, pk=pk))
    return render(request, "warehouses/check.html", {"problem": problem})


@needs(Permission.ADMINISTER)
@require_POST
@if_gone("warehouses:sources")
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    source = get_object_or_404(SourceDatabase, pk=pk)
    source.delete()
    audit.record(request, audit.Verb.CHANGED, Message("Removed the source {name}", name=source))
    messages.success(request, _("Removed the source {name}").format(name=source))
    return redirect("warehouses:sources")
