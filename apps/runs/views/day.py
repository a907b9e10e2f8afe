"""The page of a business date's runs."""

import datetime as dt
import itertools
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from apps.base.pagination import page_of
from apps.runs import plans
from apps.runs.forecasts import outlook
from apps.runs.forms import BusinessDateForm
from apps.runs.models import ExportTask, Plan, Run, Schedule
from apps.runs.presentation import timeline
from apps.runs.presentation.day_rows import Day, DayRow, explain, latest_date
from apps.runs.presentation.states import DONE, RANKS, STATES, TROUBLE, WITH_RUN, tone
from apps.runs.proposals import YEARS
from apps.runs.schedules.clock import ScheduledRun
from apps.runs.schedules.scheduled_runs import next_loads
from apps.runs.views import RECENT
from apps.sensitivity.policy import DataPolicy
from apps.warehouses.models import Warehouse
from lineage.hours import day_of, within

PAGE = 50
TROUBLE_SHOWN = 4
FORECASTS_SHOWN = 3


def day(request: HttpRequest) -> HttpResponse:
    date, now = _date(request), timezone.now()
    state, words = request.GET.get("state", ""), request.GET.get("q", "").strip().lower()
    everything = Day.of(date)
    found = everything.matching(words) if words else everything
    rows = found.in_states(state) if state in STATES else found
    page = page_of(request, rows, PAGE)
    trouble = rows.in_states(*TROUBLE)[:] if state not in STATES and page.number == 1 else []
    trouble.sort(key=lambda row: RANKS[row.state])
    explain([*page, *trouble[:TROUBLE_SHOWN]], date, DataPolicy.of(request))
    counts = found.by_state()
    forecasts = _forecasts(date, words, now) if not state and page.number == 1 else []
    context = {
        "has_export_tasks": ExportTask.objects.exists(),
        "date": date,
        "before": date - dt.timedelta(1),
        "after": date + dt.timedelta(1),
        "state": state if state in STATES else "",
        "any_jobs": bool(everything),
        "any_runs": bool(everything.in_states(*WITH_RUN)),
        "total": len(found),
        "counts": [(each, tone(each), label, counts[each]) for each, label in STATES.items() if counts[each]],
        "held_or_waiting": bool(counts["held"] or counts["waiting"]),
        "trouble": trouble[:TROUBLE_SHOWN],
        "more_trouble": len(trouble[TROUBLE_SHOWN:]),
        "forecasts": forecasts[:FORECASTS_SHOWN],
        "more_forecasts": len(forecasts[FORECASTS_SHOWN:]),
        "timeline": timeline.draw([row for row in rows.in_states(*WITH_RUN)[:] if not row.hourly]),
        "page": page,
        "layers": _layers(list(page), rows),
        "busy": bool(everything.in_states(*Run.UNFINISHED)),
        "schedules": _schedules(now),
        "plans": plans.with_progress(Plan.objects.internal().select_related("table")[:RECENT]),
    }
    return render(request, "runs/day.html", context)


def _date(request: HttpRequest) -> dt.date:
    form = BusinessDateForm(request.GET)
    if form.is_valid() and form.cleaned_data["date"].year in YEARS:
        return day_of(form.cleaned_data["date"])
    return latest_date() or timezone.localdate() - dt.timedelta(1)


def _forecasts(date: dt.date, words: str, now: dt.datetime) -> list[outlook.Forecast]:
    """Those that will be late come first."""
    found = [
        each for each in outlook.everywhere(now) if within(each.date, date, date) and words in each.table.name
    ]
    return sorted(found, key=lambda each: not each.late)


def _layers(shown: list[DayRow], rows: Day) -> list[dict[str, Any]]:
    """The page's rows by layer, with counts that include the other pages."""
    done = rows.in_states(*DONE)
    groups = [(layer, list(some)) for layer, some in itertools.groupby(shown, lambda row: row.layer)]
    return [
        {
            "layer": layer,
            "rows": some,
            "commands": sum(":" in row.table for row in some),  # as in mysql:shop.sales
            "done": done.in_layer(layer),
            "total": rows.in_layer(layer),
        }
        for layer, some in groups
    ]


def _schedules(now: dt.datetime) -> list[tuple[Schedule, list[ScheduledRun]]]:
    schedules = map(Schedule.of, Warehouse.objects.select_related("schedule"))
    return [(schedule, next_loads(schedule, now, 1) if schedule.on else []) for schedule in schedules]
