import pytest

from lineage.dimensional.layers import layer_of
from lineage.model import Column
from lineage.sql.ddl import read_definition
from tests.lineage.reading import edges, findings, repository, script, sql

DDL = "create table t (a string); create table u (a string); create table unused (a string)"


def read_table(sql, database="default"):
    return read_definition(sql.strip().removesuffix(";"), database).table


def test_ddl_with_no_use_means_the_tables_that_scripts_qualify():
    read = repository({"ddl.sql": DDL, "load.sql": "insert into shop.t select a from shop.u"})
    assert list(read.tables) == ["shop.t", "shop.u", "shop.unused"]
    assert edges(read) == {"shop.t.a < shop.u.a"}


def test_one_ddl_file_may_serve_several_databases():
    read = repository({"ddl.sql": DDL, "load.sql": "insert into dw.t select a from ods.u"})
    assert edges(read) == {"dw.t.a < ods.u.a"}


def test_a_script_with_no_use_starts_where_its_tables_are():
    read = repository({"ddl.sql": f"use shop; {DDL}", "load.sql": "insert into t select a from u"})
    assert edges(read) == {"shop.t.a < shop.u.a"}
    assert read.jobs[0].database == "shop"


def test_tables_of_one_name_in_two_databases_stay_apart():
    ddl = "create table t (a string); create table ods.t (b string)"
    read = repository({"ddl.sql": ddl, "load.sql": "insert into t select b from ods.t"})
    assert edges(read) == {"t.a < ods.t.b"}


@pytest.mark.parametrize("more", ["", "create view v as select a from u", "insert into u values ('x')"])
def test_a_namesake_in_another_database_does_not_draw_a_script_there(more):
    files = {"backup.sql": "create table old.u (a string)", "load.sql": "insert into t select a from u"}
    read = repository({"ddl.sql": f"{DDL}; {more}", **files})
    assert edges(read) - {"v.a < u.a"} == {"t.a < u.a"}
    assert {job.database for job in read.jobs} == {"default"}


def test_a_script_follows_a_table_that_another_script_with_no_use_creates():
    files = {
        "ddl.sql": f"use shop; {DDL}",
        "a.sql": "create table three as select a from two",
        "b.sql": "create table two as select a from one",
        "c.sql": "create table one as select a from u",
    }
    assert edges(repository(files)) == {
        "shop.one.a < shop.u.a",
        "shop.two.a < shop.one.a",
        "shop.three.a < shop.two.a",
    }


def test_the_given_database_is_where_sessions_start():
    read = repository({"ddl.sql": DDL, "load.sql": "insert into t select a from u"}, database="Shop")
    assert edges(read) == {"shop.t.a < shop.u.a"}


@pytest.mark.parametrize(
    "text",
    [
        "DROP TABLE IF EXISTS `one`; CREATE TABLE `one` (`id` int(11) NOT NULL, KEY k (id)) ENGINE=InnoDB;"
        "INSERT INTO `one` VALUES (1);",
        "create table hits (id UInt64, url String) engine = MergeTree order by id; create view v as select 1",
        "create table tags (id varchar primary key, info.name varchar) salt_buckets = 4",
        "create table events (id string) with ('connector' = 'kafka')",
        "insert into one values ('a dump of rows')",
    ],
)
def test_sql_for_other_databases_makes_no_tables_and_no_noise(text):
    read = repository({"other.sql": text})
    assert (read.tables, read.jobs, read.findings) == ({}, [], [])


def test_dirt_between_statements_is_read_past():
    read = sql(
        "# it's a comment; really\n"
        "Here's how the tables are loaded\n"
        "insert into one select name from src\n"
        "insert into two select id, city /* the user's; */ from src where name = 'a#b';\n"
    )
    assert edges(read) == {"one.a < src.name", "two.a < src.id", "two.b < src.city"}
    assert {finding.severity for finding in read.findings} == {"info"}


def test_a_variable_from_outside_resolves_a_table_name():
    text = "insert into ${target} select name from src"
    assert edges(sql(text, variables={"target": "one"})) == {"one.a < src.name"}
    assert (edges(sql(text)), findings(sql(text))) == (set(), [("unresolved", "info", 1)])


def test_a_variable_that_holds_itself_ends():
    assert sql("set hivevar:a=${a}${a}; insert into one select '${a}' from src").jobs[0].runnable is False


@pytest.mark.parametrize(
    ("keys", "partition", "expected"),
    [
        ("dt string", "", {"dt": "%Y-%m-%d"}),
        ("ds int", "", {"ds": "%Y%m%d"}),
        ("region string, slot string", "region = 'x', slot = '$c'", {"slot": "%Y%m%d"}),
        ("pt string, hour string", "pt = '$c', hour", {"pt": "%Y%m%d"}),
        ("year string, month string, day string", "", {"year": "%Y", "month": "%m", "day": "%d"}),
        ("dt string", "dt = '${c:0:6}'", {}),
        ("region string", "region = 'x'", {}),
    ],
)
def test_date_keys(keys, partition, expected):
    load = f"insert overwrite table t partition ({partition}) select 1, 2" if partition else "select 1"
    files = {
        "ddl.sql": f"create table t (a string) partitioned by ({keys})",
        "load.sh": 'c=$(date -d "$1" +%Y%m%d)\n' + script(load),
    }
    assert repository(files).tables["default.t"].date_keys == expected


def test_a_table_is_read_from_its_ddl():
    table = read_table(
        "-- all\nCREATE EXTERNAL TABLE IF NOT EXISTS `Shop.Users` (key DECIMAL(16, 2) COMMENT 'a, (b > c',\n"
        "`desc` struct<a:int comment 'x', b:map<string,int>>) comment '用户' partitioned by (dt string)\n"
        "row format serde 'a.B' with serdeproperties ('x' = 'select') stored as orc location '/users';"
    )
    assert (table.name, table.comment, table.location) == ("shop.users", "用户", "/users")
    assert table.columns == [
        Column("key", "decimal(16,2)", "a, (b > c"),
        Column("desc", "struct<a:int,b:map<string,int>>"),
        Column("dt", "string", is_partition=True),
    ]


@pytest.mark.parametrize(
    ("written", "type_"),
    [
        ("timestamp with local time zone", "timestamp with local time zone"),
        ("string check (b <> '' and length(b) > 1) not enforced", "string"),
        ("string default 'not set' enable", "string"),
        ("int constraint one unique disable novalidate norely", "int"),
        ("int references shop.u(id) disable", "int"),
    ],
)
def test_columns_as_later_hives_write_them(written, type_):
    table = read_table(f"create managed table t (b {written} comment 'x', c int)")
    assert table.columns == [Column("b", type_, "x"), Column("c", "int")]


@pytest.mark.parametrize(
    ("table", "layer"),
    [
        ("shop.dwd_dim_user", "DWD"),
        ("dwd.dim_user", "DIM"),
        ("shop_ods.orders", "ODS"),
        ("dws.orders_ods", "DWS"),
        ("shop.sales_rpt", "ADS"),
        ("shop.goods", None),
    ],
)
def test_layers(table, layer):
    assert layer_of(table) == layer


def test_an_idle_drop_after_a_create_does_not_hide_the_table():
    read = repository({"notes.sql": "create table t (a string); drop table t"})
    assert read.tables["default.t"].columns == [Column("a", "string")]


def test_a_hidden_partition_is_no_column():
    table = read_table("create table t (at timestamp) using iceberg partitioned by (days(at))")
    assert table.columns == [Column("at", "timestamp")]


def test_temporary_tables_are_in_no_layer_and_everyday_words_yield_to_the_database():
    names = ["dwd.tmp_orders", "tmp.orders_rpt", "ods.app_log", "shop.app_sales", "dwd.orders_tmp"]
    assert [layer_of(name) for name in names] == [None, None, "ODS", "ADS", "DWD"]
    assert layer_of("dwd.tmp_orders", {"Work": ["tmp_*"]}) == "Work"


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_line_ends_make_no_difference(line_end):
    text = f"-- a note\n{DDL};\ninsert into t\nselect a from u"
    assert (
        repository({"a.sql": text.replace("\n", line_end)}).edges == repository({"a.sql": text}).edges != []
    )


def test_a_ruled_line_in_notes_ends_a_statement():
    first, second = "insert into one select name from src", "insert into two select id, city from src"
    read = sql(f"{first}\n\n**********\n\nthe_second_table\n{second}\n\n======\n")
    assert edges(read) == {"one.a < src.name", "two.a < src.id", "two.b < src.city"}
    assert findings(read) == [("not_sql", "info", 5)]
