"""Tables that an import has turned from undated to dated, or the other way."""

import datetime as dt
from dataclasses import replace

from django.db.models import Q

from apps.catalog.models import Table
from apps.runs import planner
from apps.runs.models import Checkpoint, Run, Takeover


def rewound_dates(state: planner.TableState) -> set[dt.date]:
    """The partitions that a dated table lost when, still undated, it was rewound."""
    return {date for date in state.dropped if not state.loaded_through or date > state.loaded_through}


def as_dated(state: planner.TableState) -> planner.TableState:
    return replace(state, loaded_through=None, checkpoints=frozenset(), stale_copy=False)


def was_dated(table: Table) -> bool:
    """Whether a cumulative table, whose date is not known, was last written as a dated one."""
    writes = Q(action=Run.Action.RESTORE, table=table) | Q(action=Run.Action.LOAD, job__writes=table)
    last = Run.objects.filter(writes, tries__gt=0).last()
    return not last or (last.action == Run.Action.LOAD and table.name not in last.loaded_through)


def record(table: Table, state: planner.TableState) -> None:
    """Store the state that the planner was given for a converted table."""
    Table.objects.filter(pk=table.pk).update(loaded_through=state.loaded_through)
    table.checkpoints.filter(state=Checkpoint.State.KEPT).update(state=Checkpoint.State.DISCARDED)
    if not state.dated:
        Takeover.objects.get_or_create(table=table)
