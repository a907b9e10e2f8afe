"""How long an import holds SQLite's write lock. Run it as `python -m benchmarks.importing [JOBS]`."""

import io
import os
import shutil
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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(int(sys.argv[1]) if sys.argv[1:] else 2000, Path(temporary))
