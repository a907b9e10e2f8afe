"""Slow questions from pages. The row is the queue: a message only wakes a worker, and may be lost."""

import contextlib
import datetime as dt
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.base import expiry, shutdown, work
from apps.catalog.models import Table
from apps.checks.models import Errand
from apps.sensitivity.redaction import quote
from apps.warehouses.connections import connect
from apps.warehouses.session import Session, Unreachable, WarehouseError, Watch
from lineage.messages import UNKNOWN, InputError, Message

State = Errand.State
Fetch = Callable[[Errand, Session, Watch], Any]  # it sets the errand's `reads` before it reads any row

AT_ONCE = 2  # of each kind, so that profiling a layer neither floods the warehouse nor delays a check
LEASE = dt.timedelta(minutes=3)  # connecting and listing partitions give no sign of life
KEPT = dt.timedelta(days=1)  # an older profile would suggest rules that the data has outgrown


def ask(kind: str, table: Table, question: dict[str, Any], now: dt.datetime) -> Errand:
    """Asking twice gives one errand. A running one may have read its rows already, so it does not count."""
    same = {"kind": kind, "table": table, "question": question}
    waiting = Errand.objects.filter(**same, state=State.WAITING).first()
    return waiting or Errand.objects.create(**same, asked_at=now, seen_at=now)


def cancel(errands: QuerySet[Errand]) -> None:
    _fail(errands.filter(state__in=Errand.UNFINISHED), work.CANCELLED)


def run_next(fetchers: Mapping[str, Fetch]) -> bool:
    """Carry out the oldest errand whose turn has come, and say whether there was one."""
    if shutdown.event.is_set() or not (claim := _claim(timezone.now())):
        return False
    errand, mine = claim.row, claim.mine
    with claim.attempt(_fail):
        try:
            with session_for(errand.table) as session:
                answer = fetchers[errand.kind](errand, session, lambda lines: claim.beat())
        except Unreachable as error:
            _fail(mine, Message("The warehouse cannot be reached: {reason}", reason=error))
        except WarehouseError as error:
            reason = quote(error, errand.reads or UNKNOWN)
            _fail(mine, Message("The query could not run: {reason}", reason=reason))
        else:
            found = {"answer": answer, "reads": errand.reads, "uses": errand.uses}
            mine.update(state=State.DONE, **found, seen_at=timezone.now())
    return True


def recover(now: dt.datetime) -> bool:
    """Retry or end what has stalled, forget what is old, and say whether anything waits."""
    if (abandoned := work.reclaim(Errand.objects.all(), LEASE, now)).exists():
        _fail(abandoned, work.ABANDONED)
    for old in expiry.batches(Errand.objects.filter(state__in=Errand.FINISHED, seen_at__lt=now - KEPT)):
        old.delete()
    return Errand.objects.filter(state=State.WAITING).exists()


def unheard(errand: Errand, now: dt.datetime) -> bool:
    return work.unheard(errand, Errand.objects.filter(kind=errand.kind), LEASE, now)


def session_for(table: Table) -> contextlib.AbstractContextManager[Session]:
    if not (warehouse := table.find_warehouse()):
        raise InputError(Message("{table} is in no warehouse.", table=table.name))
    return connect(warehouse)


@transaction.atomic
def _claim(now: dt.datetime) -> work.Claim[Errand] | None:
    # Locked, so that two workers do not both take a kind's last place.
    unfinished = Errand.objects.filter(state__in=Errand.UNFINISHED).select_for_update()
    running = Counter(
        kind for kind, state in unfinished.values_list("kind", "state") if state == State.RUNNING
    )
    return work.claim(
        Errand.objects.exclude(kind__in=[kind for kind in running if running[kind] >= AT_ONCE]), now
    )


def _fail(errands: QuerySet[Errand], reason: Message) -> None:
    errands.update(state=State.FAILED, error=reason, seen_at=timezone.now())
