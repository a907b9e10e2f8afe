"""The demo's button that delivers the late file."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from apps.accounts.permissions import Permission, needs
from apps.alerts.models import Incident
from apps.demo import shop, stories
from apps.demo.startup import Demo
from apps.runs.external import late_inputs


@needs(Permission.RUN)
@require_POST
def send_late_file(request: HttpRequest) -> HttpResponse:
    if not (demo := Demo.find()):
        raise Http404
    late = Incident.objects.filter(kind=Incident.Kind.LATE, table__name=f"shop.ods_{stories.LATE}")
    incident = get_object_or_404(late.order_by("pk")[:1])
    if not incident.resolved_at or incident.dismissed:
        shop.deliver(demo.warehouse(), stories.overdue(demo.rows()))
        late_inputs.watch(demo.warehouse(), timezone.now())
        messages.success(request, _("The file has arrived. The held jobs go on by themselves."))
    return redirect(incident)
