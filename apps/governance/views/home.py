import datetime as dt
import tempfile

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.alerts.models import Delivery, Incident
from apps.catalog.models import Layer, Table
from apps.runs.models import Plan, Pulse
from apps.runs.plans import with_progress

SHOWN = 5
LATE = Q(kind__in=[Incident.Kind.LATE, Incident.Kind.UNREADY])
STALLED = dt.timedelta(minutes=5)  # without a sweep, nothing is found late and no alert is sent
ROOM_NEEDED = 4 << 20  # bytes, which is what SQLite's log grows to


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    """A Tierline that cannot store anything cannot alert either, so this is how a team hears of that."""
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
        Pulse.objects.exists()
    except DatabaseError:  # its text names the server, and this page needs no login
        return _("The database does not answer.")
    return None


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
        "plans": with_progress(Plan.objects.followed().select_related("table")[:SHOWN]),
        "layers": Layer.objects.annotate(count=Count("tables")).filter(count__gt=0).order_by("position"),
        "undelivered": Delivery.objects.failing().count(),
        "stalled": Pulse.objects.filter(at__lt=timezone.now() - STALLED).first(),
        "has_tables": Table.objects.exists(),
    }
    return render(request, "governance/home.html", context)
