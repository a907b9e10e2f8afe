"""How long a plan will take, going by how long its steps took before."""

import datetime as dt
import heapq
from collections import defaultdict
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from apps.runs.models import Run
from apps.runs.proposals.drafts import Draft
from apps.warehouses.models import Warehouse

HISTORY = 20_000  # runs looked at
SAMPLES = 7  # of each step


class Estimate(NamedTuple):
    span: dt.timedelta
    guessed: int  # steps that never ran, each taken to be a typical one


def estimate(warehouse: Warehouse, drafts: Sequence[Draft], cap: int) -> Estimate | None:
    """None if nothing has run on the warehouse yet."""
    past = _past_seconds(warehouse)
    if not past or not drafts:
        return None
    typical = median(past.values())
    steps = [(each.run.action, each.run.table_id) for each in drafts]
    position = {id(each.run): index for index, each in enumerate(drafts)}  # an unsaved run has no hash
    waits = [{position[id(run)] for run in (*each.needs, *each.after) if not run.pk} for each in drafts]
    seconds = finish_time([past.get(step, typical) for step in steps], waits, cap)
    return Estimate(dt.timedelta(seconds=seconds), sum(step not in past for step in steps))


def finish_time(seconds: Sequence[float], waits: Sequence[set[int]], cap: int) -> float:
    """When the last step ends, if each starts once those it waits for have ended and under `cap` run."""
    followers = defaultdict(list)
    for step, earlier in enumerate(waits):
        for each in earlier:
            followers[each].append(step)
    left = [len(earlier) for earlier in waits]
    ready = [step for step, count in enumerate(left) if not count]
    running: list[tuple[float, int]] = []
    clock = 0.0
    while ready or running:
        while ready and len(running) < cap:
            step = heapq.heappop(ready)
            heapq.heappush(running, (clock + seconds[step], step))
        clock, ended = heapq.heappop(running)
        for step in followers[ended]:
            left[step] -= 1
            if not left[step]:
                heapq.heappush(ready, step)
    return clock


def _past_seconds(warehouse: Warehouse) -> dict[tuple[str, int], float]:
    runs = Run.objects.filter(plan__warehouse=warehouse, state=Run.State.SUCCEEDED).order_by("-pk")
    samples = defaultdict(list)
    for action, table, start, end in runs.values_list("action", "table", "started_at", "ended_at")[:HISTORY]:
        if start and end:
            samples[action, table].append((end - start).total_seconds())
    return {step: median(seconds[:SAMPLES]) for step, seconds in samples.items()}
