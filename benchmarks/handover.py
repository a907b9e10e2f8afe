"""Times the gap between a run ending and its successor starting. Run it as `python -m benchmarks.handover`.

It uses `serve` alone or, with REDIS_URL set, a worker and a beat. DATABASE_URL must name an empty database.
"""

import datetime as dt
import io
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import django
from django.core.management import call_command
from django.utils import timezone

JOBS = 41
DATE = dt.date(2024, 3, 1)
CELERY = [sys.executable, "-m", "celery", "--quiet", "-A", "console"]


def write_chain(folder: Path) -> None:
    """Each job reads the table of the one before."""
    folder.mkdir()
    for number in range(JOBS):
        source = f"id from t{number - 1} where dt = '$day'" if number else "1"
        (folder / f"t{number}.sh").write_text(
            'day=$(date -d "-1 day" +%F)\n'
            f'hive -e "create table if not exists t{number} (id int) partitioned by (dt string);\n'
            f"insert overwrite table t{number} partition (dt = '$day') select {source}\"\n"
        )


def gaps(commands: list[list[str]]) -> list[float]:
    from apps.runs import plans, proposals

    request = proposals.PlanRequest(DATE, DATE)
    found = proposals.read_warehouse(proposals.warehouses_for(request)[0], request, timezone.now())
    plan, refusal = plans.start(found, request, timezone.now())
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    try:
        while plan.runs.unfinished().exists() and all(each.poll() is None for each in processes):
            time.sleep(1)
    finally:
        for process in processes:
            process.terminate()
            process.wait()
    times = list(plan.runs.filter(state="succeeded").values_list("started_at", "ended_at"))
    assert len(times) == JOBS, refusal or [str(run.note) for run in plan.runs.exclude(note=None)[:1]]
    return [(later[0] - earlier[1]).total_seconds() * 1000 for earlier, later in itertools.pairwise(times)]


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(TIERLINE_HOME=home, DJANGO_SETTINGS_MODULE="console.settings")
        django.setup()
        write_chain(Path(home, "etl"))
        call_command("migrate", verbosity=0)
        call_command("add_warehouse", "main", "embedded://", stdout=io.StringIO())
        call_command("import_etl", str(Path(home, "etl")), "--warehouse", "main", stdout=io.StringIO())
        if os.environ.get("REDIS_URL"):
            found = gaps([[*CELERY, "worker"], [*CELERY, "beat"]])
        else:
            found = gaps([[sys.executable, "manage.py", "serve", "--port", "8171"]])
    median, slow = statistics.median(found), statistics.quantiles(found, n=10)[-1]
    print(f"{len(found)} gaps: median {median:.0f} ms, 90th percentile {slow:.0f} ms")


if __name__ == "__main__":
    main()
