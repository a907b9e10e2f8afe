from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone

from apps.alerts.models import Incident
from apps.alerts.reach import reached
from apps.runs import plans, rewound
from apps.runs.models import Plan, Run
from apps.runs.proposals import briefing
from apps.runs.views import LISTED, MOST_SHOWN

FIRST_RUNS = 4  # more would push the evidence off a phone


def incident_runs(request: HttpRequest, pk: int) -> HttpResponse:
    incident = get_object_or_404(Incident.objects.select_related("table"), pk=pk)
    repairs = Plan.objects.followed().filter(
        table=incident.table,
        first__lte=incident.date,
        last__gte=incident.date,
        started_at__range=(incident.opened_at, incident.resolved_at or timezone.now()),
    )
    shown = plans.with_progress(repairs.select_related("table")[:3])
    group = Incident.objects.filter(Q(pk=pk) | Q(root=pk)).unresolved()
    runs = LISTED.filter(incident__in=group).exclude(state=Run.State.WAITING)
    latest = {(run.table_id, run.date): run for run in runs[:MOST_SHOWN]}
    polled = request.headers.get("HX-Trigger") == "incident-runs"  # which takes only the runs
    context = {
        "incident": incident,
        "stopped": _stopped_plan(incident),
        "exports": None
        if polled
        else briefing.exports(each.name for each in [incident.table, *reached(incident)]),
        "plans": shown,
        "repairing": any(progress.state == "running" for _plan, progress in shown),
        "runs": list(latest.values())[:FIRST_RUNS],
        "more": len(latest) > FIRST_RUNS,
    }
    return render(request, "runs/incident_runs.html", context)


def _stopped_plan(incident: Incident) -> Plan | None:
    """The plan to resume, if one that stopped is the cause of the incident."""
    if incident.cause.startswith(rewound.CAUSE):
        runs = incident.table.runs.all()
    else:
        runs = Run.objects.filter(incident=incident, state=Run.State.FAILED)
    last = runs.select_related("plan").last()
    return last.plan if last and plans.progress(last.plan).stopped else None
