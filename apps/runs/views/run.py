from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from apps.runs.executor import strays
from apps.runs.models import Run
from apps.runs.views import RECENT


def run(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(
        Run.objects.shown().select_related("plan__table", "plan__warehouse", "incident"), pk=pk
    )
    context = {
        "run": run,
        "earlier": Run.objects.unfinished().filter(awaited_by__run=run).shown()[:RECENT],
        "results": run.failing_results() if run.failed_rules else [],
        "in_doubt": run.state != Run.State.SUCCEEDED and strays.in_the_way_of(run),
        "attempts": run.attempts.all(),
    }
    return render(request, "runs/run.html", context)
