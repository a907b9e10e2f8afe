"""The page that skips dates."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts import audit
from apps.accounts.permissions import Permission, needs
from apps.base.template_tags import say
from apps.runs import tasks
from apps.runs.forms import RerunForm
from apps.runs.models import Run
from apps.runs.plans import skips
from apps.runs.views import user_of
from apps.sensitivity.policy import DataPolicy
from apps.sensitivity.redaction import explain
from apps.warehouses.session import WarehouseError
from lineage.messages import InputError


@needs(Permission.RUN)
def skip(request: HttpRequest) -> HttpResponse:
    return _skip(request, request.GET.dict())


@needs(Permission.RUN)
def skip_for_run(request: HttpRequest, pk: int) -> HttpResponse:
    table, date = skips.holding_up(get_object_or_404(Run, pk=pk))
    return _skip(request, {"table": table, "date": date})


def _skip(request: HttpRequest, initial: dict[str, str]) -> HttpResponse:
    form = RerunForm(request.POST or None, initial=initial)
    if form.is_valid() and (table := form.plan_request.table):
        first, last = form.plan_request.first, form.plan_request.last
        try:
            plan = skips.skip(table, first, last, user_of(request), timezone.now())
        except InputError as error:
            form.add_error(None, say(error.message))
        except WarehouseError as error:
            form.add_error(None, explain(error, DataPolicy.of(request)))
        else:
            audit.record(
                request, audit.Verb.RAN, skips.audit_message(table, first, last), table.get_absolute_url()
            )
            messages.success(request, _("The skip is recorded."))
            if plan:
                tasks.wake(plan.runs.all())
            return redirect(plan or table)
    return render(request, "runs/skip.html", {"form": form})
