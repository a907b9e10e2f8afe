"""Grants: which tables one reaches, what a move would open to them, and the form that gives one."""

from collections.abc import Sequence

from django.db import transaction

from apps.catalog.definitions import lock_catalog
from apps.catalog.models import Table


@transaction.atomic
def let_reach(names: Sequence[str]) -> list[Table]:
    """Let their layers' grants reach those of these tables that await an admin."""
    lock_catalog()
    waiting = Table.objects.filter(name__in=names, awaits_admin=True)
    tables = list(waiting.select_related("layer").defer("ddl"))
    waiting.update(awaits_admin=False)
    return tables
