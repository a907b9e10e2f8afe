"""A warehouse's cap on queries at once. A run sends one at a time, so each running run takes one slot."""

from apps.runs.models import Run
from apps.warehouses.models import Warehouse
from lineage.messages import Message


def free(warehouse: Warehouse) -> int:
    taken = Run.objects.filter(plan__warehouse=warehouse, state=Run.State.RUNNING).count()
    return max(0, warehouse.max_queries - taken)


def must_wait(run: Run) -> bool:
    """Whether every slot is taken. If so, the run joins the line."""
    warehouse = run.plan.warehouse
    if free(warehouse):
        return False
    note = Message(
        "It waits for a slot. Queries at once on {warehouse}: {count}.",
        warehouse=warehouse,
        count=warehouse.max_queries,
    )
    this = Run.objects.filter(pk=run.pk)
    this.filter(state=Run.State.WAITING).update(wants_slot=True, note=note)
    this.filter(state=Run.State.HELD).update(wants_slot=True)  # what held it may still do so
    return True


def next_in_line() -> list[int]:
    """As many waiting runs as there are free slots, in clean order."""
    line = Run.objects.filter(wants_slot=True, state__in=Run.STARTABLE)
    return [
        number
        for warehouse in Warehouse.objects.filter(pk__in=line.values("plan__warehouse"))
        for number in line.filter(plan__warehouse=warehouse).values_list("pk", flat=True)[: free(warehouse)]
    ]
