"""A plan's page, from which it is cancelled or discarded."""

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from apps.accounts import audit
from apps.accounts.permissions import Permission, needs
from apps.alerts.models import Incident
from apps.base.template_tags import say
from apps.catalog.models import Table
from apps.runs import plans, tasks
from apps.runs.models import Plan, Run
from apps.runs.plans import discards
from apps.runs.presentation import changes
from apps.runs.presentation.plan_grid import Grid
from apps.runs.proposals import summary
from apps.runs.versions import rewound
from apps.runs.views import RECENT, user_of
from apps.sensitivity.policy import DataPolicy
from apps.sensitivity.redaction import explain
from apps.warehouses.session import WarehouseError
from lineage.messages import InputError


def plan(request: HttpRequest, pk: int) -> HttpResponse:
    related = ("table", "replaced_by__table", "started_by", "cancelled_by")
    plan = get_object_or_404(Plan.objects.select_related(*related), pk=pk)
    runs = plan.runs.select_related("table").defer("table__ddl")
    tables = Table.objects.filter(pk__in=runs.values("table")).select_related("layer").defer("ddl")
    grid = Grid(tables, runs.order_by().values_list("date", flat=True).distinct(), request.GET)
    in_view = runs.filter(Q(date__in=grid.dates_in_view) | Q(date=None), table__in=list(grid.tables))
    trouble = runs.filter(Q(state__in=[Run.State.FAILED, Run.State.HELD]) | Q(failed_rules__gt=0))
    incidents = Incident.objects.of_tables().filter(
        Q(table=plan.table_id, date__within=(plan.first, plan.last))
        | Q(table__in=runs.values("table"), cause__startswith=rewound.CAUSE, resolved_at=None),
        Q(resolved_at=None) | Q(resolved_at__gte=plan.started_at),
    )
    progress = plans.progress(plan)
    polled = request.headers.get("HX-Trigger") == "live"  # the figures wait for the last poll
    context = {
        "plan": plan,
        "progress": progress,
        "figures": None
        if polled and progress.unfinished
        else changes.card(changes.of_plan(plan), DataPolicy.of(request)),
        "rewound": rewound.of_plan(plan) if progress.unfinished or progress.stopped else [],
        "discardable": discards.can_discard(plan),
        "trouble": trouble[:RECENT],
        "incidents": incidents,
        "grid": grid.fill(in_view),
        "exports": summary.exports(_changed(plan)),
    }
    return render(request, "runs/plan.html", context)


def _changed(plan: Plan) -> set[str]:
    loaded = Table.objects.filter(writers__in=plan.runs.values("job")).values_list("name", flat=True)
    return {*loaded, plan.table.name} if plan.table else set(loaded)


@needs(Permission.RUN)
@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    plan = get_object_or_404(Plan, pk=pk)
    plans.cancel(plan, user_of(request), timezone.now())
    audit.record(request, audit.Verb.RAN, plans.cancel_audit_message(plan), plan.get_absolute_url())
    return redirect(plan)


@needs(Permission.RUN)
def discard(request: HttpRequest, pk: int) -> HttpResponse:
    plan = get_object_or_404(Plan, pk=pk)
    if request.method == "POST":
        try:
            recovery = discards.discard(plan, user_of(request), timezone.now())
        except InputError as error:
            messages.error(request, say(error.message))
        except WarehouseError as error:
            messages.error(request, explain(error, DataPolicy.of(request)))
        else:
            audit.record(request, audit.Verb.RAN, discards.audit_message(plan), plan.get_absolute_url())
            messages.success(request, _("The plan is discarded."))
            if recovery:
                tasks.wake(recovery.runs.all())
            return redirect(recovery or plan)
    return render(request, "runs/discard.html", {"plan": plan})
