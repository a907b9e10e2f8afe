"""Waiting for the warehouse."""

from functools import partial
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.accounts import audit
from apps.accounts.permissions import Permission, needs
from apps.base.template_tags import say
from apps.checks import errands, history, samples, tasks, visibility
from apps.checks.forms import DateForm
from apps.checks.models import Errand, Result, Rule
from apps.checks.views.rules import RESULTS
from apps.sensitivity.policy import DataPolicy
from lineage.messages import InputError, Message


@needs(Permission.RUN)
@require_POST
def check(request: HttpRequest, pk: int) -> HttpResponse:
    rule, form = get_object_or_404(Rule, pk=pk), DateForm(request.POST)
    if not form.is_valid():
        messages.error(request, str(form.errors["date"][0]))
        return redirect(rule)
    question = {"date": form.cleaned_data["date"].isoformat(), "rule": rule.pk}
    asked = errands.ask(Errand.Kind.CHECK, rule.table, question, timezone.now())
    what = Message("Ran the rules of {table} for {date}", table=rule.table, date=question["date"])
    audit.record(request, audit.Verb.RAN, what, rule.get_absolute_url())
    tasks.wake()
    return redirect(asked)


@never_cache
def errand(request: HttpRequest, pk: int) -> HttpResponse:
    """A page, or the part of one that polls. A finished check or profile leads on to what it made."""
    errand, part = get_object_or_404(Errand, pk=pk), "HX-Request" in request.headers
    context: dict[str, Any] = {"errand": errand, "unheard": errands.unheard(errand, timezone.now())}
    if errand.state == Errand.State.DONE and (why := visibility.hidden_trial(errand, DataPolicy.of(request))):
        errand.error = why
    elif errand.state == Errand.State.DONE and errand.kind == Errand.Kind.TRIAL:
        entries = history.described(reversed(errand.answer))
        unpassed = [each for each in entries if each["outcome"] != "passed"]
        context |= {"chart": history.chart(entries), "tried": len(entries), "unpassed": unpassed}
    elif errand.state == Errand.State.DONE:
        address = _outcome_of(errand)
        return HttpResponse(headers={"HX-Redirect": address}) if part else redirect(address)
    return render(request, "checks/errand_state.html" if part else "checks/errand.html", context)


@needs(Permission.RUN)
@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    errand = get_object_or_404(Errand, pk=pk)
    errands.cancel(Errand.objects.filter(pk=pk))
    what = Message("Cancelled a query of {table}", table=errand.table)
    audit.record(request, audit.Verb.RAN, what, errand.get_absolute_url())
    return redirect("checks:errand", pk)


@needs(Permission.VIEW)
@require_POST
@never_cache
def sample(request: HttpRequest, pk: int) -> HttpResponse:
    """Not an errand: its answer is rows, which go straight to the reader and are never stored."""
    result, policy = get_object_or_404(RESULTS, pk=pk), DataPolicy(request.user)
    others = filter(None, [result.definition.other, *result.rule.reads.values_list("name", flat=True)])
    try:
        visibility.check_shown(result, policy)
        question = partial(samples.failing_rows, result, policy)
        columns, found = samples.ask(result.rule.table, policy, question, others)
    except InputError as error:
        return render(request, "checks/sample.html", {"problem": say(error.message)})
    rule = result.rule
    what = Message(
        "Sampled the rows of {table} that fail “{name}” for {date}",
        table=rule.table,
        name=rule.quoted_name,
        date=result.date,
    )
    audit.record(request, audit.Verb.SAMPLED, what, result.get_absolute_url())
    context = {"columns": columns, "rows": samples.cells(found.rows), "sql": found.sql}
    return render(request, "checks/sample.html", context)


def _outcome_of(errand: Errand) -> str:
    if errand.kind == Errand.Kind.PROFILE:
        return reverse("checks:table_suggestions", args=[errand.table.name])
    result = Result.objects.filter(pk=errand.answer.get(str(errand.question["rule"]))).first()
    return (result or errand.table).get_absolute_url()
