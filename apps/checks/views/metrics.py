"""A table's metrics, and the breakdown of one that failed."""

from collections import defaultdict
from functools import partial

from django.db.models import F, Window
from django.db.models.functions import RowNumber
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.accounts import audit
from apps.accounts.permissions import Permission, needs
from apps.base.charts import Chart, figure
from apps.base.template_tags import say
from apps.catalog.models import Table
from apps.checks import visibility
from apps.checks.models import Result, Rule
from apps.checks.results import breakdowns, charts, samples
from apps.checks.views.rules import RESULTS
from apps.sensitivity.policy import DataPolicy
from lineage.messages import HIDDEN, InputError, Message
from quality.sql.breakdowns import Breakdown, Part

METRICS = RESULTS.filter(counted__kind="metric")


def table_metrics(request: HttpRequest, name: str) -> HttpResponse:
    return HttpResponse(metrics_card(request, get_object_or_404(Table, name=name)))


def metrics_card(request: HttpRequest, table: Table) -> str:
    """A table's metrics with their charts, for its page."""
    rules = {rule.pk: rule for rule in table.rules.filter(kind="metric")}
    counted = {pk: rule.counted for pk, rule in rules.items()}
    age = Window(RowNumber(), partition_by=F("rule"), order_by="-date")
    recent = Result.objects.current().filter(rule__in=rules).annotate(age=age).filter(age__lte=charts.DAYS)
    results: dict[int, list[Result]] = defaultdict(list)
    for result in recent.defer("sql", "evidence").order_by("date"):
        if result.counted == counted[result.rule_id]:  # leave out results from before the metric was edited
            result.rule = rules[result.rule_id]
            results[result.rule_id].append(result)
    policy = DataPolicy.of(request)
    shown = visibility.rules(rules.values(), policy)
    metrics = [_metric(rule, visibility.results(results[rule.pk], policy)) for rule in shown]
    return render_to_string("checks/table_metrics.html", {"metrics": metrics}, request)


def breakdown_form(request: HttpRequest, pk: int) -> HttpResponse:
    result = get_object_or_404(METRICS, pk=pk)
    columns = breakdowns.columns_for(result, DataPolicy(request.user))
    return render(request, "checks/breakdown_form.html", {"result": result, "columns": columns})


@needs(Permission.VIEW)
@require_POST
@never_cache
def breakdown(request: HttpRequest, pk: int) -> HttpResponse:
    result, column = get_object_or_404(METRICS, pk=pk), request.POST.get("column", "")
    rule, policy, baseline = result.rule, DataPolicy(request.user), breakdowns.baseline_of(result)
    try:
        if column not in breakdowns.columns_for(result, policy):
            raise InputError(Message("Choose a column that you have a grant to see."))
        visibility.check_shown(result, policy)
        found = samples.fetch_now(
            rule.table, policy, partial(breakdowns.fetch, result, column, baseline, policy)
        )
    except InputError as error:
        return render(request, "checks/sample.html", {"problem": say(error.message)})
    names = {"name": rule.quoted_name, "table": rule.table, "column": column, "date": result.date}
    what = Message("Broke down “{name}” of {table} by {column} for {date}", **names)
    audit.record(request, audit.Verb.SAMPLED, what, result.get_absolute_url())
    context = {
        "result": result,
        "column": column,
        "baseline": baseline,
        "found": found,
        "parts": [_row(found, part) for part in found.parts],
        "rest": _row(found, found.rest),
        "total": _row(found, found.total),
        "changed": result.count is not None and figure(result.count) != figure(found.total.after),
    }
    return render(request, "checks/breakdown.html", context)


def _metric(rule: Rule, results: list[Result]) -> dict[str, object]:
    entries = ({**charts.entry(each), "url": each.get_absolute_url()} for each in results)
    latest = results[-1] if results else None
    return {
        "rule": rule,
        "latest": latest,
        "figure": HIDDEN if latest and latest.hidden else figure(latest.count if latest else None),
        "chart": Chart(_("Value by date"), charts.chart(entries).points),
    }


def _row(found: Breakdown, part: Part) -> dict[str, object]:
    share = found.share(part)
    return {
        "part": part,
        "before": figure(part.before),
        "after": figure(part.after),
        "change": "+" * ((part.change or 0) > 0) + figure(part.change),
        "share": "" if share is None else f"{figure(round(share) or float(share))}%",
    }
