"""A runner for each type of step. A new type needs a class in `lineage.model` and an entry in `RUNNERS`."""

import datetime as dt
from collections.abc import Callable
from typing import Any, NamedTuple

from apps.runs.commands.runner import Commands
from apps.runs.executor import empty_overwrites, file_loads
from apps.runs.executor.leases import Lease
from apps.warehouses.session import Session
from lineage.jobs.modes import repeatable
from lineage.model import CommandStep, FileLoadStep, Job, SqlStep, Step
from lineage.periods import render


class StepContext(NamedTuple):
    """What the steps of one attempt share."""

    lease: Lease
    job: Job
    date: dt.date
    session: Session  # for Tierline's own statements
    job_session: Session  # for the job's statements, with its `USE` and `SET` in force
    progress: file_loads.FileLoadProgress
    commands: Commands
    plain: bool  # the job's one write is known to be a plain overwrite


def run_step(context: StepContext, position: int, step: Step) -> None:
    RUNNERS[type(step)](context, position, step)


def _run_sql(context: StepContext, position: int, step: SqlStep) -> None:
    sql = render(repeatable(context.job, step.sql), context.date)
    warehouse = context.lease.run.plan.warehouse
    if context.plain and position == len(context.job.steps) - 1:
        context.job_session.execute(sql)
    else:
        empty_overwrites.send(context.session, context.job_session, warehouse, context.job, position, sql)


def _run_file_load(context: StepContext, position: int, step: FileLoadStep) -> None:
    [(move, moved)] = (pair for pair in context.progress.moved.items() if pair[0].position == position)
    file_loads.send(context.lease, context.session, context.job_session, move, moved)


def _run_command(context: StepContext, position: int, step: CommandStep) -> None:
    context.commands.run_step(position, step)


RUNNERS: dict[type[Step], Callable[[StepContext, int, Any], None]] = {
    SqlStep: _run_sql,
    FileLoadStep: _run_file_load,
    CommandStep: _run_command,
}
