"""An incident's page, with its runs and its rules' results."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from apps.alerts.views.incidents import incident_context
from apps.checks.views.incidents import incident_results_card
from apps.runs.views.incident import incident_runs_card


def incident(request: HttpRequest, pk: int) -> HttpResponse:
    context = incident_context(request, pk)
    context["cards"] = {
        "runs": incident_runs_card(request, context["incident"]),
        "results": incident_results_card(request, pk),
    }
    return render(request, "overview/incident.html", context)
