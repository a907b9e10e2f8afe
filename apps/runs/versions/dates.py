"""The dates for which a table has versions: each hour, each day, or the days on which its job is due."""

import datetime as dt
import itertools
from collections.abc import Container, Iterable, Set

from apps.catalog.models import Table
from apps.runs.commands import tables as command_tables
from apps.runs.models import Run
from lineage import periods
from lineage.calendars import calendar_of, date_at, instant
from lineage.hours import Hour, day_of, first_hour, hours_of
from lineage.messages import InputError, Message
from lineage.model import Job, Period
from lineage.windows.future_filter import read_while_growing


def job_of(table: Table) -> Job:
    """The table's active job, or else its filler."""
    if job := table.writers.filter(active=True).first() or command_tables.job_of(table):
        return job.spec
    readers = table.readers.filter(active=True, writes__period=Period.HOUR).distinct()
    return filler_of(table, {name for job in readers for name in read_while_growing(job.spec)})


def filler_of(table: Table, growing: Container[str]) -> Job:
    """A job that stands for whatever fills the partitions of a table that has no job.

    A day's partition that hourly jobs read while it is `growing` has a version for each hour.
    """
    period = periods.period_of(table.date_keys)
    if table.date_keys and period == Period.DAY and table.name in growing:
        period = Period.HOUR
    return Job(table.name, "", 0, period=period, fires_on=(1,))


def jobless_inputs(job: Job, date: dt.date) -> tuple[set[str], set[str]]:
    """The tables with no job whose own day an hourly job reads: the logs, and those that have lost a job.

    That job loaded the day after it had ended, so its hours must not see it.
    """
    tables = Table.objects.filter(name__in=read_while_growing(job)).exclude(writers__active=True)
    if not (jobless := set(tables.values_list("name", flat=True))):
        return set(), set()
    loads = Run.objects.filter(date=day_of(date), state=Run.State.SUCCEEDED, job__active=False)
    loaded = {each.table for run in loads.select_related("job") if run.job for each in run.job.spec.writes}
    return jobless - loaded, jobless & loaded


def between(first: dt.date, last: dt.date) -> list[dt.date]:
    """The hours of a range and its whole days, in order. A range from hour to hour has no days."""
    hours = hours_of(first, last)
    if isinstance(first, Hour) and isinstance(last, Hour):
        return list(hours)
    days = (day_of(hour) for hour in hours if hour.hour == 0)
    return sorted([*hours, *(day for day in days if day <= last)])


def of_job(job: Job, dates: Iterable[dt.date]) -> set[dt.date]:
    """Those of the days and hours for which the job runs."""
    calendar = calendar_of(job.period, job.fires_on)
    return {date for date in dates if instant(date) in calendar}


def of_table(table: Table, first: dt.date, last: dt.date) -> list[dt.date]:
    """The table's dates in a range that a person gave. If it has none, the error says which are meant."""
    job = job_of(table)
    _refuse_hours(table, job, first, last)
    if found := of_job(job, between(first, last)):
        return sorted(found)
    raise InputError(
        Message(
            "The job of {table} is not due on {date}. That date is loaded by its run for {next}; "
            "the run before is for {previous}.",
            table=table,
            date=first,
            next=_earliest(job, last),
            previous=latest(job, first),
        )
    )


def last_through(table: Table, date: dt.date) -> dt.date:
    """The table's latest version, if it is loaded through this date."""
    job = job_of(table)
    _refuse_hours(table, job, date)
    return latest(job, date)


def first_from(table: Table, date: dt.date) -> dt.date:
    """The table's first version, if its job begins on this date."""
    job = job_of(table)
    _refuse_hours(table, job, date)
    return _earliest(job, date)


def of_partitions(job: Job, table: Table, listed: Set[dt.date]) -> set[dt.date]:
    """The job's dates that have a partition. A month's belongs to the date on which the job is due in it."""
    kept_by = periods.period_of(table.date_keys)
    if kept_by == Period.MONTH:
        return {latest(job, month_end) for month_end in listed}
    if kept_by == Period.HOUR:
        return set(listed if job.period == Period.HOUR else map(day_of, listed))
    return {hour for day in listed for hour in hours_of(day)} if job.period == Period.HOUR else set(listed)


def latest(job: Job, date: dt.date) -> dt.date:
    """The job's last date by the end of this day or hour."""
    return date_at(calendar_of(job.period, job.fires_on).latest(instant(date)))


def _earliest(job: Job, date: dt.date) -> dt.date:
    calendar = calendar_of(job.period, job.fires_on)
    return date_at(next(each for each in itertools.count(instant(first_hour(date))) if each in calendar))


def _refuse_hours(table: Table, job: Job, *dates: dt.date) -> None:
    for date in dates:
        if isinstance(date, Hour) and job.period != Period.HOUR:
            raise InputError(
                Message(
                    "{table} is not loaded by the hour. Give a date, such as {date}.",
                    table=table,
                    date=_earliest(job, date),
                )
            )
