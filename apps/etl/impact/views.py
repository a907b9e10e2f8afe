from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from rest_framework.exceptions import NotFound

from apps.base.pagination import page_of
from apps.base.spreadsheets import csv_response
from apps.etl.diagram.queries import impact_named
from apps.etl.impact import listing
from apps.etl.impact.serializers import ImpactQuery


def impact(request: HttpRequest) -> HttpResponse:
    form = ImpactQuery(data={name: value for name, value in request.GET.items() if value and name != "page"})
    if not form.is_valid():
        return redirect("etl:lineage")  # where a table is chosen
    query = form.validated_data
    try:
        found = impact_named(query["table"], query["column"])
    except NotFound as error:
        return render(request, "etl/impact_missing.html", {"reason": error.detail}, status=404)
    tables = listing.reached_tables(found)
    chosen = listing.narrowed(tables, query["only"], query["owner"])
    if request.GET.get("format") == "csv":
        return csv_response(f"impact of {found.column or found.table}.csv", listing.sheet(found, chosen))
    page = page_of(request, chosen)
    context = {"summary": listing.summary(found, tables), "entries": listing.entries(found, page)}
    return render(request, "etl/impact.html", {"impact": found, "query": query, "page": page, **context})
