"""Takeovers: tables that something else loaded first, and the dates that a steward must give for them."""

import datetime as dt
from collections.abc import Collection

from django.db import transaction
from django.utils import timezone

from apps.accounts.models import User
from apps.base.changes import Fields
from apps.catalog.models import Table
from apps.etl.models import Job
from apps.runs import job_effects
from apps.runs.locks import locked
from apps.runs.models import Checkpoint, Run, Takeover
from apps.runs.versions import checkpoints, dates, rewound, stale_marks
from lineage import model
from lineage.messages import InputError, Message


def is_cumulative(table: Table) -> bool:
    """Whether a later run needs the rows that the table holds now. See `job_effects.needing_takeover`."""
    writers = [job.spec for job in table.writers.filter(active=True)]
    if table.name not in job_effects.undated(*writers):
        return False
    readers = table.readers.filter(active=True)
    if any(map(job_effects.cumulative, writers)) and readers.exclude(writes=table).exists():
        return True
    # Parsing every reader of a much-read table would be slow, and few read it before it is written.
    reads = readers.order_by().values_list("definition__reads", flat=True)
    return table.name in job_effects.carried(writers) or any(
        read["table"] == table.name and read["before_write"] for some in reads for read in some
    )


def takes_first_date(table: Table) -> bool:
    """Whether its takeover date is the first that its job loads, and not the last that it has."""
    return table.writers.filter(active=True).exists() and not (is_abandoned(table) or is_cumulative(table))


def holds(jobs: Collection[model.Job], with_rows: set[str]) -> dict[str, Message]:
    """Each table whose job may not run yet, and why."""
    takeovers = dict(Takeover.objects.values_list("table__name", "first"))
    first_loads = Job.objects.filter(active=False, retired=False, definition__first_load=True)
    first_loaded = set(first_loads.values_list("writes__name", flat=True))
    found = {}
    carried = job_effects.needing_takeover(jobs)
    for spec in (spec for spec in jobs if spec.runnable):
        for name in (write.table for write in spec.writes):
            if name not in carried:
                if name in first_loaded and not spec.first_load and not takeovers.get(name):
                    found[name] = Message(
                        "{table} has a first-load script. Say on which date its daily job begins.", table=name
                    )
            elif name not in takeovers and (name in first_loaded or name in with_rows):
                found[name] = needs_date(name)
    return found


def needs_date(table: str) -> Message:
    return Message(
        "{table} builds on rows that Tierline did not load. Say which date it is loaded through.", table=table
    )


def confirm(table: Table, date: dt.date, user: User | None) -> None:
    """Record the date that a cumulative table is loaded through, or another table's first daily date."""
    check_date(date)
    warehouse = table.find_warehouse()
    with locked(warehouse) if warehouse else transaction.atomic():
        has_job = table.writers.filter(active=True).exists()
        if is_abandoned(table) or (table.loaded_through and not has_job):
            _accept_as_it_is(table, dates.last_through(table, date) if has_job else date)
        elif not has_job:
            raise InputError(Message("No job here loads {table}.", table=table))
        elif is_cumulative(table):
            _set_loaded_through(table, dates.last_through(table, date), user)
        else:
            first = dates.first_from(table, date)
            Takeover.objects.update_or_create(table=table, defaults={"first": first, "confirmed_by": user})


def check_date(date: dt.date) -> None:
    if date.year < 1970:  # no plan could follow on from it
        raise InputError(Message("Dates must be in the years 1970 to 2099."))
    if date > timezone.now().date() + dt.timedelta(1):  # some time zones are a day ahead
        raise InputError(Message("{date} is in the future.", date=date))


def forget(table: Table) -> None:
    """Treat an undated table as loaded by something else. A cumulative one then waits for a new takeover."""
    # No run can make again the rows that it had at its takeover. A backup may yet restore from a checkpoint.
    inherited = Takeover.objects.filter(table=table).values("date")
    kept = table.checkpoints.filter(state=Checkpoint.State.KEPT, backups=None)
    checkpoints.keep_as_backups(kept.filter(date__in=inherited))
    Table.objects.filter(pk=table.pk).update(loaded_through=None)
    Takeover.objects.filter(table=table, first=None).delete()
    table.versions.all().delete()
    table.checkpoints.update(state=Checkpoint.State.DISCARDED)


def is_abandoned(table: Table) -> bool:
    return rewound.abandoned().filter(pk=table.pk).exists()


def date_to_correct(table: Table) -> dt.date | None:
    """The date that a steward gave, if it can still be changed."""
    given = Takeover.objects.filter(table=table).first()
    if not given:
        return None
    return given.first or (None if table.versions.touched().exists() else given.date)


def audit_fields(table: Table) -> Fields:
    """What `confirm` can change, for the audit log."""
    table.refresh_from_db(fields=["loaded_through"])
    given = Takeover.objects.filter(table=table).first()
    return {
        Message("Confirmed date"): given and (given.first or given.date),
        Message("Loaded through"): table.loaded_through,
        Message("Left unfinished by a repair"): is_abandoned(table),
    }


def _accept_as_it_is(table: Table, date: dt.date) -> None:
    if Run.objects.unfinished().filter(table=table).exists():
        raise _in_use(table)
    table.versions.filter(date__gt=date).delete()
    table.versions.update(stale_in=None, interrupted=False)
    table.versions.update_or_create(date=date, defaults={"loaded_at": timezone.now()})
    table.checkpoints.filter(date__gte=date).update(state=Checkpoint.State.DISCARDED)
    Table.objects.filter(pk=table.pk).update(loaded_through=date)


def _set_loaded_through(table: Table, date: dt.date, user: User | None) -> None:
    touched = table.versions.touched()
    if Takeover.objects.filter(table=table).exists() and touched.exists():
        raise InputError(Message("Tierline already loads {table}, and knows its date.", table=table))
    if Run.objects.touching([table]).exists():  # a reader, too, was planned for the date given before
        raise _in_use(table)
    Takeover.objects.update_or_create(table=table, defaults={"date": date, "confirmed_by": user})
    Table.objects.filter(pk=table.pk).update(loaded_through=date)
    table.checkpoints.update(state=Checkpoint.State.DISCARDED)  # they have the previous date
    included = table.versions.stale().filter(date__lte=date, loaded_at=None)  # or every plan would be refused
    stale_marks.forget_marks(table, list(included.values_list("date", flat=True)), timezone.now())


def _in_use(table: Table) -> InputError:
    return InputError(
        Message(
            "A plan is about to use {table}, so its date cannot change. Cancel that plan first.", table=table
        )
    )
