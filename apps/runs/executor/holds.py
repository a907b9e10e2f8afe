"""The checks that hold a run which is due, such as a blocking rule or a missing partition.

They run again before each retry, since much can change during the pause.
"""

import datetime as dt

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from apps.catalog.models import Table
from apps.checks.models import Result
from apps.etl.models import Job
from apps.runs import job_effects, storage
from apps.runs.commands import approvals, routes
from apps.runs.executor import file_loads, orphaned_queries, rollbacks
from apps.runs.executor.queue import Hold
from apps.runs.external import late_inputs
from apps.runs.models import Run, Schedule, Version
from apps.runs.proposals.shapes import JOB_CHANGED, fits
from apps.runs.versions import rewound
from apps.warehouses.connections import connect
from lineage import model
from lineage.hours import DAY, Hour, parse_date, within
from lineage.messages import Message


def hold_on(run: Run) -> Hold | None:
    if run.written:  # only its rules are left
        return None
    if hold := _paused(run):
        return hold
    if hold := orphaned_queries.hold_on(run) or rollbacks.hold_on(run) or _inputs_not_ready(run):
        return hold
    if hold := routes.hold_on(run) or approvals.hold_on(run) or _unloaded_files(run):
        return hold
    return file_loads.hold_on(run, run.date) if run.date else None


def _paused(run: Run) -> Hold | None:
    if run.job and run.job.run_by != Job.RunBy.TIERLINE:
        return Hold(Message("{job} is paused. Press “Resume” on the job's page.", job=run.job))
    return None


def _inputs_not_ready(run: Run) -> Hold | None:
    if run.action == Run.Action.RESTORE:
        return _replay_not_ready(run)
    if hold := _missing_report(run):
        return hold
    if (
        run.job
        and run.date
        and (hold := _too_early(run) or _rewound_input(run) or _blocking_rule(run, run.job.spec, run.date))
    ):
        return hold
    return _missing_partition(run)


def _replay_not_ready(restore: Run) -> Hold | None:
    """Hold a restore while the loads after it would be held. The table would otherwise stay rewound."""
    table = Table.objects.get(pk=restore.table_id)
    if not table.loaded_through or (restore.date and restore.date >= table.loaded_through):
        return None
    loads = restore.plan.runs.unfinished().filter(action=Run.Action.LOAD).select_related("job", "plan")
    readers = loads.filter(dependencies__earlier=restore, dependencies__needed=True)
    replay = (
        loads.filter(job__writes=table, date__lte=table.loaded_through)
        if readers.filter(job__writes=table)
        else ()
    )
    for run in (*readers, *replay):
        assert run.job
        assert run.date
        spec = run.job.spec
        if not fits(spec, run.shape):
            return Hold(JOB_CHANGED)
        if (
            hold := _paused(run)
            or _too_early(run)
            or _missing_report(run)
            or _blocking_rule(run, spec, run.date, final=True)
            or _missing_partition(run)
        ):
            return hold
        if run.has_commands and (hold := routes.hold_on(run, anywhere=True) or approvals.hold_on(run)):
            return hold
    return None


def _too_early(run: Run) -> Hold | None:
    """A day that is still going on can be planned, but an hour's rows are complete only once it has ended.

    A job that leaves time for late rows, or that loads the day on which it fires, waits for its own time.
    """
    delay = dt.timedelta(seconds=run.job.spec.delay if run.job else 0)
    if not (run.date and (delay or isinstance(run.date, Hour))):
        return None
    clock = Schedule.of(run.plan.warehouse).clock
    start = (clock.opens(run.date) if isinstance(run.date, Hour) else clock.moment(run.date + DAY)) + delay
    if (left := start - timezone.now()) <= dt.timedelta(0):
        return None
    if delay:
        time = f"{start.astimezone(clock.zone):%Y-%m-%d %H:%M}"
        note = Message("Its rows are complete only at {time}, when it is scheduled.", time=time)
    else:
        note = Message("The hour {date} has not ended yet.", date=run.date)
    return Hold(note, patience=left, clears_itself=True)


def _unloaded_files(run: Run) -> Hold | None:
    """Hold an import while its one folder has another date's files, which it would replace."""
    if not (run.job and (tables := job_effects.staged_in_one_folder(run.job.spec))):
        return None
    imports = run.job.runs.filter(action=Run.Action.LOAD, state=Run.State.SUCCEEDED)
    last = imports.order_by("ended_at", "pk").last()
    if not last or last.date == run.date:
        return None
    taken = Version.objects.filter(Q(loaded_at__gte=last.started_at) | Q(skipped=True), date=last.date)
    loaders = Job.objects.internal().filter(active=True).exclude(pk=run.job.pk)
    waiting = Table.objects.filter(name__in=tables, writers__in=loaders).exclude(versions__in=taken)
    if not (table := waiting.first()):
        return None
    note = Message(
        "It would replace the files of {date}, which are not loaded into {table} yet. Load that "
        "date on the Runs page, or skip it with `tierline skip`.",
        date=last.date,
        table=table,
    )
    return Hold(note)


def _rewound_input(run: Run) -> Hold | None:
    """Hold a run whose undated input has the wrong date, as when an import removed the input's job."""
    assert run.job
    inputs = run.job.reads.exclude(name__in=run.changes)
    planned = inputs.filter(name__in=[name for name, date in run.loaded_through.items() if date])
    wrong_date = [table for table in planned if str(table.loaded_through) != run.loaded_through[table.name]]
    others = inputs.exclude(name__in=run.loaded_through)
    if rewound.rewindable(others).exists():  # seldom, and the query below is slow to build
        wrong_date += rewound.behind().filter(pk__in=others) | rewound.abandoned().filter(pk__in=others)
    if not wrong_date:
        return None
    note = Message(
        "{table} is not loaded through the date that this run needs. To plan it afresh, open the "
        "plan, cancel it, and press “Resume…”.",
        table=wrong_date[0],
    )
    return Hold(
        note, wrong_date[0].incidents.filter(cause__startswith=rewound.CAUSE, resolved_at=None).first()
    )


def _blocking_rule(run: Run, spec: model.Job, date: dt.date, final: bool = False) -> Hold | None:
    """Hold a run if a blocking rule failed on an input. `final` ignores results that a run will replace."""
    reads = {read.table: read for read in spec.reads}
    own = {write.table for write in spec.writes}
    results = Result.objects.holding().filter(
        rule__table__name__in={*reads, *run.loaded_through}, date__lte=date
    )
    if final:
        again = Q(table=OuterRef("rule__table")) | Q(job__writes=OuterRef("rule__table"))
        runs = Run.objects.unfinished().exclude(action=Run.Action.RESTORE)
        results = results.filter(~Exists(runs.filter(again, date=OuterRef("date"))))
    for result in results.select_related("rule__table", "incident").order_by("date"):
        table = result.rule.table
        if table.name in run.loaded_through:
            is_input = run.loaded_through[table.name] == str(result.date)
        elif result.date == date and table.name in own:
            is_input = False  # this run is about to replace it
        elif table.date_keys:
            is_input = job_effects.in_window(reads[table.name], date, result.date)
        else:
            is_input = within(result.date, date, date)
        if is_input:
            note = Message(
                "The blocking rule “{rule}” has not passed on {table} for {date}. On its incident's page, "
                "rerun the table or let the load through.",
                rule=result.rule.quoted_name,
                table=table,
                date=result.date,
            )
            return Hold(note, result.incident, dt.timedelta(0))
    return None


def _missing_report(run: Run) -> Hold | None:
    """An undated table does not show its date, so its scheduler must report the load."""
    for name, awaited in (each for each in run.awaits if each[0] in run.loaded_through):
        if not Version.objects.loaded().filter(table__name=name, date__gte=parse_date(awaited)).exists():
            note = Message(
                "It waits for a report that {table} is loaded for {date}. The other scheduler sends that "
                "with `tierline report_load`.",
                table=name,
                date=awaited,
            )
            return Hold(note, late_inputs.incident_of(name), clears_itself=True)
    return None


def _missing_partition(run: Run) -> Hold | None:
    if not (partitions := [each for each in run.awaits if each[0] not in run.loaded_through]):
        return None
    with connect(run.plan.warehouse) as session:
        for name, awaited in partitions:
            if not storage.has_date(
                session, name, Table.objects.get(name=name).date_keys, parse_date(awaited)
            ):
                note = Message("It waits for the partition {date} of {table}.", table=name, date=awaited)
                return Hold(note, late_inputs.incident_of(name), clears_itself=True)
    return None
