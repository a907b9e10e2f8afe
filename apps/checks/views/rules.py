"""Rules and their results."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from django.contrib import messages
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from apps.accounts import audit
from apps.accounts.permissions import Permission, needs
from apps.base import work
from apps.base.bulk import among
from apps.base.pagination import page_of
from apps.base.template_tags import say
from apps.base.views.removals import if_gone
from apps.catalog.models import Table
from apps.checks import visibility
from apps.checks.forms import RuleImportForm
from apps.checks.measurements.readiness import likely_date, not_future
from apps.checks.models import BackgroundQuery, Result, Rule
from apps.checks.results import charts
from apps.checks.rules import edits, files
from apps.sensitivity.policy import DataPolicy
from lineage.messages import InputError, Message

RULES = Rule.objects.select_related("table__layer", "table__date_column")
RESULTS = Result.objects.select_related("rule__table__date_column", "incident")


def rules(request: HttpRequest) -> HttpResponse:
    words = request.GET.get("q", "").strip()
    policy = DataPolicy.of(request)
    found = _listed(RULES.filter(Q(pk__in=_saying(words, policy)) | Q(table__name__icontains=words)))
    page = page_of(request, found)
    context = {"page": page, "rows": _with_latest(page, policy), "words": words}
    return render(request, "checks/rules.html", context)


def table_rules(request: HttpRequest, name: str) -> HttpResponse:
    return HttpResponse(rules_card(request, get_object_or_404(Table, name=name)))


def rules_card(request: HttpRequest, table: Table) -> str:
    """A table's rules with their latest results, for its page."""
    rows = _with_latest(_listed(table.rules.all()), DataPolicy.of(request))
    return render_to_string("checks/table_rules.html", {"table": table, "rows": rows}, request)


def rule(request: HttpRequest, pk: int) -> HttpResponse:
    policy = DataPolicy.of(request)
    rule = visibility.rule(get_object_or_404(RULES, pk=pk), policy)
    results = RESULTS.filter(rule=rule)
    past = results.filter(not_future())
    latest = past.failing().first() or past.current().first()
    page = page_of(request, results.defer("sql", "evidence"), 30)
    page.object_list = visibility.results(page.object_list, policy)
    context = {
        "rule": rule,
        "yaml": "" if rule.hidden else files.export_rules(Rule.objects.filter(pk=pk)),
        "result": latest and visibility.result(latest, policy),
        "page": page,
        "date": latest.date if latest else likely_date(rule.table),
        "chart": charts.around(latest, policy) if latest else None,
        "checking": rule.table.background_queries.filter(
            kind=BackgroundQuery.Kind.CHECK, state__in=work.UNFINISHED
        ).last(),
    }
    return render(request, "checks/rule.html", context)


def result(request: HttpRequest, pk: int) -> HttpResponse:
    stored, policy = get_object_or_404(RESULTS, pk=pk), DataPolicy.of(request)
    result = visibility.result(stored, policy)
    context = {"result": result, "rule": result.rule, "chart": charts.around(stored, policy)}
    return render(request, "checks/result.html", context)


@needs(Permission.EDIT_RULES)
@if_gone("checks:rules")
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    rule = get_object_or_404(RULES, pk=pk)
    shown = visibility.rule(rule, DataPolicy.of(request))
    if request.method != "POST":
        return render(
            request, "checks/delete.html", {"rule": shown, "failing": rule.results.failing().exists()}
        )
    what = Message("Deleted the rule “{name}” of {table}", name=rule.quoted_name, table=rule.table)
    edits.delete_rule(rule, timezone.now())
    audit.record(request, audit.Verb.CHANGED, what, rule.table.get_absolute_url())
    messages.success(request, _("The rule “{name}” is deleted.").format(name=shown.name))
    return redirect("checks:rules")


@needs(Permission.EDIT_RULES)
def import_rules(request: HttpRequest) -> HttpResponse:
    form = RuleImportForm(request.POST, request.FILES) if request.method == "POST" else RuleImportForm()
    if form.is_valid():
        try:
            report = partial(audit.record_changes, request, Message("Imported rules"))
            count = files.import_rules(form.contents(), request.user, report)
        except InputError as error:
            form.add_error(None, say(error.message))
        else:
            done = ngettext("Imported {count} rule.", "Imported {count} rules.", count)
            messages.success(request, done.format(count=count))
            return redirect("checks:rules")
    return render(request, "checks/import.html", {"form": form})


def export_rules(request: HttpRequest) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="rules.yaml"'}
    text = files.export_rules(Rule.objects.all(), DataPolicy.of(request))
    return HttpResponse(text, content_type="application/yaml; charset=utf-8", headers=headers)


def _saying(words: str, policy: DataPolicy) -> Any:
    """The ids of the rules that match a search. Text that is hidden from the reader does not match."""
    said = RULES.filter(Q(name__icontains=words) | Q(written__description__icontains=words))
    found = visibility.rules(said.defer("table__ddl"), policy) if words else []
    return among([each.pk for each in found if not each.hidden or words.lower() in each.name.lower()])


def _listed(found: QuerySet[Rule]) -> QuerySet[Rule]:
    """Rules that fail on any date come first."""
    failing = Exists(Result.objects.failing().filter(not_future(), rule=OuterRef("pk")))
    return found.annotate(failing=failing).order_by("-failing", "table__name", "pk")


def _with_latest(listed: Iterable[Rule], policy: DataPolicy) -> list[tuple[Rule, Result | None]]:
    rules = {rule.pk: rule for rule in listed}
    newest = Subquery(
        Result.objects.current().filter(not_future(), rule=OuterRef("pk")).order_by("-date").values("pk")[:1]
    )
    results = Result.objects.filter(pk__in=Rule.objects.filter(pk__in=rules).values(latest=newest))
    found = list(results.defer("sql", "evidence"))
    for result in found:
        result.rule = rules[result.rule_id]
    latest = {result.rule_id: result for result in visibility.results(found, policy)}
    return [(rule, latest.get(rule.pk)) for rule in visibility.rules(rules.values(), policy)]
