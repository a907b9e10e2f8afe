"""Stewards' decisions on columns: confirmed, dismissed or masked."""

import datetime as dt
from collections.abc import Collection
from typing import Any

from django.db import transaction

from apps.accounts.models import User
from apps.catalog.changes import outdate
from apps.catalog.models import Column, Table
from apps.sensitivity.models import Decision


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
