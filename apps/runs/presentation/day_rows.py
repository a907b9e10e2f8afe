"""The rows of a date's page: one for each active job and check, read in a fixed number of queries."""

import datetime as dt
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from apps.base import bulk
from apps.catalog.models import Layer, Table
from apps.checks import visibility
from apps.checks.models import Result
from apps.etl.models import Job
from apps.runs.dependencies import DependencyGraph
from apps.runs.models import Readiness, Run, Takeover, Version
from apps.runs.presentation import hour_strips
from apps.runs.presentation.states import RANKS, STATE_FIELDS, STATES, state_of, tone
from apps.sensitivity.policy import DataPolicy
from lineage.calendars import instant
from lineage.hours import day_of, last_hour
from lineage.messages import Message
from lineage.model import Period

CHAIN_SHOWN = 3  # dependencies shown between a run and its root cause
NOT_DAILY = [period.value for period in Period if period != Period.DAY]  # listed, so that an index is used

RowValues = tuple[Any, ...]  # the fields of `DayRow` from `table` on, with the table's id for its name
Groups = dict[tuple[int | None, str], list[RowValues]]  # by layer and state


@dataclass(slots=True)
class DayRow:
    layer: Layer | None
    state: str
    table: str
    job_id: int | None
    run_id: int | None = None
    started_at: dt.datetime | None = None
    ended_at: dt.datetime | None = None
    date: dt.date | None = None  # the run's; of an hourly job's runs, the most urgent stands for the row
    hourly: bool = False
    # These are filled by `explain`.
    hours: hour_strips.Strip = field(default_factory=list)
    failing: list[Result] = field(default_factory=list)
    late: Readiness | None = None
    missing: Message | None = None
    chain: list[Run] = field(default_factory=list)
    left_out: int = 0  # how many dependencies between `chain` and `root` are not shown
    root: Run | None = None
    others: int = 0  # how many runs it waits for besides the first in `chain`
    cause: Run | None = None  # `root`, or else the row's own run, if that run has a note

    @property
    def label(self) -> str:
        return str(STATES[self.state])

    @property
    def tone(self) -> str:
        return tone(self.state)

    @property
    def url(self) -> str:
        if self.state == "given_up":
            return reverse("overview:table", args=[self.table])
        return (
            reverse("runs:run", args=[self.run_id])
            if self.run_id
            else reverse("overview:job", args=[self.job_id])
        )

    @property
    def hours_done(self) -> int:
        return hour_strips.hours_done(self.hours)

    @property
    def end(self) -> dt.datetime | None:
        return timezone.now() if self.state == "running" else self.ended_at

    @property
    def duration(self) -> dt.timedelta | None:
        return end - self.started_at if (end := self.end) and self.started_at else None

    @property
    def awaited(self) -> str:
        """The name of the table that `cause` is waiting for, if any."""
        return str(dict(self.cause.note.values).get("table", "")) if self.cause and self.cause.note else ""


class Day:
    """A date's rows, by layer and then by urgency. A `DayRow` is built only when a slice includes it."""

    def __init__(
        self, groups: Groups, layers: dict[int, Layer], names: dict[int, str], hourly: set[int]
    ) -> None:
        self._groups, self._layers, self._names, self._hourly = groups, layers, names, hourly
        self._order = sorted((key for key in groups if groups[key]), key=self._place)

    @classmethod
    def of(cls, date: dt.date) -> "Day":
        last_hours = Q(date=last_hour(date), loaded_at__isnull=False, skipped=False)
        known = Version.objects.filter(
            Q(Q(loaded_at__isnull=False) | Q(skipped=True), date=date) | last_hours
        )
        loaded: set[int] = set()
        skipped: set[int] = set()
        for table, is_skipped in known.values_list("table", "skipped"):
            (skipped if is_skipped else loaded).add(table)
        by_state = _with_runs(date)
        not_daily = Table.objects.filter(period__in=NOT_DAILY).only("period", "fires_on").order_by()
        hourly = {table.pk for table in not_daily if table.period == Period.HOUR}
        idle = {table.pk for table in not_daily if not table.is_due(date)} - hourly
        with_runs = {entry[1] for some in by_state.values() for entry in some}
        by_state |= _without_runs(date, with_runs, loaded, idle)
        by_state = {
            state: [each for each in some if each[0] not in skipped] for state, some in by_state.items()
        }
        by_state["given_up"] = [(table, None) for table in skipped]
        # An index covers this query. Joining the tables to the runs would read thousands of wide rows.
        layers, names = {}, {}
        for table, layer, name in bulk.values(Table.objects.all(), "pk", "layer", "name"):
            layers[table], names[table] = layer, name
        strips = hour_strips.of_tables([names[table] for table in hourly & names.keys()], date)
        gaps = {name for name, (strip,) in strips.items() if hour_strips.hours_done(strip) < len(strip)}
        groups: Groups = defaultdict(list)
        for state, entries in by_state.items():
            for entry in entries:
                if entry[0] in layers:  # an import may have just removed the table
                    partial = state in ("succeeded", "elsewhere") and names[entry[0]] in gaps
                    groups[layers[entry[0]], "partial" if partial else state].append(entry)
        return cls(groups, Layer.objects.in_bulk(), names, hourly)

    def in_states(self, *states: str) -> "Day":
        found = {key: some for key, some in self._groups.items() if key[1] in states}
        return Day(found, self._layers, self._names, self._hourly)

    def matching(self, words: str) -> "Day":
        jobs = set(Job.objects.filter(name__icontains=words).order_by().values_list("pk", flat=True))
        found = {
            key: [each for each in some if words in self._names[each[0]] or each[1] in jobs]
            for key, some in self._groups.items()
        }
        return Day(found, self._layers, self._names, self._hourly)

    def by_state(self) -> Counter[str]:
        return sum((Counter({key[1]: len(some)}) for key, some in self._groups.items()), Counter())

    def in_layer(self, layer: Layer | None) -> int:
        return sum(len(some) for key, some in self._groups.items() if self._layers.get(key[0] or 0) == layer)

    def __len__(self) -> int:
        return sum(map(len, self._groups.values()))

    def __getitem__(self, index: slice) -> list[DayRow]:
        start, stop, _step = index.indices(len(self))
        rows: list[DayRow] = []
        for layer, state in self._order:
            some = self._groups[layer, state]
            if start < len(some) and stop > 0:
                part = sorted(some, key=lambda each: self._names[each[0]])[max(start, 0) : stop]
                place = self._layers.get(layer or 0)
                for table, *rest in part:
                    rows.append(DayRow(place, state, self._names[table], *rest))
                    rows[-1].hourly = table in self._hourly
            start, stop = start - len(some), stop - len(some)
        return rows

    def _place(self, key: tuple[int | None, str]) -> tuple[float, int, int]:
        layer = self._layers.get(key[0] or 0)
        return layer.position if layer else float("inf"), key[0] or 0, RANKS[key[1]]


def latest_date() -> dt.date | None:
    """The latest business date that has runs."""
    runs = Run.objects.exclude(state=Run.State.REPLACED).exclude(date=None)
    latest = runs.order_by("-date").values_list("date", flat=True).first()
    return latest and day_of(latest)


def explain(rows: list[DayRow], date: dt.date, policy: DataPolicy) -> None:
    """Fill in, for the rows on show, what each waits for and why it cannot run."""
    names = [row.table for row in rows]
    strips = hour_strips.of_tables([row.table for row in rows if row.hourly], date)
    jobs = Job.objects.in_bulk([row.job_id for row in rows if row.state == "not_runnable"])
    records = Readiness.objects.filter(date__within=(date, date), on_time=False, table__name__in=names)
    late = {record.table.name: record for record in records.select_related("table")}
    faulty = [row.table for row in rows if row.state == "rules_failed"]
    results = Result.objects.failing().filter(date__within=(date, date), rule__table__name__in=faulty)
    failing = visibility.results(results.select_related("rule__table").defer("sql", "evidence"), policy)
    dependencies = DependencyGraph()
    chains = {
        row.run_id: dependencies.chain(row.run_id)
        for row in rows
        if row.run_id and row.tone not in ("succeeded", "partial")
    }
    wanted = {number for chain in chains.values() for number in chain[:CHAIN_SHOWN] + chain[-1:]}
    wanted.update(number for number, chain in chains.items() if not chain)
    runs = Run.objects.select_related("table").in_bulk(wanted)
    for row in rows:
        row.late = late.get(row.table)
        row.hours = strips.get(row.table, [[]])[0]
        own = (result for result in failing if result.rule.table.name == row.table)
        row.failing = list({result.rule_id: result for result in own}.values())  # each rule's first hour
        if row.job_id in jobs:
            row.missing = jobs[row.job_id].spec.missing
        if row.run_id not in chains:
            continue
        if chain := chains[row.run_id]:
            *between, root = chain
            row.chain = [runs[number] for number in between[:CHAIN_SHOWN]]
            row.root, row.left_out = runs[root], len(between[CHAIN_SHOWN:])
            row.others = len(dependencies.earlier[row.run_id]) - 1
        cause = row.root or runs[row.run_id]
        row.cause = cause if cause.note else None


def _with_runs(date: dt.date) -> dict[str, list[RowValues]]:
    runs = Run.objects.filter(date__within=(date, date), action__in=[Run.Action.LOAD, Run.Action.CHECK])
    runs = runs.exclude(state=Run.State.REPLACED)
    latest: dict[tuple[int, dt.date], dict[int | None, tuple]] = defaultdict(dict)  # by version and job
    fields = ["date", "table", "job", "pk", "started_at", "ended_at", *STATE_FIELDS]
    for when, table, job, pk, started_at, ended_at, *state in runs.values_list(*fields):
        if job:  # a load hides its table's earlier runs
            latest[table, when].clear()
        latest[table, when][job] = (state_of(*state), table, job, pk, started_at, ended_at, when)
    shown = (each for some in latest.values() for each in some.values())
    urgent = {run[1:3]: run for run in sorted(shown, key=_urgency)}  # of a job's hours
    by_state = defaultdict(list)
    for run in urgent.values():
        by_state[run[0]].append(run[1:])
    return by_state


def _urgency(run: RowValues) -> tuple[int, int]:
    """The first hour that is not done is the one to look at. If all are done, the last is."""
    state, when = run[0], instant(run[-1])
    return -RANKS[state], when if state == Run.State.SUCCEEDED else -when


def _without_runs(
    date: dt.date, with_runs: set[int | None], loaded: set[int], idle: set[int]
) -> dict[str, list[RowValues]]:
    taken_over = Takeover.objects.filter(date__gte=last_hour(date)).values_list("table", "table__date_keys")
    loaded = loaded.union(table for table, date_keys in taken_over if not date_keys)
    others = Job.objects.exclude(active=True, runnable=True, run_by=Job.RunBy.TIERLINE).order_by()
    unusual = {
        job: active and (run_by if runnable else "not_runnable")
        for job, active, runnable, run_by in others.values_list("pk", "active", "runnable", "run_by")
    }
    entries = {entry[1]: entry for entry in bulk.values(Job.writes.through.objects.all(), "table", "job")}
    by_state = defaultdict(list)
    for job, entry in entries.items():  # one row for each job
        if job not in with_runs and unusual.get(job, True):
            unloaded = "not_due" if entry[0] in idle else unusual.get(job) or "not_planned"
            by_state["elsewhere" if entry[0] in loaded else unloaded].append(entry)
    return by_state
