"""Times the 20 rules of rules.yaml, and checks that every way of counting gives the same values.

    python -m benchmarks.rules soda PYTHON [--rows N]   beside Soda Core, installed for that Python
    python -m benchmarks.rules hive URL [--rows N] [--pid N]   beside one query a rule
    python -m benchmarks.rules profile URL [--rows N] [--pid N]   on Hive, by kind of rule

On Hive it replaces the database rules_benchmark, then drops it. `--pid` is a local server, for CPU time.
"""

import argparse
import datetime as dt
import io
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import django
import duckdb
from django.core.management import call_command

HERE = Path(__file__).parent
DATE = dt.date(2024, 3, 1)
# Both HiveQL and DuckDB's SQL, over a table of the numbers `n`.
ORDERS = """select case when n % 1000 = 0 then n + 1 else n end as id,
  case when n % 97 <> 0 then n * 7 % 101000 end as user_id,
  case n % 100 when 0 then 'unknown' when 1 then 'sent' when 2 then 'done' else 'paid' end as status,
  case when n % 89 = 0 then '' else cast(13000000000 + n as string) end as phone,
  case when n % 83 <> 0 then n % 300 end as city,
  cast(n % 1000 + 0.25 as decimal(12,2)) as fee, cast(n % 1000 as decimal(12,2)) as base,
  cast(case when n % 79 = 0 then 0 else 0.25 end as decimal(12,2)) as extra from numbers"""
TABLES = {
    "orders": ORDERS,
    "source": "select cast(n % 1000 + 0.25 as decimal(12,2)) as fee from numbers where n % 5000 > 0",
    "users": "select n as id from numbers where n < 100000",
}
PARTS = {
    "Row counts, nulls and ranges": ["row_count", "nulls", "value_range"],
    "Duplicates": ["duplicates"],
    "References": ["references"],
    "Comparisons": ["cross_table", "cross_sum"],
}
Timing = tuple[dict[str, Any], int, float, float]  # counts by rule, statements, wall and CPU seconds


def fill(session: Any, rows: int) -> None:
    thousands = "lateral view posexplode(split(space({}), ' ')) {} as {}, blank_{}"
    views = [
        thousands.format(size - 1, name, name, name) for name, size in [("a", rows // 1000), ("b", 1000)]
    ]
    session.execute("drop database if exists rules_benchmark cascade")
    session.execute("create database rules_benchmark")
    session.execute("use rules_benchmark")
    numbers = f"select cast(a * 1000 + b as bigint) as n from (select 1 as one) seed {' '.join(views)}"
    session.execute(f"create table numbers as {numbers}")
    for name, query in TABLES.items():
        session.execute(f"create view {name}_rows as {query}")
        columns = ", ".join(
            f"{each.name} {each.type}" for each in session.columns(f"rules_benchmark.{name}_rows")
        )
        session.execute(f"create table {name} ({columns}) partitioned by (dt string)")
        session.execute(f"insert overwrite table {name} partition (dt = '{DATE}') {query}")
    call_command("import_rules", str(HERE / "rules.yaml"), stdout=io.StringIO())


def timed(check: Callable[[Any], list[Any]], cpu_clock: Callable[[], float]) -> Timing:
    """From connecting to having the verdicts."""
    from apps.warehouses.connections import connect
    from apps.warehouses.models import Warehouse

    wall, cpu = time.perf_counter(), cpu_clock()
    with connect(Warehouse.objects.get()) as session, patch.object(session, "execute", wraps=session.execute):
        counts = {result.rule.name: result.count for result in check(session)}
        statements = sum(call.args[0].startswith("select") for call in session.execute.call_args_list)
    return counts, statements, time.perf_counter() - wall, cpu_clock() - cpu


def together(session: Any) -> list[Any]:
    from apps.catalog.names import find_table
    from apps.checks.measurements.table_checks import check_table

    return check_table(find_table("rules_benchmark.orders"), DATE, session)


def one_by_one(session: Any) -> list[Any]:
    from apps.checks.models import Rule
    from apps.checks.rules.trials import trial

    return [result for rule in Rule.objects.all() for result in trial(rule, [DATE], session)]


def beside_soda(python: str, rows: int, home: Path) -> None:
    with duckdb.connect(home / "soda.duckdb") as database:
        database.execute(f"create view numbers as select range as n from range({rows})")
        for name, query in TABLES.items():
            database.execute(f"create table {name} as select *, '{DATE}' as dt from ({query})")
        database.execute("alter table users drop column dt")  # or Soda's filter is ambiguous in its join
    (home / ".soda").mkdir()
    (home / ".soda/config.yml").write_text("send_anonymous_usage_stats: false\n")
    command = [python, "-P", str(HERE / "rules_soda.py"), str(home / "soda.duckdb")]

    def soda() -> Timing:
        return json.loads(subprocess.check_output(command, env=os.environ | {"HOME": str(home)}))

    race({"Tierline": lambda: timed(together, time.process_time), "Soda Core": soda}, passes=15)


def cpu_with(pid: int | None) -> float:
    ticks = Path(f"/proc/{pid}/stat").read_text().split()[13:17] if pid else []
    return time.process_time() + sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def beside_one_by_one(pid: int | None) -> None:
    ways = {"Tierline": together, "One query a rule": one_by_one}
    race({name: partial(timed, way, partial(cpu_with, pid)) for name, way in ways.items()}, passes=3)


def profile(pid: int | None) -> None:
    """Times each kind of rule alone, and other ways to send them all. Each must give the same values."""
    from apps.catalog.names import find_table
    from apps.checks.measurements.table_checks import check_rules
    from apps.checks.models import Rule

    def measure(kinds: list[str], in_turn: bool = False) -> dict[str, Any]:
        def check(session: Any) -> list[Any]:
            if in_turn:
                session.spares = []
            keys = list(Rule.objects.filter(kind__in=kinds).values_list("pk", flat=True))
            results = check_rules(find_table("rules_benchmark.orders"), keys, DATE, session)
            return [each for each in results if each.rule_id in keys]

        return timed(check, time.process_time)[0]

    def in_one_scan() -> dict[str, Any]:
        with patch("apps.checks.measurements.scans.FEW_RULES", Rule.objects.count()):
            return measure(every_kind, in_turn=True)

    every_kind = [kind for kinds in PARTS.values() for kind in kinds]
    ways: dict[str, Callable[[], dict[str, Any]]] = {
        **{name: partial(measure, kinds) for name, kinds in PARTS.items()},
        "All, as Tierline sends them": partial(measure, every_kind),
        "The same statements, one after another": partial(measure, every_kind, in_turn=True),
        "One scan a table": in_one_scan,
    }
    expected = measure(every_kind)  # which also warms the server up
    for name, way in ways.items():
        wall, cpu = time.perf_counter(), cpu_with(pid)
        assert way().items() <= expected.items()
        print(f"{name}: {time.perf_counter() - wall:.1f} s, {cpu_with(pid) - cpu:.1f} s of CPU")


def race(ways: dict[str, Callable[[], Timing]], passes: int) -> None:
    """The tools take turns, so that changes in the machine's load affect both. Prints medians."""
    rounds = [[way() for way in ways.values()] for _ in range(passes)]
    for timings in rounds:
        first, second = ({name: float(n) for name, n in timing[0].items()} for timing in timings)
        assert len(first) == 20
        assert first == second, first.items() ^ second.items()
    for name, timings in zip(ways, zip(*rounds, strict=True), strict=True):
        _, statements, wall, cpu = zip(*timings, strict=True)
        spread = f"{median(wall):.2f} s ({min(wall):.2f} to {max(wall):.2f})"
        print(f"{name}: {statements[0]} statements, {spread}, {median(cpu):.2f} s of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("beside", choices=["soda", "hive", "profile"])
    parser.add_argument("where")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--pid", type=int)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(TIERLINE_HOME=home, DJANGO_SETTINGS_MODULE="console.settings")
        django.setup()
        from apps.warehouses.connections import connect
        from apps.warehouses.models import Warehouse

        call_command("migrate", verbosity=0)
        url = "embedded://" if options.beside == "soda" else options.where
        warehouse = Warehouse.objects.create(name="main", url=url)
        with connect(warehouse) as session:
            fill(session, options.rows)
        if options.beside == "soda":
            return beside_soda(options.where, options.rows, Path(home))
        try:
            (profile if options.beside == "profile" else beside_one_by_one)(options.pid)
        finally:
            with connect(warehouse) as session:
                session.execute("drop database rules_benchmark cascade")


if __name__ == "__main__":
    main()
