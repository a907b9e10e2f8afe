"""The life cycle of a warehouse test and its stored result. A newer test replaces an older one."""

import datetime as dt
import hashlib
import json
import time
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from apps.base import shutdown, work
from apps.runs.capabilities.operations import Operation, OperationOutcome
from apps.runs.capabilities.trials import try_all
from apps.runs.locks import locked
from apps.runs.models import WarehouseTest
from apps.runs.storage import TableKind
from apps.warehouses.models import Warehouse
from apps.warehouses.session import WarehouseError, Watch
from lineage.messages import Message

LEASE = dt.timedelta(minutes=1)
LONGEST = dt.timedelta(minutes=30)  # each query can take half a minute on MapReduce
AGAIN_AFTER = dt.timedelta(hours=1)  # how soon a test is repeated if it found loads unsafe
POLL_SECONDS = 0.2
State = WarehouseTest.State


class Capabilities(NamedTuple):
    outcomes: list[OperationOutcome]
    at: dt.datetime

    @property
    def safe(self) -> bool:
        return not any(each.unsafe for each in self.outcomes)

    @property
    def worst_first(self) -> list[OperationOutcome]:
        return sorted(self.outcomes, key=lambda each: (not each.unsafe, each.passed))

    @property
    def verdict(self) -> str:
        if self.safe:
            return _("Loads and reruns are safe on this warehouse.")
        return _("Loads cannot be safe on this warehouse. Put right what fails, then test again.")


def tests_of(warehouse: Warehouse) -> QuerySet[WarehouseTest]:
    """The tests of the warehouse's current addresses, newest first."""
    return WarehouseTest.objects.filter(warehouse=warehouse, addresses=_digest(warehouse))


def result_of(warehouse: Warehouse) -> Capabilities | None:
    test = tests_of(warehouse).filter(state=State.SUCCEEDED).first()
    if not (test and test.finished_at):
        return None
    outcomes = [
        OperationOutcome(Operation(name), kind and TableKind(kind), *rest)
        for name, kind, *rest in test.outcomes
    ]
    return Capabilities(outcomes, test.finished_at)


def request(warehouse: Warehouse, now: dt.datetime) -> WarehouseTest:
    with locked(warehouse):
        warehouse.tests.filter(finished_at=None).delete()
        return warehouse.tests.create(addresses=_digest(warehouse), seen_at=now)


def ensure_tested(warehouse: Warehouse, watch: Watch) -> None:
    """Test an untested warehouse, or wait for the test under way. Raises only what `watch` raises."""
    if (result := result_of(warehouse)) and result.safe:
        return
    now = timezone.now()
    with locked(warehouse):
        if not tests_of(warehouse).exclude(finished_at__lt=now - AGAIN_AFTER).exists():
            request(warehouse, now)
    if tests_of(warehouse).filter(finished_at=None).exists():
        watch([_("Testing what works on this warehouse. It takes about a minute.")])
        finish(warehouse, watch)


def finish(warehouse: Warehouse, watch: Watch) -> None:
    """Carry out the test that was asked for, or wait while another process does."""
    while test := tests_of(warehouse).filter(finished_at=None).first():
        watch([])
        if shutdown.event.is_set():
            return
        recover(timezone.now())
        if not run(test.pk, watch):
            time.sleep(POLL_SECONDS)


def run(pk: int, watch: Watch = lambda lines: None) -> bool:
    """Run the test if it is waiting for a worker, and return whether it was."""
    began = timezone.now()
    if not (claim := work.claim(WarehouseTest.objects.filter(pk=pk), began)):
        return False
    warehouse = claim.row.warehouse

    def beat(lines: list[str]) -> None:
        watch([])
        claim.beat()
        if timezone.now() - began > LONGEST:
            raise WarehouseError(_("Its queries took too long. Is the cluster's queue full?"))

    # Other installations may be testing the same cluster, and their tables must stay.
    owner = salted_hmac("warehouse test", warehouse.lasting_name).hexdigest()[:8]
    number = int(began.timestamp() * 1000)
    try:
        outcomes = try_all(warehouse, owner, number, beat)
        if any(each.unsafe for each in outcomes):
            # Any query can fail for a passing reason, such as a lost container, and an unsafe result
            # stops loads. So the whole test is repeated, on new tables, and the second result counts.
            outcomes = try_all(warehouse, owner, number + 1, beat)
    except work.Dropped:
        claim.give_back()
    except WarehouseError as error:
        work.fail(claim.mine, Message("The warehouse failed: {reason}", reason=error))
    except BaseException:  # its command or run was stopped, so the next run tests again
        claim.mine.delete()
        raise
    else:
        fields = {"outcomes": outcomes, "addresses": _digest(warehouse), "finished_at": timezone.now()}
        if claim.mine.update(state=State.SUCCEEDED, **fields):
            warehouse.tests.filter(pk__lt=pk).delete()
    return True


def recover(now: dt.datetime) -> list[int]:
    """Retry or fail the tests whose worker has died. Returns the tests that wait for a worker."""
    return list(work.recover(WarehouseTest.objects.all(), LEASE, now).values_list("pk", flat=True))


def _digest(warehouse: Warehouse) -> str:
    """Passwords are left out, so changing one does not call for a new test."""
    return hashlib.sha256(json.dumps(warehouse.addresses, sort_keys=True).encode()).hexdigest()
