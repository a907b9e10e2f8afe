"""The governance page, which lists the tables that fail each governance check."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from apps.base.pagination import page_of
from apps.governance.checks import coverage, governance_checks


def checks(request: HttpRequest, key: str = "") -> HttpResponse:
    """Without a key, it shows the first check that some table fails."""
    listed = governance_checks(timezone.localdate())
    covered = coverage(listed)
    counted = [(check, check.tables.count(), covered[check.key]) for check in listed]
    chosen = next((check for check, count, _ in counted if (check.key == key if key else count)), None)
    if key and not chosen:
        raise Http404
    chosen = chosen or counted[0][0]
    rows = chosen.tables.select_related("layer", "owner", "synced").defer("ddl")
    page = page_of(request, rows)
    context = {
        "counted": counted,
        "chosen": chosen,
        "page": page,
        "rows": [(table, chosen.detail(table), chosen.link(table)) for table in page],
        "may_fix": request.user.is_authenticated and request.user.can(chosen.permission),
        "covered": covered[chosen.key],
    }
    return render(request, "governance/checks.html", context)
