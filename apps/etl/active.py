"""Of the jobs that write a table, one is active."""

import datetime as dt

from django.db import transaction

from apps.catalog.models import Table
from apps.etl import election
from apps.etl.deriving import note_loading
from apps.etl.models import Job
from lineage.messages import InputError, Message


@transaction.atomic
def choose(job: Job, now: dt.datetime) -> list[Table]:
    """Make this the active job of its tables, through later imports too.

    Returns the tables left without one, which a displaced multi-insert loaded as well.
    """
    if job.retired:
        raise InputError(Message("{job} is no longer in its repository, so it cannot be active.", job=job))
    rivals = Job.objects.filter(writes__in=job.writes.all())
    loaded = list(Table.objects.filter(writers__in=rivals.filter(active=True)).values_list("pk", flat=True))
    rivals.update(chosen_at=None)
    Job.objects.filter(pk=job.pk).update(chosen_at=now)
    elect()
    return list(Table.objects.filter(pk__in=loaded).exclude(writers__active=True))


@transaction.atomic
def withdraw(job: Job) -> None:
    """Forget that a steward chose this job, so that the default holds again."""
    Job.objects.filter(pk=job.pk).update(chosen_at=None)
    elect()


def elect() -> None:
    winners = election.winners(election.candidates())
    Job.objects.filter(active=True).exclude(pk__in=winners).update(active=False)
    Job.objects.filter(active=False, pk__in=winners).update(active=True)
    note_loading()
