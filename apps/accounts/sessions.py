"""Browsers' sessions. Django stores no user beside one, so finding a user's means reading them all."""

from collections.abc import Collection

from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.utils import timezone

from apps.base.bulk import batches


def end_sessions(user_ids: Collection[int]) -> None:
    wanted = {str(pk) for pk in user_ids}
    live = Session.objects.filter(expire_date__gt=timezone.now())
    for keys in batches(each.pk for each in live if each.get_decoded().get(SESSION_KEY) in wanted):
        Session.objects.filter(pk__in=keys).delete()
