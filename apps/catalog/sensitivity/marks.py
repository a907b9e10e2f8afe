"""The sensitive columns. They are worked out when first needed after a change, so none is ever stale."""

import datetime as dt
from collections.abc import Collection
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal

from apps.accounts.models import User
from apps.base import rows
from apps.catalog.models import Column, Table
from apps.catalog.sensitivity.models import Change, Decision, Mark

needed = Signal()  # answered by the app that has the edges, which this one may not import


def outdate(*tables: str) -> None:
    """Call this with any change to columns, edges or decisions. With no table named, it may be anywhere."""
    rows.insert(Change, ["table"], ((name,) for name in tables or [""]))


def current() -> QuerySet[Mark]:
    if Change.objects.exists():
        needed.send(Mark)
    return Mark.objects.all()


@transaction.atomic
def decide(columns: Collection[Column], verdict: str, user: User, now: dt.datetime) -> None:
    """An empty verdict takes the decision back."""
    for column in columns:
        key: dict[str, Any] = {"table_id": column.table_id, "column": column.name}
        if verdict:
            Decision.objects.update_or_create(**key, defaults={"verdict": verdict, "user": user, "at": now})
        else:
            Decision.objects.filter(**key).delete()
    outdate(*Table.objects.filter(pk__in={each.table_id for each in columns}).values_list("name", flat=True))
