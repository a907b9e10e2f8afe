"""The lineage diagram's page, and the impact page with its CSV."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from rest_framework.exceptions import NotFound

from apps.base.pagination import page_of
from apps.base.spreadsheets import csv_response
from apps.catalog.models import Table
from apps.etl.api.impact import ImpactQuery
from apps.etl.api.lineage import impact_named
from apps.etl.graph.groups import UNGROUPED
from apps.etl.graph.impact import entries, narrowed, reached_tables, sheet, summary


def lineage(request: HttpRequest) -> HttpResponse:
    count = Table.objects.filter(retired=False).values("pk")[: UNGROUPED + 1].count()
    context = {"empty": not (count or request.GET.get("table")), "grouped": count > UNGROUPED}
    return render(request, "etl/lineage.html", context)


def impact(request: HttpRequest) -> HttpResponse:
    form = ImpactQuery(data={name: value for name, value in request.GET.items() if value and name != "page"})
    if not form.is_valid():
        return redirect("etl:lineage")  # where a table is chosen
    query = form.validated_data
    try:
        found = impact_named(query["table"], query["column"])
    except NotFound as error:
        return render(request, "etl/impact_missing.html", {"reason": error.detail}, status=404)
    tables = reached_tables(found)
    chosen = narrowed(tables, query["only"], query["owner"])
    if request.GET.get("format") == "csv":
        return csv_response(f"impact of {found.column or found.table}.csv", sheet(found, chosen))
    page = page_of(request, chosen)
    context = {"summary": summary(found, tables), "entries": entries(found, page)}
    return render(request, "etl/impact.html", {"impact": found, "query": query, "page": page, **context})
