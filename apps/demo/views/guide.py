"""The demo's explanations above the home page and the incidents of its three stories."""

from typing import Any

from django.http import HttpRequest

from apps.alerts.models import Incident
from apps.demo import stories
from apps.demo.startup import DAYS, Demo


def guide(request: HttpRequest) -> dict[str, Any]:
    """A context processor that names the explanation for this page, if there is one."""
    page = request.resolver_match
    if not page or page.view_name not in ("overview:home", "alerts:incident") or not (demo := Demo.find()):
        return {}
    if page.view_name == "overview:home":
        return {"guide": "welcome" if demo.built else "loading"}
    incident = Incident.objects.unresolved().filter(pk=page.kwargs["pk"]).select_related("table").first()
    told = {
        (f"shop.ods_{stories.DOUBLED}", DAYS - stories.OWN_DATES): "doubled",
        (f"shop.ods_{stories.LATE}", DAYS - 1): "late",
        (f"shop.ods_{stories.MISCHARGED}", DAYS - 1): "mischarged",
    }
    return {"guide": incident and told.get((incident.table.name, (incident.date - demo.first).days))}
