import pytest

from lineage.jobs.steps import read_step, with_databases
from lineage.model import FileLoadStep


@pytest.mark.parametrize(
    ("sql", "kind"),
    [
        ("-- insert\n/* drop */ USE `a`", "use"),
        ("user_defined", "other"),
        ("set a=1", "set"),
        ("add jar /lib/*.jar", "add_resource"),
        ("delete jar /lib/a.jar", "other"),
        ("delete from jar", "update"),
        ("create or replace temporary function f as 'F'", "function"),
        ("create or replace global temp view v as select 1", "temporary_view"),
        ("create temporary external table t (x int)", "temporary_table"),
        ("create table temp as select 1", "create"),
        ("with a as (select 1) insert into t select * from a", "insert"),
        ("load data local inpath '/in' into table t", "load"),
        ("(select 1) union (select 2)", "select"),
        ("describe t", "metadata"),
    ],
)
def test_a_statements_kind(sql, kind):
    assert (read_step(sql).kind, read_step(sql).type) == (kind, "sql")


def test_a_load_that_moves_files_is_a_step_of_its_own_type():
    step = read_step("LOAD DATA INPATH '/in/${date}' OVERWRITE INTO TABLE a.`tmp_${date:%Y%m%d}`")
    assert isinstance(step, FileLoadStep)
    assert (step.path, step.table) == ("/in/${date}", "a.`tmp_${date:%Y%m%d}`")


def test_a_use_holds_until_the_next():
    steps = map(read_step, ["select 1", "use `B`", "select 2", "use c"])
    assert [database for _step, database in with_databases(steps, "a")] == ["a", "b", "b", "c"]
