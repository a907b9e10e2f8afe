"""Expiry of old incidents, with their timelines and deliveries."""

import datetime as dt

from django.db.models import Exists, OuterRef

from apps.alerts.models import Delivery, Incident
from apps.base.expiry import batches


def expire(cutoff: dt.datetime) -> None:
    """An incident that was resolved by hand is kept.

    Without it, a cause that has not passed would alert again.
    """
    unsent = Delivery.objects.pending().values("incident")
    old = Incident.objects.filter(resolved_at__lt=cutoff, dismissed=False).exclude(pk__in=unsent)
    related = old.filter(root__resolved_at__lt=cutoff)
    roots = old.roots().exclude(Exists(Incident.objects.filter(root=OuterRef("pk"))))
    for rows in related, roots:
        for batch in batches(rows):
            batch.delete()
