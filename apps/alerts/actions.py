"""What people do to an incident.

Each action adds to the timeline, and returns whether it changed anything.
"""

import contextlib
import datetime as dt
from collections.abc import Iterator

from django.utils import timezone

from apps.accounts.models import User
from apps.alerts.delivery import outbox
from apps.alerts.incidents import close, in_turn, note
from apps.alerts.models import Incident
from lineage.messages import InputError, Message

LONGEST_SILENCE = dt.timedelta(days=30)


def acknowledge(incident: Incident, user: User, now: dt.datetime) -> bool:
    with _changing(incident, now):
        if incident.acknowledged_at:
            return False
        incident.acknowledged_at, incident.acknowledged_by = now, user
        note(incident, Message("Acknowledged"), now, user)
    return True


def assign(incident: Incident, user: User, now: dt.datetime, assignee: User | None = None) -> bool:
    with _changing(incident, now):
        if incident.assignee == assignee:
            return False
        incident.assignee = assignee
        what = Message("Assigned to {name}", name=assignee) if assignee else Message("Assigned to nobody")
        note(incident, what, now, user)
    return True


def comment(incident: Incident, user: User, now: dt.datetime, text: str) -> bool:
    note(incident, Message("Comment"), now, user, text)
    return True


def silence(incident: Incident, user: User, now: dt.datetime, until: dt.datetime | None = None) -> bool:
    """Silence the incident's alerts. With no `until`, end the silence."""
    if until and not now < until <= now + LONGEST_SILENCE:
        raise InputError(Message("Choose a time within the next {days} days.", days=LONGEST_SILENCE.days))
    with _changing(incident, now):
        if until == (incident.silenced_until if incident.silenced(now) else None):
            return False
        incident.silenced_until = until
        time = until and f"{timezone.localtime(until):%Y-%m-%d %H:%M %Z}"
        what = Message("Silenced until {time}", time=time) if until else Message("No longer silenced")
        note(incident, what, now, user)
    return True


def resolve(
    incident: Incident, user: User, now: dt.datetime, reason: str, with_related: bool = False
) -> bool:
    """Resolve by hand, when the cause can no longer be measured. It refuses while the incident holds jobs."""
    with _changing(incident, now):
        related = incident.related_incidents.filter(resolved_at=None)
        if not with_related:  # a warehouse's incident still takes along the late tables that it explains
            related = related.filter(explained_by=incident) if incident.warehouse_id else related.none()
        chosen = [incident, *related]
        for each in chosen:
            if refusal := each.why_unresolvable:
                raise InputError(refusal)
        for each in chosen:
            close(each, Message("Resolved by hand"), now, user, reason)
    return True


@contextlib.contextmanager
def _changing(incident: Incident, now: dt.datetime) -> Iterator[None]:
    with in_turn():
        incident.refresh_from_db()
        if incident.resolved_at:
            raise InputError(Message("This incident is resolved already."))
        yield
        incident.save()
        outbox.review(incident, now)
