"""Opening, grouping and resolving incidents. Each change writes its deliveries in the same transaction."""

import contextlib
import datetime as dt
from collections.abc import Collection, Iterator

from django.db import connection, transaction
from django.db.models import Exists, F, OuterRef, Q
from django.db.models.functions import Coalesce

from apps.accounts.models import User
from apps.alerts import grouping
from apps.alerts.deliveries import announce
from apps.alerts.models import Delivery, Entry, Incident
from apps.catalog.models import Table
from apps.etl.models import Job
from apps.warehouses.models import Warehouse
from lineage.messages import Message

LOCK = 0x7469_6572  # any number that nothing else in the database uses
PATIENCE = dt.timedelta(minutes=1)  # after a cause has passed, for what follows it to be checked too
UNHEARD = {"acknowledged_at": None, "acknowledged_by": None, "silenced_until": None}


@contextlib.contextmanager
def in_turn() -> Iterator[None]:
    """Two workers must each see the other's incident. On SQLite every transaction has the one write lock."""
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
    evidence: str,
    now: dt.datetime,
    *,
    kind: str = Incident.Kind.RUN,
    severity: str = Incident.Severity.CRITICAL,
    rules: Collection[int] = (),
    holds: bool = False,
    outage: Warehouse | None = None,
) -> Incident:
    """The cause's incident. It alerts only if it is news, and follows from no other."""
    nature = {"kind": kind, "rules": sorted(rules), "outage_id": outage and outage.pk}
    facts = {
        **nature,
        "title": title,
        "evidence": evidence,
        "holds": holds,
        "own_severity": severity,
        "seen_at": now,
    }
    with in_turn():
        known = Incident.objects.unresolved().filter(cause=cause).first()
        incident = known or Incident.objects.create(
            cause=cause, table=table, date=date, severity=severity, opened_at=now, since=now, **facts
        )
        row = Incident.objects.filter(pk=incident.pk)
        # An outage and a fault of the table's own are two causes, though the same step meets them.
        news = not known or known.outage_id != nature["outage_id"]
        if known:
            row.update(**facts, **({"since": now, **UNHEARD} if news else {}))
        if news or any(getattr(known, name) != value for name, value in nature.items()):
            incident.refresh_from_db()
            alone = {incident.pk: incident.pk} if news and not incident.root_id else {}
            _regroup(alone | grouping.around(incident), now)
        incident.refresh_from_db()
        if severity == Incident.Severity.CRITICAL:
            _raise(incident, now, quietly=news)
        if incident.root and incident.severity == Incident.Severity.CRITICAL:
            _raise(incident.root, now)
    return incident


def outage_title(warehouse: Warehouse) -> Message:
    return Message("The warehouse {warehouse} cannot be reached", warehouse=warehouse)


def resolve_incident(cause: str, now: dt.datetime) -> None:
    unresolved = Incident.objects.unresolved().filter(cause=cause)
    if unresolved.exists():
        with in_turn():
            for incident in unresolved:
                note(incident, Message("Resolved: the cause has passed"), now)
                close(incident, now)


def close(incident: Incident, now: dt.datetime) -> None:
    incident.state, incident.resolved_at, incident.holds = Incident.State.RESOLVED, now, False
    incident.save(update_fields=["state", "resolved_at", "holds", "dismissed"])
    announce(incident, Delivery.Event.RESOLVED, now)


def review(now: dt.datetime, patience: dt.timedelta = PATIENCE) -> None:
    """Let the followers that nothing explains any more, and that no run is about to mend, stand alone."""
    _lower()
    # Nearly always nothing moves, and finding that out need not keep the workers waiting.
    if _moves(now - patience):
        with in_turn():
            _regroup(_moves(now - patience), now)


def note(
    incident: Incident, what: Message, now: dt.datetime, user: User | None = None, text: str = ""
) -> None:
    Entry.objects.create(incident=incident, what=what, at=now, user=user, text=text)


def _moves(settled_by: dt.datetime) -> grouping.Moves:
    followers = Incident.objects.unresolved().exclude(root=None)
    if not followers.exists():
        return {}
    changing = Incident.objects.filter(resolved_at__gt=settled_by).values(top=Coalesce("root", "pk"))
    settled = followers.exclude(root__in=changing).values_list("pk", "kind", "table", "date")
    unfinished = Q(runs__state__in=["waiting", "held", "running"])
    coming = {
        *Table.objects.filter(unfinished).order_by().values_list("pk", "runs__date"),
        *Job.objects.filter(unfinished).order_by().values_list("writes", "runs__date"),
    }
    busy = {table for table, _date in coming}  # a run for any date may bring a rewound table back
    free = {
        pk
        for pk, kind, table, date in settled
        if not (table in busy if kind == Incident.Kind.REWOUND else (table, date) in coming)
    }
    return grouping.of_all(free)


def _regroup(moves: grouping.Moves, now: dt.datetime) -> None:
    """Put each incident under its root. One that is given itself alerts."""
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
        note(incident, Message("It still fails, and no longer follows from another incident"), now)
        if incident.root:
            note(incident.root, Message("Incident {number} now stands alone", number=incident.pk), now)
        incident.root = None
    else:
        note(incident, Message("It follows from incident {number}", number=root.pk), now)
        incident.followers.exclude(resolved_at=None).update(root=root)
        incident.root = root
    incident.save(update_fields=["root"])


def _raise(incident: Incident, now: dt.datetime, quietly: bool = False) -> None:
    """Whoever acknowledged or silenced a warning has not yet heard of this."""
    if incident.severity == Incident.Severity.CRITICAL or incident.resolved_at:
        return
    Incident.objects.filter(pk=incident.pk).update(severity=Incident.Severity.CRITICAL, **UNHEARD)
    incident.refresh_from_db()
    note(incident, Message("Raised to critical"), now)
    if not (quietly or incident.root_id):
        announce(incident, Delivery.Event.RAISED, now)


def _lower() -> None:
    """A warning that stays open for weeks must alert again for the next critical fault behind it."""
    critical = Incident.objects.unresolved().filter(severity=Incident.Severity.CRITICAL)
    raised = critical.filter(own_severity=Incident.Severity.WARNING)
    if raised.exists():
        with in_turn():
            raised.exclude(Exists(critical.filter(root=OuterRef("pk")))).update(severity=F("own_severity"))
