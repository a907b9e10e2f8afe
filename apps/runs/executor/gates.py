"""What holds a run whose turn has come: a blocking rule, or something that must arrive from outside."""

from apps.runs.executor import file_loads, inputs
from apps.runs.executor.holds import Hold
from apps.runs.models import Run


def hold_on(run: Run) -> Hold | None:
    if run.tries or run.written or not run.date:  # it has passed already, or loads nothing
        return None
    return inputs.hold_on(run, run.date) or file_loads.hold_on(run, run.date)
