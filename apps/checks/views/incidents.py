"""The rules' part of an incident: its fragment, and letting a load through by page or API."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts import audit
from apps.accounts.permissions import Permission, needs
from apps.alerts.inputs import Action, reason_field
from apps.alerts.models import Incident
from apps.checks import visibility, waivers
from apps.checks.models import Result
from apps.sensitivity.policy import DataPolicy
from lineage.messages import Message


class LetThrough(Action):
    does = waivers.let_through
    results = serializers.PrimaryKeyRelatedField(
        queryset=Result.objects.all(), pk_field=serializers.IntegerField(), many=True, allow_empty=False
    )
    reason = reason_field()
    verb = audit.Verb.SILENCED

    def told(self, **incident: object) -> Message:
        return Message("Let the load of {table} through, despite incident {number}", **incident)


def incident_results(request: HttpRequest, pk: int) -> HttpResponse:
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
    return render(request, "checks/incident_results.html", context)


@needs(Permission.RESPOND)
@require_POST
def let_through(request: HttpRequest, pk: int) -> HttpResponse:
    return LetThrough.from_page(request, get_object_or_404(Incident, pk=pk))


@needs(Permission.RESPOND)
@extend_schema(request=LetThrough, responses={204: None})
@api_view(["POST"])
def let_through_api(request: Request, pk: int) -> Response:
    LetThrough(data=request.data).carry_out(get_object_or_404(Incident, pk=pk), request)
    return Response(status=204)
