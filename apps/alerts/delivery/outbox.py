"""The queue of deliveries. Call these in the transaction that changes the incident, so that none is lost.

Escalations and reminders are queued ahead of their time, and skipped if they are no longer needed by then.
"""

import datetime as dt

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.alerts.delivery.routing import Event, State, should_send, table_filter, wants
from apps.alerts.models import Channel, Delivery, Incident
from apps.alerts.reach import reached
from apps.catalog.models import Table
from lineage.messages import Message

GATHER = dt.timedelta(seconds=20)  # a new alert waits this long, in case its root cause is reported too
NOT_READY = Message("The table is being rebuilt, or a blocking rule has not passed.")


def announce(incident: Incident, event: str, now: dt.datetime) -> None:
    """Tell the channels that the incident was opened, raised or resolved, or that it holds more jobs."""
    review(incident, now)
    live = incident.deliveries.exclude(state=State.SKIPPED)
    if event == Event.RESOLVED:
        _write(incident, event, dict.fromkeys(_channels(live), now))
        return
    wanting = _wanting(incident)
    untold = {channel.pk for channel in wanting}
    if event != Event.OPENED:
        reminders = live.pending().filter(event=Event.REMINDED, attempts=0)  # the silence is over
        reminders.update(state=State.SKIPPED, reason=Message("A newer alert took its place."))
        untold -= _channels(live.filter(event=Event.OPENED))
        # A channel whose first message is still queued gets the news in that message.
        _write(incident, event, dict.fromkeys(_channels(live.filter(attempts__gt=0)) - untold, now))
    _write(incident, Event.OPENED, dict.fromkeys(untold, now + GATHER))
    escalated = _channels(live.filter(event=Event.ESCALATED))
    escalations = {
        channel.escalate_to_id: now + dt.timedelta(minutes=channel.escalate_after)
        for channel in sorted(wanting, key=lambda each: -each.escalate_after)  # the soonest wins
        if channel.escalate_to_id and channel.escalate_to_id not in escalated
    }
    _write(incident, Event.ESCALATED, escalations)


def channels_hearing_ready() -> QuerySet[Channel]:
    return Channel.objects.filter(hears_ready=True).prefetch_related("layers", "owners")


def queue_ready(table: Table, date: dt.date) -> None:
    """Queue the event as held, until `release_ready` lets it go."""
    held = Delivery.objects.filter(event=Event.READY, state=State.HELD, attempts=0, table=table, date=date)
    wanting = {channel.pk for channel in channels_hearing_ready() if table_filter(channel)(table)}
    event = {"event": Event.READY, "table": table, "date": date, "due_at": timezone.now()}
    Delivery.objects.bulk_create(
        Delivery(channel_id=channel, state=State.HELD, reason=NOT_READY, **event)
        for channel in sorted(wanting - _channels(held))
    )


def release_ready(not_ready: Q, now: dt.datetime) -> None:
    """Hold the unsent ready events that meet the condition, and let the others go."""
    events = Delivery.objects.filter(event=Event.READY)
    if not events.filter(state__in=[State.WAITING, State.HELD]).exists():
        return  # even an UPDATE of no rows would queue for SQLite's write lock
    events.filter(not_ready, state=State.WAITING).update(state=State.HELD, reason=NOT_READY)
    events.filter(~not_ready, state=State.HELD).update(state=State.WAITING, reason=None, due_at=now)


def announced_since(incident: Incident, since: dt.datetime) -> bool:
    alerts = incident.deliveries.filter(event__in=[Event.OPENED, Event.RAISED, Event.HOLDING])
    return incident.opened_at > since or alerts.filter(due_at__gt=since).exists()


def tell_the_rest(incident: Incident, now: dt.datetime) -> None:
    """Alert the channels that have not heard of the incident, and want to now that it reaches more tables."""
    told = _channels(incident.deliveries.filter(event=Event.OPENED))
    untold = {channel.pk for channel in _wanting(incident)} - told
    _write(incident, Event.OPENED, dict.fromkeys(untold, now + GATHER))


def review(incident: Incident, now: dt.datetime) -> None:
    """Skip, hold or release the queued messages after an acknowledgement or a change of silence."""
    incident = Incident.objects.get(pk=incident.pk)  # the caller may have changed only the row
    rows = incident.deliveries.all()
    if incident.silenced(now) and not incident.resolved_at:
        _write(incident, Event.REMINDED, dict.fromkeys(_channels(rows.filter(state=State.SENT)), now))
    rows.filter(state=State.HELD).update(state=State.WAITING, due_at=now, reason=None)
    # A message that has been attempted may be in flight, so it is left to the dispatcher.
    for delivery in rows.pending().filter(attempts=0).exclude(event=Event.RESOLVED).with_heard():
        settle(delivery, now)


def settle(delivery: Delivery, now: dt.datetime) -> bool:
    """Skip or hold a message that should not go now, and say whether it should."""
    if not (incident := delivery.incident):
        return True
    state, reason = should_send(delivery.event, incident, delivery.heard, now)
    row = Delivery.objects.pending().filter(pk=delivery.pk)
    if state == State.SKIPPED:
        row.update(state=state, reason=reason)
    elif state == State.HELD and delivery.due_at <= now:
        # Hold it only if the silence has not changed since it was read.
        row = row.filter(incident__silenced_until=incident.silenced_until, incident__resolved_at=None)
        row.update(state=state, reason=reason, due_at=incident.silenced_until)
    return state == State.WAITING


@transaction.atomic
def retry(channel: Channel, now: dt.datetime) -> int:
    """Start the channel's failing messages afresh, and say how many they are."""
    rows = channel.deliveries.all()
    afresh = {"state": State.WAITING, "due_at": now, "attempts": 0, "error": None, "reason": None}
    # Where the "opened" message failed, the "resolved" one was skipped, so it is retried too.
    resolved = rows.filter(event=Event.RESOLVED, state=State.SKIPPED)
    resolved.filter(incident__in=rows.failing().values("incident")).update(**afresh)
    return rows.failing().update(**afresh)


def discard(channel: Channel) -> int:
    return channel.deliveries.failing().update(
        state=State.SKIPPED, reason=Message("Discarded after it failed.")
    )


def _wanting(incident: Incident) -> list[Channel]:
    channels = Channel.objects.prefetch_related("layers", "owners")
    narrow = any(each.downstream and (each.layers.all() or each.owners.all()) for each in channels)
    tables = reached(incident) if narrow else []
    return [channel for channel in channels if wants(channel, incident, tables)]


def _channels(rows: QuerySet[Delivery]) -> set[int]:
    return set(rows.values_list("channel", flat=True))


def _write(incident: Incident, event: str, due: dict[int, dt.datetime]) -> None:
    """A delivery for each channel, unless the same news is still to be sent to it."""
    pending = _channels(incident.deliveries.pending().filter(event=event)) if due else set()
    Delivery.objects.bulk_create(
        Delivery(incident=incident, channel_id=channel, event=event, due_at=due[channel])
        for channel in sorted(due.keys() - pending)
    )
