"""Run it as `python -m benchmarks.importing [JOBS | PATH]`.

With a number of jobs: how long an import holds SQLite's write lock.
With a repository: how long `import_etl` takes the first time, and again after one file has changed.
"""

import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import django
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from lineage.cache.pool import usable_cores

COLUMNS = [f"c{n}" for n in range(20)]


def write_repository(folder: Path, jobs: int, factor: int) -> None:
    """Chains of ten jobs. Each copies half of its columns, and multiplies the others by `factor`."""
    folder.mkdir(exist_ok=True)
    columns = ", ".join(f"{name} bigint comment 'The {name}'" for name in COLUMNS)
    values = ", ".join(f"{name} * {factor}" if n % 2 else name for n, name in enumerate(COLUMNS))
    tables = [*(f"dwd_{n}" for n in range(jobs)), *(f"ods_{n}" for n in range(0, jobs, 10))]
    ddl = (f"create table {name} ({columns}) partitioned by (dt string);\n" for name in tables)
    (folder / "ddl.sql").write_text("".join(ddl))
    for n in range(jobs):
        source = f"dwd_{n - 1}" if n % 10 else f"ods_{n}"
        sql = (
            f"insert overwrite table dwd_{n} partition (dt='$1') select {values} from {source} where dt='$1'"
        )
        (folder / f"load_{n}.sh").write_text(f'hive -e "{sql}"\n')


def measure(label: str, step: Callable[..., object], *args: object) -> None:
    """Print the longest transaction, from its BEGIN to the end of its commit or rollback."""
    holds, began = [(0.0, 0.0)], []

    def switch(autocommit: bool, **options: bool) -> None:
        original(autocommit, **options)
        if autocommit:
            wall, cpu = began.pop()
            holds.append((time.perf_counter() - wall, time.process_time() - cpu))
        else:
            began.append((time.perf_counter(), time.process_time()))

    original = connection.set_autocommit
    with mock.patch.object(connection, "set_autocommit", switch):
        step(*args)
    print("{:<32}{:6.2f} s{:6.2f} s of CPU".format(label, *max(holds)), flush=True)


def main(jobs: int, home: Path) -> None:
    os.environ.update(TIERLINE_HOME=str(home), DJANGO_SETTINGS_MODULE="console.settings")
    os.environ.pop("DATABASE_URL", None)
    django.setup()

    from apps.accounts.models import User
    from apps.etl.imports import uploads
    from apps.etl.models import Import, Repository
    from apps.sensitivity import tags
    from console import database

    database.prepare()
    folder, author = home / "etl", User.objects.create(username="bench")

    def import_etl() -> None:
        call_command("import_etl", folder, "--name", "etl", stdout=io.StringIO())

    write_repository(folder, jobs, factor=2)
    measure("First import", import_etl)
    measure("Finding sensitive columns", tags.refresh)
    measure("Again, unchanged", import_etl)
    write_repository(folder, jobs, factor=3)
    row = Import(origin=Repository.Origin.FILES, filename="etl.zip", name="etl", database="default")
    uploads.receive(
        row, Path(shutil.make_archive(str(folder), "zip", folder)).read_bytes(), {}, timezone.now()
    )
    measure("Preview, every job changed", uploads.read, row.pk)
    row.refresh_from_db()
    measure(
        "Confirming it", uploads.confirm, row.pk, uploads.PREVIEW.validate_json(row.preview).digest, author
    )
    row.refresh_from_db()
    assert row.state == Import.State.APPLIED


def change_one_file(folder: Path) -> Path:
    """Adds a condition to the middle one of the files that have an insert with a WHERE."""
    where = re.compile(rb"(insert\s+overwrite\s[^;]*?\swhere\s)", re.IGNORECASE)
    code = (path for path in sorted(folder.rglob("*")) if path.suffix in (".sh", ".sql", ".hql"))
    paths = [path for path in code if path.is_file() and where.search(path.read_bytes())]
    path = paths[len(paths) // 2]
    path.write_bytes(where.sub(rb"\1 2 > 1 and ", path.read_bytes(), count=1))
    return path.relative_to(folder)


def import_twice(repository: Path, temporary: Path) -> None:
    """Each import is a new process. Its CPU time includes that of the processes which it starts."""
    folder = shutil.copytree(repository, temporary / "etl", ignore=shutil.ignore_patterns(".git"))
    environment = {**os.environ, "TIERLINE_HOME": str(temporary / "home"), "DATABASE_URL": ""}

    def timed(label: str, *arguments: str) -> tuple[float, float]:
        command, before = [sys.executable, "manage.py", *arguments], os.times()
        subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
        user, system, wall = (end - start for start, end in zip(before[2:], os.times()[2:], strict=True))
        print(f"{label:<16}{wall:7.1f} s{user + system:7.1f} s of CPU{(user + system) / wall:6.2f} CPU/wall")
        return wall, user + system

    print(f"Cores: {usable_cores()}")
    timed("New database", "clearsessions")  # any command makes the database
    first = timed("First import", "import_etl", str(folder))
    print(f"Changed {change_one_file(folder)}")
    second = timed("Second import", "import_etl", str(folder))
    print(f"Second / first: {second[0] / first[0]:.2f} of the time, {second[1] / first[1]:.2f} of the CPU")


if __name__ == "__main__":
    given = sys.argv[1] if sys.argv[1:] else "2000"
    with tempfile.TemporaryDirectory() as temporary:
        if given.isdigit():
            main(int(given), Path(temporary))
        else:
            import_twice(Path(given), Path(temporary))
