"""The demo's explanations above the home page and the incidents of its three stories."""

from typing import Any

from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from apps.alerts.models import Incident
from apps.demo import stories
from apps.demo.startup import DAYS, Demo


def guide(request: HttpRequest) -> dict[str, Any]:
    """A context processor that names the explanation for this page, if there is one."""
    return {"guide": SimpleLazyObject(lambda: _topic(request))}  # lazy, as a page's cards do not show it


def _topic(request: HttpRequest) -> str | None:
    page = request.resolver_match
    if not page or page.view_name not in ("overview:home", "overview:incident") or not (demo := Demo.find()):
        return None
    if page.view_name == "overview:home":
        return "welcome" if demo.built else "loading"
    incident = Incident.objects.unresolved().filter(pk=page.kwargs["pk"]).select_related("table").first()
    told = {
        (f"shop.ods_{stories.DOUBLED}", DAYS - stories.OWN_DATES): "doubled",
        (f"shop.ods_{stories.LATE}", DAYS - 1): "late",
        (f"shop.ods_{stories.MISCHARGED}", DAYS - 1): "mischarged",
    }
    return told.get((incident.table.name, (incident.date - demo.first).days)) if incident else None
