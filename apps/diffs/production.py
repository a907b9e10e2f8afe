"""Production as a clean run saw it: which dates a table has, and where each version of an undated one is."""

import datetime as dt
from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import Count, Max, Q

from apps.catalog.models import Table
from apps.diffs.code import DiffCode
from apps.diffs.redirects import Skip
from apps.runs import job_effects, storage
from apps.runs.models import Checkpoint, Run, Takeover, Version
from apps.runs.versions import dates
from apps.warehouses.session import Description, Session
from lineage import model
from lineage.calendars import date_at, instant
from lineage.hours import day_of
from lineage.messages import Message
from lineage.periods import period_of


class StoredVersion(NamedTuple):
    """Where an undated table's rows for a date are."""

    table: str  # the table itself, or its checkpoint. Empty if it had no rows yet
    partitions: list[dict[str, str]] | None = None  # of a checkpoint


class Production:
    """It only reads. `session` is set for each step of a diff, since none stays open between them."""

    session: Session

    def __init__(self, code: DiffCode) -> None:
        self.code = code
        self._described: dict[str, Description | None] = {}
        self._dates: dict[str, set[dt.date]] = {}

    def describe(self, table: str) -> Description | None:
        if table not in self._described:
            self._described[table] = self.session.describe(table)
        return self._described[table]

    def columns(self, table: str) -> list[model.Column]:
        return found.columns if (found := self.describe(table)) else []

    def view(self, name: str) -> tuple[str, str] | None:
        """A view's CREATE, and the database of the names in it. The new code's, or else the warehouse's."""
        found, table = self.describe(name), self.code.table(name)
        if table.kind == "view" and table.ddl and (name in self.code.redefined or not found):
            return table.ddl, name.partition(".")[0]
        if not (found and found.view):
            return None
        use, _end, create = found.view.partition(";\n")
        if found.view.startswith("use "):
            return create, use.removeprefix("use ").strip("`")
        return found.view, name.partition(".")[0]

    def is_undated(self, table: str) -> bool:
        """Whether a stored job writes it as a whole."""
        job = self.code.stored_writers.get(table)
        return bool(job and table in job_effects.undated(job))

    def partition_dates(self, table: str) -> set[dt.date]:
        if table not in self._dates:
            keys, job = self.code.stored_table(table).date_keys, self.code.stored_writers.get(table)
            own = job.static_partitions_of(table) if job else ()
            there = (
                keys and not self.is_undated(table) and any(each.is_partition for each in self.columns(table))
            )
            self._dates[table] = storage.dates_of(self.session, table, keys, own) if there else set()
        return self._dates[table]

    def loaded(self, job: model.Job, table: str, wanted: list[dt.date]) -> list[dt.date]:
        """Those of the job's dates for which production has loaded the table."""
        versions = Version.objects.filter(table__name=table, date__in=wanted)
        whole = versions.loaded().filter(interrupted=False)
        if table in job_effects.undated(job):
            if recorded := sorted(whole.values_list("date", flat=True)):
                skipped = set(versions.filter(skipped=True, loaded_at=None).values_list("date", flat=True))
                return [
                    date for date in wanted if recorded[0] <= date <= recorded[-1] and date not in skipped
                ]
            carried = job_effects.carried([job])
            if carried and all(map(self._was_never_loaded, {table, *carried})):
                return []
            through = self._loaded_through(table)
            return [date for date in wanted if not through or date <= through]
        listed = dates.of_partitions(
            job, Table(date_keys=self.code.stored_table(table).date_keys), self.partition_dates(table)
        )
        found = listed | set(whole.filter(empty=True).values_list("date", flat=True))
        found -= set(versions.filter(interrupted=True).values_list("date", flat=True))
        return [date for date in wanted if date in found]

    def version(self, name: str, date: dt.date) -> StoredVersion:
        """An undated table as it was at the end of this day or hour."""
        if not self.describe(name):
            return StoredVersion("")
        if not (job := self.code.stored_writers.get(name)):
            return StoredVersion(name)
        versions, wanted = Version.objects.filter(table__name=name), dates.latest(job, date)
        while versions.filter(date=wanted, skipped=True, loaded_at=None).exists():  # it kept its earlier rows
            wanted = dates.latest(job, before(wanted))
        if not self.is_undated(name):
            raise Skip(
                Message(
                    "The code changes how {table} is loaded, so it has no version of {date}.",
                    table=name,
                    date=wanted,
                )
            )
        through = self._loaded_through(name)
        if through == wanted or not (through or versions.touched().exists()):
            return StoredVersion(name)
        if kept := Checkpoint.objects.filter(
            table__name=name, date=wanted, state=Checkpoint.State.KEPT
        ).first():
            return StoredVersion(kept.copy, kept.partitions)
        if not versions.touched().filter(date__lte=wanted).exists() and _began_empty(name):
            return StoredVersion("")
        if through and through < wanted:
            raise not_loaded(name, wanted)
        raise _gone(name, wanted) if versions.touched().exists() else _unreported(name, wanted)

    def previous_version(self, name: str, date: dt.date) -> StoredVersion:
        """What the table's own job started from, for this date."""
        if self._was_never_loaded(name):
            return StoredVersion("")
        found = self.version(name, before(date))
        if found.table == name and name in self.code.stored_writers and not self._loaded_through(name):
            raise _unreported(name, before(date))  # it cannot be both the start and the result
        return found

    def check_partitions(self, read: model.Read, date: dt.date, rebuilt: Iterable[dt.date]) -> None:
        """Refuse a read of a partition that was loaded once, and is gone or partly written."""
        table = self.code.stored_table(read.table)
        if (
            not table.date_keys
            or table.kind == "view"
            or self.is_undated(read.table)
            or not self.describe(read.table)
        ):
            return
        stored = Table(name=read.table, date_keys=table.date_keys)
        job = self.code.stored_writers.get(read.table) or dates.filler_of(stored, ())
        listed = self.partition_dates(read.table)
        there = {*listed, *dates.of_partitions(job, stored, listed), *rebuilt}
        first, last = job_effects.window(read, date)
        versions = Version.objects.filter(table__name=read.table, date__lte=last).exclude(
            date__in=list(rebuilt)
        )
        known = list(versions.filter(date__gte=first or dt.date.min).order_by("date"))
        for each in known:
            # A read of all dates takes whatever the table keeps, as it did then.
            is_gone = (
                first
                and each.loaded_at
                and not (each.empty or each.skipped or each.date in there or day_of(each.date) in there)
            )
            if (is_gone or each.interrupted) and job_effects.in_window(read, date, each.date):
                raise _gone(read.table, each.date)
        has_expired = there and not known and day_of(min(there)) > day_of(date)
        if (
            has_expired
            and first
            and job_effects.in_window(read, date, date)
            and not Takeover.objects.filter(table__name=read.table).exists()
        ):
            raise _gone(read.table, date)

    def _was_never_loaded(self, name: str) -> bool:
        is_recorded = Version.objects.filter(table__name=name).touched().exists()
        is_recorded |= Table.objects.filter(name=name, loaded_through__isnull=False).exists()
        return not (is_recorded or storage.has_rows(self.session, name))

    def _loaded_through(self, name: str) -> dt.date | None:
        """With no record, another scheduler loads it, and it is taken to be as new as its newest input."""
        table = Table.objects.filter(name=name).first()
        if not table or table.loaded_through or table.versions.touched().exists():
            return table.loaded_through if table else None
        newest, job = self._newest_input(name, set()), self.code.stored_writers.get(name)
        return dates.latest(job, newest) if job and newest else None

    def _newest_input(self, name: str, seen: set[str]) -> dt.date | None:
        seen.add(name)
        if not self.is_undated(name):
            return max(self.partition_dates(name), default=None)
        inputs = sorted(self.code.stored_writers[name].tables - seen)
        found = {each: self._newest_input(each, seen) for each in inputs}
        # A month's partition is there long before the month ends, and a source's before its readers run.
        daily = {
            each: date
            for each, date in found.items()
            if date and period_of(self.code.stored_table(each).date_keys) != model.Period.MONTH
        }
        return max(daily.values(), default=None)


def _began_empty(table: str) -> bool:
    """Whether it had no rows before Tierline's first load, by its takeover or the first run that read it."""
    if takeover := Takeover.objects.filter(table__name=table).first():
        return takeover.date is None
    first = (
        Run.objects.filter(state=Run.State.SUCCEEDED, loaded_through__has_key=table).order_by("date").first()
    )
    return bool(first and not first.loaded_through[table])


def stamp(tables: Iterable[str], date: dt.date) -> object:
    """A value that changes if production writes what a run for this date reads of these tables."""
    names = list(tables)
    versions = Version.objects.filter(table__name__in=names, date__lte=day_of(date)).touched()
    return (
        list(Table.objects.filter(name__in=names).values_list("name", "loaded_through")),
        versions.aggregate(last=Max("loaded_at"), partial=Count("pk", filter=Q(interrupted=True))),
    )


def before(date: dt.date) -> dt.date:
    """The hour or day that a clean run takes just before this one."""
    return date_at(instant(date) - 1)


def not_loaded(table: str, date: dt.date) -> Skip:
    return Skip(Message("Production has not loaded {table} for {date}.", table=table, date=date))


def _unreported(table: str, date: dt.date) -> Skip:
    return Skip(
        Message(
            "It needs {table} as of {date}, and no copy of that was kept. "
            "To keep copies from now on, have the old scheduler report its loads through the API.",
            table=table,
            date=date,
        )
    )


def _gone(table: str, date: dt.date) -> Skip:
    return Skip(Message("It needs {table} as of {date}, and that version is gone.", table=table, date=date))
