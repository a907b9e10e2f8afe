"""The preview card of a table's page."""

import datetime as dt
from functools import partial
from typing import Any

from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.views.decorators.cache import never_cache

from apps.accounts import audit
from apps.accounts.permissions import Permission, needs
from apps.alerts.models import Incident
from apps.base.charts import Chart, Point
from apps.base.dates import as_day
from apps.base.template_tags import say
from apps.catalog.models import Table
from apps.checks import visibility
from apps.checks.models import Result, ResultQuerySet
from apps.checks.results import samples
from apps.etl.graph import traversal
from apps.governance.health import last_checked
from apps.overview.previews import TablePreview, fetch, is_report
from apps.sensitivity.policy import DataPolicy
from lineage.hours import day_of
from lineage.messages import InputError, Message

UPSTREAM = 5


@needs(Permission.VIEW)
@never_cache
def preview(request: HttpRequest, name: str) -> HttpResponse:
    """Only a POST queries the warehouse, so that following a link never does."""
    table = get_object_or_404(Table, name=name)
    if table.outside:
        raise Http404
    return HttpResponse(preview_card(request, table, with_rows=request.method == "POST"))


def preview_card(request: HttpRequest, table: Table, with_rows: bool = False) -> str:
    policy = DataPolicy.of(request)
    context: dict[str, Any] = {
        "table": table,
        "is_report": is_report(table),
        "granted": policy.sees_some(table),
    }
    results = Result.objects.current().filter(rule__table=table)
    if with_rows:
        metric, view = request.POST.get("metric", ""), request.POST.get("view", "")
        try:
            preview = samples.fetch_now(table, policy, partial(fetch, table, policy, metric, view))
        except InputError as error:
            context["problem"] = say(error.message)
        else:
            _audit(request, table, preview)
            chart = _chart(preview, results)
            date = day_of(chart.points[-1].date) if chart.points else preview.date
            context |= {"preview": preview, "chart": chart, "date": date}
    if context["is_report"]:
        date = context.get("date") or table.loaded_through or last_checked([table])
        context |= {
            "date": date,
            "quality": _quality(table, results, date, policy),
            "upstream": _upstream(table),
        }
    return render_to_string("overview/preview.html", context, request)


def _upstream(table: Table) -> list[Incident]:
    if not (unresolved := Incident.objects.unresolved().of_tables().exclude(table=table)).exists():
        return []
    return list(
        unresolved.filter(table__in=traversal.table_hops(table, traversal.Direction.UPSTREAM))[:UPSTREAM]
    )


def _audit(request: HttpRequest, table: Table, preview: TablePreview) -> None:
    what = Message("Previewed {table}: {columns}", table=table, columns=", ".join(preview.columns.shown))
    audit.record(request, audit.Verb.SAMPLED, what, table.get_absolute_url())


def _chart(preview: TablePreview, results: ResultQuerySet) -> Chart:
    """A date on which a rule fails is marked with a cross, which links to that result."""
    days = {day_of(date) for line in preview.series.values() for date in line}
    failing = {
        date: each.get_absolute_url()
        for each in results.failing().annotate(day=as_day("date")).filter(day__in=days).only("date")
        for date in (each.date, day_of(each.date))
    }
    points = [
        Point(date, value, mark="bad" if date in failing else "", url=failing.get(date, ""), series=name)
        for name, line in preview.series.items()
        for date, value in line.items()
    ]
    return Chart(" · ".join(filter(None, [preview.metric, preview.views.get(preview.view)])), points)


def _quality(
    table: Table, results: QuerySet[Result], date: dt.date | None, policy: DataPolicy
) -> list[tuple]:
    """Each rule, with its result for the date. Of a day's hours, that is one that failed, or the last."""
    of_date = results.filter(date__within=(date, max(date, table.next_due(date)))) if date else []
    found = {each.rule_id: each for each in sorted(of_date, key=lambda each: (each.failing, each.date))}
    return [(rule, found.get(rule.pk)) for rule in visibility.rules(table.rules.all(), policy)]
