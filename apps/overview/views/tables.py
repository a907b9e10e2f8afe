"""The list and search of tables, and what acts on its results: editing many, and the data dictionary."""

from collections import Counter

from django.contrib import messages
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from apps.accounts import audit
from apps.accounts.permissions import Permission, needs
from apps.base.forms import post_locks
from apps.base.pagination import page_of
from apps.catalog import data_dictionary
from apps.catalog.curation import subject_areas
from apps.catalog.forms.bulk import BulkForm
from apps.catalog.models import Layer, Table, Tag
from apps.catalog.search import (
    NO_LAYER,
    OUTSIDE,
    UNSET,
    in_layer,
    listed,
    matching_columns,
    matching_metrics,
    narrow,
)
from apps.checks.visibility import find_metrics
from lineage.messages import InputError, Message


def tables(request: HttpRequest) -> HttpResponse:
    text, layer = request.GET.get("q", "").strip(), request.GET.get("layer", "")
    layers = list(Layer.objects.all())
    found = listed(narrow(Table.objects.all(), request.GET, find_metrics), layers)
    counts = Counter(place for _key, place in found)
    keys = [key for key, place in found if not layer or layer.lower() == place.lower()]
    page = page_of(request, keys, 25 if text else 50)  # a match takes several lines
    rows = (
        Table.objects.select_related("layer", "owner")
        .defer("ddl")
        .prefetch_related("tags", Prefetch("columns", matching_columns(text), to_attr="matches"))
        .in_bulk(page.object_list)
    )
    for key, metrics in matching_metrics(list(rows), text, find_metrics).items():
        rows[key].metrics = metrics  # type: ignore[attr-defined]
    page.object_list = [rows[key] for key in page if key in rows]
    context = {
        "page": page,
        "text": text,
        "chosen": layer,
        "layers": [(each.name, counts[each.name]) for each in layers],
        "without_layer": counts[NO_LAYER],
        "outside": counts[OUTSIDE],
        "total": len(found),
        "filters": _filters(request),
    }
    return render(request, "overview/tables.html", context)


def _filters(request: HttpRequest) -> list[tuple[str, str, str, object]]:
    """Each filter's name, label, current value and choices."""
    owners = Table.objects.exclude(owner=None).order_by("owner__username")
    named = [
        ("owner", _("Any owner"), _("No owner"), owners.values_list("owner__username", flat=True).distinct()),
        ("area", _("Any area"), _("No subject area"), subject_areas()),
        ("tag", _("Any tag"), _("No tag"), Tag.objects.values_list("name", flat=True).distinct()),
    ]
    offered = [
        (name, label, [(UNSET, unset), *((each, each) for each in values)])
        for name, label, unset, values in named
    ]
    return [
        (name, label, request.GET.get(name, ""), choices)
        for name, label, choices in [*offered, ("shape", _("Any shape"), Table.Shape.choices)]
    ]


NAMES_SHOWN = 100


@needs(Permission.EDIT_CATALOG)
@post_locks(Layer)
def edit_many(request: HttpRequest) -> HttpResponse:
    query = request.GET.copy()
    selected, everything = query.pop("table", []), query.pop("all", None)
    back = f"{reverse('overview:tables')}?{query.urlencode()}"
    tables = _matching(request) if everything else Table.objects.filter(name__in=selected)
    form = BulkForm(request.POST or None, tables)
    if not form.total:
        messages.warning(request, _("Tick the tables to edit first."))
        return redirect(back)
    shown = list(tables.select_related("layer").defer("ddl")[:NAMES_SHOWN])
    if form.is_valid():
        audit.record_changes(request, Message("Edited several tables at once"), form.save())
        text = ngettext("Saved {count} table.", "Saved {count} tables.", form.total)
        messages.success(request, text.format(count=form.total))
        return redirect(back)
    context = {"form": form, "shown": shown, "more": form.total - len(shown), "back": back}
    return render(request, "overview/edit_many.html", {**context, "areas": subject_areas()})


def export_dictionary(request: HttpRequest) -> HttpResponse:
    try:
        content = data_dictionary.workbook(_matching(request).filter(retired=False))
    except InputError as error:
        messages.error(request, error.message.say(_))
        return redirect("overview:tables")
    headers = {"Content-Disposition": content_disposition_header(True, "data-dictionary.xlsx")}
    return HttpResponse(content, content_type=data_dictionary.CONTENT_TYPE, headers=headers)


def _matching(request: HttpRequest) -> QuerySet[Table]:
    return in_layer(narrow(Table.objects.all(), request.GET, find_metrics), request.GET.get("layer", ""))
