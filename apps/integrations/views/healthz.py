"""/healthz, which tells an outside monitor whether the disk and the database work."""

import tempfile

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from apps.runs.models import Heartbeat

ROOM_NEEDED = 4 << 20  # bytes, which is what SQLite's log grows to


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    """When Tierline cannot store anything it cannot send alerts either, so a monitor must ask."""
    problem = _disk_problem() or _database_problem()
    return HttpResponse(f"{problem or 'ok'}\n", content_type="text/plain", status=503 if problem else 200)


def _disk_problem() -> str | None:
    try:
        with tempfile.TemporaryFile(dir=settings.HOME) as probe:
            probe.write(bytes(ROOM_NEEDED))
    except OSError as error:
        return _("Cannot write in TIERLINE_HOME: {reason}").format(reason=error.strerror)
    return None


def _database_problem() -> str | None:
    try:
        Heartbeat.objects.exists()
    except DatabaseError:  # the error is not shown: it names the server, and this page needs no login
        return _("The database does not answer.")
    return None
