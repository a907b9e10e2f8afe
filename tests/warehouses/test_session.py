"""What callers rely on, from either back end."""

import time
from decimal import Decimal

import pytest

from apps.warehouses.session import NoFiles, SqlError, data_files
from lineage.model import Column

# Seconds of work and little memory, so that a failure to cancel costs little.
SLOW = """select count(*) n from (select posexplode(split(space(2500), ' ')) as (a, b)) t
    lateral view posexplode(split(space(2500), ' ')) e as c, d where md5(concat(a, c)) = b"""


def rows(session, table):
    return sorted(session.execute(f"select * from {table}"), key=str)


def run(session, script):
    for statement in script.split(";"):
        session.execute(statement.strip())


def test_tables_are_described(session, database_name):
    run(
        session,
        """create table t (a int comment 'key', b map<string,array<decimal(5,2)>>)
        partitioned by (dt string, h int);
        alter table t add partition (dt='a/b:c', h=1) partition (dt='2020', h='02');
        create view v (n) as select a from t; create table u like v; alter table u rename to w""",
    )
    assert session.columns(f"{database_name}.t") == [
        Column("a", "int", "key"),
        Column("b", "map<string,array<decimal(5,2)>>"),
        Column("dt", "string", is_partition=True),
        Column("h", "int", is_partition=True),
    ]
    assert session.partitions(f"{database_name}.t") == [{"dt": "2020", "h": "2"}, {"dt": "a/b:c", "h": "1"}]
    assert session.execute("show partitions t") == [("dt=2020/h=2",), ("dt=a%2Fb%3Ac/h=1",)]
    assert session.execute("show tables") == [("t",), ("v",), ("w",)]
    assert session.columns(f"{database_name}.w") == [Column("n", "int")]
    assert session.partitions(f"{database_name}.w") == []
    assert session.columns(f"{database_name}.u") is None
    with pytest.raises(SqlError, match="not found"):
        session.partitions(f"{database_name}.u")


def test_a_session_outlives_an_error_and_keeps_its_settings(session):
    session.execute("set hivevar:share=100%")
    with pytest.raises(SqlError, match="nowhere"):
        session.execute("select * from nowhere")
    assert session.execute("select '${share}', '中文'") == [("100%", "中文")]


def test_watch_cancels(session):
    deadline = time.monotonic() + 0.2

    def watch(lines):
        if time.monotonic() > deadline:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        session.execute(f"create table made as {SLOW}", watch)
    assert session.execute("show tables", lambda lines: None) == []


def test_inserts(session):
    run(
        session,
        """create table t (n int, s string) partitioned by (dt string);
        insert into table t partition (dt='1') values (1.9, 1.50), ('x', true);
        insert overwrite table t partition (dt='2') select n + 1.5, n / 2 from t where dt = '1' and n = 1""",
    )
    assert rows(session, "t") == [(1, "1.50", "1"), (2, "0.5", "2"), (None, "TRUE", "1")]
    dynamic = "with c as (select * from t) insert overwrite table t partition (dt) select 7, s, n + 1 from c"
    with pytest.raises(SqlError, match="nonstrict"):
        session.execute(dynamic)
    run(session, f"set hive.exec.dynamic.partition.mode=nonstrict; {dynamic} where dt = '1'")
    run(
        session,
        """create temporary table u (s varchar(2), n decimal(3,1));
        from t insert overwrite table t partition (dt='1') select n, s where n > 9
        insert into table u (n, s) select s, s where dt = '1'""",
    )
    assert rows(session, "t") == [(7, "1.50", "2"), (7, "TRUE", "__HIVE_DEFAULT_PARTITION__")]
    assert rows(session, "u") == [("1.", Decimal("1.5")), ("TR", None)]
    assert len(session.execute("show partitions t")) == 3


def test_load_moves_files(session, deliver):
    folder = deliver(
        "in/part", b"\xef\xbb\xbf1,TRUE,2020-01-01,a\x031\x02b,x\x027\r\n\n 2,1,2020-01-01 00:00:00,\\N,y,z"
    )
    deliver("in/_SUCCESS", b"9")
    load = f"load data inpath '{folder}' into table t partition (dt='1')"
    session.execute(
        """create table t (n int, b boolean, d date, m map<string,int>, s struct<a:string,b:int>)
        partitioned by (dt string) row format delimited fields terminated by ','"""
    )
    assert session.files(str(folder)) == ["_SUCCESS", "part"]
    session.execute(load)
    assert session.execute("select * from t") == [
        (1, True, "2020-01-01", '{"a":1,"b":null}', '{"a":"x","b":7}', "1"),
        (None, None, None, None, None, "1"),
        (None, None, None, None, '{"a":"y","b":null}', "1"),
    ]
    assert not data_files(session.files(str(folder)))
    for path in (folder, folder / "missing"):
        with pytest.raises(NoFiles):
            session.execute(load.replace(str(folder), str(path)))
    deliver("in/part", b"3")
    session.execute(load)
    assert len(session.execute("select n from t")) == 4
    deliver("in/part", b"4")
    session.execute(load.replace(" into ", " overwrite into "))
    assert session.execute("select n from t") == [(4,)]
    session.execute("truncate table t partition (dt='1')")
    assert (rows(session, "t"), session.execute("show partitions t")) == ([], [("dt=1",)])


def test_files_are_listed_hidden_or_not(session, deliver):
    for name in ("_temporary/0/part", ".a.tmp", "_SUCCESS", "b 1", "c._COPYING_"):
        deliver(f"in/day1/{name}", b"1")
    folder = deliver("in/day2/d", b"1").parent
    names = session.files(f"{folder}/day1/")
    assert names == [".a.tmp", "_SUCCESS", "_temporary/", "b 1", "c._COPYING_"]
    assert data_files(names) == ["b 1", "c._COPYING_"]
    assert session.files(f"{folder}/day*") == [*names, "d"]
    assert session.files(f"file://{folder}/day2/d") == session.files(f"{folder}//day2/?") == ["d"]
    assert session.files(f"{folder}/missing/day") == session.files(f"{folder}/x*") == []


def test_an_external_table_keeps_its_files(session, deliver):
    folder = deliver("t/dt=1/part", b"1\n").parent
    create = f"create external table t (n int) partitioned by (dt string) location '{folder}'"
    run(session, f"{create}; insert into table t partition (dt='2') values (2)")
    assert rows(session, "t") == [(2, "2")]
    run(session, "alter table t drop partition (dt > '1'); alter table t add partition (dt='1')")
    assert rows(session, "t") == [(1, "1")]
    with pytest.raises(SqlError, match="truncate"):
        session.execute("truncate table t")
    run(session, f"drop table t; {create}")
    assert rows(session, "t") == []
    session.execute("msck repair table t")
    deliver("t/dt=1/part", b"11\n")
    assert rows(session, "t") == [(11, "1"), (2, "2")]


def test_a_checkpoint_restores_a_table(session):
    run(
        session,
        """create table t (n int, s string) tblproperties ('serialization.null.format'='');
        insert into t values (1, ''); create table copy stored as orc as select * from t;
        truncate table t; insert overwrite table t select * from copy; drop table copy""",
    )
    assert rows(session, "t") == [(1, None)]
