"""What holds a run whose turn has come. A retry is asked too, since much can change in its pause."""

from apps.runs.executor import file_loads, inputs, orphans, rollbacks
from apps.runs.executor.holds import Hold
from apps.runs.models import Run


def hold_on(run: Run) -> Hold | None:
    if run.written:  # only its rules are left
        return None
    if hold := orphans.hold_on(run) or rollbacks.hold_on(run) or inputs.hold_on(run):
        return hold
    return file_loads.hold_on(run, run.date) if run.date else None
