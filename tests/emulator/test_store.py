"""What only the embedded warehouse has to get right."""

import datetime as dt
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from apps.etl.imports.storage import store
from apps.runs.plans import foreground
from apps.warehouses.connections import connect
from apps.warehouses.embedded import folder_of, put_file
from apps.warehouses.models import Warehouse
from apps.warehouses.session import SqlError, Unreachable
from emulator import engine
from emulator.ddl import TEXT_SERDE
from lineage import repository

NULL_FORMAT = "'serialization.null.format'='null'"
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


@pytest.mark.parametrize(
    "statements",
    [
        [" ", "alter table t set serdeproperties ('field.delim'=',', 'serialization.null.format'='null')"],
        ["tblproperties ('serialization.format'=',')", f"alter table t set tblproperties ({NULL_FORMAT})"],
        [f"row format serde '{TEXT_SERDE}' with serdeproperties ('field.delim'='44', {NULL_FORMAT})"],
    ],
)
def test_serde_properties_are_followed(session, deliver, statements):
    clauses, *changes = statements
    session.execute(f"create table t (a string, b string) {clauses}")
    for change in changes:
        session.execute(change)
    session.execute(f"load data inpath '{deliver('in/a', b'null,x')}' into table t")
    assert session.execute("select * from t") == [(None, "x")]


@pytest.mark.parametrize(
    "statement",
    [
        f"alter table full_t set serdeproperties ({NULL_FORMAT})",
        f"alter table t partition (dt='1') set serdeproperties ({NULL_FORMAT})",
        f"alter table t set serde 'Other' with serdeproperties ({NULL_FORMAT})",
        "alter table t set serdeproperties ('mapkey.delim'=':')",
        "alter table t set tblproperties ('timestamp.formats'='millis')",
        "alter table t set fileformat orc",
        "set hive.lazysimple.extended_boolean_literal=true",
    ],
)
def test_a_change_to_how_rows_are_read_is_never_ignored(embedded, statement):
    embedded.execute("create table t (s string) partitioned by (dt string)")
    embedded.execute("create table full_t as select 'null' as s")
    with pytest.raises(SqlError, match="The embedded warehouse"):
        embedded.execute(statement)


def load_with(change, folder):
    """How many NULLs a load finds in a table whose DDL is followed by the change."""
    (folder / "ddl.sql").write_text(
        "create table t (id int, note string) partitioned by (dt string) row format delimited "
        f"fields terminated by ',' tblproperties ('k'='v'); ALTER TABLE t {change};"
    )
    (folder / "load.sh").write_text(
        """d=${1:-$(date -d "-1 day" +%F)}
        hive -e "load data local inpath '/in/a' overwrite into table t partition (dt='$d')" """
    )
    warehouse = Warehouse.objects.create(name="main", url="embedded://")
    store(repository.read(folder), "etl", warehouse)
    put_file(warehouse, "/in/a", b"1,\\N\n2,\n3,null\n4,null\n5,null\n")
    run = foreground.load(dt.date(2024, 3, 1))[0].runs.get()
    with connect(warehouse) as session:
        return run.state, session.columns("default.t") and session.execute(
            "select count(1) - count(note) from t"
        )


@pytest.mark.parametrize(
    ("change", "found"),
    [
        (f"SET SERDEPROPERTIES ({NULL_FORMAT})", ("succeeded", [(3,)])),
        (f"SET TBLPROPERTIES ({NULL_FORMAT})", ("succeeded", [(3,)])),
        ("SET TBLPROPERTIES ('owner'='trade')", ("succeeded", [(1,)])),
        ("SET FILEFORMAT ORC", ("failed", [(0,)])),
        ("SET SERDEPROPERTIES ('escape.delim'='/')", ("failed", None)),
    ],
)
def test_a_table_is_made_with_the_format_that_it_ends_up_with(db, tmp_path, change, found):
    assert load_with(change, tmp_path) == found
