"""Suggested rules for a table or a layer."""

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from apps.accounts import audit
from apps.accounts.permissions import Permission, changes_need
from apps.base import work
from apps.base.pagination import page_of
from apps.catalog.models import Layer, Table
from apps.checks import background_queries, tasks
from apps.checks.models import BackgroundQuery
from apps.checks.suggestions import offers, transfers
from apps.sensitivity.policy import DataPolicy
from lineage.messages import Message

TABLES = Table.objects.filter(retired=False).exclude(kind__in=Table.OUTSIDE)
TABLES_A_PAGE = 50  # the SQL of each one's job is parsed


@changes_need(Permission.EDIT_RULES)
def of_table(request: HttpRequest, name: str) -> HttpResponse:
    tables = TABLES.filter(pk=get_object_or_404(TABLES, name=name).pk)
    if request.method == "POST":
        return _act(request, tables, tables, name)
    (offer,) = offers.offers(tables, DataPolicy(request.user))
    context = {
        "offer": offer,
        "table": offer.table,
        "everything": _keys([offer]),
        "missing_sources": transfers.missing_sources(tables),
    }
    return render(request, "checks/table_suggestions.html", context)


@changes_need(Permission.EDIT_RULES)
def of_layer(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    layers = Layer.objects.filter(pk__in=TABLES.values("layer"))
    # Not ODS, whose jobs have no SQL to suggest from.
    with_sql = layers.filter(tables__writers__reads__isnull=False)
    layer = get_object_or_404(Layer, pk=pk) if pk else with_sql.first() or layers.first()
    tables = TABLES.filter(layer=layer) if layer else TABLES.none()
    page = page_of(request, tables.values_list("pk", flat=True), TABLES_A_PAGE)
    shown = TABLES.filter(pk__in=list(page))
    if request.method == "POST":
        return _act(request, tables, shown, str(layer or ""))
    unfinished = _profiling(tables).count()
    if "HX-Request" in request.headers:
        headers = {} if unfinished else {"HX-Refresh": "true"}
        progress = render(request, "checks/profiling.html", {"unfinished": unfinished})
        return HttpResponse(progress.content, headers=headers)
    found = offers.offers(shown, DataPolicy(request.user))
    context = {
        "layer": layer,
        "layers": layers,
        "unfinished": unfinished,
        "page": page,
        "offers": [offer for offer in found if offer.has_news],
        "others": [offer.table for offer in found if not offer.has_news],
        "everything": _keys(found),
        "missing_sources": transfers.missing_sources(shown),
    }
    return render(request, "checks/layer_suggestions.html", context)


def _act(request: HttpRequest, tables: QuerySet[Table], shown: QuerySet[Table], name: str) -> HttpResponse:
    if "profile" in request.POST:
        for table in tables.exclude(background_queries__in=_profiling(tables)):
            background_queries.enqueue(BackgroundQuery.Kind.PROFILE, table, {}, timezone.now())
        tasks.wake()
        audit.record(request, audit.Verb.SAMPLED, Message("Profiled {name}", name=name))
    elif "cancel" in request.POST:
        work.cancel(_profiling(tables))
        what = Message("Cancelled the profiling of {name}", name=name)
        audit.record(request, audit.Verb.RAN, what)
    elif count := offers.accept(
        shown, set(request.POST.get("accept", "").split()), DataPolicy(request.user), timezone.now()
    ):
        added = ngettext("Added {count} rule.", "Added {count} rules.", count)
        what = Message("Accepted suggested rules for {name}: {count}", name=name, count=count)
        audit.record(request, audit.Verb.CHANGED, what)
        messages.success(request, added.format(count=count))
    else:
        messages.info(request, _("Nothing was added: the suggestions have changed since you saw them."))
    return redirect(request.get_full_path())


def _profiling(tables: QuerySet[Table]) -> QuerySet[BackgroundQuery]:
    return BackgroundQuery.objects.filter(
        table__in=tables, kind=BackgroundQuery.Kind.PROFILE, state__in=work.UNFINISHED
    )


def _keys(found: list[offers.Offer]) -> list[str]:
    return [key for offer in found for key in offer.suggestions]
