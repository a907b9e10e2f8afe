"""`partition (dt)` is dated only where every row provably gets the date."""

from datetime import date
from random import Random

import pytest

from apps.warehouses.embedded import EmbeddedSession
from lineage import periods
from lineage.model import Mode
from tests.lineage.reading import repository, sample, script

DDL = """
create table a (id int) partitioned by (dt string);
create table b (id int) partitioned by (dt string);
create table t (id int) partitioned by (dt string);
create table u (id int) partitioned by (dt string);
create table kinds (id int) partitioned by (dt string, kind string);
create table hours (id int) partitioned by (dt string, hour string);
create table events (id int, seen timestamp, day string);
create table ymd (id int) partitioned by (year string, month string, day string);
create table padded (id int) partitioned by (year int, month int, day int);
create table sparks (id int, dt string) using parquet partitioned by (dt);
create table noted (id int, dt string) -- Spark's own
using parquet partitioned by (dt);
create table hives (id int comment 'made using ids') partitioned by (dt string)
"""
INTO = "insert overwrite table t partition (dt)"


def job_of(text):
    return repository({"ddl.sql": DDL, "load.sh": script(text).replace("d=", "day=$1; d=", 1)}).jobs[0]


def test_the_commonest_form_is_dated_and_dynamic():
    [write] = sample("dynamic-day").jobs[0].writes
    assert (write.mode, write.dynamic) == (Mode.PARTITION, True)


@pytest.mark.parametrize(
    "query",
    [
        "select id, '$d' from a",
        "select id, cast('$d' as date) as other from a",
        "select id, dt from a where ('$d' = dt and id > 0)",
        "select * from a where dt in ('$d')",
        "select y.* from (select * from a) y where y.dt = '$d'",
        "select id, d from (select dt d, id from a where dt = '$d') y",
        "select * from a where dt = '$d' union all select id, '$d' from b",
        "select * from (select * from a union all select * from b) y where dt = '$d'",
        "select count(*), dt from a where dt = '$d' group by dt",
        "select b.id, a.dt from a left join b on a.id = b.id where a.dt = '$d'",
        "select a.id, b.dt from a join b on a.id = b.id and b.dt = '$d'",
        "select n, dt from a lateral view explode(array(1)) e as n where dt = '$d'",
        "select id, day from events where day = '$d'",
        "select *, '$d' from undeclared",
    ],
)
def test_proved(query):
    assert job_of(f"{INTO} {query}").writes[0].mode is Mode.PARTITION


@pytest.mark.parametrize(
    "query",
    [
        "select * from a",
        "select * from a where dt >= '$d'",
        "select * from a where dt = '$d' or id = 1",
        "select * from a where not dt = '$d'",
        "select * from a where dt not in ('$d')",
        "select * from a where dt = date_sub('$d', 1)",
        "select id, date_sub(dt, 1) dt from a where dt = '$d'",
        "select dt, id from a where dt = '$d'",
        "select id, $d from a",
        "select id, '$d 00' from a",
        "select id, seen from events where seen = '$d'",
        "select * from undeclared where dt = '$d'",
        "select * from a where dt = '$d' union all select * from b",
        "select a.id, b.dt from a, b where a.dt = '$d'",
        "select a.id, a.dt from a left join b on a.dt = '$d'",
        "select a.id, b.dt from a left join b on b.dt = '$d'",
        "select a.id, y.dt from a left join (select '$d' dt) y",
        "select y.* from (select * from a where dt = '$d') y full join b on y.id = b.id",
        "select a.* from a join b on a.dt = '$d' right join events e on e.id = a.id",
        "select * from a where id in (select id from b where dt = '$d')",
        "select id, dt from a where dt = '$d' group by id, dt with rollup",
        "select id, dt from a where dt = '$d' group by id, dt with cube",
        "select id, dt from a where dt = '$d' group by rollup (id, dt)",
        "select id, dt from a where dt = '$d' group by id, dt grouping sets ((id), (id, dt))",
        "select * from (select '$d' dt) y lateral view explode(array('x')) e as n",
        "select transform(id, dt) using 'cat' as (id, dt) from a where dt = '$d'",
        "select * from t where dt = '$d'",
    ],
)
def test_not_proved(query):
    assert job_of(f"{INTO} {query}").writes[0].mode is Mode.CUMULATIVE


@pytest.mark.parametrize(
    ("text", "modes"),
    [
        (f"with y as (select * from a where dt = '$d') {INTO} select * from y", "partition"),
        (
            f"with y as (select * from a where dt = '$d'), a as (select 1, 2) {INTO} select * from y",
            "cumulative",
        ),
        (
            f"create temporary table a (dt string, id int); {INTO} select * from a where dt = '$d'",
            "cumulative",
        ),
        ("insert into t partition (dt) select id, '$d' from a", "append"),
        (f"{INTO} select id, '$d' from a; insert into t partition (dt) select * from b", "cumulative"),
        (
            f"from a {INTO} select * where dt = '$d' insert overwrite table u partition (dt) select *",
            "partition cumulative",
        ),
        (f"from a right join b on a.id = b.id and a.dt = '$d' {INTO} select a.id, a.dt", "cumulative"),
        ("insert overwrite table kinds partition (dt, kind) select id, '$d', id from a", "partition"),
        ("insert overwrite table kinds partition (dt, kind) select id, id, '$d' from a", "cumulative"),
        ("insert overwrite table kinds partition (kind, dt) select id, id, '$d' from a", "cumulative"),
        ("insert overwrite table noted partition (dt) select id, '$d' from a", "cumulative"),
        ("insert overwrite table hives partition (dt) select id, '$d' from a", "partition"),
        ("insert overwrite table sparks partition (dt) select id, '$d' from a", "cumulative"),
        *(
            (
                f"insert overwrite table {name} partition (year='${{d:0:4}}', month, day) "
                "select id, '${d:5:2}', '${d:8:2}' from a where dt = '$d'",
                mode,
            )
            for name, mode in (("ymd", "partition"), ("padded", "cumulative"))
        ),
    ],
)
def test_the_whole_statement_counts(text, modes):
    assert [write.mode for write in job_of(text).writes] == modes.split()


def test_a_script_that_remakes_the_table_each_day_still_does():
    job = job_of(f"drop table t; {DDL.split(';')[2]}; {INTO} select id, '$d' from a")
    assert (job.writes[0].mode, job.statements[0].sql) == (Mode.CUMULATIVE, "drop table t")


def test_a_constant_beside_the_date_keeps_the_job_to_its_own_partitions():
    [write] = job_of("insert overwrite table kinds partition (dt, kind) select id, '$d', 'app' from a").writes
    assert (write.mode, write.static_partitions) == (Mode.PARTITION, ({"kind": "app"},))
    hourly = job_of("insert overwrite table hours partition (dt, hour) select id, '$d', '03' from a")
    assert "by the hour" in str(hourly.missing)


@pytest.mark.parametrize(
    ("spec", "dynamic"),
    [("partition (dt='$d', kind='a')", False), ("partition (dt='$d', kind)", True), ("", True)],
)
def test_a_write_says_whether_it_is_dynamic(spec, dynamic):
    assert (
        job_of(f"insert overwrite table kinds {spec} select * from undeclared").writes[0].dynamic == dynamic
    )


def condition(rng, columns):
    one, other = (f"{rng.choice(columns)} = '$d'" for _ in range(2))
    return rng.choice(
        [one] * 4 + [f"{one} and {other}", f"({one} or {other})", one.replace("=", "<="), "1 = 1"]
    )


def query(rng, depth):
    """A query with the columns id and dt."""
    if not depth:
        return f"select {rng.choice(['*', 'id, dt'])} from {rng.choice('ab')} where {condition(rng, ['dt'])}"
    left, right = (query(rng, rng.randrange(depth)) for _ in range(2))
    both, join = ["x.dt", "y.dt"], rng.choice(["join", "left join", "right join", "full join"])
    joined = f"from ({left}) x {join} ({right}) y on x.id = y.id and {condition(rng, both)}"
    return rng.choice(
        [
            f"select * from ({left}) x where {condition(rng, ['dt', 'x.dt'])}",
            f"select id, '$d' dt from ({left}) x",
            f"select * from (select * from ({left}) x union all select * from ({right}) y) z",
            f"select min(id) id, dt from ({left}) x group by dt",
            f"select id, dt from ({left}) x group by id, dt grouping sets ((id), (id, dt))",
            f"select {rng.choice('xy')}.* {joined}",
            f"select x.id, {rng.choice(both)} {joined} where {condition(rng, both)}",
        ]
    )


def test_a_generated_load_that_is_called_dated_writes_only_its_date(tmp_path):
    session = EmbeddedSession(tmp_path)
    for statement in ["set hive.exec.dynamic.partition.mode=nonstrict", *DDL.split(";")[:3]]:
        session.execute(statement)
    for table, step in (("a", 2), ("b", 3)):
        rows = ", ".join(f"({id_}, '2024-03-0{day}')" for day in (1, 2, 3) for id_ in range(day, 9, step))
        session.execute(f"insert into {table} partition (dt) values {rows}")
    proved = 0
    for seed in range(80):
        text = f"{INTO} {query(Random(seed), 2)}"
        job = job_of(text)
        if job.writes[0].mode.dated:
            proved += 1
            session.execute(periods.render(job.statements[0].sql, date(2024, 3, 2)))
            assert set(session.execute("select distinct dt from t")) <= {("2024-03-02",)}, text
    assert 20 < proved < 70
    assert session.execute("show partitions t") == [("dt=2024-03-02",)]
    session.close()
