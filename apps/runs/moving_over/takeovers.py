"""One takeover for many tables, and the date that their partitions suggest for it."""

import datetime as dt
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from django.db.models import Exists, Max, OuterRef
from django.utils import timezone

from apps.accounts import audit
from apps.base.changes import compare
from apps.catalog.models import Table
from apps.runs import job_effects
from apps.runs.locks import all_locked
from apps.runs.models import Run
from apps.runs.proposals import warehouse_state
from apps.runs.versions import dates, takeover, write_counts
from apps.warehouses.models import Warehouse
from lineage import model
from lineage.hours import DAY, HOUR, Hour, day_of, last_hour, length_of
from lineage.messages import InputError, Message


class Awaiting(NamedTuple):
    """A table whose job waits for a takeover date."""

    table: Table
    cumulative: bool  # otherwise it has a first-load script
    date: dt.date | None  # the date that it seems to be loaded through
    evidence: Message | None

    def agrees_with(self, date: dt.date) -> bool:
        if isinstance(date, Hour) and self.table.period != model.Period.HOUR:
            return False
        return self.date == dates.last_through(self.table, date)


def awaiting(now: dt.datetime) -> list[Awaiting]:
    """Asks each warehouse, and changes nothing."""
    found = []
    for warehouse in Warehouse.objects.all():
        if warehouse_state.active_jobs(warehouse).exists():
            with write_counts.unrecorded([warehouse]):
                found += _awaiting_in(warehouse_state.gather(warehouse, set(), None, now))
    return found


def proposed_date(tables: Collection[Awaiting]) -> dt.date | None:
    """The date on which most tables agree."""
    votes = Counter(day_of(d) if d == last_hour(day_of(d)) else d for each in tables if (d := each.date))
    return max(votes, key=lambda date: (votes[date], date), default=None)


def loaded_through(tables: Iterable[Table], date: dt.date) -> dict[Table, dt.date]:
    """The dates to confirm if the tables are loaded through `date`. After a first load, that is the next."""
    takeover.check_date(date)
    return {each: date + length_of(date) if takeover.takes_first_date(each) else date for each in tables}


def take_over(request: Any, given: Mapping[Table, dt.date]) -> None:
    """Confirm each table's date, for all of them or none. `request` is as for the audit log."""
    with all_locked():
        for table, date in given.items():
            before = takeover.audit_fields(table)
            takeover.confirm(table, date, request and request.user)
            what = Message("Took over {table} at {date}", table=table, date=date)
            changes = compare(before, takeover.audit_fields(table))
            audit.record_changes(request, what, changes, table.get_absolute_url())


def take_over_awaiting(request: Any, tables: Collection[Awaiting], date: dt.date) -> dict[Table, dt.date]:
    """As `take_over`, unless a colleague has given one of the tables a date since they were listed."""
    given = loaded_through((each.table for each in tables), date)
    with all_locked():
        for table in given:
            if takeover.date_to_correct(table):
                raise InputError(not_awaiting(table))
        take_over(request, given)
    return given


def choose(tables: Collection[Awaiting], names: Collection[str]) -> list[Awaiting]:
    if others := set(names).difference(each.table.name for each in tables):
        raise InputError(not_awaiting(min(others)))
    return [each for each in tables if each.table.name in names]


def not_awaiting(table: Table | str) -> Message:
    return Message("{table} is not waiting for a takeover date. Nothing was changed.", table=table)


def _awaiting_in(found: warehouse_state.WarehouseState) -> list[Awaiting]:
    writers = {write.table: spec for spec in found.specs.values() for write in spec.writes}
    carried, today = job_effects.needing_takeover(found.specs.values()), timezone.localdate(found.taken_at)
    newest = {
        name: max(past)
        for name, listed in found.partitions.items()
        if (past := [date for date in listed if day_of(date) <= today])
        and (name in found.holds or found.tables[name].period in (model.Period.HOUR, model.Period.DAY))
    }
    since = Run.objects.filter(
        action=Run.Action.LOAD, job=OuterRef("job"), pk__gt=OuterRef("pk"), written=True
    )
    loads = Run.objects.external_loads().filter(~Exists(since), state=Run.State.SUCCEEDED).order_by()
    reported = dict(loads.values_list("job__writes__name").annotate(Max("date")))
    tables = []
    for name in sorted(found.holds.keys() & writers.keys()):
        date, evidence = None, None
        if source := _dated_source(name, writers, newest, set()):
            date, evidence = newest[source], Message("the newest partition of {table}", table=source)
        if name in reported:
            date, evidence = reported[name], Message("the last load that was reported")
        table = found.tables[name]
        tables.append(Awaiting(table, name in carried, date and _own_date(table, date), evidence))
    return tables


def _own_date(table: Table, date: dt.date) -> dt.date:
    """The table's latest date if its inputs are loaded through this one."""
    if isinstance(date, Hour) and table.period != model.Period.HOUR:
        date = day_of(date + HOUR) - DAY  # the last whole day
    return dates.last_through(table, date)


def _dated_source(
    name: str, writers: Mapping[str, model.Job], newest: Mapping[str, dt.date], seen: set[str]
) -> str | None:
    """The table itself if it has dated partitions, or else the input that is furthest behind."""
    if name in newest:
        return name
    if name in seen or name not in writers:
        return None
    seen.add(name)
    sources = [_dated_source(read.table, writers, newest, seen) for read in writers[name].reads]
    return min(filter(None, sources), key=newest.__getitem__, default=None)
