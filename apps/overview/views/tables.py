"""The list and search of tables, and what acts on its results: editing many, and the data dictionary."""

from collections import Counter

from django.contrib import messages
from django.db.models import Prefetch, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from apps.accounts import audit
from apps.accounts.permissions import Permission, needs
from apps.base.forms import post_locks
from apps.base.pagination import page_of
from apps.catalog import data_dictionary
from apps.catalog.curation import owners, subject_areas
from apps.catalog.forms.bulk import BulkEdit, BulkForm, some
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
from apps.governance.checks import GovernanceCheck, governance_checks
from lineage.messages import InputError, Message


def tables(request: HttpRequest) -> HttpResponse:
    text, layer = request.GET.get("q", "").strip(), request.GET.get("layer", "")
    layers = list(Layer.objects.all())
    check = _check(request)
    found = listed(_found(request, check), layers)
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
        "check": check,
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
    tags = Tag.objects.values_list("name", flat=True).distinct()
    named = [
        ("owner", _("Any owner"), _("No owner"), [(each.username, str(each)) for each in owners()]),
        ("area", _("Any area"), _("No subject area"), [(each, each) for each in subject_areas()]),
        ("tag", _("Any tag"), _("No tag"), [(each, each) for each in tags]),
    ]
    offered = [(name, label, [(UNSET, unset), *choices]) for name, label, unset, choices in named]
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
        edit = form.save()
        audit.record_changes(request, Message("Edited several tables at once"), edit.changes)
        _report(request, edit)
        return redirect(back)
    context = {"form": form, "shown": shown, "more": form.total - len(shown), "back": back}
    return render(request, "overview/edit_many.html", {**context, "areas": subject_areas()})


def _report(request: HttpRequest, edit: BulkEdit) -> None:
    if count := len(edit.saved):
        text = ngettext("Saved {count} table.", "Saved {count} tables.", count)
        messages.success(request, text.format(count=count))
    else:
        messages.warning(request, _("No table was changed."))
    described = _(
        "Kept their own descriptions ({count}): {names}. "
        "To replace those, tick “Also replace the descriptions that they have”."
    )
    for text, names in [
        (described, edit.described),
        (_("Are in other systems, and so have no shape ({count}): {names}."), edit.outside),
        (_("Had these values already ({count}): {names}."), edit.same),
    ]:
        if names:
            messages.info(request, text.format(count=len(names), names=some(names)))


def export_dictionary(request: HttpRequest) -> HttpResponse:
    try:
        content = data_dictionary.workbook(_matching(request).filter(retired=False))
    except InputError as error:
        messages.error(request, error.message.say(_))
        return redirect("overview:tables")
    headers = {"Content-Disposition": content_disposition_header(True, "data-dictionary.xlsx")}
    return HttpResponse(content, content_type=data_dictionary.CONTENT_TYPE, headers=headers)


def _matching(request: HttpRequest) -> QuerySet[Table]:
    return in_layer(_found(request, _check(request)), request.GET.get("layer", ""))


def _found(request: HttpRequest, check: GovernanceCheck | None) -> QuerySet[Table]:
    tables = Table.objects.filter(pk__in=check.tables.values("pk")) if check else Table.objects.all()
    return narrow(tables, request.GET, find_metrics)


def _check(request: HttpRequest) -> GovernanceCheck | None:
    """The governance check to whose tables the address narrows the list."""
    if not (key := request.GET.get("check")):
        return None
    if not (found := [each for each in governance_checks(timezone.localdate()) if each.key == key]):
        raise Http404
    return found[0]
