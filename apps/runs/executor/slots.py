"""Which runs may run at once: no more than the warehouse's limit on queries, and no two that conflict.

A run sends one query at a time, so each running run takes one slot.
"""

from django.db.models import Min

from apps.etl.models import Job
from apps.runs.models import Run
from apps.warehouses.models import Warehouse
from lineage.messages import Message


def free(warehouse: Warehouse) -> int:
    taken = Run.objects.filter(plan__warehouse=warehouse, state=Run.State.RUNNING).count()
    return max(0, warehouse.max_queries - taken)


def excluded_jobs(warehouse: Warehouse) -> set[int]:
    """The jobs that are loading some date, and those that share a scratch table with one of them."""
    loading = Run.objects.filter(plan__warehouse=warehouse, state=Run.State.RUNNING, action=Run.Action.LOAD)
    running = dict(loading.values_list("job", "job__definition__scratch"))
    if not (in_use := {name for scratch in running.values() for name in scratch or ()}):
        return set(running)
    jobs = Job.objects.filter(active=True).order_by().values_list("pk", "definition__scratch")
    return {*running, *(job for job, scratch in jobs if in_use.intersection(scratch or ()))}


def must_wait(run: Run) -> bool:
    """Whether every slot is taken, or its job is excluded. If so, the run joins the line."""
    warehouse = run.plan.warehouse
    if not free(warehouse):
        note = Message(
            "It waits for a slot. Queries at once on {warehouse}: {count}.",
            warehouse=warehouse,
            count=warehouse.max_queries,
        )
    elif run.job_id in excluded_jobs(warehouse):
        note = Message("It waits for another run of its job, or one that uses the same scratch table.")
    else:
        return False
    this = Run.objects.filter(pk=run.pk)
    this.filter(state=Run.State.WAITING).update(wants_slot=True, note=note)
    this.filter(state=Run.State.HELD).update(wants_slot=True)  # it keeps the note of its hold
    return True


def next_in_line() -> list[int]:
    """As many waiting runs as there are free slots, in their plans' order, and at most one of each job."""
    line = Run.objects.filter(wants_slot=True, state__in=Run.STARTABLE)
    found: list[int] = []
    for warehouse in Warehouse.objects.filter(pk__in=line.values("plan__warehouse")):
        here = line.filter(plan__warehouse=warehouse).exclude(job__in=excluded_jobs(warehouse))
        firsts = here.values("job", "table").annotate(first=Min("pk")).order_by("first")
        found += firsts.values_list("first", flat=True)[: free(warehouse)]
    return found
