"""The life cycle of a sync: it is requested, claimed by a worker, and stored whole or not at all."""

import datetime as dt
import re
from collections.abc import Sequence
from functools import partial

from django.db import transaction
from django.utils import timezone

from apps.accounts.models import User
from apps.base import work
from apps.catalog.definitions import lock_catalog
from apps.sync import definitions, reviews, snapshots
from apps.sync.models import Sync, SyncedTable, SyncSetting
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from apps.warehouses.session import WarehouseError
from lineage.messages import InputError, Message
from lineage.sql.names import database_of

LEASE = dt.timedelta(minutes=10)  # longer than reading one table takes
LONGEST_WAIT = dt.timedelta(hours=1)
HISTORY = dt.timedelta(days=30)
State = Sync.State


def patterns_in(text: str) -> list[str]:
    patterns = list(dict.fromkeys(re.findall(r"[^\s,\uff0c\u3001]+", text.lower())))
    for each in patterns:
        if not re.fullmatch(r"[\w*]{1,128}", each):
            raise InputError(Message("{name} is not a database's name.", name=each[:128]))
    return patterns


def chosen_databases(warehouse: Warehouse) -> list[str]:
    setting = SyncSetting.objects.filter(warehouse=warehouse).first()
    names = snapshots.tables_of(warehouse).filter(retired=False).values_list("name", flat=True)
    return (setting and setting.databases) or sorted({database_of(name) for name in names})


def request(
    warehouse: Warehouse, now: dt.datetime, databases: Sequence[str] = (), author: User | None = None
) -> tuple[Sync, bool]:
    """The warehouse's unfinished sync, and whether it is new."""
    if not (databases := databases or chosen_databases(warehouse)):
        raise InputError(Message("Name the databases to read from {name}, or * for all.", name=warehouse))
    fields = {"databases": list(databases), "author": author, "created_at": now, "seen_at": now}
    return Sync.objects.get_or_create(warehouse=warehouse, finished_at=None, defaults=fields)


def run(pk: int) -> None:
    """Claim the sync if it is waiting, and take it to its end."""
    if not (claim := work.claim(Sync.objects.filter(pk=pk), timezone.now())):
        return
    with claim.attempt():
        try:
            _carry_out(claim)
        except KeyboardInterrupt:
            work.fail(claim.mine, Message("It was stopped."))
            raise
        except WarehouseError as error:
            work.fail(claim.mine, Message("The warehouse failed: {reason}", reason=error))


def _carry_out(claim: work.Claim[Sync]) -> None:
    sync, mine, warehouse = claim.row, claim.mine, claim.row.warehouse
    expected = dict(snapshots.tables_of(warehouse).values_list("name", "date_keys"))
    snapshot = snapshots.take(partial(connect, warehouse), sync.databases, expected, claim.beat)
    if snapshot.unread and not any(snapshot.tables.values()):
        mine.update(unread=snapshot.unread)
        raise InputError(Message("No table could be read."))
    with transaction.atomic():
        lock_catalog()
        now = timezone.now()
        if not mine.update(
            state=State.SUCCEEDED, finished_at=now, unread=snapshot.unread, total=snapshot.total
        ):
            raise work.Dropped
        warehouse.refresh_from_db()  # it may have been renamed meanwhile
        snapshots.store(warehouse, snapshot, now)
        stored = SyncedTable.objects.filter(warehouse=warehouse)
        reviews.review(stored, now)
        definitions.read_views(warehouse)
        reviews.review(stored.exclude(drift=[]), now)  # the new views may read other columns


def recover(now: dt.datetime) -> list[int]:
    """Retry or end what has stalled. Returns the syncs that wait for a worker."""
    waiting = work.recover(Sync.objects.all(), LEASE, now, LONGEST_WAIT)
    return list(waiting.values_list("pk", flat=True))


def request_due(now: dt.datetime) -> None:
    for setting in SyncSetting.objects.exclude(hours=SyncSetting.Every.NEVER).select_related("warehouse"):
        syncs = setting.warehouse.syncs
        recent = syncs.filter(created_at__gt=now - dt.timedelta(hours=setting.hours))
        if not recent.exists() and (databases := chosen_databases(setting.warehouse)):
            syncs.filter(finished_at__lt=now - HISTORY).delete()
            request(setting.warehouse, now, databases)
