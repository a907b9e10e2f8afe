import json

import pytest

from lineage.commands.copies import server_of
from tests.lineage.reading import edges, findings, repository

DDL = """
create external table ods (id int, total int) partitioned by (dt string) location '/wh/ods/';
create table report (day string, sales int) location 'hdfs://nn:8020/wh/report';
create table shop.plain (id int, name string);
"""
CONNECT = "--connect 'jdbc:mysql://db.internal:3306/shop?useSSL=false' --username me --password hunter2"


def read(script, **more):
    files = {name.replace("_", "."): text for name, text in more.items()}
    return repository({"ddl.sql": DDL, "a.sh": f"d=$1\n{script}\n", **files})


def pairs(transfers):
    return [(each.source, each.target) for each in transfers]


def test_a_path_runs_from_a_mysql_column_to_the_exported_report():
    found = read(f"""sqoop import {CONNECT} --target-dir hdfs://nn/in/orders/$d/ \\
        --query "select o.id, o.fee + o.tax from orders o where day = '$d' and \\$CONDITIONS"
        hive -e "load data inpath '/in/orders/$d' overwrite into table ods partition (dt='$d');
        insert overwrite table report select dt, sum(total) from ods where dt = '$d' group by dt"
        sqoop export {CONNECT} --table sales --columns d,amount --export-dir /wh/report/""")
    assert edges(found) == {
        "ods.id < mysql:shop.orders.id",
        "ods.total < mysql:shop.orders.fee",
        "ods.total < mysql:shop.orders.tax",
        "report.day < ods.dt",
        "report.sales < ods.total",
        "mysql:shop.sales.d < report.day",
        "mysql:shop.sales.amount < report.sales",
    }
    assert [(t.name, t.kind) for t in found.tables.values() if t.outside] == [
        ("mysql:shop.orders", "source"),
        ("mysql:shop.sales", "export"),
    ]
    assert [(each.source, each.file, each.line) for each in found.exports] == [("default.report", "a.sh", 6)]
    assert not any(":" in each.table for job in found.jobs for each in [*job.reads, *job.writes])
    assert not any(step.changes for job in found.jobs for step in job.commands)
    assert "hunter2" not in repr(found)


@pytest.mark.parametrize(
    ("options", "table"),
    [
        ("--hive-import --hive-table shop.plain", "shop.plain"),
        ("--hive-import --hive-database SHOP --hive-table Plain", "shop.plain"),
        ("--hive-import", "default.orders"),
        ("--hcatalog-database shop --hcatalog-table plain", "shop.plain"),
        ("--target-dir /wh/ods/dt=$d", "default.ods"),
        ("--target-dir=/user/hive/warehouse/shop.db/plain/", "shop.plain"),
    ],
)
def test_an_import_finds_its_table(options, table):
    found = read(f"sqoop import {CONNECT} --table orders {options}")
    assert pairs(found.imports) == [("mysql:shop.orders", table)]


@pytest.mark.parametrize("folder", ["/wh", "/wh/ods_copy", "/wh/ods/other", "s3://bucket/wh/ods"])
def test_a_nearby_folder_is_not_the_table(folder):
    found = read(f"sqoop import {CONNECT} --table orders --target-dir {folder}")
    assert not found.imports
    assert ("transfer_unread", "info", 2) in findings(found)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("select b, a from t", {"id < t.b", "name < t.a"}),
        ("select t.a, b from t join u on t.k = u.k", {"id < t.a"}),
        ("select x, 1 from (select a as x from t) s", {"id < t.a"}),
        ("select a, b from t union all select c, 0 from u", {"id < t.a", "id < u.c", "name < t.b"}),
        ("select *, a from t", set()),
        ("select $more, a from t", set()),
        ("select (", set()),
    ],
)
def test_a_query_gives_only_the_edges_that_are_certain(query, expected):
    found = read(f'sqoop import {CONNECT} --hive-import --hive-table shop.plain --query "{query}"')
    assert {e.replace("shop.plain.", "").replace("mysql:shop.", "") for e in edges(found)} == expected


def test_hcatalog_goes_by_name():
    table = "--hcatalog-database shop --hcatalog-table plain --table t --columns name,id"
    assert edges(read(f"sqoop import {CONNECT} {table}\nsqoop export {CONNECT} {table}")) == {
        "shop.plain.id < mysql:shop.t.id",
        "shop.plain.name < mysql:shop.t.name",
        "mysql:shop.t.id < shop.plain.id",
        "mysql:shop.t.name < shop.plain.name",
    }


def test_a_table_that_only_an_import_makes_has_its_columns():
    found = read(
        f"sqoop import {CONNECT} --table plain --columns 'k, v' --hive-import --hive-table raw.made",
        load_sql="insert overwrite table shop.plain select * from raw.made",
    )
    assert {"shop.plain.name < raw.made.v", "raw.made.v < mysql:shop.plain.v"} <= edges(found)


def test_an_options_file():
    options = (
        "# nightly\nimport\n--connect\njdbc:postgresql://h/crm\n--password\nhunter2\n--table\n'people'\n"
    )
    found = read("sqoop --options-file /opt/crm.txt --target-dir /wh/ods", crm_txt=options)
    assert pairs(found.imports) == [("postgresql:crm.people", "default.ods")]
    assert findings(found) == [("password", "warning", 6)]
    assert "hunter2" not in repr(found)


def datax(reader, writer):
    return json.dumps({"job": {"content": [{"reader": reader, "writer": writer}]}}, indent=1)


def mysql(role, columns):
    connection = {"jdbcUrl": ["jdbc:mysql://db.internal/shop"], "table": ["orders"]}
    settings = {"password": "hunter2", "column": columns, "connection": [connection]}
    return {"name": f"mysql{role}", "parameter": settings}


def hdfs(role, path, columns):
    return {"name": f"hdfs{role}", "parameter": {"path": path, "column": columns}}


INWARD = datax(mysql("reader", ["`no`", "1"]), hdfs("writer", "${target}", [{"name": "x"}, {"name": "y"}]))


def test_datax_with_parameters():
    found = read(
        'python /opt/datax/bin/datax.py -p"-Dtarget=/wh/ods/dt=$d -Dpassword=hunter2" in.json', in_json=INWARD
    )
    assert edges(found) == {"ods.id < mysql:shop.orders.no"}
    assert {each.file for each in found.findings if each.code == "password"} == {"a.sh", "in.json"}
    assert "hunter2" not in repr(found)
    assert found.tables["mysql:shop.orders"].location == "mysql://db.internal/shop"


def test_a_datax_job_that_no_script_names():
    job = datax(hdfs("reader", "/wh/report/*", [{"index": 1}, {"value": "x"}]), mysql("writer", ["a", "b"]))
    found = read("", out_json=job.replace('"b"', '"b",'))
    assert edges(found) == {"mysql:shop.orders.a < report.sales"}
    assert [(each.code, each.file) for each in found.findings] == [("password", "out.json")]
    assert [each.command for each in found.exports] == ["datax.py out.json"]


@pytest.mark.parametrize(
    "text", ['{"job": {"content": [1]}}', '{"job": {', '{"job": {"a":' + "[" * 9999, "[]"]
)
def test_json_of_another_shape_is_reported_only_if_it_is_run(text):
    assert not read("", x_json=text).findings
    assert findings(read("datax.py x.json", x_json=text)) == [("transfer_unread", "info", 2)]


def test_a_datax_job_in_a_heredoc():
    found = read(
        f"target=/wh/ods/dt=$d\ncat > /tmp/j.json <<END\n{INWARD.replace('`', '')}\nEND\ndatax.py /tmp/j.json"
    )
    assert edges(found) == {"ods.id < mysql:shop.orders.no"}
    assert [each.code for each in found.findings] == ["password"]
    assert "hunter2" not in repr(found)


def test_an_export_names_the_columns_of_a_table_with_no_ddl():
    found = read(
        'hive -e "insert overwrite table top select id as best from shop.plain"\n'
        f"sqoop export {CONNECT} --hcatalog-table top --table t --columns best"
    )
    assert edges(found) == {"top.best < shop.plain.id", "mysql:shop.t.best < top.best"}


def test_a_broken_datax_job_that_no_script_names_is_reported():
    assert findings(read("", job_json='{"job": {"content": [{"reader": ')) == [("transfer_unread", "info", 1)]


@pytest.mark.parametrize(
    ("source", "deciding"),
    [
        ("--table o --columns a,b --where \"day = '$d'\"", ["shop.o.day"]),
        ("--table o --columns a,b --where 'paid' -- --schema sales", ["sales.o.paid"]),
        (
            "--query 'select o.a, u.b from o join u on o.u = u.id where u.vip and $CONDITIONS'",
            ["shop.o.u", "shop.u.id", "shop.u.vip"],
        ),
    ],
)
def test_an_imports_conditions_are_indirect_edges(source, deciding):
    found = read(f"sqoop import {CONNECT} --target-dir /wh/ods/dt=$d {source}")
    assert edges(found, "indirect") == {f"ods < mysql:{name}" for name in deciding}


def test_an_import_of_all_tables_is_not_passed_over_in_silence():
    found = read(f"sqoop import-all-tables {CONNECT} --hive-import")
    assert ("transfer_unread", "info", 2) in findings(found)


def test_a_datax_readers_condition_is_an_indirect_edge():
    reader = mysql("reader", ["a", "b"])
    reader["parameter"]["where"] = "day = '${day}'"
    found = read("", in_json=datax(reader, hdfs("writer", "/wh/ods", [])))
    assert edges(found, "indirect") == {"ods < mysql:shop.orders.day"}


DUMP = (
    """hive -e "insert overwrite directory '%s' select dt, sum(total) from ods where id > 0 group by dt"\n"""
)


@pytest.mark.parametrize(
    ("columns", "direct", "indirect"),
    [
        ("--columns d,amount", {"mysql:shop.sales.d < ods.dt", "mysql:shop.sales.amount < ods.total"}, set()),
        ("", set(), {"mysql:shop.sales < ods.total"}),
    ],
)
def test_an_export_of_what_an_insert_left_in_a_directory(columns, direct, indirect):
    found = read(DUMP % "/out/$d" + f"sqoop export {CONNECT} --table sales {columns} --export-dir /out/$d/")
    assert edges(found) == direct
    assert edges(found, "indirect") == {"mysql:shop.sales < ods.id", "mysql:shop.sales < ods.dt", *indirect}
    assert pairs(found.exports) == [("default.ods", "mysql:shop.sales")]
    assert "transfer_unread" not in repr(found.findings)


@pytest.mark.parametrize(
    "script", [DUMP % "/wh/report", DUMP % "/out" + "hive -e \"load data inpath '/out' into table report\""]
)
def test_a_table_takes_the_columns_of_a_directory_by_position(script):
    found = read(script)
    assert edges(found) == {"report.day < ods.dt", "report.sales < ods.total"}
    assert edges(found, "indirect") == {"report < ods.id", "report < ods.dt"}


def test_a_directory_that_nothing_takes_gives_no_edge():
    assert not read(DUMP % "/out" + f"sqoop export {CONNECT} --table sales --export-dir /other").edges


def test_a_server_is_kept_without_users_or_passwords():
    servers = {
        "jdbc:mysql://h:3307/shop?user=u&password=hunter2": "mysql://h:3307/shop",
        "jdbc:sqlserver://h;databaseName=crm;password=hunter2": "sqlserver://h/crm",
        "jdbc:oracle:thin:@h:1521:orcl": "oracle://h:1521/orcl",
        "jdbc:oracle:thin:scott/hunter2@h:1521:orcl": "",
        "jdbc:mysql://root:123456@h/shop": "",
        "jdbc:mysql://${unknown:host}/shop": "",
    }
    assert {address: server_of(address) for address in servers} == servers


@pytest.mark.parametrize(
    ("folder", "sent"), [("/in/log/$d", [False]), ("/in/log", [True]), ("/in", []), ("/in/log/other", [])]
)
def test_an_export_of_the_folder_above_attached_partitions_sends_every_date(folder, sent):
    read = repository(
        {
            "schema.sql": "create external table log (a string) partitioned by (dt string);",
            "a.sh": "hive -e \"alter table log add partition (dt='$1') location '/in/log/$1'\"",
            "b.sh": f"d=$(date -d yesterday +%F); sqoop export {CONNECT} --table t --export-dir {folder}",
        }
    )
    assert [each.every_date for job in read.jobs for each in job.exports] == sent
    assert [each.source for each in read.exports] == ["default.log"] * len(sent)
