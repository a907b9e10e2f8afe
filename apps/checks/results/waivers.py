"""Waivers, which let a blocked load through. The result stays a failure, and a new failure blocks again."""

import datetime as dt
from collections.abc import Collection

from django.db import transaction

from apps.accounts.models import User
from apps.alerts.incidents import note
from apps.alerts.models import Incident
from apps.checks.models import Result, Waiver
from apps.checks.results.incidents import update_incidents
from apps.checks.results.store import lock_rules
from lineage.messages import InputError, Message


@transaction.atomic
def let_through(
    incident: Incident, user: User, now: dt.datetime, results: Collection[Result], reason: str
) -> bool:
    """`results` are those that the user saw, so that a newer failure is not let through unseen."""
    lock_rules(incident.table)
    seen = {result.pk for result in results}
    chosen = list(Result.objects.holding().filter(incident=incident, pk__in=seen).select_related("rule"))
    if len(chosen) != len(seen):
        raise InputError(Message("These results no longer hold jobs. Look at the incident again."))
    for result in chosen:
        Waiver.objects.create(result=result, user=user, at=now, reason=reason)
        note(
            incident,
            Message("Let through, though “{rule}” has not passed", rule=result.rule),
            now,
            user,
            reason,
        )
    update_incidents(incident.table, [incident.date], now)
    return True
