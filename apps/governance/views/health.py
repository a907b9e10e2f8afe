"""The health page, and the health card of a table's page."""

from dataclasses import dataclass

from django.db.models import Count, F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.template.loader import render_to_string
from django.utils import timezone

from apps.base.pagination import page_of
from apps.catalog.models import Table
from apps.governance.forms import HealthFilterForm
from apps.governance.health import LABELS, history, last_checked, scores, trend
from quality.health import DIMENSIONS, Health, of_layer


@dataclass(frozen=True)
class HealthRow:
    name: str
    health: Health
    layer: str = ""
    checked: int = 0
    tables: int = 0

    @property
    def cells(self) -> list[tuple[str, float | None]]:
        return [(str(LABELS[name]), self.health.dimensions.get(name)) for name in DIMENSIONS]


def health(request: HttpRequest) -> HttpResponse:
    choice = HealthFilterForm(request.GET)
    choice.is_valid()  # an invalid filter is ignored
    tables = Table.objects.filter(retired=False).exclude(kind__in=Table.OUTSIDE)
    if layer := choice.cleaned_data.get("layer"):
        tables = tables.filter(layer__name=layer)
    date = choice.cleaned_data.get("date") or last_checked(tables) or timezone.localdate()
    found = scores(tables, date)
    ordered = tables.order_by(F("layer__position").asc(nulls_last=True))
    named = Table.objects.filter(pk__in=found).values_list("pk", "name", "layer__name")
    rows = [HealthRow(name, found[pk], layer or "") for pk, name, layer in named]
    sizes = ordered.values_list("layer__name").annotate(Count("pk"))
    context = {
        "date": date,
        "chart": trend(tables, date),
        "layer": layer,
        "labels": LABELS.values(),
        "layers": [_layer(name or "", size, rows) for name, size in sizes],
        "page": page_of(request, sorted(rows, key=lambda row: (row.health.score is None, row.health.score))),
    }
    return render(request, "governance/health.html", context)


def _layer(name: str, size: int, rows: list[HealthRow]) -> HealthRow:
    own = [row.health for row in rows if row.layer == name]
    return HealthRow(name, of_layer(own), name, sum(each.score is not None for each in own), size)


def table_health(request: HttpRequest, name: str) -> HttpResponse:
    return HttpResponse(health_card(request, get_object_or_404(Table, name=name)))


def health_card(request: HttpRequest, table: Table) -> str:
    """A table's health score and its trend, for its page."""
    date = last_checked([table])
    latest, chart = history(table, date) if date else (Health(), None)
    context = {"date": date, "chart": chart, "row": HealthRow(table.name, latest)}
    return render_to_string("governance/table_health.html", context, request)
