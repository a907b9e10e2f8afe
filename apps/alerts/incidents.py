"""The life cycle of incidents: opened, grouped under a root, raised and resolved.

Each change queues its alerts in the same transaction.
"""

import contextlib
import datetime as dt
from collections.abc import Callable, Collection, Iterator

from django.db import connection, transaction
from django.db.models import Exists, F, OuterRef, Q
from django.db.models.functions import Coalesce

from apps.accounts.models import User
from apps.alerts import root_causes
from apps.alerts.delivery.outbox import announce, announced_since, tell_the_rest
from apps.alerts.models import Delivery, Entry, Incident
from apps.catalog.models import Table
from apps.warehouses.models import Warehouse
from lineage.hours import Hour, day_of
from lineage.messages import UNKNOWN, Message, Reads

# Gives the table id and the date of each unfinished run. It is called only if there are related incidents.
Upcoming = Callable[[], Collection[tuple[int, dt.date | None]]]

LOCK = 0x7469_6572  # any number that nothing else in the database uses
PATIENCE = dt.timedelta(minutes=1)  # after a root passes, the time for its related incidents to pass too
SAME_STORM = dt.timedelta(hours=1)  # new holds do not alert again within this time of an unanswered alert
PASSED = Message("Resolved: the cause has passed")
UNANSWERED = {"acknowledged_at": None, "acknowledged_by": None, "silenced_until": None}


@contextlib.contextmanager
def in_turn() -> Iterator[None]:
    """Lock all incidents, so that two workers see each other's. SQLite's one write lock does that already."""
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("select pg_advisory_xact_lock(%s)", [LOCK])
        yield


def open_incident(
    cause: str,
    table: Table,
    date: dt.date,
    title: Message,
    evidence: Message | str,
    now: dt.datetime,
    *,
    reads: Reads = UNKNOWN,
    kind: str = Incident.Kind.RUN,
    severity: str = Incident.Severity.CRITICAL,
    rules: Collection[int] = (),
    holds: bool = False,
    outage: Warehouse | None = None,
    warehouse: Warehouse | None = None,
    explained_by: int | None = None,
) -> Incident:
    """Open or update the cause's incident. It alerts if it is a new root, or if it has begun to hold jobs.

    `reads` has the tables that the evidence may quote. Pass `()` if the evidence is all Tierline's own words.
    """
    nature = {
        "kind": kind,
        "date": date,
        "rules": sorted(rules),
        "holds": holds,
        "outage_id": outage and outage.pk,
        "warehouse_id": warehouse and warehouse.pk,
        "explained_by_id": explained_by,
    }
    facts = {
        **nature,
        "title": title,
        "evidence": evidence if isinstance(evidence, str) else evidence.say_all(str),
        "evidence_message": None if isinstance(evidence, str) else evidence,
        "reads": list(reads),
        "own_severity": severity,
        "seen_at": now,
        "passed_at": None,
    }
    with in_turn():
        known = Incident.objects.unresolved().filter(cause=cause).first()
        incident = known or Incident.objects.create(
            cause=cause, table=table, severity=severity, opened_at=now, since=now, **facts
        )
        row = Incident.objects.filter(pk=incident.pk)
        # A change between an outage and the table's own fault is a new cause, and alerts again.
        news = not known or known.repairing or known.outage_id != nature["outage_id"]
        new_hold = holds and not outage and not (known and known.holds)
        if known:
            row.update(**facts, **({"since": now, **UNANSWERED} if news else {}))
        if news or any(getattr(known, name) != value for name, value in nature.items()):
            incident.refresh_from_db()
            alone = {incident.pk: incident.pk} if news and not incident.root_id else {}
            urgent = new_hold or (known and known.explained_by_id != explained_by)
            _regroup(alone | root_causes.moves_around(incident, free=[incident.pk] if urgent else []), now)
        incident.refresh_from_db()
        if new_hold and incident.root:
            report_hold(incident, now)
        elif new_hold and known and not news and not known.root_id and known.severity == severity:
            _alert_again(incident, incident, now)
        if severity == Incident.Severity.CRITICAL:
            _raise(incident, now, quietly=news)
        if incident.root and incident.severity == Incident.Severity.CRITICAL:
            _raise(incident.root, now)
    return incident


def report_hold(incident: Incident, now: dt.datetime) -> None:
    """The incident now holds more jobs. Its root alerts again, unless a recent alert is still unanswered."""
    with in_turn():
        root = Incident.objects.get(pk=incident.root_id or incident.pk)
        if root.resolved_at or root.passed_at or root.severity != Incident.Severity.CRITICAL:
            return  # an alert follows anyway, when it becomes a root or raises this one
        if _repeats_an_hour(incident):
            return
        if root.acknowledged_at or root.silenced(now) or not announced_since(root, now - SAME_STORM):
            _alert_again(root, incident, now)
        else:
            tell_the_rest(root, now)


def outage_title(warehouse: Warehouse) -> Message:
    return Message("The warehouse {warehouse} cannot be reached", warehouse=warehouse)


def resolve_incident(cause: str, now: dt.datetime, how: Message = PASSED) -> None:
    """Resolve the cause's incident.

    If tables built from its bad data await repair, it stays open until then.
    """
    failing = Incident.objects.failing().filter(cause=cause)
    if failing.exists():
        with in_turn():
            for incident in failing:
                if incident.awaits_repair and how == PASSED:
                    incident.passed_at, incident.holds = now, False
                    incident.save(update_fields=["passed_at", "holds"])
                    note(incident, Message("The cause has passed. What it reached is not repaired yet"), now)
                else:
                    close(incident, how, now)


def end_repair(incident: Incident, now: dt.datetime) -> None:
    """Resolve an incident once every table that its bad data reached has been rebuilt."""
    with in_turn():
        for repaired in Incident.objects.unresolved().filter(pk=incident.pk).exclude(passed_at=None):
            close(repaired, Message("Resolved: all that it reached is repaired"), now)


def close(
    incident: Incident, how: Message, now: dt.datetime, user: User | None = None, reason: str = ""
) -> None:
    """With a `user`, it is resolved by hand."""
    note(incident, how, now, user, reason)
    incident.state, incident.resolved_at, incident.holds = Incident.State.RESOLVED, now, False
    incident.resolution, incident.dismissed = how, bool(user)
    incident.save(update_fields=["state", "resolved_at", "holds", "resolution", "dismissed"])
    announce(incident, Delivery.Event.RESOLVED, now)


def review(now: dt.datetime, upcoming: Upcoming, patience: dt.timedelta = PATIENCE) -> None:
    """Make a root of each related incident that nothing explains now, unless a run may soon fix it."""
    _lower()
    # Nearly always nothing moves, so look once without the lock, which would keep the workers waiting.
    if _moves(now - patience, upcoming):
        with in_turn():
            _regroup(_moves(now - patience, upcoming), now)


def note(
    incident: Incident, what: Message, now: dt.datetime, user: User | None = None, text: str = ""
) -> None:
    Entry.objects.create(incident=incident, what=what, at=now, user=user, text=text)


def _repeats_an_hour(incident: Incident) -> bool:
    """A table that fails hour after hour alerts once a day, as a daily table does."""
    if not (isinstance(incident.date, Hour) and incident.root_id):
        return False
    day = day_of(incident.date)
    group = Incident.objects.failing().filter(Q(pk=incident.root_id) | Q(root=incident.root_id))
    alike = group.filter(table=incident.table_id, kind=incident.kind, holds=incident.holds)
    return alike.filter(date__within=(day, day), pk__lt=incident.pk).exists()


def _moves(settled_by: dt.datetime, upcoming: Upcoming) -> root_causes.Moves:
    related = Incident.objects.failing().exclude(root=None)
    if not related.exists():
        return {}
    just_passed = Q(resolved_at__gt=settled_by) | Q(resolved_at=None, passed_at__gt=settled_by)
    changing = Incident.objects.filter(just_passed).values(top=Coalesce("root", "pk"))
    settled = related.exclude(root__in=changing).values_list("pk", "kind", "table", "date")
    coming = upcoming()
    busy = {table for table, _date in coming}  # a run for any date may bring a rewound table back
    free = {
        pk
        for pk, kind, table, date in settled
        if not (table in busy if kind == Incident.Kind.REWOUND else (table, date) in coming)
    }
    return root_causes.moves_of_all(free)


def _regroup(moves: root_causes.Moves, now: dt.datetime) -> None:
    """Put each incident under its new root. One that becomes a root alerts."""
    incidents = Incident.objects.in_bulk({*moves, *moves.values()})
    for pk, root in sorted(moves.items()):
        if root != (incidents[pk].root_id or pk):
            _move(incidents[pk], incidents[root], now)
    alerting = {pk for pk, root in moves.items() if root == pk}
    for pk, root in moves.items():
        if incidents[pk].severity == Incident.Severity.CRITICAL:
            _raise(incidents[root], now, quietly=root in alerting)
    for pk in sorted(alerting):
        announce(incidents[pk], Delivery.Event.OPENED, now)


def _move(incident: Incident, root: Incident, now: dt.datetime) -> None:
    if root == incident:
        note(incident, Message("It still fails, and is no longer caused by another incident"), now)
        if incident.root:
            note(incident.root, Message("Incident {number} now stands alone", number=incident.pk), now)
        incident.root = None
    else:
        note(incident, Message("It is caused by incident {number}", number=root.pk), now)
        incident.related_incidents.exclude(resolved_at=None).update(root=root)
        incident.root = root
    incident.save(update_fields=["root"])


def _raise(incident: Incident, now: dt.datetime, quietly: bool = False) -> None:
    """Raise a warning to critical. That ends any acknowledgement or silence, which was for the warning."""
    if incident.severity == Incident.Severity.CRITICAL or incident.resolved_at:
        return
    Incident.objects.filter(pk=incident.pk).update(severity=Incident.Severity.CRITICAL, **UNANSWERED)
    incident.refresh_from_db()
    note(incident, Message("Raised to critical"), now)
    if not (quietly or incident.root_id):
        announce(incident, Delivery.Event.RAISED, now)


def _alert_again(root: Incident, holding: Incident, now: dt.datetime) -> None:
    """Alert of newly held jobs.

    That ends any acknowledgement or silence, which was given before they were.
    """
    Incident.objects.filter(pk=root.pk).update(**UNANSWERED)
    root.refresh_from_db()
    note(root, Message("More jobs are held by {table}", table=holding.table), now)
    announce(root, Delivery.Event.HOLDING, now)


def _lower() -> None:
    """Set an incident back to a warning once none of its related incidents is critical.

    The next critical one then raises its severity again, which sends an alert.
    """
    critical = Incident.objects.failing().filter(severity=Incident.Severity.CRITICAL)
    raised = critical.filter(own_severity=Incident.Severity.WARNING)
    if raised.exists():
        with in_turn():
            raised.exclude(Exists(critical.filter(root=OuterRef("pk")))).update(severity=F("own_severity"))
