"""Sync against a real Hive, and a real Spark Thrift Server."""

import datetime as dt

import pytest

from apps.sync.models import SyncedTable
from apps.warehouses.connections import connect
from apps.warehouses.hive import session as hive
from apps.warehouses.models import Warehouse
from tests.sync.conftest import Scene
from tests.warehouses.hive.test_spark import spark_url  # noqa: F401

DAYS = [dt.date(2021, 1, 1) + dt.timedelta(n) for n in range(1000)]
COLUMNS = "Id integer comment '编号', who struct<name:string, fee:decimal> comment '买家', code varchar(5)"
ORDERS = f"create table orders ({COLUMNS}) comment '订单表' partitioned by (dt string) stored as orc"


@pytest.fixture(
    params=[pytest.param("hive", marks=pytest.mark.services), pytest.param("spark", marks=pytest.mark.spark)]
)
def scene(request, db, database_name, monkeypatch):
    monkeypatch.setattr(hive, "CONNECT_SECONDS", 120)  # Spark loads its classes during the first login
    url = request.getfixturevalue(f"{request.param}_url")
    warehouse = Warehouse.objects.create(
        name="main", **{"url" if request.param == "hive" else "spark_url": url}
    )
    with connect(warehouse) as session:
        yield Scene(warehouse, session, database_name)


def test_comments_structs_views_and_a_thousand_partitions(scene, tmp_path, monkeypatch):
    for day in DAYS[:2]:  # files that arrive behind the metastore's back, so its statistics are wrong
        (tmp_path / f"dt={day}").mkdir()
    scene.sql(
        ORDERS,
        "alter table orders add " + " ".join(f"partition (dt='{day}')" for day in DAYS),
        f"create external table logs (line string) partitioned by (dt string) location '{tmp_path}'",
        "alter table logs add " + " ".join(f"partition (dt='{day}')" for day in DAYS[:2]),
        "create view buyers (k, buyer) comment '视图' as select id,\n"
        "\t\t\tconcat('甲', who.name) n -- 名\n\tfrom orders",
    )
    for day in DAYS[:2]:
        (tmp_path / f"dt={day}/part").write_text("12345\n")
    scene.imports(ORDERS)
    sent, execute = [], hive.HiveSession.execute
    monkeypatch.setattr(
        hive.HiveSession,
        "execute",
        lambda self, sql, *rest: sent.append(sql) or execute(self, sql, *rest),
    )

    sync = scene.sync()

    assert (sync.state, sync.unread, sync.total) == ("succeeded", {}, 3), sync.error
    assert len(sent) <= 20
    orders, logs, view = scene.table("orders").synced, scene.table("logs").synced, scene.table("buyers")
    assert (orders.comment, orders.format, orders.partitions) == ("订单表", "orc", 1000)
    assert (orders.oldest, orders.newest) == (DAYS[0], DAYS[-1])
    assert orders.columns[:2] == [
        ["id", "int", "编号", False],
        ["who", "struct<name:string,fee:decimal(10,0)>", "买家", False],
    ]
    assert (logs.format, logs.files, logs.size) == ("text", 2, 12)
    assert (view.kind, view.comment, scene.edges("buyers")) == (
        "view",
        "视图",
        [("id", "k"), ("who", "buyer")],
    )
    assert "甲" in view.ddl
    assert not SyncedTable.objects.exclude(drift=[])
    assert scene.session.describe(f"{scene.database}.missing") is None


@pytest.mark.services
def test_views_and_partitions_are_read_under_authorization(db, guarded_hive_url, database_name):
    warehouse = Warehouse.objects.create(name="main", url=guarded_hive_url)
    with connect(warehouse) as session:
        scene = Scene(warehouse, session, database_name)
        view = "create view buyers (k, buyer) as select id,\n\twho.name -- 名\n  from orders"
        scene.sql(ORDERS, f"alter table orders add partition (dt='{DAYS[0]}')", view)
        scene.imports(ORDERS)

        sync = scene.sync()

    assert (sync.state, sync.unread) == ("succeeded", {}), sync.error
    assert scene.table("orders").synced.partitions == 1
    assert scene.edges("buyers") == [("id", "k"), ("who", "buyer")]
