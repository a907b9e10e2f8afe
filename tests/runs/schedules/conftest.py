import datetime as dt

import pytest

from apps.alerts.models import Incident
from apps.runs.models import Schedule
from apps.runs.schedules import scheduled_runs


def at(day, hour, minute=0):
    return dt.datetime(2024, 3, day, hour, minute, tzinfo=dt.UTC)


def unresolved():
    return [str(incident.title) for incident in Incident.objects.filter(resolved_at=None).order_by("pk")]


def start_due(now):
    return scheduled_runs.start_due(Schedule.objects.get(), now)


@pytest.fixture
def schedule(shop):
    """Turned on at noon on 1 March, so that it first loads that date at 02:00 on the 2nd."""
    schedule = Schedule(warehouse=shop.warehouse, on=True, time_zone="UTC")
    scheduled_runs.reschedule(schedule, at(1, 12))
    schedule.save()
    return schedule
