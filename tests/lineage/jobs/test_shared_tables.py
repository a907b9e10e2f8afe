"""Several scripts that load one table."""

import pytest

from lineage.model import Mode, Read
from tests.lineage.reading import SCHEMA, edges, repository, script


def part(region, query="select name from src where dt='$d'"):
    return f"insert overwrite table t partition (dt='$d', region='{region}') {query}"


def read(**scripts):
    schema = f"{SCHEMA} create table t (a string) partitioned by (dt string, region string);"
    return repository({"schema.sql": schema} | {f"{name}.sh": script(text) for name, text in scripts.items()})


def test_scripts_that_each_fill_a_part_of_the_date_are_one_job():
    found = read(east=f"set mapreduce.job.reduces=1; {part('e')}", west=part("w", "select label from other"))
    [job] = found.jobs
    assert (job.name, job.active, job.runnable, job.writes[0].mode) == ("east:t", True, True, Mode.PARTITION)
    assert [each.file for each in job.statements if each.sql.startswith("insert")] == ["east.sh", "west.sh"]
    assert set(job.reads) == {Read("default.src", 0, 0), Read("default.other")}
    assert edges(found) == {"t.a < src.name", "t.a < other.label"}


def test_a_copy_of_one_part_is_not_run_as_well():
    jobs = read(east=part("e"), east_bak=part("e"), west=part("w")).jobs
    assert [(job.file, job.active, job.runnable) for job in jobs] == [
        ("east.sh", True, True),
        ("east_bak.sh", False, False),
    ]
    assert {each.file for each in jobs[0].statements} == {"east.sh", "west.sh"}


def test_a_script_that_fills_every_part_stands_for_the_others():
    jobs = read(e=part("e"), everything=f"{part('e')}; {part('w')}", w=part("w")).jobs
    assert [(job.active, job.runnable) for job in jobs] == [(False, False), (True, True), (False, False)]


@pytest.mark.parametrize(
    "east",
    [
        part("e", "select a from t where dt='$d' and region='w'"),
        f"set hive.support.quoted.identifiers=none; {part('e')}",
        f"create temporary table src as select 'x' name; {part('e', 'select name from src')}",
        "insert overwrite table t partition (dt='$d', region) select name, city from src",
    ],
)
def test_parts_that_could_affect_each_other_are_not_run(east):
    jobs = read(east=east, west=part("w")).jobs
    assert [job.runnable for job in jobs] == [False, False]
    assert sum(job.active for job in jobs) == 1


def test_an_append_from_another_script_is_not_silently_left_out():
    into = "table daily partition (dt='$d') select"
    jobs = read(a=f"insert overwrite {into} name from src", b=f"insert into {into} label from other").jobs
    assert [job.runnable for job in jobs if job.active] == [False]


def test_a_job_does_not_read_another_scripts_rows_from_a_shared_helper_table():
    jobs = read(
        a="insert overwrite table one select name from src; insert overwrite table two select a, a from one",
        b="insert overwrite table one select label from other; insert overwrite table top select a from one",
    ).jobs
    assert {job.name: job.runnable for job in jobs if job.active} == {
        "a:one": True,
        "a:two": True,
        "b:top": False,
    }


@pytest.mark.parametrize(("city", "runs"), [("x", True), ("y", False)])
def test_a_helper_table_that_two_scripts_fill_from_one_source(city, runs):
    def load(city, target):
        fill = f"insert overwrite table one select name from src where city = '{city}'"
        return script(f"{fill}; insert overwrite table {target} select a from one")

    read = repository({"schema.sql": SCHEMA, "a.sh": load("x", "p"), "b.sh": load(city, "q")})
    assert {job.name: job.runnable for job in read.jobs if job.active} == {
        "a:one": True,
        "a:p": True,
        "b:q": runs,
    }
