"""The home page: what is broken, what is late, and the plans that are running."""

import datetime as dt

from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from apps.alerts.models import Delivery, Incident
from apps.catalog.models import Layer, Table
from apps.runs.models import Heartbeat, Plan
from apps.runs.plans import with_progress

SHOWN = 5
LATE = Q(kind__in=[Incident.Kind.LATE, Incident.Kind.UNREADY])
STALLED = dt.timedelta(minutes=5)  # without a sweep, nothing is found late and no alert is sent


def home(request: HttpRequest) -> HttpResponse:
    incidents = Incident.objects.needing_attention()
    urgent_first = incidents.alias(taken=Q(acknowledged_at__isnull=False)).order_by(
        "taken", "severity", "-pk"
    )
    counts = incidents.aggregate(broken=Count("pk", filter=~LATE), late=Count("pk", filter=LATE))
    context = {
        "counts": counts,
        "most_urgent": urgent_first.first(),
        "broken": urgent_first.exclude(LATE).listed()[:SHOWN],
        "late": urgent_first.filter(LATE).listed()[:SHOWN],
        "plans": with_progress(Plan.objects.internal().select_related("table")[:SHOWN]),
        "layers": Layer.objects.annotate(count=Count("tables")).filter(count__gt=0).order_by("position"),
        "undelivered": Delivery.objects.failing().count(),
        "stalled": Heartbeat.objects.filter(at__lt=timezone.now() - STALLED).first(),
        "has_tables": Table.objects.exists(),
    }
    return render(request, "overview/home.html", context)
