"""The rule form, with its SQL and its trial."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from apps.accounts import audit
from apps.accounts.permissions import Permission, needs
from apps.base.template_tags import say
from apps.catalog.models import Table
from apps.catalog.names import find_table
from apps.checks import background_queries, tasks, visibility
from apps.checks.forms import PreviewForm, RuleForm, TrialForm
from apps.checks.measurements.readiness import likely_date
from apps.checks.models import BackgroundQuery, Rule
from apps.checks.rules import trials
from apps.checks.views.rules import RULES
from apps.sensitivity.policy import DataPolicy
from lineage.messages import InputError, Message


@needs(Permission.EDIT_RULES)
def new(request: HttpRequest) -> HttpResponse:
    typed, problem = request.GET.get("table", ""), ""
    if typed:
        try:
            return _edit(request, Rule(table=find_table(typed)))
        except InputError as error:
            problem = say(error.message)
    return render(request, "checks/choose_table.html", {"typed": typed, "problem": problem})


@needs(Permission.EDIT_RULES)
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    rule = get_object_or_404(RULES, pk=pk)
    try:
        visibility.check_editable(rule, DataPolicy.of(request))
    except InputError as error:
        messages.error(request, say(error.message))
        return redirect(rule)
    return _edit(request, rule)


@needs(Permission.EDIT_RULES)
@require_POST
def preview(request: HttpRequest, table: int) -> HttpResponse:
    """The page calls this at each pause in typing, so it never queries the warehouse."""
    form, sql = PreviewForm(Rule(table=get_object_or_404(Table, pk=table)), request.user, request.POST), ""
    if form.is_valid():
        try:
            sql = trials.sql_of(form.draft(), likely_date(form.rule.table))
        except InputError as error:
            form.add_error(None, say(error.message))
    return render(request, "checks/preview.html", {"form": form, "sql": sql})


@needs(Permission.EDIT_RULES)
@require_POST
def trial(request: HttpRequest, table: int) -> HttpResponse:
    form = TrialForm(Rule(table=get_object_or_404(Table, pk=table)), request.user, request.POST)
    if not form.is_valid():
        return render(request, "checks/problems.html", {"form": form, "refused": True})
    question = {"rule": form.definition.written(), "date_column": form.cleaned_data["date_column"]}
    background_query = background_queries.enqueue(
        BackgroundQuery.Kind.TRIAL, form.rule.table, question, timezone.now()
    )
    what = Message("Tried a rule on {table}", table=background_query.table)
    audit.record(request, audit.Verb.RAN, what, background_query.get_absolute_url())
    tasks.wake()
    return redirect(background_query)


def _edit(request: HttpRequest, rule: Rule) -> HttpResponse:
    form = RuleForm(rule, request.user, request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            changes = form.save()
        except InputError as error:
            form.add_error(None, say(error.message))
        else:
            what = Message("Saved the rule “{name}” of {table}", name=rule.quoted_name, table=rule.table)
            audit.record_changes(request, what, changes, rule.get_absolute_url())
            return redirect(rule)
    return render(request, "checks/edit.html", {"form": form, "rule": rule})
