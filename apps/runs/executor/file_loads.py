"""Loads that move files into a table."""

import datetime as dt

from apps.runs import specs
from apps.runs.executor.holds import Hold
from apps.runs.models import Run
from apps.runs.schedules import arrivals
from apps.warehouses.connections import connect
from lineage.dates import render
from lineage.messages import Message


def hold_on(run: Run, date: dt.date) -> Hold | None:
    paths = [render(write.path, date) for write in specs.moves(run.job.spec)] if run.job else []
    if not paths:
        return None
    with connect(run.plan.warehouse) as session:
        for path in paths:
            if not session.has_files(path):
                note = Message("It waits for files at {path}.", path=path)
                return Hold(note, arrivals.incident_of(run.table.name))
    return None
