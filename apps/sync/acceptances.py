"""A steward's consent to drift. It ends the incident, and changes neither the catalog nor the warehouse."""

import datetime as dt
import hashlib
import json

from django.db import transaction

from apps.accounts.models import User
from apps.alerts.incidents import resolve_incident
from apps.catalog.models import Table
from apps.sync import reviews
from apps.sync.drift import Difference
from apps.sync.models import SyncedTable
from lineage.messages import InputError, Message


def digest(row: SyncedTable) -> str:
    """A page posts it back, so that nobody accepts a difference that they have not seen."""
    return hashlib.sha256(json.dumps(row.drift).encode()).hexdigest()


@transaction.atomic
def accept(table: Table, shown: str, user: User, now: dt.datetime) -> list[Difference]:
    """Returns the differences that were not accepted before."""
    stored = SyncedTable.objects.filter(table=table)
    reviews.review(stored, now)  # which locks the catalog
    if not (row := stored.first()) or digest(row) != shown:
        raise InputError(Message("The differences have changed since you saw them. Read them again."))
    if problem := reviews.misplaced(row):
        raise InputError(problem)
    if new := reviews.unaccepted(row):
        stored.update(accepted=row.drift, accepted_by=user, accepted_at=now)
        resolve_incident(reviews.cause_of(table.pk), now, Message("Resolved: the drift was accepted"))
    return new


@transaction.atomic
def withdraw(table: Table, now: dt.datetime) -> bool:
    """Returns whether anything was accepted. The drift counts as newly found, so its incident opens again."""
    stored = SyncedTable.objects.filter(table=table)
    reviews.review(stored, now)
    if was_accepted := bool(stored.exclude(accepted=[]).update(accepted=[], drift=[])):
        reviews.review(stored, now)
    return was_accepted
