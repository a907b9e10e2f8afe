"""Which worker runs a command job: one that has its files. If none has, the run is held."""

import contextlib
import datetime as dt

from celery import current_app
from django.db.models import Q
from django.utils import timezone
from kombu.exceptions import OperationalError

from apps.alerts.incidents import open_incident, resolve_incident
from apps.alerts.models import Incident
from apps.etl.imports import uploads
from apps.etl.jobs import deployed, workers
from apps.etl.models import Job
from apps.runs.executor.queue import Hold
from apps.runs.models import Run
from lineage.messages import Message

CAUSE = "undeployed:"
RESEND = dt.timedelta(seconds=5)


def queue_for(run: Run) -> str | None:
    """The queue of other workers that have the run's files, if this process lacks them."""
    if not (run.job and run.has_commands) or deployed.find(run.job.spec):
        return None
    uploads.apply_pending(timezone.now())  # the files may just have been replaced by that import's
    run.job.refresh_from_db()
    if not run.has_commands or deployed.find(run.job.spec):
        return None
    queues = workers.queues_with(run.job.spec, timezone.now())
    return queues[(run.pk + timezone.now().minute) % len(queues)] if queues else None


def hold_on(run: Run, anywhere: bool = False) -> Hold | None:
    """Hold a run whose files are not here. With `anywhere`, another worker's will do."""
    if not (run.job and run.date):
        return None
    spec, now = run.job.spec, timezone.now()
    if not run.has_commands or deployed.find(spec) or (anywhere and workers.queues_with(spec, now)):
        return None
    note = undeployed(run.job)
    title = Message("No worker has the files of {job}", job=run.job)
    cause = f"{CAUSE}{run.job_id}"
    return Hold(note, open_incident(cause, run.table, run.date, title, note, now, reads=(), holds=True))


def undeployed(job: Job) -> Message:
    return Message(
        "No worker has the files of {job} as they were imported. Put that version of its "
        "repository in a folder that a worker's TIERLINE_COMMAND_ROOTS lists, or import the "
        "version that is there. The job must be active in that version.",
        job=job,
    )


def review(now: dt.datetime) -> None:
    """Resolve the incidents of jobs whose files have come, or that no run waits for any more."""
    for incident in Incident.objects.unresolved().filter(cause__startswith=CAUSE):
        job = Job.objects.internal().filter(pk=incident.cause.removeprefix(CAUSE)).first()
        waited_for = job and job.runs.unfinished().exists() and job.spec.command_steps
        if not (job and waited_for) or deployed.fingerprint(job.spec) in workers.fingerprints(now):
            resolve_incident(incident.cause, now)
            incident.runs.filter(state=Run.State.HELD).update(look_at=None)


def forwarded(now: dt.datetime) -> Q:
    """A filter for the runs that were just sent to a worker."""
    return Q(look_at__gt=now, wants_slot=False)


def forward(run: Run, queue: str, now: dt.datetime) -> None:
    """Send the run to those workers. If the message is lost, the sweep sends the run again."""
    Run.objects.filter(pk=run.pk, state__in=Run.STARTABLE).update(look_at=now + RESEND, wants_slot=False)
    with contextlib.suppress(OperationalError):
        current_app.send_task("apps.runs.tasks.look_at", [run.pk], queue=queue, expires=60)
