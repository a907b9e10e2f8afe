"""What only the embedded warehouse has to get right."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from apps.warehouses.connections import connect
from apps.warehouses.embedded import engine
from apps.warehouses.embedded.files import folder_of
from apps.warehouses.models import Warehouse
from apps.warehouses.session import SqlError, Unreachable

TRIAL = Warehouse(name="trial", url="embedded://")


def test_a_failed_multi_insert_changes_nothing(embedded):
    embedded.execute("create table t (s string) partitioned by (dt string)")
    embedded.execute("insert into t partition (dt='1') values ('a')")
    with pytest.raises(SqlError, match="line break"):
        embedded.execute(
            r"""from t insert overwrite table t partition (dt='1') select 'b'
            insert overwrite table t partition (dt='2') select 'c\n'"""
        )
    assert embedded.execute("select * from t") == [("a", "1")]


def test_paths_stay_in_the_files_folder(embedded, tmp_path):
    (tmp_path / "notes").write_text("1")
    (folder_of(TRIAL) / "files").mkdir()
    (folder_of(TRIAL) / "files/link").symlink_to(tmp_path)
    embedded.execute("create table t (s string)")
    for path in ["../../../../notes", "/link/notes", "/*/notes", tmp_path / "notes"]:
        with pytest.raises(SqlError, match=r"outside|No files"):
            embedded.execute(f"load data local inpath '{path}' into table t")


def test_threads_share_it_and_it_outlasts_them():
    def append(n):
        with connect(TRIAL) as session:
            session.execute("create table if not exists t (n int) partitioned by (dt string)")
            session.execute(f"insert into t partition (dt='{n % 2}') values ({n})")

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(append, range(8)))
    with connect(TRIAL) as session:
        assert session.execute("select dt, sum(n) from t group by dt order by dt") == [("0", 12), ("1", 16)]


def test_processes_take_turns(monkeypatch):
    connect(TRIAL).close()
    hold = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"
    command = [sys.executable, "-c", hold, folder_of(TRIAL) / "warehouse.duckdb"]
    monkeypatch.setattr(engine, "WAIT_SECONDS", 0.1)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with pytest.raises(Unreachable, match="Another process"):
            connect(TRIAL)
    with connect(TRIAL) as session:
        assert session.execute("select 1") == [(1,)]


@pytest.mark.parametrize(
    "sources",
    [
        "t a lateral view explode(a.tags) v as tag join t b",
        "t a join t b lateral view explode(b.tags) v as tag on a.id = b.id",
        "t a join t b on a.id = b.id lateral view explode(b.tags) v as tag",
    ],
)
def test_a_lateral_view_beside_a_join_is_refused_as_on_hive(embedded, sources):
    embedded.execute("create table t (id int, tags array<string>)")
    with pytest.raises(SqlError, match="LATERAL VIEW"):
        embedded.execute(f"select tag from {sources}")
