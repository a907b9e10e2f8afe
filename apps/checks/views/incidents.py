"""The failing rules on an incident's page, and its button to let the load through."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST

from apps.accounts.permissions import Permission, needs
from apps.alerts.models import Incident
from apps.checks import visibility
from apps.checks.forms import LetThrough
from apps.checks.models import Result
from apps.sensitivity.policy import DataPolicy


def incident_results(request: HttpRequest, pk: int) -> HttpResponse:
    return HttpResponse(incident_results_card(request, pk))


def incident_results_card(request: HttpRequest, pk: int) -> str:
    """Each rule's last failure in the incident, beside what has replaced it."""
    results = Result.objects.filter(incident=pk)
    failures, latest = {}, {}
    found = results.select_related("rule__table__date_column", "waiver__user").order_by("pk")
    for result in visibility.results(found, DataPolicy.of(request)):
        latest[result.rule_id] = result
        if result.failing:
            failures[result.rule_id] = result
    context = {
        "rows": [(failure, latest[rule]) for rule, failure in sorted(failures.items())],
        "holding": results.holding().values_list("pk", flat=True),
        "number": pk,
    }
    return render_to_string("checks/incident_results.html", context, request)


@needs(Permission.RESPOND)
@require_POST
def let_through(request: HttpRequest, pk: int) -> HttpResponse:
    return LetThrough.from_page(request, get_object_or_404(Incident, pk=pk))
