"""Orphaned queries: statements that may still be writing after their attempt has lost its session."""

import contextlib
import datetime as dt
import logging

from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.accounts.models import User
from apps.alerts import incidents
from apps.alerts.models import Incident
from apps.runs.executor.queue import Hold
from apps.runs.models import OpenSession, Run
from apps.sensitivity.redaction import may_quote_rows
from apps.warehouses.connections import connect
from apps.warehouses.hive.handles import Handle
from apps.warehouses.session import StillRunning, Unconfirmed, WarehouseError
from lineage.messages import HIDDEN, Message

logger = logging.getLogger(__name__)

ASK_AGAIN = dt.timedelta(minutes=1)
PATIENCE = dt.timedelta(minutes=10)  # how long one may keep running before an incident is opened


def in_the_way_of(run: Run) -> list[OpenSession]:
    """The orphaned queries that could write to a table which this run changes."""
    if run.written:  # its rules only read, and must give a result even if the warehouse stays away
        return []
    if not (found := orphans()).exists():  # as nearly always, and their wide query is slow to build
        return []
    # Filtered in Python: there are few, and SQLite would scan all of the warehouse's attempts.
    here = (each for each in found if each.attempt.run.plan.warehouse_id == run.plan.warehouse_id)
    return [orphan for orphan in here if _tables(orphan.attempt.run) & _tables(run)]


def hold_on(run: Run) -> Hold | None:
    """Stop the orphaned queries on the run's tables, and hold the run if one is not known to have ended.

    Raises `WarehouseError` if the warehouse cannot be asked.
    """
    for orphan in in_the_way_of(run):
        try:
            stop(orphan)
        except Unconfirmed:
            note = Message("It waits until a query of run {number} has ended.", number=orphan.attempt.run_id)
            return Hold(note, incident_of(orphan), clears_itself=True)
    return None


def all_ended(run: Run) -> bool:
    """Stop the orphaned queries on the run's tables, and say whether all are known to have ended."""
    return all(try_to_stop(orphan) for orphan in in_the_way_of(run))


def stop(orphan: OpenSession) -> None:
    """Stop the query. If its end is not confirmed, raise `WarehouseError`, and maybe open an incident."""
    try:
        with connect(orphan.attempt.run.plan.warehouse, orphan.client) as session:
            session.stop(orphan.handle)
    except Unconfirmed as error:
        now = timezone.now()
        if not isinstance(error, StillRunning) or now - (orphan.attempt.ended_at or now) > PATIENCE:
            _open_incident(orphan, error, now)
        raise
    forget(orphan, timezone.now())


def try_to_stop(orphan: OpenSession) -> bool:
    try:
        stop(orphan)
    except WarehouseError as error:
        reason = HIDDEN if may_quote_rows(error) else error
        logger.warning("A query of run %s may still be running: %s", orphan.attempt.run_id, reason)
        return False
    return True


def stop_next(now: dt.datetime) -> None:
    """Try to stop one orphaned query. The sweep calls this, since no later run may use its tables."""
    due = orphans().exclude(look_at__gt=now)
    if (orphan := due.first()) and due.filter(pk=orphan.pk).update(look_at=now + ASK_AGAIN):
        try_to_stop(orphan)


def confirm(orphan: OpenSession, user: User, now: dt.datetime) -> None:
    """A person confirms that the query has ended. Close its session too, in case its worker is paused."""
    warehouse = orphan.attempt.run.plan.warehouse
    with contextlib.suppress(WarehouseError), connect(warehouse, orphan.client) as session:
        session.stop(orphan.handle, force=True)
    if incident := incident_of(orphan):
        incidents.note(incident, Message("Confirmed that the query has ended"), now, user)
    forget(orphan, now)


def forget(session: OpenSession, now: dt.datetime) -> None:
    OpenSession.objects.filter(pk=session.pk).delete()
    if incident := incident_of(session):
        incidents.resolve_incident(incident.cause, now)
        incident.runs.filter(state=Run.State.HELD).update(look_at=None)


def incident_of(orphan: OpenSession) -> Incident | None:
    return Incident.objects.filter(cause=_cause(orphan)).first()


def of_incident(incident: Incident) -> OpenSession | None:
    return next((orphan for orphan in orphans() if _cause(orphan) == incident.cause), None)


def server_of(orphan: OpenSession) -> str:
    handle = Handle.of(orphan.handle)
    return handle.identity or handle.server or orphan.attempt.run.plan.warehouse.name


def orphans() -> QuerySet[OpenSession]:
    """The open sessions of attempts that have ended, and those that a running attempt gave up (`look_at`)."""
    left = OpenSession.objects.filter(Q(attempt__ended_at__isnull=False) | Q(look_at__isnull=False))
    related = ["attempt__run__job", "attempt__run__table", "attempt__run__plan__warehouse"]
    return left.select_related(*related).order_by("pk")


def _open_incident(orphan: OpenSession, reason: Unconfirmed, now: dt.datetime) -> None:
    run = orphan.attempt.run
    title = Message("Check that a query on {table} has ended", table=run.table)
    evidence = Message(
        "{reason} Nothing writes to the table until its end is known. Look for the last statement of run "
        "{number} in the web UI of {server} and in YARN. End it or let it finish, then confirm that on "
        "the run's page.",
        reason=reason,
        number=run.pk,
        server=server_of(orphan),
    )
    date = run.date or run.plan.first
    incidents.open_incident(_cause(orphan), run.table, date, title, evidence, now, reads=(), holds=True)
    if not OpenSession.objects.filter(pk=orphan.pk).exists():  # another worker has just seen it end
        forget(orphan, now)


def _cause(orphan: OpenSession) -> str:
    return f"orphan:{orphan.attempt_id}:{orphan.pk}"


def _tables(run: Run) -> set[str]:
    return {*run.changes, *(run.job.spec.scratch if run.job else [])}
