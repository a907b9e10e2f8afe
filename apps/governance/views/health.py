import datetime as dt
from dataclasses import dataclass

from django import forms
from django.db.models import Count, F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from apps.base.paging import page_of
from apps.catalog.models import Table
from apps.catalog.parts import table_of
from apps.checks.dates import FIRST
from apps.governance.health import LABELS, history, last_checked, scores, trend
from quality.health import DIMENSIONS, Health, of_layer


class Choice(forms.Form):
    date = forms.DateField(required=False)
    layer = forms.CharField(required=False)

    def clean_date(self) -> dt.date | None:
        date = self.cleaned_data["date"]
        return date if date and FIRST <= date <= timezone.localdate() else None


@dataclass(frozen=True)
class Row:
    name: str
    health: Health
    layer: str = ""
    checked: int = 0
    tables: int = 0

    @property
    def cells(self) -> list[tuple[str, float | None]]:
        return [(str(LABELS[name]), self.health.dimensions.get(name)) for name in DIMENSIONS]


def health(request: HttpRequest) -> HttpResponse:
    choice = Choice(request.GET)
    choice.is_valid()  # what is not valid is left at its default
    tables = Table.objects.filter(retired=False).exclude(kind__in=Table.OUTSIDE)
    if layer := choice.cleaned_data.get("layer"):
        tables = tables.filter(layer__name=layer)
    date = choice.cleaned_data.get("date") or last_checked(tables) or timezone.localdate()
    found = scores(tables, date)
    ordered = tables.order_by(F("layer__position").asc(nulls_last=True))
    named = Table.objects.filter(pk__in=found).values_list("pk", "name", "layer__name")
    rows = [Row(name, found[pk], layer or "") for pk, name, layer in named]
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


def _layer(name: str, size: int, rows: list[Row]) -> Row:
    own = [row.health for row in rows if row.layer == name]
    return Row(name, of_layer(own), name, sum(each.score is not None for each in own), size)


def table_health(request: HttpRequest, name: str) -> HttpResponse:
    table = table_of(request, name)
    date = last_checked([table])
    latest, chart = history(table, date) if date else (Health(), None)
    context = {"date": date, "chart": chart, "row": Row(name, latest)}
    return render(request, "governance/table_health.html", context)
