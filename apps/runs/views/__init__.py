"""One module for each page or group of pages, and what they share."""

from django.http import HttpRequest

from apps.accounts.models import User
from apps.runs.models import Run

RECENT = 10
MOST_SHOWN = 500

LISTED = Run.objects.exclude(state=Run.State.REPLACED).select_related("table").defer("table__ddl")


def user_of(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user
