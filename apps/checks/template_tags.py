"""Template filters for results, loaded in every template."""

from django import template
from django.http import HttpRequest

from apps.checks.models import Result
from apps.checks.results import breakdowns
from apps.sensitivity.policy import DataPolicy

register = template.Library()


@register.filter
def breakdown_columns(result: Result, request: HttpRequest) -> list[str]:
    return breakdowns.columns_for(result, DataPolicy.of(request))
