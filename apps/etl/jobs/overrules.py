"""Overruling: a steward lets a job run despite the findings that stop it."""

from dataclasses import replace

from django.db import transaction

from apps.catalog.definitions import lock_catalog
from apps.etl import job_definitions
from apps.etl.models import Job
from lineage.jobs.runnability import stopped_by
from lineage.messages import InputError, Message


@transaction.atomic
def overrule(job: Job, findings: list[str]) -> None:
    """Let the job run despite these findings, also after later imports. An empty list undoes that.

    `findings` are the English messages that the steward's page showed. If an import has changed the job's
    findings since, nothing is overruled.
    """
    lock_catalog()
    job.refresh_from_db()
    spec = job_definitions.load(job.definition)
    if not spec.faults or (findings and set(findings) != {str(each.message) for each in spec.faults}):
        raise InputError(Message("The job's findings have changed. Read them again."))
    job.overruled = findings
    job.spec = replace(spec, missing=stopped_by(spec.faults))
    job.save(update_fields=["overruled", "definition", "runnable"])
