"""Edges pass through what a scratch table holds when it is read."""

import pytest

from lineage.windows.future_filter import filtered_steps
from tests.lineage.reading import SCHEMA, edges, repository, script, shell

NAME, LABEL = "select name from src", "select label from other"


@pytest.mark.parametrize(
    ("steps", "sources"),
    [
        (f"insert into t partition (p='1') {LABEL}", {"src.name", "other.label"}),
        (f"insert overwrite table t partition (p='1') {LABEL}", {"other.label"}),
        (f"insert overwrite table t partition (p='2') {LABEL}", {"src.name", "other.label"}),
        ("insert overwrite table t partition (p) select label, id from other", {"src.name", "other.label"}),
        (f"truncate table t; insert into t partition (p='2') {LABEL}", {"other.label"}),
        ("alter table t drop partition (p='1')", set()),
        ("alter table t drop partition (p<'1')", {"src.name"}),
        ("load data inpath '/x' overwrite into table t partition (p='1')", set()),
        ("alter table t change a z string; alter table t add columns (a string)", set()),
        ("alter table t change a z string; alter table t change z a string", {"src.name"}),
    ],
)
def test_only_the_rows_that_are_still_there_count(steps, sources):
    read = shell(
        f"create table t (a string) partitioned by (p string); insert into t partition (p='1') {NAME}; "
        f"{steps}; insert overwrite table one select a from t; drop table t"
    )
    assert edges(read) == {f"one.a < {source}" for source in sources}


def spark(text):
    return repository({"schema.sql": SCHEMA, "load.sh": f'd=$1\nspark-sql -e "{text}"'})


@pytest.mark.parametrize(
    "text",
    [
        "create temporary table src as select name a from src; insert into one select a from src",
        "create temp view src as select name a from src; insert into one select a from src",
        "create temp view one as select name a from src; insert into default.one select a from one",
        "create temp view v as select name a from src; use x; insert into default.one select a from v",
        "create temp view src as select 1 name; insert into one select name from default.src",
        "create temp view src as select 1 name; drop view src; insert into one select name from src",
        "create temp view v as select name from src; create or replace temp view v as select name a from v; "
        "insert into one select a from v",
    ],
)
def test_a_temporary_name_may_hide_another(text):
    read = spark(text)
    assert edges(read) == {"one.a < src.name"}
    assert [[each.table for each in job.reads] for job in read.jobs] == [["default.src"]]


def test_a_temporary_view_is_not_filtered_as_the_table_that_it_hides():
    load = "insert overwrite table one select name from src"
    read = spark(f"create temp view src as select * from src where fee > 0; {load}")
    view, insert = filtered_steps(read.jobs[0], ["default.src"], read.tables)
    assert "`dt` <= '${date}'" in view.sql
    assert insert.sql == load


def test_a_job_that_makes_its_table_alters_it_too():
    steps = ["drop table t", f"create table t as {NAME}", "alter table t change name a string"]
    [job] = shell("; ".join(steps)).jobs
    assert [statement.sql for statement in job.statements] == steps


def test_a_view_that_is_altered_for_the_date_is_not_dropped_first():
    steps = [
        "alter view v as select name from src where dt = '$d'",
        "insert overwrite table one select * from v",
    ]
    [job] = shell("; ".join(steps)).jobs
    assert [statement.sql.split()[0] for statement in job.statements] == ["alter", "insert"]


STAGE = "create external table stage (a string) location '/in/$d'"
FROM_STAGE = "insert overwrite table daily partition (dt='$d') select a from stage"


def test_a_table_that_is_made_anew_on_the_dates_folder_is_made_by_each_run():
    read = shell(f"drop table if exists stage; {STAGE}; {FROM_STAGE}")
    [job] = read.jobs
    assert job.runnable
    assert [statement.sql.split()[0] for statement in job.statements] == ["drop", "create", "insert"]
    assert job.scratch == ["default.stage"]
    assert edges(read) == {"daily.a < stage.a"}


@pytest.mark.parametrize(
    "before",
    [
        "alter table stage set location '/in/$d'",
        STAGE,
        f"drop table stage; {STAGE.replace('external ', '')}",
    ],
)
def test_a_job_that_would_read_another_dates_folder_does_not_run(before):
    [job] = shell(f"{before}; {FROM_STAGE}").jobs
    assert "default.stage is pointed at another folder" in str(job.missing)


def test_another_script_may_point_the_table_at_the_dates_folder():
    files = {"move.sh": script("alter table stage set location '/in/$d'"), "load.sh": script(FROM_STAGE)}
    [job] = repository(files).jobs
    assert "default.stage is pointed at another folder" in str(job.missing)
