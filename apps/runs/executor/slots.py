"""Which runs may run at once, and whose turn it is when a slot is free.

A running run takes one of the warehouse's slots for each query that it sends at once. That is one, except
while its rules' scans run side by side.
"""

import contextlib
from collections.abc import Iterable, Iterator
from itertools import islice

from django.db.models import F, Q, Sum
from django.utils import timezone

from apps.etl.models import Job
from apps.runs import job_effects
from apps.runs.locks import locked
from apps.runs.models import Run, RunQuerySet
from apps.warehouses.models import Warehouse
from lineage.messages import Message

IN_TURN = ("priority", F("start_by").asc(nulls_last=True), "pk")


def free(warehouse: Warehouse) -> int:
    taken = _running(warehouse).aggregate(taken=Sum("slots", default=0))["taken"]
    return max(0, warehouse.max_queries - taken)


@contextlib.contextmanager
def up_to(count: int, warehouse: Warehouse, run: RunQuerySet) -> Iterator[int]:
    """Let a running run take free slots until it has `count`. Gives how many it has."""
    with locked(warehouse):
        count = min(count, 1 + free(warehouse))
        run.update(slots=count)
    try:
        yield count
    finally:
        run.update(slots=1)


def must_wait(run: Run) -> bool:
    """Whether no slot is left for the run, or a running run excludes it. If so, it joins the line."""
    warehouse = run.plan.warehouse
    if not (room := free(warehouse)):
        note = Message(
            "It waits for a slot. Queries at once on {warehouse}: {count}.",
            warehouse=warehouse,
            count=warehouse.max_queries,
        )
    elif room < warehouse.max_queries and not first_in_turn(warehouse, Run.objects.filter(pk=run.pk), 1):
        note = Message("It waits for another run of its job, or one that uses the same scratch table.")
    elif _outranked(run, room):
        note = Message("It waits for a slot, since more urgent runs go first.")
    else:
        return False
    this = Run.objects.filter(pk=run.pk)
    this.filter(state=Run.State.WAITING).update(wants_slot=True, note=note)
    this.filter(state=Run.State.HELD).update(wants_slot=True)  # it keeps the note of its hold
    return True


def next_in_line() -> list[int]:
    """As many of the runs in the line as there are slots for."""
    line = Run.objects.filter(wants_slot=True, state__in=Run.STARTABLE)
    found: list[int] = []
    for warehouse in Warehouse.objects.filter(pk__in=line.values("plan__warehouse")):
        room = free(warehouse)
        numbers = first_in_turn(warehouse, line.filter(plan__warehouse=warehouse), room)
        runs = Run.objects.select_related("plan__warehouse").in_bulk(numbers)
        found += [number for number in numbers if number in runs and not _outranked(runs[number], room)]
    return found


def first_in_turn(warehouse: Warehouse, runs: RunQuerySet, count: int) -> list[int]:
    """The most urgent of these runs that can run beside each other, and beside those that are running."""
    if count <= 0 or not (candidates := runs.order_by(*IN_TURN).values_list("pk", "action", "job")):
        return []
    running = _running(warehouse).filter(action=Run.Action.LOAD).values_list("job", flat=True)
    return list(islice(_compatible(candidates, running), count))


def more_urgent_than(run: Run) -> RunQuerySet:
    """The runs that could start now, and have a higher priority or less time before an SLA."""
    sooner = Q(start_by__lt=run.start_by) if run.start_by else Q(start_by__isnull=False)
    ahead = Q(priority__lt=run.priority) | (Q(priority=run.priority) & sooner)
    runs = Run.objects.filter(ahead, plan__warehouse=run.plan.warehouse_id, state=Run.State.WAITING)
    return runs.due().exclude(retry_at__gt=timezone.now())


def _outranked(run: Run, room: int) -> bool:
    return len(first_in_turn(run.plan.warehouse, more_urgent_than(run), room)) >= room


def _compatible(runs: Iterable[tuple[int, str, int | None]], running: Iterable[int | None]) -> Iterator[int]:
    needs: dict[int | None, set[str]] = {None: set()}

    def exclusive(number: int | None) -> set[str]:
        if number and number not in needs:
            needs[number] = exclusive_to(Job.objects.get(pk=number))
        return needs[number]

    in_use = set().union(*map(exclusive, running))
    for number, action, job in runs:
        loading = job if action == Run.Action.LOAD else None
        if not in_use or in_use.isdisjoint(exclusive(loading)):
            yield number
            in_use |= exclusive(loading)  # only now, as most callers want one run and need not read its job


def exclusive_to(job: Job) -> set[str]:
    """What a load of the job must have to itself: its scratch tables, and maybe the job itself."""
    spec = job.spec
    return {*spec.scratch, *([] if job_effects.dates_share_nothing(spec) else [f"job {job.pk}"])}


def _running(warehouse: Warehouse) -> RunQuerySet:
    return Run.objects.filter(plan__warehouse=warehouse, state=Run.State.RUNNING)
