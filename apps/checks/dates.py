"""The dates that can be checked."""

import datetime as dt

from django.db.models import Q
from django.utils import timezone

from lineage.messages import InputError, Message

FIRST = dt.date(1970, 1, 1)


def check_date(date: dt.date) -> None:
    if date > timezone.localdate():
        raise InputError(Message("{date} is in the future.", date=date))
    if date < FIRST:
        raise InputError(Message("{date} is before 1970.", date=date))


def not_future() -> Q:
    """Filters results. Earlier versions checked any date, and such a result must not count as the latest."""
    return Q(date__lte=timezone.localdate())
