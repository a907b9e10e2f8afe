"""A warehouse whose only address is a real Spark Thrift Server."""

import time

import pytest

from apps.runs import plans
from apps.runs.plans import foreground
from apps.warehouses.connections import connect
from apps.warehouses.hive import session as hive
from apps.warehouses.models import Warehouse
from apps.warehouses.session import ExecutionError, NoFiles, SqlError, Unreachable
from tests.hive.secured import LOCAL_HIVE
from tests.runs.shop import D1, D2, Shop
from tests.services import free_port, listening

pytestmark = [pytest.mark.spark, pytest.mark.django_db(transaction=True)]


@pytest.fixture(scope="module")
def spark_url(tmp_path_factory):
    port = free_port()
    with listening([LOCAL_HIVE, "--spark", port, tmp_path_factory.mktemp("spark")], port, patience=600):
        yield f"spark-sql://tierline@127.0.0.1:{port}/default"


@pytest.fixture(autouse=True)
def _patience(monkeypatch):
    monkeypatch.setattr(hive, "CONNECT_SECONDS", 120)  # Spark loads its classes during the first login


def test_it_describes_tables_and_sees_what_another_session_wrote(spark_url, tmp_path):
    warehouse = Warehouse(name="main", spark_url=spark_url)
    with connect(warehouse) as ours, connect(warehouse, "spark-sql") as jobs:
        jobs.execute("create table t (n int comment 'c') partitioned by (dt string) stored as parquet")
        for n in (1, 2):
            jobs.execute(f"insert overwrite table t partition (dt='1') select {n}")
            assert ours.execute("select n from `default`.`t` where dt = '1'") == [(n,)]
        columns = [
            (each.name, each.type, each.comment, each.is_partition) for each in ours.columns("default.t")
        ]
        assert columns == [("n", "int", "c", False), ("dt", "string", "", True)]
        assert ours.partitions("default.t") == [{"dt": "1"}]
        assert ours.columns("default.missing") is ours.columns("missing.t") is None
        assert ours.files(str(tmp_path)) == ours.files(f"{tmp_path}/missing") == []
        (tmp_path / "_temporary").mkdir()
        for name in ("_SUCCESS", "a 1", "b._COPYING_"):
            (tmp_path / name).write_text("1")
        assert ours.files(str(tmp_path)) == ["*._COPYING_", "_SUCCESS", "_temporary/", "a 1"]
        assert ours.files(f"{tmp_path}/a*") == ["a 1"]


def test_errors_are_told_apart(spark_url):
    with connect(Warehouse(name="main", spark_url=spark_url)) as session:
        session.execute("create table e (n int) stored as textfile")
        for sql, kind in [
            ("select nope from e", SqlError),
            ("load data inpath '/missing' into table e", NoFiles),
            ("insert into e select assert_true(id > 1) from range(1)", ExecutionError),
        ]:
            with pytest.raises(SqlError) as caught:
                session.execute(sql)
            assert type(caught.value) is kind


def test_one_session_stops_another(spark_url):
    warehouse = Warehouse(name="main", spark_url=spark_url)
    with connect(warehouse) as first, connect(warehouse) as second:
        second.stop(first.handle)
        with pytest.raises(Unreachable):
            first.execute("select 1")


def test_an_orphaned_query_writes_nothing_once_it_is_stopped(spark_url):
    warehouse, stored = Warehouse(name="main", spark_url=spark_url), []
    with connect(warehouse) as lost, connect(warehouse) as session:
        lost.execute("create table slow (s string) stored as parquet")
        lost.track(lambda handle, before_write: stored.append(handle), 60)
        nap = "java_method('java.lang.Thread', 'sleep', id + 6000)"
        with pytest.raises(Unreachable):
            lost.execute(
                f"insert into slow select {nap} from range(1)", lambda lines: lost.client.disconnect()
            )
        session.stop(stored[-1])
        before = session.execute("select * from `default`.`slow`")
        time.sleep(8)
        assert session.execute("select * from `default`.`slow`") == before


def test_a_rerun_equals_a_clean_run(spark_url, tmp_path, monkeypatch):
    table = Shop.define

    def located(shop, name, dated):  # Spark wants a location for an external table
        made = table(shop, name, dated)
        made.ddl += f" stored as {'parquet' if dated else 'textfile'} location '{tmp_path}/{name}'"
        return made

    monkeypatch.setattr(Shop, "define", located)
    shop = Shop(spark_url, jobs=["dwd_order", "dwt_total"])
    for job in shop.jobs.values():
        job.client = "spark-sql"
    shop.store()
    shop.sql(shop.tables["dwd_order"].ddl, shop.tables["dwt_total"].ddl)
    shop.rule("dwd_order")
    shop.deliver(D1, ("ann", 1))
    shop.deliver(D2, ("bo", 999))
    foreground.load(D1, D2)
    shop.deliver(D2, ("ann", 2))

    plan = foreground.rerun(shop.table("ods_order"), D2)
    assert plans.progress(plan).state == "succeeded", [str(run.note) for run in plan.runs.all()]
    shop.assert_clean()
