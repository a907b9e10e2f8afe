"""Backs up and restores with the very commands in docs/deployment.md."""

import re
import shutil
import subprocess

import pytest

from apps.warehouses.embedded import EmbeddedSession
from tests.processes import ROOT, environment, manage, serving

ETL = """
create table ods_order (fee bigint) partitioned by (dt string);
create table dwt_total (fee bigint);
"""
SCRIPT = """
do_date=$1
hive -e "insert overwrite table dwt_total select sum(fee) from
  (select fee from dwt_total union all select fee from ods_order where dt='$do_date') t"
"""


def follow(title, env):
    (commands,) = re.findall(rf"```sh\n# {title}\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.S)
    subprocess.run(["sh", "-ec", commands], env=env, check=True)


def sql(folder, *statements):
    with EmbeddedSession(folder) as session:
        return [session.execute(statement) for statement in statements][-1]


@pytest.mark.services
@pytest.mark.parametrize("kind", ["SQLite", "PostgreSQL"])
def test_a_restored_backup_goes_on_and_counts_no_date_twice(kind, home, tmp_path, request):
    env = environment(home, BACKUP=str(tmp_path / "backup"))
    if kind == "PostgreSQL":
        env["DATABASE_URL"] = request.getfixturevalue("postgres_url")
    (etl := tmp_path / "etl").mkdir()
    (etl / "tables.sql").write_text(ETL)
    (etl / "total.sh").write_text(SCRIPT)
    warehouse = home / "warehouses/main"
    manage(env, "add_warehouse", "main", "embedded://")  # encrypted, so the key must come back too
    orders = [f"insert into ods_order partition (dt='2024-03-0{day}') select {10**day}" for day in (1, 2, 3)]
    sql(warehouse, *ETL.split(";")[:-1], *orders)
    manage(env, "import_etl", etl)
    manage(env, "run_jobs", "--date", "2024-03-01")

    with serving(env):
        follow(f"Back up {kind}", env)
    manage(env, "run_jobs", "--date", "2024-03-02")

    lost = home.rename(tmp_path / "lost")
    if kind == "PostgreSQL":
        env["DATABASE_URL"] += "_restored"
        subprocess.run(["createdb", env["DATABASE_URL"].rpartition("/")[2]], check=True)
    follow(f"Restore {kind}", env)
    shutil.copytree(lost / "warehouses", home / "warehouses")  # as Hive would be: a date ahead

    assert "which date it is loaded through" in manage(env, "run_jobs", "--date", "2024-03-02", status=1)
    manage(env, "take_over", "dwt_total", "--date", "2024-03-02")
    manage(env, "run_jobs", "--date", "2024-03-03")
    assert sql(warehouse, "select fee from dwt_total") == [(1110,)]
