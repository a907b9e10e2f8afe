"""Running plans in the current process, alongside any workers. Commands and the demo use this."""

import contextlib
import datetime as dt
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from apps.base import shutdown
from apps.base.bulk import among
from apps.catalog.models import Table
from apps.runs import proposals
from apps.runs.executor import queue, slots, worker
from apps.runs.models import Plan, Run
from apps.runs.plans import lifecycle
from apps.runs.proposals import PlanRequest
from apps.warehouses.models import Warehouse

PAUSE_SECONDS = 0.2

Listener = Callable[[Run], object]


def load(first: dt.date, last: dt.date | None = None) -> list[Plan]:
    """Load the dates as far as their inputs allow, and return each warehouse's plan."""
    request = PlanRequest(first, last or first)
    return [_carry_out(warehouse, request, safe_part=True) for warehouse in proposals.warehouses_for(request)]


def rerun(table: Table, first: dt.date, last: dt.date | None = None) -> Plan:
    """Rerun the table and its downstream tables for the dates, or raise `PlanRefused`."""
    request = PlanRequest(first, last or first, table)
    return _carry_out(proposals.warehouses_for(request)[0], request, safe_part=False)


def _carry_out(warehouse: Warehouse, request: PlanRequest, safe_part: bool) -> Plan:
    found = proposals.read_warehouse(warehouse, request, timezone.now())
    plan, _refusal = lifecycle.start(found, request, timezone.now(), safe_part=safe_part)
    return drive(plan)


def drive(plan: Plan, on_end: Listener = lambda run: None) -> Plan:
    """Run steps until none can start, calling `on_end` as each run ends.

    Returns the plan, or the newest plan that has replaced it.
    """
    unfinished = Run.objects.unfinished().filter(plan__warehouse=plan.warehouse)
    unannounced = set(plan.runs.values_list("pk", flat=True))
    tried: set[int] = set()  # a held run is tried again only after another run has ended
    has_news = True
    while True:
        unannounced |= set(unfinished.values_list("pk", flat=True))
        before = len(unannounced)
        if has_news:
            with shutdown.deferred():
                worker.roll_back(Run.objects.filter(plan__warehouse=plan.warehouse))
        for run in _work(plan.warehouse, tried):
            if not run.unfinished:
                unannounced.discard(run.pk)
            if not run.unfinished or (run.retry_at and run.retry_at > timezone.now()):
                on_end(run)
        # Read this before `ended`, so that a run which another process ends in between is not missed.
        goes_on = unfinished.moving()
        ended = unannounced - set(unfinished.values_list("pk", flat=True))
        unannounced -= ended
        for run in Run.objects.shown().filter(pk__in=among(ended)):  # a later plan may have deleted some
            on_end(run)
        if has_news := len(unannounced) != before:
            tried.clear()
        elif goes_on:  # a run is under way in another process, or waits for a retry
            time.sleep(PAUSE_SECONDS)
        else:
            return _successor(plan)


def _work(warehouse: Warehouse, tried: set[int]) -> Iterator[Run]:
    """Try runs for as long as any can start, and yield each one after it was tried."""
    numbers = _in_turn(warehouse, tried) if warehouse.embedded else _overlapping(warehouse, tried)
    with contextlib.closing(numbers):
        for number in numbers:
            tried.add(number)
            yield from Run.objects.shown().filter(pk=number)


def _in_turn(warehouse: Warehouse, tried: set[int]) -> Generator[int, None, None]:
    """The embedded warehouse writes one table at a time, and only in the one process that has it open."""
    running = Run.objects.filter(plan__warehouse=warehouse, state=Run.State.RUNNING)
    while (number := _ready(warehouse, tried).first()) and not running.exists():
        with shutdown.deferred():
            worker.look_at(number)
        yield number


def _overlapping(warehouse: Warehouse, tried: set[int]) -> Generator[int, None, None]:
    busy: dict[Future[None], int] = {}
    pool = ThreadPoolExecutor(warehouse.max_queries)
    try:
        while True:
            room = min(slots.free(warehouse), warehouse.max_queries - len(busy))
            for number in _ready(warehouse, tried).exclude(pk__in=busy.values())[:room]:
                busy[pool.submit(_look_at, number)] = number
            if not busy:
                return
            for future in wait(busy, PAUSE_SECONDS, FIRST_COMPLETED).done:
                future.result()
                yield busy.pop(future)
    finally:
        if busy:  # Ctrl-C reaches only this thread, and the others must stop their queries
            shutdown.event.set()
            wait(busy)
            shutdown.event.clear()
        pool.shutdown()


def _ready(warehouse: Warehouse, tried: set[int]) -> "QuerySet[Run, int]":
    now = timezone.now()
    while queue.recover_next(now):
        pass
    due = Run.objects.due().filter(plan__warehouse=warehouse).exclude(retry_at__gt=now)
    due = due.exclude(job__in=slots.excluded_jobs(warehouse))
    held = due.filter(state=Run.State.HELD).values_list("pk", flat=True)
    return due.exclude(pk__in=tried.intersection(held)).values_list("pk", flat=True)


def _look_at(number: int) -> None:
    with contextlib.closing(connection):  # each thread has its own database connection
        worker.look_at(number)


def _successor(plan: Plan) -> Plan:
    plan.refresh_from_db()
    return _successor(plan.replaced_by) if plan.replaced_by else plan
