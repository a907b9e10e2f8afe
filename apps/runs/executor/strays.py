"""Sessions whose attempt has ended, and whose last statement may still be running in the warehouse."""

import datetime as dt
import logging

from django.db.models import QuerySet

from apps.runs.models import OpenSession, Run
from apps.warehouses.connections import connect
from apps.warehouses.session import WarehouseError

logger = logging.getLogger(__name__)

ASK_AGAIN = dt.timedelta(minutes=1)


def in_the_way_of(run: Run) -> list[OpenSession]:
    """Those that could write to a table which this run changes."""
    if run.written:  # its rules only read, and must give a result even if the warehouse stays away
        return []
    # There are few. Asked for those of a warehouse, SQLite would walk all of its attempts.
    here = (stray for stray in _strays() if stray.attempt.run.plan.warehouse_id == run.plan.warehouse_id)
    return [stray for stray in here if _tables(stray.attempt.run) & _tables(run)]


def stop(stray: OpenSession) -> None:
    """Raises `WarehouseError` unless the warehouse confirms it."""
    with connect(stray.attempt.run.plan.warehouse, stray.client) as session:
        session.stop(stray.handle)
    OpenSession.objects.filter(pk=stray.pk).delete()


def try_to_stop(stray: OpenSession) -> None:
    try:
        stop(stray)
    except WarehouseError as error:
        logger.warning("A query of run %s may still be running: %s", stray.attempt.run_id, error)


def stop_next(now: dt.datetime) -> None:
    """For those that no later run comes across."""
    due = _strays().exclude(look_at__gt=now)
    if (stray := due.first()) and due.filter(pk=stray.pk).update(look_at=now + ASK_AGAIN):
        try_to_stop(stray)


def _strays() -> QuerySet[OpenSession]:
    ended = OpenSession.objects.exclude(attempt__ended_at=None).order_by("pk")
    return ended.select_related("attempt__run__job", "attempt__run__table", "attempt__run__plan__warehouse")


def _tables(run: Run) -> set[str]:
    return {*run.changes, *(run.job.spec.scratch if run.job else [])}
