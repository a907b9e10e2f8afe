"""Rules and their results."""

from collections.abc import Iterable
from functools import partial

from django.contrib import messages
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from apps.accounts import audit
from apps.accounts.rights import Right, needs
from apps.base.paging import page_of
from apps.base.tags import say
from apps.catalog.parts import table_of
from apps.checks import editing, history
from apps.checks.dates import not_future
from apps.checks.fetching import likely_date
from apps.checks.forms import ImportForm
from apps.checks.models import Errand, Result, Rule
from lineage.messages import InputError, Message

RULES = Rule.objects.select_related("table__layer", "table__date_column")
RESULTS = Result.objects.select_related("rule__table__date_column", "incident")


def rules(request: HttpRequest) -> HttpResponse:
    words = request.GET.get("q", "").strip()
    found = _listed(
        RULES.filter(
            Q(name__icontains=words)
            | Q(written__description__icontains=words)
            | Q(table__name__icontains=words)
        )
    )
    page = page_of(request, found)
    return render(request, "checks/rules.html", {"page": page, "rows": _with_latest(page), "words": words})


def table_rules(request: HttpRequest, name: str) -> HttpResponse:
    table = table_of(request, name)
    rows = _with_latest(_listed(table.rules.all()))
    return render(request, "checks/table_rules.html", {"table": table, "rows": rows})


def rule(request: HttpRequest, pk: int) -> HttpResponse:
    rule = get_object_or_404(RULES, pk=pk)
    results = RESULTS.filter(rule=rule)
    past = results.filter(not_future())
    latest = past.failing().first() or past.current().first()
    context = {
        "rule": rule,
        "yaml": editing.export_rules(Rule.objects.filter(pk=pk)),
        "result": latest,
        "page": page_of(request, results, 30),
        "date": latest.date if latest else likely_date(rule.table),
        "chart": history.around(latest) if latest else None,
        "checking": rule.table.errands.filter(kind=Errand.Kind.CHECK, state__in=Errand.UNFINISHED).last(),
    }
    return render(request, "checks/rule.html", context)


def result(request: HttpRequest, pk: int) -> HttpResponse:
    result = get_object_or_404(RESULTS, pk=pk)
    context = {"result": result, "rule": result.rule, "chart": history.around(result)}
    return render(request, "checks/result.html", context)


@needs(Right.EDIT_RULES)
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    rule = get_object_or_404(RULES, pk=pk)
    if request.method != "POST":
        return render(
            request, "checks/delete.html", {"rule": rule, "failing": rule.results.failing().exists()}
        )
    editing.delete_rule(rule, timezone.now())
    what = Message("Deleted the rule “{name}” of {table}", name=rule.name, table=rule.table)
    audit.record(request, audit.Verb.CHANGED, what, rule.table.get_absolute_url())
    messages.success(request, _("The rule “{name}” is deleted.").format(name=rule.name))
    return redirect("checks:rules")


@needs(Right.EDIT_RULES)
def import_rules(request: HttpRequest) -> HttpResponse:
    form = ImportForm(request.POST, request.FILES) if request.method == "POST" else ImportForm()
    if form.is_valid():
        try:
            report = partial(audit.record_changes, request, Message("Imported rules"))
            count = editing.import_rules(form.contents(), request.user, report)
        except InputError as error:
            form.add_error(None, say(error.message))
        else:
            done = ngettext("Imported {count} rule.", "Imported {count} rules.", count)
            messages.success(request, done.format(count=count))
            return redirect("checks:rules")
    return render(request, "checks/import.html", {"form": form})


def export_rules(request: HttpRequest) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="rules.yaml"'}
    text = editing.export_rules(Rule.objects.all())
    return HttpResponse(text, content_type="application/yaml; charset=utf-8", headers=headers)


def _listed(found: QuerySet[Rule]) -> QuerySet[Rule]:
    """Rules that fail on any date come first."""
    failing = Exists(Result.objects.failing().filter(not_future(), rule=OuterRef("pk")))
    return found.annotate(failing=failing).order_by("-failing", "table__name", "pk")


def _with_latest(listed: Iterable[Rule]) -> list[tuple[Rule, Result | None]]:
    rules = {rule.pk: rule for rule in listed}
    newest = Subquery(
        Result.objects.current().filter(not_future(), rule=OuterRef("pk")).order_by("-date").values("pk")[:1]
    )
    results = Result.objects.filter(pk__in=Rule.objects.filter(pk__in=rules).values(latest=newest))
    latest = {result.rule_id: result for result in results.defer("sql", "evidence")}
    for result in latest.values():
        result.rule = rules[result.rule_id]
    return [(rule, latest.get(pk)) for pk, rule in rules.items()]
