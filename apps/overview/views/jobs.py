"""The list of jobs."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from apps.base.pagination import page_of
from apps.catalog.curation import owners
from apps.catalog.search import UNSET
from apps.etl.jobs import periods
from apps.etl.models import Job, Repository
from apps.overview import job_list


def jobs(request: HttpRequest) -> HttpResponse:
    state, order = request.GET.get("state", ""), request.GET.get("order", "")
    state, order = state if state in job_list.STATES else "all", order if order in job_list.ORDERS else ""
    found = job_list.narrow(request.GET)
    counts = job_list.count_states(found)
    page = page_of(request, job_list.keys_in_order(found, state, order), 100)
    page.object_list = job_list.rows(list(page))
    context = {
        "page": page,
        "text": request.GET.get("q", "").strip(),
        "reads": request.GET.get("reads"),
        "chosen": state,
        "states": [(key, label, counts[key]) for key, (label, _q) in job_list.STATES.items()],
        "filters": _filters(request),
        "repositories": Repository.objects.filter(origin=Repository.Origin.FILES),
    }
    return render(request, "overview/jobs.html", context)


def _filters(request: HttpRequest) -> list[tuple[str, object, str, object]]:
    """Each filter's name, label, current value and choices."""
    people = [(UNSET, _("No owner")), *((each.username, each) for each in owners())]
    orders = {key: label for key, (label, _by) in job_list.ORDERS.items()}
    offered = [
        ("owner", _("Any owner"), people),
        ("period", _("Any period"), periods.NAMES.items()),
        ("run_by", _("Any runner"), Job.RunBy.choices),
        ("last_run", _("Any last run"), job_list.OUTCOMES.items()),
        ("order", orders.pop(""), orders.items()),
    ]
    return [(name, label, request.GET.get(name, ""), choices) for name, label, choices in offered]
