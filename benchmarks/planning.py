"""Times the planner on a layered warehouse, and counts the tables that a plan asks the warehouse about.

Run it as `python -m benchmarks.planning`.
"""

import os
import statistics
import tempfile
import time
from dataclasses import replace
from datetime import date, timedelta
from random import Random
from unittest.mock import MagicMock, patch

import django
from django.core.management import call_command
from django.utils import timezone

from apps.runs.planner import PlannerRequest, PlannerState, TableState, VersionKey, plan
from lineage.hours import hours_of
from lineage.jobs.steps import read_step
from lineage.model import Job, Mode, Period, Read, Repository, Table, Write

LAYERS, WIDTH, DATES, HISTORY = 5, 400, 30, 365
LISTING_SECONDS = 0.02
WINDOWS = [(0, 0)] * 7 + [(-6, 0), (-29, 0), (None, None)]
MODES = [Mode.PARTITION] * 7 + [Mode.APPEND, Mode.SNAPSHOT, Mode.CUMULATIVE]


def layered_jobs(rng: Random) -> list[Job]:
    """Each job reads three tables of the layer below it."""
    jobs = []
    for layer in range(1, LAYERS + 1):
        for number in range(WIDTH):
            name, mode = f"layer{layer}.t{number}", rng.choice(MODES)
            reads = [
                Read(f"layer{layer - 1}.t{n}", *rng.choice(WINDOWS)) for n in rng.sample(range(WIDTH), 3)
            ]
            reads += [Read(name, before_write=True)] if mode == Mode.CUMULATIVE else []
            jobs.append(Job(name, "", 1, reads=reads, writes=[Write(name, mode)]))
    return jobs


def with_hourly_jobs(jobs: list[Job]) -> list[Job]:
    """Every fifth job runs each hour. It reads hourly tables by the hour, and daily ones up to yesterday."""
    hourly = {job.name for job in jobs[::5]}

    def hourly_read(read: Read) -> Read:
        if read.table in hourly:
            return replace(read, first_unit=Period.HOUR, last_unit=Period.HOUR)
        return replace(read, first=None if read.first is None else read.first - 1, last=-1)

    return [
        replace(job, period=Period.HOUR, reads=list(map(hourly_read, job.reads)))
        if job.name in hourly
        else job
        for job in jobs
    ]


def loaded_state(jobs: list[Job], loaded: list[date], arrived: list[date]) -> PlannerState:
    tables = {f"layer0.t{number}": TableState(True, set(arrived)) for number in range(WIDTH)}
    for period, dates in ((Period.DAY, loaded), (Period.HOUR, hours_of(loaded[0], loaded[-1]))):
        dated = TableState(True, set(dates))
        undated = TableState(
            False, set(dates), loaded_through=dates[-1], checkpoints=set(dates[-DATES - 1 :])
        )
        tables |= {j.name: dated if j.writes[0].mode.dated else undated for j in jobs if j.period == period}
    return PlannerState(jobs, tables)


def store_loaded(jobs: list[Job], dates: list[date]) -> None:
    """The jobs in Tierline's database, each loaded for all the dates."""
    from apps.catalog import models as catalog
    from apps.etl.imports.storage import store
    from apps.runs.models import Version
    from apps.warehouses.models import Warehouse

    undated = {job.name for job in jobs if not job.writes[0].mode.dated}
    names = sorted({name for job in jobs for name in job.tables})
    tables = {name: Table(name, date_keys={} if name in undated else {"dt": "%Y-%m-%d"}) for name in names}
    stored = [replace(job, steps=[read_step(f"insert into {job.name} select 1", "", 1)]) for job in jobs]
    call_command("migrate", verbosity=0)
    store(Repository(tables, stored, []), "etl", Warehouse.objects.create(name="main", url="hive://stand-in"))
    now, keys = timezone.now(), catalog.Table.objects.values_list("pk", flat=True)
    Version.objects.bulk_create(Version(table_id=pk, date=day, loaded_at=now) for pk in keys for day in dates)
    catalog.Table.objects.filter(name__in=undated).update(loaded_through=dates[-1])


def time_listings(jobs: list[Job], dates: list[date]) -> None:
    """Reads the state for each request. A stand-in for Hive takes a fixed time to list a table."""
    from apps.catalog.models import Table as StoredTable
    from apps.runs import proposals
    from apps.warehouses.models import Warehouse

    names, listed = sorted({name for job in jobs for name in job.tables}), []

    def partitions(table: str) -> list[dict[str, str]]:
        if not table.startswith("layer"):  # Tierline's own
            return []
        listed.append(table)
        time.sleep(LISTING_SECONDS)
        return [{"dt": str(day)} for day in dates]

    hive = MagicMock(partitions=partitions, tables=lambda _database: names, databases=lambda: ["layer1"])
    hive.__enter__.return_value = hive
    reruns = {
        "rerun of an unread table": names[-1],
        "rerun in layer 3": "layer3.t0",
        "rerun of a source": names[0],
    }
    for case, name in {**reruns, "daily load": ""}.items():
        request = proposals.PlanRequest(dates[-1], dates[-1], StoredTable.objects.filter(name=name).first())
        listed.clear()
        began = time.perf_counter()
        with patch("apps.warehouses.connections.HiveSession", return_value=hive):
            proposals.read_warehouse(Warehouse.objects.get(), request, timezone.now())
        print(f"{case:<26}{len(listed):>5} tables listed {time.perf_counter() - began:6.2f} s")


def main() -> None:
    jobs = layered_jobs(Random(0))
    dates = [date(2024, 1, 1) + timedelta(days=number) for number in range(HISTORY + DATES)]
    behind, current = loaded_state(jobs, dates[:HISTORY], dates), loaded_state(jobs, dates, dates)
    wrong = {VersionKey(f"layer0.t{number}", when) for number in range(WIDTH) for when in dates[HISTORY:]}
    one_day = PlannerRequest(load={dates[HISTORY]})
    cases = {
        "daily load": (behind, one_day),
        "with hours": (loaded_state(with_hourly_jobs(jobs), dates[:HISTORY], dates), one_day),
        "backfill": (behind, PlannerRequest(load=set(dates[HISTORY:]))),
        "rerun": (current, PlannerRequest(wrong=wrong)),
    }
    print(f"{len(jobs)} jobs, {DATES} dates, {HISTORY} dates of history; processor time, median of 3")
    for name, (state, request) in cases.items():
        times = []
        for _ in range(3):
            began = time.process_time()
            steps = len(plan(state, request).steps)
            times.append(time.process_time() - began)
        print(f"{name:<12}{steps:>7} steps {statistics.median(times):6.2f} s")
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(TIERLINE_HOME=home, DJANGO_SETTINGS_MODULE="console.settings")
        django.setup()
        store_loaded(jobs, dates[-DATES:])
        time_listings(jobs, dates[-DATES:])


if __name__ == "__main__":
    main()
