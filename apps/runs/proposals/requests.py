"""A plan request: the dates to load or rerun, and the warehouses that they are on."""

import datetime as dt
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from apps.catalog.models import Table
from apps.catalog.names import find_table
from apps.etl.models import Job
from apps.runs.commands import tables as command_tables
from apps.runs.models import Plan
from apps.runs.planner import MOST_DATES
from apps.runs.proposals import warehouse_state
from apps.runs.versions import dates
from apps.warehouses.models import Warehouse
from lineage.hours import first_hour
from lineage.messages import InputError, Message

YEARS = range(1970, 2100)


@dataclass(frozen=True)
class PlanRequest:
    """A request to load these dates or, with a table, to rerun them from that table downstream."""

    first: dt.date
    last: dt.date
    table: Table | None = None
    resumes: Plan | None = None  # a stopped plan to continue, without repeating what it has done
    # No person is asking for these dates, so cancelled and failing work is left as it is.
    unattended: bool = False
    tables: tuple[str, ...] = ()  # to load only their jobs; names as `job_effects.outputs` gives them
    upstream: bool = False  # with `tables`: also the runs that those need

    def __post_init__(self) -> None:
        if self.last < first_hour(self.first):
            raise InputError(Message("{last} is before {first}.", first=self.first, last=self.last))
        if self.first.year not in YEARS or self.last.year not in YEARS:
            raise InputError(Message("Dates must be in the years 1970 to 2099."))
        if (self.last - self.first).days >= MOST_DATES:
            raise InputError(
                Message("One plan takes at most {count} dates. Split the range.", count=MOST_DATES)
            )
        if self.table and self.tables:
            raise InputError(Message("Give either a table to rerun, or tables to load."))
        if self.upstream and not self.tables:
            raise InputError(Message("Name the tables whose upstream jobs are to be loaded."))
        if self.table and not self.resumes:
            dates.of_table(self.table, self.first, self.last)  # raises if it has no such dates

    @property
    def chosen(self) -> tuple[frozenset[str], bool]:
        """`tables` and `upstream`, which a resumed plan keeps."""
        asked = self.resumes or self
        return frozenset(asked.tables), asked.upstream

    @property
    def kind(self) -> Plan.Kind:
        if self.resumes and (self.resumes.discarded_at or self.resumes.kind == Plan.Kind.RECOVERY):
            return Plan.Kind.RECOVERY
        return Plan.Kind.RERUN if self.table else Plan.Kind.LOAD

    @cached_property
    def dates(self) -> list[dt.date]:
        """Every day and hour that it asks for or, with a table, that table's own."""
        asked = dates.between(self.first, self.last)
        return sorted(dates.of_job(dates.job_of(self.table), asked)) if self.table else asked


def tables_to_load(typed: Iterable[str], first: dt.date, last: dt.date) -> tuple[str, ...]:
    """The full names. Raises `InputError` for a table that Tierline does not load on these dates."""
    tables = [find_table(name) for name in typed]
    for table in tables:
        if not (job := table.writers.filter(active=True).first()):
            raise InputError(Message("No job here loads {table}.", table=table))
        if job.external:
            raise InputError(
                Message(
                    "{table} is loaded by {job}, which Tierline does not run. The job's page says why, and "
                    "how to change that.",
                    table=table,
                    job=job,
                )
            )
    asked = PlanRequest(first, last).dates
    if tables and not any(dates.of_job(dates.job_of(table), asked) for table in tables):
        dates.of_table(tables[0], first, last)  # raises, and says which dates it has
    return tuple(sorted({table.name for table in tables}))


def warehouses_for(request: PlanRequest) -> list[Warehouse]:
    """A rerun is on its table's warehouse; a load is on each that has jobs."""
    if request.resumes:
        return [request.resumes.warehouse]
    found: Sequence[Warehouse | None]
    if request.table and (job := command_tables.job_of(request.table)):
        found = [e for e in Warehouse.objects.all() if warehouse_state.active_jobs(e).filter(pk=job.pk)]
    elif request.table:
        found = [request.table.find_warehouse()]
    elif chosen := Table.objects.filter(name__in=request.tables, writers__active=True):
        jobs = Job.objects.filter(writes__in=chosen)
        found = [e for e in Warehouse.objects.all() if warehouse_state.active_jobs(e).filter(pk__in=jobs)]
    elif Job.objects.filter(active=True).exists():
        found = [each for each in Warehouse.objects.all() if warehouse_state.active_jobs(each).exists()]
    else:
        raise InputError(Message("There are no active jobs. Import an ETL repository first."))
    if not any(found):
        raise InputError(
            Message(
                "There is no warehouse to run on. Add one, and name it when importing if there are several."
            )
        )
    return [warehouse for warehouse in found if warehouse]


def refuse_future(request: PlanRequest, now: dt.datetime) -> None:
    # A mistyped year would leave work that every later plan waits for. Some time zones are a day ahead.
    if request.last > now.date() + dt.timedelta(1):
        raise InputError(Message("{date} is in the future.", date=request.last))
