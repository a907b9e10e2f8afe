"""Carrying out plans in this process, beside any workers there are. Commands and the demo use these."""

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
from apps.runs import plans, proposals
from apps.runs.executor import queue, slots, worker
from apps.runs.models import Plan, Run
from apps.runs.proposals import Ask
from apps.warehouses.models import Warehouse

PAUSE_SECONDS = 0.2

Tell = Callable[[Run], object]


def load(first: dt.date, last: dt.date | None = None) -> list[Plan]:
    """Load the dates as far as they can go now, and give each warehouse's plan."""
    ask = Ask(first, last or first)
    return [_carry_out(warehouse, ask, safe_part=True) for warehouse in proposals.warehouses_for(ask)]


def rerun(table: Table, first: dt.date, last: dt.date | None = None) -> Plan:
    """Repair what the table got wrong on the dates, or raise `plans.Refused`."""
    ask = Ask(first, last or first, table)
    return _carry_out(proposals.warehouses_for(ask)[0], ask, safe_part=False)


def _carry_out(warehouse: Warehouse, ask: Ask, safe_part: bool) -> Plan:
    found = proposals.look(warehouse, ask, timezone.now())
    plan, _refusal = plans.start(found, ask, timezone.now(), safe_part=safe_part)
    return drive(plan)


def drive(plan: Plan, tell: Tell = lambda run: None) -> Plan:
    """Work until nothing can go on, telling of each run as it ends. Gives the plan that took this one up."""
    unfinished = Run.objects.unfinished().filter(plan__warehouse=plan.warehouse)
    untold = set(plan.runs.values_list("pk", flat=True))
    looked_at: set[int] = set()  # a held run gets another look only once something else has ended
    has_news = True
    while True:
        untold |= set(unfinished.values_list("pk", flat=True))
        before = len(untold)
        if has_news:
            with shutdown.deferred():
                worker.roll_back(Run.objects.filter(plan__warehouse=plan.warehouse))
        for run in _work(plan.warehouse, looked_at):
            if not run.unfinished:
                untold.discard(run.pk)
            if not run.unfinished or (run.retry_at and run.retry_at > timezone.now()):
                tell(run)
        # Asked first, so that a run which another process ends meanwhile is not missed.
        goes_on = unfinished.moving()
        ended = untold - set(unfinished.values_list("pk", flat=True))
        untold -= ended
        for run in Run.objects.shown().filter(pk__in=among(ended)):  # a later plan may have deleted some
            tell(run)
        if has_news := len(untold) != before:
            looked_at.clear()
        elif goes_on:  # in another process, or after a pause
            time.sleep(PAUSE_SECONDS)
        else:
            return _successor(plan)


def _work(warehouse: Warehouse, looked_at: set[int]) -> Iterator[Run]:
    """Look at runs for as long as any can start, and give each after its look."""
    numbers = _in_turn(warehouse, looked_at) if warehouse.embedded else _overlapping(warehouse, looked_at)
    with contextlib.closing(numbers):
        for number in numbers:
            looked_at.add(number)
            yield from Run.objects.shown().filter(pk=number)


def _in_turn(warehouse: Warehouse, looked_at: set[int]) -> Generator[int, None, None]:
    """The embedded warehouse writes one table at a time, and only in the one process that has it open."""
    running = Run.objects.filter(plan__warehouse=warehouse, state=Run.State.RUNNING)
    while (number := _ready(warehouse, looked_at).first()) and not running.exists():
        with shutdown.deferred():
            worker.look_at(number)
        yield number


def _overlapping(warehouse: Warehouse, looked_at: set[int]) -> Generator[int, None, None]:
    busy: dict[Future[None], int] = {}
    pool = ThreadPoolExecutor(warehouse.max_queries)
    try:
        while True:
            room = min(slots.free(warehouse), warehouse.max_queries - len(busy))
            for number in _ready(warehouse, looked_at).exclude(pk__in=busy.values())[:room]:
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


def _ready(warehouse: Warehouse, looked_at: set[int]) -> "QuerySet[Run, int]":
    now = timezone.now()
    while queue.recover_next(now):
        pass
    due = Run.objects.due().filter(plan__warehouse=warehouse).exclude(retry_at__gt=now)
    due = due.exclude(job__in=slots.excluded_jobs(warehouse))
    held = due.filter(state=Run.State.HELD).values_list("pk", flat=True)
    return due.exclude(pk__in=looked_at.intersection(held)).values_list("pk", flat=True)


def _look_at(number: int) -> None:
    with contextlib.closing(connection):  # each thread has its own
        worker.look_at(number)


def _successor(plan: Plan) -> Plan:
    plan.refresh_from_db()
    return _successor(plan.replaced_by) if plan.replaced_by else plan
