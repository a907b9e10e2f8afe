"""Running plans in the current process, alongside any workers. Commands and the demo use this."""

import contextlib
import datetime as dt
import time
from collections.abc import Callable, Collection, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from django.db import connection
from django.db.models import Q
from django.utils import timezone

from apps.base import shutdown
from apps.base.bulk import among
from apps.catalog.models import Table
from apps.runs import proposals
from apps.runs.commands import routes
from apps.runs.executor import queue, slots, worker
from apps.runs.models import Dependency, Heartbeat, Plan, Run, RunQuerySet
from apps.runs.plans import lifecycle
from apps.runs.proposals import PlanRequest
from apps.warehouses.models import Warehouse

PAUSE_SECONDS = 0.2
BUSY_SECONDS = 1  # between looks for other work while runs are under way here; the end of one cuts it short
WORKERS_SILENT = dt.timedelta(seconds=30)  # they record a heartbeat every 10 s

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
    """Run the plan's steps until none can start, calling `on_end` as each run ends.

    A load then goes on with other plans, if nothing else would. Returns the plan, or the newest plan that
    has replaced it.
    """
    here = Run.objects.filter(plan__warehouse=plan.warehouse)
    # The plan has no step for a date that another plan was loading as it started.
    counted_on = [run.pk for run in here.under_way().shown() if plan.asks_for(run.date, run.table)]

    def own_runs() -> RunQuerySet:
        own = plan.succession()
        awaited = (
            Dependency.objects.filter(run__plan__in=own).exclude(earlier__plan__in=own).values("earlier")
        )
        return here.filter(Q(plan__in=own) | Q(pk__in=awaited) | Q(pk__in=counted_on))

    _drive(plan.warehouse, own_runs, set(plan.runs.values_list("pk", flat=True)), on_end)
    if plan.kind == Plan.Kind.LOAD and not plan.tables and _left_behind(here.exclude(pk__in=own_runs())):
        _drive(plan.warehouse, here.all, set(), on_end)
    return plan.succession()[-1]


def _left_behind(runs: RunQuerySet) -> bool:
    """Whether some of these runs could go on, and there is no worker or other command to see to them."""
    now = timezone.now()
    workers = Heartbeat.objects.filter(at__gt=now - WORKERS_SILENT)
    running = runs.filter(state=Run.State.RUNNING, leased_until__gt=now)
    return runs.unfinished().exists() and not (workers.exists() or running.exists())


def _drive(
    warehouse: Warehouse, runs: Callable[[], RunQuerySet], unannounced: set[int], on_end: Listener
) -> None:
    all_unfinished = Run.objects.unfinished().filter(plan__warehouse=warehouse)
    tried: set[int] = set()  # a held run is tried again only after another run has ended
    has_news = True
    while True:
        unfinished = runs().unfinished()
        unannounced |= set(unfinished.values_list("pk", flat=True))
        before = len(unannounced)
        if has_news:
            with shutdown.deferred():
                worker.roll_back(Run.objects.filter(plan__warehouse=warehouse))
        for run in _work(warehouse, unfinished, tried):
            if not run.unfinished:
                unannounced.discard(run.pk)
            if not run.unfinished or (run.retry_at and run.retry_at > timezone.now()):
                on_end(run)
        # Read this before `ended`, so that a run which another process ends in between is not missed.
        goes_on = runs().moving()
        ended = unannounced - set(all_unfinished.values_list("pk", flat=True))
        unannounced -= ended
        for run in Run.objects.shown().filter(pk__in=among(ended)):  # a later plan may have deleted some
            on_end(run)
        if has_news := len(unannounced) != before:
            tried.clear()
        elif goes_on:  # a run is under way in another process, or waits for a retry
            time.sleep(PAUSE_SECONDS)
        else:
            return


def _work(warehouse: Warehouse, runs: RunQuerySet, tried: set[int]) -> Iterator[Run]:
    """Try runs for as long as any can start, and yield each one after it was tried."""
    numbers = (_in_turn if warehouse.embedded else _overlapping)(warehouse, runs, tried)
    with contextlib.closing(numbers):
        for number in numbers:
            tried.add(number)
            yield from Run.objects.shown().filter(pk=number)


def _in_turn(warehouse: Warehouse, runs: RunQuerySet, tried: set[int]) -> Generator[int, None, None]:
    """The embedded warehouse writes one table at a time, and only in the one process that has it open."""
    running = Run.objects.filter(plan__warehouse=warehouse, state=Run.State.RUNNING)
    while (numbers := _ready(warehouse, runs, tried, 1)) and not running.exists():
        with shutdown.deferred():
            worker.look_at(numbers[0])
        yield numbers[0]


def _overlapping(warehouse: Warehouse, runs: RunQuerySet, tried: set[int]) -> Generator[int, None, None]:
    busy: dict[Future[None], int] = {}
    pool = ThreadPoolExecutor(warehouse.max_queries)
    try:
        while True:
            room = min(slots.free(warehouse), warehouse.max_queries - len(busy))
            for number in _ready(warehouse, runs, tried, room, busy.values()):
                busy[pool.submit(_look_at, number)] = number
            if not busy:
                return
            for future in wait(busy, BUSY_SECONDS, FIRST_COMPLETED).done:
                future.result()
                yield busy.pop(future)
    finally:
        if busy:  # Ctrl-C reaches only this thread, and the others must stop their queries
            shutdown.event.set()
            wait(busy)
            shutdown.event.clear()
        pool.shutdown()


def _ready(
    warehouse: Warehouse, runs: RunQuerySet, tried: set[int], room: int, busy: Collection[int] = ()
) -> list[int]:
    """The next of these runs to try, after any more urgent ones, for which there may be no other process."""
    now = timezone.now()
    while queue.recover_next(now):
        pass
    not_now = Run.objects.unfinished().filter(Q(state=Run.State.HELD) | routes.forwarded(now))
    passed_over = [*busy, *tried.intersection(not_now.values_list("pk", flat=True))]
    own = slots.first_in_turn(
        warehouse, runs.due().exclude(retry_at__gt=now).exclude(pk__in=passed_over), room
    )
    if not (last := Run.objects.filter(pk__in=own[-1:]).first()):
        return []
    ahead = slots.first_in_turn(warehouse, slots.more_urgent_than(last).exclude(pk__in=passed_over), room)
    return slots.first_in_turn(warehouse, Run.objects.filter(pk__in=[*own, *ahead]), room) if ahead else own


def _look_at(number: int) -> None:
    with contextlib.closing(connection):  # each thread has its own database connection
        worker.look_at(number)
