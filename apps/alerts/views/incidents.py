"""The pages of incidents."""

import datetime as dt
from typing import Any

from django.db.models import OuterRef, Q, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.utils import timezone
from django.views.decorators.http import require_POST

from apps.accounts.models import User
from apps.accounts.permissions import Permission, needs
from apps.alerts import reach
from apps.alerts.forms import HandlingForm, IncidentAction
from apps.alerts.incidents import in_turn
from apps.alerts.models import Entry, Incident
from apps.alerts.models.incidents import IncidentQuerySet
from apps.base.pagination import page_of
from apps.catalog.models import Table
from apps.etl.graph.traversal import Direction, table_hops
from apps.etl.jobs import versions
from apps.etl.models import JobVersion

LATELY = dt.timedelta(days=7)
USUAL_SILENCE = dt.timedelta(hours=4)
SHOWN = 10


def incidents(request: HttpRequest) -> HttpResponse:
    state, severity, mine = (request.GET.get(name, "") for name in ("state", "severity", "mine"))
    rows = Incident.objects.needing_attention()
    if state == Incident.State.RESOLVED:
        rows = Incident.objects.roots().filter(state=state)
    elif state == "unacknowledged":
        rows = rows.filter(acknowledged_at=None)
    if severity in Incident.Severity.values:
        rows = rows.filter(severity=severity)
    if mine:
        rows = rows.of(request.user)
    context = {"page": page_of(request, rows.listed()), "state": state, "severity": severity, "mine": mine}
    return render(request, "alerts/incidents.html", context)


def incident_context(request: HttpRequest, pk: int) -> dict[str, Any]:
    """What this app shows on the incident's page. `apps.overview` adds the cards of the higher apps."""
    joined = ("table__owner", "root", "acknowledged_by", "outage")
    incident = get_object_or_404(_watched().select_related(*joined), pk=pk)
    tables = sorted(reach.reached(incident), key=lambda table: -table.layer.position if table.layer else 1)
    related = incident.related_incidents.select_related("table__layer", "assignee", "warehouse")
    return {
        "incident": incident,
        "shown": _shown(incident),
        "handling": HandlingForm(None, incident),
        "silence_until": timezone.now() + USUAL_SILENCE,
        "reach": tables,
        "inside": reach.inside(tables),
        "exports": sum(table.kind == table.Kind.EXPORT for table in tables),
        "owners": sorted(map(str, reach.owners(incident, tables))),
        "page": page_of(request, related.order_by("state", "severity", "pk"), SHOWN),
        "upstream": [] if incident.warehouse else _upstream(incident).listed()[:SHOWN],
        "changes": [] if incident.warehouse else _changes(incident),
        "entries": incident.entries.select_related("user"),
        "people": User.objects.filter(is_active=True).order_by("username"),
        "deliveries": incident.deliveries.select_related("channel"),
    }


@needs(Permission.RESPOND)
@require_POST
def act(request: HttpRequest, pk: int, action: type[IncidentAction]) -> HttpResponse:
    with in_turn():  # so that nobody saves between the check for a conflict and the action
        return action.from_page(request, get_object_or_404(Incident, pk=pk))


def incident_changed(request: HttpRequest, pk: int) -> HttpResponse:
    """Polled by an incident's page, which reloads for a new state, and takes other news in place."""
    incident = get_object_or_404(_watched(), pk=pk)
    shown = _shown(incident)
    if request.GET.get("state") != shown["state"]:
        return HttpResponse(status=204, headers={"HX-Refresh": "true"})
    return HttpResponse(status=204) if request.GET.get("news") == shown["news"] else redirect(incident)


def table_incidents(request: HttpRequest, name: str) -> HttpResponse:
    return HttpResponse(incidents_card(request, get_object_or_404(Table, name=name)))


def incidents_card(request: HttpRequest, table: Table) -> str:
    """A table's open incidents, for its page."""
    rows = Incident.objects.unresolved().of_tables().filter(table=table)
    return render_to_string(
        "alerts/table_incidents.html", {"incidents": rows.exists() and rows.listed()[:20]}, request
    )


def _watched() -> IncidentQuerySet:
    entries = Entry.objects.filter(incident=OuterRef("pk")).order_by("-pk")
    return Incident.objects.listed().annotate(last_entry=Subquery(entries.values("pk")[:1]))


def _shown(incident: Any) -> dict[str, str]:
    """The incident's state and a digest of its news, which its page sends back with each poll."""
    state = "repairing" if incident.repairing else "holding" if incident.holds else incident.state
    news = incident.last_entry, incident.related_count, incident.severity, incident.silenced()
    return {"state": state, "news": "-".join(map(str, news))}


def _upstream(incident: Incident) -> IncidentQuerySet:
    """The upstream incidents that were open when this one opened, or that are for the same date."""
    tables = table_hops(incident.table, Direction.UPSTREAM).keys() - {incident.table_id}
    open_then = Q(opened_at__lte=incident.opened_at) & ~Q(resolved_at__lt=incident.opened_at)
    return Incident.objects.of_tables().filter(open_then | Q(date=incident.date), table__in=tables)


def _changes(incident: Incident) -> list[tuple[JobVersion, list[str]]]:
    edits = versions.recent_changes(incident.table, incident.opened_at - LATELY)
    latest = list(edits.exclude(saved_at__gt=incident.resolved_at or timezone.now())[:3])
    earlier = JobVersion.objects.filter(
        job__in=[each.job_id for each in latest], number__in=[each.number - 1 for each in latest]
    )
    before = {(each.job_id, each.number + 1): each.sql for each in earlier}
    return [(each, versions.diff(before[each.job_id, each.number], each.sql)) for each in latest]
