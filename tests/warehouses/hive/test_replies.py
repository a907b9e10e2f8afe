"""What Hive 3 and 4 reply, as their source writes it, and what is read from statements and logs."""

import pytest

from apps.warehouses import statements
from apps.warehouses.address import hive_address
from apps.warehouses.hive import descriptions, discovery, handles
from apps.warehouses.hive.errors import error_of
from apps.warehouses.hive.operations import progress
from apps.warehouses.session import Denied, DiskUsage, ExecutionError, SqlError
from lineage.model import Column

COMPILING = "Error while compiling statement: FAILED: "
TEZ = "Execution Error, return code 2 from org.apache.hadoop.hive.ql.exec.tez.TezTask. Vertex failed"


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        (COMPILING + TEZ, ExecutionError),
        (COMPILING + TEZ + ": AccessControlException: Permission denied: user=etl", Denied),
        (COMPILING + "SemanticException [Error 10004]: Invalid column reference 'x'", SqlError),
        ("Error while processing statement: null", SqlError),
    ],
)
def test_an_error_is_read_without_its_query_id(message, kind):
    error = error_of(f"{message}; Query ID: hive_20250101_3f2a-1")
    assert (type(error), str(error)) == (kind, message)


def test_usage_is_that_of_the_table_and_not_of_one_with_a_like_name():
    rows = [
        (line,)
        for name, files in [("a_b", 1), ("axb", 2)]
        for line in (f"tableName:{name}", f"totalNumberFiles:{files}", "totalFileSize:10", "")
    ]
    assert descriptions.usage(rows, "a_b") == DiskUsage(1, 10)
    assert descriptions.usage(rows, "a_c") is None


def test_an_iceberg_tables_transforms_are_not_partition_keys():
    rows = [
        ("id", "int", ""),
        ("at", "timestamp", ""),
        ("", None, None),
        ("# Partition Transform Information", None, None),
        ("# col_name", "transform_type", None),
        ("id", "BUCKET[16]", None),
        ("at", "DAY", None),
    ]
    assert descriptions.columns(rows) == [Column("id", "int"), Column("at", "timestamp")]


@pytest.mark.parametrize(
    ("lines", "moving", "gave_up"),
    [
        (["Starting task [Stage-1:MAPRED] in serial mode"], False, False),
        (["Starting task [Stage-0:MOVE] in serial mode"], True, False),
        (["Starting task [Stage-0:MOVE] in serial mode", "FAILED: Operation cancelled"], True, True),
        (["Completed executing command(queryId=q)", "Compiling command(queryId=q): insert"], False, False),
        (["Executing command(queryId=q): insert into t select 'a: FAILED: b'"], False, False),
        (["Executing command(queryId=q) has been interrupted after 3 seconds"], False, True),
    ],
)
def test_a_log_tells_how_far_a_statement_is(lines, moving, gave_up):
    assert progress([f"INFO  : {line}" for line in lines]) == (moving, gave_up)


@pytest.mark.parametrize(
    ("host", "connected_to", "identity"),
    [
        ("hs2-a", "balancer", "hs2-a:10000"),
        ("0.0.0.0", "balancer", ""),
        ("127.0.0.1", "balancer", ""),
        ("127.0.0.1", "localhost", "127.0.0.1:10000"),
    ],
)
def test_a_server_is_known_only_by_a_name_that_no_other_can_have(host, connected_to, identity):
    settings = {"hive.server2.thrift.bind.host": host, "hive.server2.thrift.port": "10000"}
    assert handles.identity(settings, connected_to) == identity


def test_zookeeper_fills_in_the_address_and_never_turns_tls_off():
    entry = (
        "hive.server2.thrift.bind.host=h;hive.server2.transport.mode=http;hive.server2.thrift.http.port=1;"
        "hive.server2.thrift.http.path=p;hive.server2.use.SSL=false;hive.server2.authentication=KERBEROS;"
        "hive.server2.authentication.kerberos.principal=hive/_HOST@X"
    )
    found = discovery.published(hive_address("hive://u@zk/d?zookeeper=hs2&tls=true"), entry)
    assert (
        str(found) == "hive://u@h:1/d?auth=kerberos&transport=http&tls=true&path=p&principal=hive/_HOST%40X"
    )


@pytest.mark.parametrize(
    ("sql", "writes"),
    [
        ("-- select\ninsert into t select 1", True),
        ("with a as (select 1) insert into t select * from a", True),
        ("from a insert into t select *", True),
        ("dfs -rm /a", True),
        ("/* insert */ select 1", False),
        ("with a as (select 1) select * from a", False),
        ("SET a.b=1", False),
    ],
)
def test_a_statement_is_taken_to_write_unless_it_plainly_does_not(sql, writes):
    assert statements.writes(sql) == writes


def test_only_settings_known_to_be_harmless_may_be_left_out():
    harmless = "mapred.job.queue.name hive.exec.compress.output mapred.max.split.size spark.executor.memory"
    others = (
        "hive.input.format hive.mapred.supports.subdirectories mapred.input.dir.recursive my.date "
        "hive.exec.default.partition.name spark.sql.session.timeZone mapred.max.map.failures.percent"
    )
    assert [
        key for key in f"{harmless} {others}".split() if statements.may_change_rows(key)
    ] == others.split()
