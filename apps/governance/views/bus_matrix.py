"""The page of the bus matrix."""

from django.db.models import F, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from apps.base.pagination import page_of
from apps.catalog.curation import subject_areas
from apps.catalog.models import Table
from apps.catalog.search import narrow
from apps.checks.visibility import find_metrics
from apps.governance.bus_matrix import bus_matrix

FACTS_A_PAGE = 60


def matrix(request: HttpRequest) -> HttpResponse:
    facts = narrow(Table.objects.filter(shape__in=Table.FACTS, retired=False), request.GET, find_metrics)
    ordered = facts.alias(loose=Q(subject_area="")).order_by(
        "loose", "subject_area", F("layer__position").asc(nulls_last=True), "name"
    )
    page = page_of(request, ordered.select_related("layer").defer("ddl"), FACTS_A_PAGE)
    context = {"page": page, "matrix": bus_matrix(list(page)), "areas": subject_areas()}
    return render(request, "governance/bus_matrix.html", context)
