"""Deleting history that is older than `TIERLINE_KEEP_DAYS`."""

import datetime as dt
from collections.abc import Iterator

from django.conf import settings
from django.db.models import QuerySet

from apps.base import shutdown

BATCH = 500  # few enough that SQLite's other writers hardly wait


def cutoff(now: dt.datetime) -> dt.datetime | None:
    """What ended before this may go. None if everything is kept."""
    return now - dt.timedelta(settings.KEEP_DAYS) if settings.KEEP_DAYS > 0 else None


def batches(rows: QuerySet) -> Iterator[QuerySet]:
    """The rows, a few at a time, to delete or update. Each batch tests the rows' conditions again."""
    keys = rows.order_by("pk").values_list("pk", flat=True)
    left = keys
    while not shutdown.event.is_set() and (batch := list(left[:BATCH])):
        yield rows.filter(pk__in=batch)
        left = keys.filter(pk__gt=batch[-1])
