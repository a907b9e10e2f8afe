"""The default time zone of a schedule, which the first migration imports from here.

The models are in `apps.runs.models.schedules`.
"""

from django.conf import settings


def own_zone() -> str:
    return settings.TIME_ZONE
