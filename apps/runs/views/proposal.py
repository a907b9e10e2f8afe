"""The pages that preview and confirm a load, a rerun or a resumed plan."""

import uuid
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts import audit
from apps.accounts.permissions import Permission, needs
from apps.base.template_tags import say
from apps.runs import plans, proposals, tasks
from apps.runs.forms import ConfirmForm, LoadForm, RerunForm
from apps.runs.models import Plan
from apps.runs.presentation.plan_grid import Grid
from apps.runs.proposals import PlanRequest, summary
from apps.runs.proposals.drafts import draft
from apps.runs.proposals.warehouse_state import WarehouseState
from apps.runs.versions import write_counts
from apps.runs.views import user_of
from apps.sensitivity.policy import DataPolicy
from apps.sensitivity.redaction import explain
from apps.warehouses.session import WarehouseError
from lineage.messages import InputError


@needs(Permission.RUN)
def load(request: HttpRequest) -> HttpResponse:
    form = LoadForm(request.GET or None)
    return _propose(request, form.plan_request if form.is_valid() else None, {"form": form})


@needs(Permission.RUN)
def rerun(request: HttpRequest) -> HttpResponse:
    form = RerunForm(
        request.GET if "date" in request.GET else None, initial={"table": request.GET.get("table")}
    )
    return _propose(request, form.plan_request if form.is_valid() else None, {"form": form, "rerun": True})


@needs(Permission.RUN)
def resume(request: HttpRequest, pk: int) -> HttpResponse:
    plan = get_object_or_404(Plan, pk=pk)
    return _propose(request, PlanRequest(plan.first, plan.last, plan.table, resumes=plan), {"resumed": plan})


def _propose(request: HttpRequest, plan_request: PlanRequest | None, context: dict[str, Any]) -> HttpResponse:
    """Shows the plan. Confirming plans again, since the warehouse may have moved on while it was read."""
    if plan_request:
        try:
            warehouses, confirming = proposals.warehouses_for(plan_request), request.method == "POST"
            with write_counts.unrecorded([] if confirming else warehouses):
                states = [proposals.read_warehouse(each, plan_request, timezone.now()) for each in warehouses]
                if confirming and (started := _confirm(request, states, plan_request)):
                    return redirect(started)
                context |= _preview(request, states, plan_request)
        except InputError as error:
            messages.error(request, say(error.message))
        except WarehouseError as error:
            messages.error(request, explain(error, DataPolicy.of(request)))
    return render(request, "runs/proposal.html", context)


def _confirm(request: HttpRequest, states: list[WarehouseState], plan_request: PlanRequest) -> Plan | None:
    """A plan that was started, unless some warehouse's plan must be shown again."""
    form, started = ConfirmForm(request.POST), []
    if not form.is_valid():
        messages.error(request, _("Nothing was started. Read the plan, and confirm it again."))
        return None
    for found in states:
        try:
            plan, _refusal = plans.start(
                found, plan_request, timezone.now(), user=user_of(request), **form.cleaned_data
            )
        except plans.PlanChanged:
            text = _("The plan for {name} has changed since you saw it, and was not started. Read it again.")
            messages.warning(request, text.format(name=found.warehouse))
        except plans.PlanRefused:
            messages.error(
                request,
                _("The plan for {name} was refused. The reasons are below.").format(name=found.warehouse),
            )
        except InputError as error:
            messages.error(request, error.message.say(_))
        else:
            tasks.wake(plan.runs.all())
            audit.record(request, audit.Verb.RAN, plan.audit_message, plan.get_absolute_url())
            started.append(plan)
    return started[-1] if len(started) == len(states) else None


def _preview(request: HttpRequest, states: list[WarehouseState], plan_request: PlanRequest) -> dict[str, Any]:
    made = [
        (proposal, draft(proposal, plan_request))
        for proposal in (proposals.propose(each, plan_request) for each in states)
    ]
    runs = [each.run for _proposal, drafts in made for each in drafts]
    refusals = [proposal.plan.refusal for proposal, _drafts in made if proposal.plan.refusal]
    reasons = [reason for refusal in refusals for reason in refusal.reasons]
    named = {name for reason in reasons for key, name in reason.values if key in ("job", "other")}
    shown = " ".join(plans.fingerprint(*each) for each in made)
    return {
        "plan_request": plan_request,
        "count": len(runs),
        "grid": Grid({run.table for run in runs}, (run.date for run in runs), request.GET).fill(runs),
        "times": [
            (each.warehouse_state.warehouse, summary.time_needed(each.warehouse_state, some))
            for each, some in made
            if some
        ],
        "facts": [
            fact for proposal, drafts in made for fact in summary.facts(proposal, drafts, plan_request)
        ],
        "absent": [
            (each.warehouse_state.warehouse, names)
            for each, some in made
            if (names := sorted(summary.absent_tables(each, some)))
        ],
        "reasons": reasons,
        "wrong": [name for refusal in refusals for name in refusal.wrong],
        "undated": [name for found in states for name, why in found.holds.items() if why in reasons],
        "unaccepted": [
            found.jobs[name] for found in states for name, why in found.unaccepted.items() if why in reasons
        ],
        "named_jobs": [job for found in states for name, job in found.jobs.items() if name in named],
        "confirm": ConfirmForm(initial={"key": uuid.uuid4(), "safe_part": bool(refusals), "shown": shown}),
    }
