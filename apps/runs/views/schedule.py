"""A warehouse's schedule page, and the SLA form on a table's page."""

import contextlib
import datetime as dt

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts import audit
from apps.accounts.permissions import Permission, changes_need
from apps.base.forms import post_locks
from apps.catalog.models import Table
from apps.etl.models import Job
from apps.runs.forecasts import outlook
from apps.runs.forms import LimitsForm, ScheduleForm, TimingForm
from apps.runs.locks import locked
from apps.runs.models import Schedule, Timing
from apps.runs.proposals import warehouse_state
from apps.runs.schedules import scheduled_runs, sla_warnings, slas
from apps.warehouses.models import Warehouse
from lineage.messages import Message

RUNS_SHOWN = 5
DATES_SHOWN = 7
FORECASTS_SHOWN = 2


@changes_need(Permission.MANAGE_LOADS)
def schedule(request: HttpRequest, name: str) -> HttpResponse:
    warehouse = get_object_or_404(Warehouse, name=name)
    saving = request.method == "POST" and "preview" not in request.POST
    with locked(warehouse) if saving else contextlib.nullcontext():  # or it could undo a run's start
        if saving:
            warehouse.refresh_from_db()
        schedule, now = Schedule.of(warehouse), timezone.now()
        form = ScheduleForm(request.POST or None, instance=schedule)
        limits = LimitsForm(request.POST or None, instance=warehouse)
        if form.is_valid() and limits.is_valid() and saving:
            if form.TIMING.intersection(form.changed_data):
                scheduled_runs.reschedule(schedule, now)
            form.save()
            limits.save()
            messages.success(request, _("The schedule is on.") if schedule.on else _("The schedule is off."))
            what = Message("Changed the schedule of {name}", name=name)
            audit.record_changes(request, what, form.changes + limits.changes, schedule.get_absolute_url())
            return redirect(schedule)
    context = {
        "schedule": schedule,
        "form": form,
        "limits": limits,
        "loads": [] if form.errors else scheduled_runs.next_loads(schedule, now, RUNS_SHOWN),
        "also_scheduled": list(
            (warehouse_state.active_jobs(warehouse) & Job.objects.internal())
            .exclude(scheduled_by=[])
            .defer("definition")
        ),
        "hourly": scheduled_runs.hourly_jobs(warehouse).count(),
        "cancelled": scheduled_runs.cancelled_plan(warehouse),
        "incidents": scheduled_runs.incidents(schedule),
    }
    return render(request, "runs/schedule.html", context)


@changes_need(Permission.MANAGE_LOADS)
@post_locks(Table, "name")
def timing(request: HttpRequest, name: str) -> HttpResponse:
    """The SLA form inside a table's card of runs. It is saved without leaving the page."""
    table = get_object_or_404(Table, name=name)
    now = timezone.now()
    timing = _timing_of(table, now)
    form = TimingForm(request.POST or None, instance=timing)
    if saved := form.is_valid():
        if {"sla_time", "days_after", "sla_minutes"}.intersection(form.changed_data):
            timing.judged_until = now  # a time that has passed today counts from tomorrow
            sla_warnings.withdraw(table, now)
        form.save()
        what = Message("Changed the SLA or deadline of {table}", table=table)
        audit.record_changes(request, what, form.changes, table.get_absolute_url())
        if not timing.has_sla:
            slas.stop_expecting(timing, now)
        form = TimingForm(instance=timing)
    return HttpResponse(_timing_html(request, table, form, saved))


def timing_card(request: HttpRequest, table: Table) -> str:
    return _timing_html(request, table, TimingForm(instance=_timing_of(table, timezone.now())), saved=False)


def _timing_of(table: Table, now: dt.datetime) -> Timing:
    return Timing.objects.filter(table=table).first() or Timing(table=table, judged_until=now)


def _timing_html(request: HttpRequest, table: Table, form: TimingForm, saved: bool) -> str:
    context = {
        "table": table,
        "timing": form.instance,
        "form": form,
        "saved": saved,
        "schedule": Schedule.of(table.find_warehouse()),
        "forecasts": outlook.of_table(table, timezone.now())[:FORECASTS_SHOWN],
        "records": table.readiness.all()[:DATES_SHOWN],
    }
    return render_to_string("runs/timing.html", context, request)
