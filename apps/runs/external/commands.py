"""A script's commands that change a table's files. Tierline skips them, so a steward must accept that."""

import datetime as dt
import hashlib
from collections.abc import Mapping

from apps.accounts.models import User
from apps.etl.models import Job
from apps.runs.models import Acceptance
from lineage import model
from lineage.messages import Message


def changing(spec: model.Job) -> list[model.ScriptCommand]:
    return [step for step in spec.commands if step.changes]


def digest(spec: model.Job) -> str:
    """Identifies the commands, whatever their line numbers. Empty if there is nothing to accept."""
    steps = [(step.command, step.changes) for step in changing(spec)]
    return hashlib.sha256(repr(steps).encode()).hexdigest() if steps else ""


def accept(job: Job, user: User | None, now: dt.datetime) -> None:
    Acceptance.objects.update_or_create(
        job=job, defaults={"steps": digest(job.spec), "accepted_by": user, "accepted_at": now}
    )


def unaccepted(jobs: Mapping[str, Job], specs: Mapping[str, model.Job]) -> dict[str, Message]:
    """Each job that may not run yet, and why."""
    accepted = dict(Acceptance.objects.values_list("job", "steps"))
    return {
        name: Message(
            "The script of {job} changes the files of {tables} in a command that Tierline does not run. "
            "A steward must accept that on the job's page, {address}",
            job=name,
            tables=", ".join(sorted({table for step in changing(spec) for table in step.changes})),
            address=jobs[name].get_absolute_url(),
        )
        for name, spec in specs.items()
        if spec.runnable and digest(spec) not in ("", accepted.get(jobs[name].pk))
    }
