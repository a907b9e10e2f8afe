"""The pages that add and remove edges by hand, and a table's transfers, manual and observed edges."""

from typing import cast

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from apps.accounts import audit
from apps.accounts.models import User
from apps.accounts.permissions import Permission, needs
from apps.base.views.removals import if_gone
from apps.catalog.models import Table
from apps.etl.forms import EdgeForm
from apps.etl.graph import manual_edges, observed_edges
from apps.etl.jobs import descriptions
from apps.etl.models import Edge, Transfer
from lineage.messages import InputError, Message


def table_flows(request: HttpRequest, name: str) -> HttpResponse:
    return HttpResponse(flows_card(request, get_object_or_404(Table, name=name)))


def flows_card(request: HttpRequest, table: Table) -> str:
    """What reaches the table or leaves it other than by a job."""
    transfers = Transfer.objects.filter(Q(source=table) | Q(target=table)).prefetch_related(
        "source", "target"
    )
    context = {
        "table": table,
        "transfers": descriptions.with_differences(transfers),
        "edges": manual_edges.at(table),
        "observed": observed_edges.at(table),
    }
    return render_to_string("etl/table_flows.html", context, request)


@needs(Permission.EDIT_CATALOG)
def add_edge(request: HttpRequest) -> HttpResponse:
    form = EdgeForm(request.POST or None, initial=request.GET.dict())
    if form.is_valid():
        data = form.cleaned_data
        ends = data["source"], data["source_column"], data["target"], data["target_column"]
        try:
            edge = manual_edges.add(*ends, data["note"], cast(User, request.user))
        except InputError as error:
            form.add_error(None, error.message.say(_))
        else:
            messages.success(request, _("Added the edge. Imports keep it."))
            what = Message(
                "Added an edge from {source} to {target}", source=edge.source_table, target=edge.target_table
            )
            audit.record(request, audit.Verb.CHANGED, what, edge.target_table.get_absolute_url())
            return redirect(edge.target_table)
    return render(request, "etl/edge_add.html", {"form": form})


@needs(Permission.EDIT_CATALOG)
@require_POST
@if_gone("overview:tables")
def remove_edge(request: HttpRequest, pk: int) -> HttpResponse:
    edge = get_object_or_404(Edge, repository=None, pk=pk)
    if edge.observed_in:
        observed_edges.remove(observed_edges.beside(edge))
    else:
        manual_edges.remove(edge)
    what = Message(
        "Removed an edge from {source} to {target}", source=edge.source_table, target=edge.target_table
    )
    audit.record(request, audit.Verb.CHANGED, what, edge.target_table.get_absolute_url())
    messages.success(request, _("Removed the edge."))
    return redirect(edge.source_table if request.POST.get("from") == "source" else edge.target_table)
