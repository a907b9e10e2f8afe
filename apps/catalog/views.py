from collections import Counter
from typing import cast

from django.contrib import messages
from django.db.models import Count, Prefetch
from django.db.models.functions import Length
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from apps.accounts import audit
from apps.accounts.models import User
from apps.accounts.rights import Right, needs
from apps.base.changes import compare
from apps.base.forms import post_locks
from apps.base.paging import page_of
from apps.catalog import layering
from apps.catalog.audit_fields import compare_layers, layer_fields, layer_moves, table_fields
from apps.catalog.curating import subject_areas
from apps.catalog.defining import all_layers
from apps.catalog.forms import DdlForm, TableForm
from apps.catalog.inheriting import inherit
from apps.catalog.models import Layer, Table, Tag
from apps.catalog.names import find_any_table, normalise
from apps.catalog.registering import PastedError
from apps.catalog.search import NO_LAYER, OUTSIDE, UNSET, listed, matching_columns, matching_metrics, narrow
from lineage.messages import InputError, Message

MOVES_SHOWN = 200
NAMES_OFFERED = 20
COMMON_TYPES = ["string", "bigint", "int", "decimal(16,2)", "double", "boolean", "date", "timestamp"]


def tables(request: HttpRequest) -> HttpResponse:
    text, layer = request.GET.get("q", "").strip(), request.GET.get("layer", "")
    layers = list(Layer.objects.all())
    found = listed(narrow(Table.objects.all(), request.GET), layers)
    counts = Counter(place for _key, place in found)
    keys = [key for key, place in found if not layer or layer.lower() == place.lower()]
    page = page_of(request, keys, 25 if text else 50)  # a match takes several lines
    rows = (
        Table.objects.select_related("layer", "owner")
        .defer("ddl")
        .prefetch_related("tags", Prefetch("columns", matching_columns(text), to_attr="matches"))
        .in_bulk(page.object_list)
    )
    for key, metrics in matching_metrics(list(rows), text).items():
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
    return render(request, "catalog/tables.html", context)


def _filters(request: HttpRequest) -> list[tuple[str, str, str, object]]:
    """Each one's name, label, current value and choices."""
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


def table_names(request: HttpRequest) -> HttpResponse:
    """What a field offers while a table's name is typed. Shortest first, so that an exact one is there."""
    typed = normalise(request.GET.get("q", ""))
    tables = Table.objects.filter(retired=False, name__contains=typed)
    if "outside" not in request.GET:
        tables = tables.exclude(kind__in=Table.OUTSIDE)
    names = tables.order_by(Length("name"), "name").values_list("name", flat=True)
    return JsonResponse({"names": list(names[:NAMES_OFFERED])})


def table(request: HttpRequest, name: str) -> HttpResponse:
    try:
        table = find_any_table(name)
    except InputError as error:
        context = {"reason": error.message, "near": dict(error.message.values).get("near")}
        return render(request, "catalog/missing.html", context, status=404)
    if table.name != name:
        return redirect(table)
    request.table = table  # type: ignore[attr-defined]  # for `parts.table_of`
    columns = inherit(table.columns.all())
    keys = [each for each, _giver in columns if each.is_partition and not table.outside]
    return render(request, "catalog/table.html", {"table": table, "columns": columns, "keys": keys})


@needs(Right.EDIT_CATALOG)
@post_locks(Layer)
def edit(request: HttpRequest, name: str = "") -> HttpResponse:
    table = get_object_or_404(Table, name=name) if name else None
    form = TableForm(request.POST or None, table)
    if form.is_valid():
        before = table_fields(name)
        try:
            saved = form.save(cast(User, request.user))
        except InputError as error:
            form.add_error(None, error.message.say(_))
        else:
            messages.success(request, _("Saved {name}.").format(name=saved.name))
            what = Message("Edited the table {table}", table=saved)
            changes = compare(before, table_fields(saved.name))
            audit.record_changes(request, what, changes, saved.get_absolute_url())
            return redirect(saved)
    context = {"table": table, "form": form, "types": COMMON_TYPES, "areas": subject_areas()}
    return render(request, "catalog/edit.html", context)


@needs(Right.CHANGE_SQL)  # the embedded warehouse creates a missing table from its DDL
@post_locks(Layer)
def paste(request: HttpRequest, name: str = "") -> HttpResponse:
    table = get_object_or_404(Table, name=name) if name else None
    form = DdlForm(request.POST or None, table)
    if form.is_valid():
        try:
            saved = form.save(cast(User, request.user))
        except PastedError as error:
            form.add_error(
                "ddl", _("Line {line}: {cause}").format(line=error.line, cause=error.message.say(_))
            )
        except InputError as error:
            form.add_error("ddl", error.message.say(_))
        else:
            for each, changes in saved:
                what = Message("Pasted the DDL of {table}", table=each)
                audit.record_changes(request, what, changes, each.get_absolute_url())
            text = ngettext("Saved {count} table.", "Saved {count} tables.", len(saved))
            messages.success(request, text.format(count=len(saved)))
            return redirect(saved[0][0] if len(saved) == 1 else "catalog:tables")
    return render(request, "catalog/paste.html", {"table": table, "form": form})


@needs(Right.EDIT_CATALOG)
@post_locks(Layer)
def layers(request: HttpRequest) -> HttpResponse:
    all_layers()
    forms = layering.LayerForms(request.POST or None)
    context: dict[str, object] = {}
    if forms.is_valid():
        before = layer_fields()
        try:
            saved = layering.save(forms, cast(User, request.user), request.POST.getlist("revoke"))
        except InputError as error:
            context["refusal"] = error.message
        except layering.GrantsWouldGo as error:
            context["grants"] = error.grants
        else:
            _layers_saved(request, saved, compare_layers(before, layer_fields()))
            context["moved"] = saved.moved[:MOVES_SHOWN]
            forms = layering.LayerForms()
    unsorted = Table.objects.filter(layer=None).exclude(kind__in=Table.OUTSIDE)
    context |= {
        "forms": forms,
        "layers": Layer.objects.annotate(count=Count("tables")).order_by("position"),
        "without_layer": unsorted.count(),
    }
    return render(request, "catalog/layers.html", context)


def _layers_saved(request: HttpRequest, saved: layering.Saved, changes: list[Message]) -> None:
    audit.record_changes(request, Message("Changed the layers"), changes + layer_moves(saved.moved))
    text = ngettext("Saved. {count} table moved.", "Saved. {count} tables moved.", len(saved.moved))
    messages.success(request, text.format(count=len(saved.moved)))
    for grant in saved.revoked:
        what = Message("Took back the grant of {scope} from {user}", scope=grant.layer, user=grant.username)
        audit.record(request, audit.Verb.CHANGED, what)
