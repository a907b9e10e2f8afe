"""Times a night of partition jobs on Hive, beside the same statements sent bare.

    python -m benchmarks.night PORT [--width N] [--rows N] [--at-once N] [--passes N] [--calls] [--pid N]

The server is at 127.0.0.1, with no login. The database night_benchmark is replaced, and then dropped.
`--pid` is the server's process, for its CPU time.
"""

import argparse
import datetime as dt
import io
import itertools
import os
import re
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from functools import partial
from graphlib import TopologicalSorter
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import django
from django.core.management import call_command
from pyhive import hive

from benchmarks.rules import cpu_with

DATABASE = "night_benchmark"
FIRST = dt.date(2024, 3, 1)
DDL = "create table {} (id bigint, shop bigint, fee decimal(16,2)) partitioned by (dt string) stored as orc"
# Each layer reads one or two tables of the layer before it.
QUERIES = {
    "dwd": "select id, shop, max(fee) from {a} where dt = '$day' and fee > 0 group by id, shop",
    "dws": "select a.id, b.shop, a.fee + b.fee from {a} a join {b} b on a.id = b.id "
    "where a.dt = '$day' and b.dt = '$day'",
    "ads": "select count(*), shop, sum(fee) from {a} where dt = '$day' group by shop",
}
Jobs = dict[str, tuple[str, set[str]]]  # by table: its statement, and the tables that it reads


def layered_jobs(width: int) -> Jobs:
    jobs, below = {}, ["ods_order"]
    for layer, query in QUERIES.items():
        names = [f"{layer}_t{number}" for number in range(width)]
        for number, name in enumerate(names):
            select = query.format(a=below[number % len(below)], b=below[(number + 1) % len(below)])
            insert = f"insert overwrite table {name} partition (dt = '$day') {select}"
            jobs[name] = insert, set(select.split()).intersection(below)
        below = names
    return jobs


def send(port: int, *statements: str, database: str = DATABASE) -> list[Any]:
    """In a new session, as a scheduler's `beeline` does. PyHive sends `use`, and waits without polling."""
    with closing(hive.connect("127.0.0.1", port, username="tierline", database=database)) as connection:
        cursor = connection.cursor()
        for sql in statements:
            cursor.execute(sql)
        return cursor.fetchall() if cursor.description else []


def deliver(port: int, date: dt.date, rows: int) -> None:
    numbers = f"(select 1) seed lateral view posexplode(split(space({rows - 1}), ' ')) numbers as n, blank"
    into = f"insert overwrite table ods_order partition (dt = '{date}')"
    send(port, f"{into} select n, n % 50, n % 997 from {numbers}")


def set_up(port: int, jobs: Jobs, folder: Path, at_once: int) -> None:
    from apps.warehouses.models import Warehouse

    tables = [DDL.format(name) for name in ("ods_order", *jobs)]
    fresh = [f"drop database if exists {DATABASE} cascade", f"create database {DATABASE}", f"use {DATABASE}"]
    send(port, *fresh, *tables, database="default")
    folder.mkdir()
    (folder / "tables.sql").write_text(";\n".join([f"use {DATABASE}", *tables]))
    for name, (sql, _reads) in jobs.items():
        script = f'day=$(date -d "-1 day" +%F)\nhive -e "use {DATABASE};\n{sql}"\n'
        (folder / f"{name}.sh").write_text(script)
    call_command("migrate", verbosity=0)
    Warehouse.objects.create(
        name="main", url=f"hive://tierline@127.0.0.1:{port}/default", max_queries=at_once
    )
    call_command("import_etl", str(folder), "--warehouse", "main", stdout=io.StringIO())


def through_tierline(date: dt.date) -> int:
    """Gives the number of retries."""
    from apps.runs.models import Run

    call_command("run_jobs", "--date", str(date), stdout=io.StringIO())
    return sum(run.tries - 1 for run in Run.objects.filter(date=date))


def bare(port: int, jobs: Jobs, date: dt.date, at_once: int) -> int:
    """Each job starts as soon as its inputs are loaded and a slot is free. Gives the number of retries."""
    order = TopologicalSorter({name: reads & jobs.keys() for name, (_sql, reads) in jobs.items()})
    order.prepare()

    def run(name: str) -> int:
        for retries in itertools.count():
            try:
                send(port, jobs[name][0].replace("$day", str(date)))
                break
            except hive.OperationalError:  # as a scheduler would
                if retries == 2:
                    raise
        return retries

    busy: dict[Future[int], str] = {}
    retries = 0
    with ThreadPoolExecutor(at_once) as pool:
        while order.is_active():
            busy |= {pool.submit(run, name): name for name in order.get_ready()}
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                retries += future.result()
                order.done(busy.pop(future))
    return retries


@contextmanager
def counting() -> Iterator[dict[str, list[float]]]:
    """The seconds that each of Tierline's sessions took to open and each statement to run, by kind."""
    from apps.warehouses.hive.client import Client
    from apps.warehouses.hive.session import HiveSession

    seconds = defaultdict(list)

    def timed(method: Any) -> Any:
        def call(self: Any, *args: Any, **kwargs: Any) -> Any:
            began = time.perf_counter()
            try:
                return method(self, *args, **kwargs)
            finally:
                kind = re.sub(r"\S*[`_]\S*.*", "", args[0]) if args else "(open a session)"
                seconds[kind.strip()].append(time.perf_counter() - began)

        return call

    with (
        patch.object(Client, "_open_session", timed(Client._open_session)),
        patch.object(HiveSession, "execute", timed(HiveSession.execute)),
    ):
        yield seconds


def race(options: argparse.Namespace, jobs: Jobs) -> None:
    """The sides take turns, each with a new date. The first pass warms up, and tests the warehouse."""
    port, times, retries = options.port, defaultdict(list), Counter[str]()
    own_cpu, all_cpu = defaultdict(list), defaultdict(list)

    def timed(name: str, night: Callable[[], int]) -> None:
        wall, own, both = time.perf_counter(), time.process_time(), cpu_with(options.pid)
        retries[name] += night()
        times[name].append(time.perf_counter() - wall)
        own_cpu[name].append(time.process_time() - own)
        all_cpu[name].append(cpu_with(options.pid) - both)

    for number in range(options.passes + 1):
        ours, theirs = (FIRST + dt.timedelta(2 * number + each) for each in (1, 0))
        for date in (theirs, ours):
            deliver(port, date, options.rows)
        timed("Bare", partial(bare, port, jobs, theirs, options.at_once))
        with counting() as calls:
            timed("Tierline", partial(through_tierline, ours))
        if not number:
            for each in (times, own_cpu, all_cpu, retries):
                each.clear()
        last = f"select id, shop, fee from {[*jobs][-1]} where dt = "
        assert sorted(send(port, f"{last}'{ours}'")) == sorted(send(port, f"{last}'{theirs}'")) != []
    for name, some in times.items():
        print(f"{name}: {median(some):.1f} s ({min(some):.1f} to {max(some):.1f}), {retries[name]} retries")
        print(f"  {median(all_cpu[name]):.1f} s of CPU, {median(own_cpu[name]):.1f} s of it in this process")
    ratios = [ours / theirs for ours, theirs in zip(times["Tierline"], times["Bare"], strict=True)]
    print(f"{len(jobs)} jobs: {median(ratios):.2f} times as long ({min(ratios):.2f} to {max(ratios):.2f})")
    for kind, some in calls.items() if options.calls else ():
        print(f"{len(some) / len(jobs):6.2f} a job, {1000 * sum(some) / len(jobs):6.0f} ms a job: {kind}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("port", type=int)
    parser.add_argument("--width", type=int, default=6, help="jobs in each of the three layers")
    parser.add_argument("--rows", type=int, default=20_000, help="in each date of the source")
    parser.add_argument("--at-once", type=int, default=4)
    parser.add_argument("--passes", type=int, default=3)
    parser.add_argument("--calls", action="store_true", help="list what Tierline sent in the last pass")
    parser.add_argument("--pid", type=int)
    options = parser.parse_args()
    jobs = layered_jobs(options.width)
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(TIERLINE_HOME=home, DJANGO_SETTINGS_MODULE="console.settings")
        django.setup()
        try:
            set_up(options.port, jobs, Path(home, "etl"), options.at_once)
            race(options, jobs)
        finally:
            send(options.port, f"drop database if exists {DATABASE} cascade", database="default")


if __name__ == "__main__":
    main()
