import datetime as dt
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from apps.alerts.models import Incident
from apps.base import work
from apps.catalog.models import Table
from apps.catalog.registration import register
from apps.sensitivity import decisions, tags
from apps.sync import definitions, reviews, snapshots, syncs, tasks
from apps.sync.models import Sync, SyncedTable, SyncSetting
from apps.warehouses.embedded import EmbeddedSession
from apps.warehouses.models import Warehouse
from apps.warehouses.session import SqlError, Unreachable
from lineage import model

ODS = "create table ods (id INTEGER, fee decimal, spare string);"
DWD = "create table dwd (id int, fee decimal);"
LOAD = "insert overwrite table dwd select id, fee from ods;"


def titles():
    return [str(each.title) for each in Incident.objects.unresolved()]


def test_the_chosen_databases_join_the_catalog(scene):
    scene.sql(
        "create table t (id int comment '编号') comment '订单' partitioned by (p string) stored as orc",
        "alter table t add partition (p='20240301') partition (p='20240305') partition (p='99991231')",
        *(f"create database {name}" for name in ("other", "tierline_checkpoints")),
        *(f"create table {name}.t (id int)" for name in ("other", "tierline_checkpoints")),
    )
    scene.sync()
    table = Table.objects.get()
    assert (table.comment, table.columns.first().comment, table.date_keys) == (
        "订单",
        "编号",
        {"p": "%Y%m%d"},
    )
    stored = table.synced
    assert (stored.format, stored.partitions, stored.size) == ("orc", 3, None)
    assert (stored.oldest, stored.newest) == (dt.date(2024, 3, 1), dt.date(2024, 3, 5))
    scene.sync("*")
    assert [each.name for each in Table.objects.all()] == ["other.t", "shop.t"]
    assert table.schema_versions.count() == 1


def test_a_new_import_gains_from_synced_columns_and_undoes_nothing(scene):
    scene.remake("ods", "a int, b int")
    scene.remake("dwd", "x int, y int")
    load = "insert overwrite table dwd select * from ods"
    scene.imports(load)
    Table.objects.update(description="ours")
    scene.sync()
    assert [each.name for each in definitions.would_gain(Table.objects.all())] == ["etl"]
    scene.imports(load)
    scene.sync()
    assert scene.edges("dwd") == [("a", "x"), ("b", "y")]
    assert not definitions.would_gain(Table.objects.all())
    scene.imports("create table other (n int)")
    assert (scene.table("ods").retired, scene.table("ods").description) == (False, "ours")
    assert scene.columns("ods") == ["a", "b"]


def test_a_person_or_a_repository_takes_over_a_definition(scene):
    scene.remake("ods", "a int")
    scene.remake("dwd", "a int")
    scene.sync()
    register(model.Table("shop.ods", columns=[model.Column("b", "int")]))
    scene.imports("create table dwd (c int)")
    scene.sync()
    scene.sync()
    assert (scene.columns("ods"), scene.columns("dwd")) == (["b"], ["c"])
    assert [each.kind for each in reviews.recorded(scene.table("dwd").synced)] == ["dropped", "added"]
    assert titles() == []


def test_a_view_has_edges_until_a_repository_defines_it_or_it_is_dropped(scene):
    scene.remake("ods", "a int, b int")
    scene.sql("create view v as select a as x from ods", "create view w as select x as y from v")
    scene.sync()
    scene.sync()
    assert (scene.edges("v"), scene.edges("w")) == ([("a", "x")], [("x", "y")])
    assert scene.table("v").columns.get().type == "int"
    scene.imports("create view v as select b as x from ods")
    reviews.review_changed(timezone.now())
    assert scene.edges("v") == [("b", "x")]
    scene.sql("drop view w")
    scene.sync()
    assert (scene.edges("v"), scene.edges("w"), scene.table("w").retired) == ([("b", "x")], [], True)


def test_drift_that_breaks_a_reader_is_an_incident_until_they_agree(scene):
    scene.imports(ODS + DWD + LOAD)
    scene.sync()
    assert [each.drift[0][0] for each in SyncedTable.objects.all()] == ["missing"] * 2
    assert titles() == []
    scene.remake("dwd", "id int, fee decimal(10,0)")
    scene.remake("ods", "id int, fee decimal(10,0)")
    scene.sync()
    assert ([each.column for each in reviews.recorded(scene.table("ods").synced)], titles()) == (
        ["spare"],
        [],
    )
    scene.remake("ods", "id int")
    scene.sync()
    assert titles() == ["shop.ods.fee is not in the warehouse"]
    assert "shop.dwd" in Incident.objects.get().evidence
    scene.remake("ods", "id int, fee string, spare string")
    scene.sync()
    assert titles() == ["shop.ods.fee is string in the warehouse, not decimal"]
    scene.imports(ODS.replace("decimal", "string") + DWD + LOAD)
    tasks.sweep()
    assert (titles(), scene.table("ods").schema_versions.count()) == ([], 3)
    scene.sql("drop table ods")
    scene.sync()
    assert titles() == ["shop.ods is not in the warehouse"]
    assert scene.edges("dwd") == [("fee", "fee"), ("id", "id")]


def test_a_rule_is_a_reader(scene):
    scene.imports(ODS)
    written = {"name": "r", "kind": "nulls", "columns": ["fee"], "count": {"max": 0}}
    scene.table("ods").rules.create(name="r", kind="nulls", written=written)
    scene.remake("ods", "id int")
    scene.sync()
    found = reviews.recorded(scene.table("ods").synced)
    assert [(each.column, each.breaks) for each in found] == [("fee", True), ("spare", False)]


def test_a_synced_column_that_is_read_stays_until_a_steward_lets_it_go(scene, admin_client):
    scene.remake("ods", "id int, fee int")
    scene.sync()
    scene.imports(DWD + LOAD)
    scene.remake("ods", "id int")
    scene.sync()
    assert (scene.columns("ods"), len(titles())) == (["id", "fee"], 1)
    assert "/sync/accept/shop.ods/" in admin_client.get("/sync/of-table/shop.ods/").text
    assert "shop.ods.fee is not in" in admin_client.get("/sync/", follow=True).text
    admin_client.post("/sync/accept/shop.ods/")
    assert (scene.columns("ods"), titles(), scene.edges("dwd")) == (["id"], [], [("id", "id")])


def test_what_was_loaded_from_a_sensitive_column_stays_so_when_that_is_let_go(scene, admin_user):
    scene.remake("ods", "id int, fee int")
    scene.sync()
    scene.imports(DWD + LOAD)
    decisions.decide(scene.table("ods").columns.filter(name="fee"), "sensitive", admin_user, timezone.now())
    scene.remake("ods", "id int")
    scene.sync()
    reviews.accept(scene.table("ods"), timezone.now())
    assert list(tags.refresh_and_read().filter(table="shop.dwd").values_list("column", "reason")) == [
        ("fee", "untraced")
    ]


@pytest.mark.parametrize("fault", [SqlError, Unreachable])
def test_an_unreadable_table_keeps_what_was_known_and_stops_no_other(scene, monkeypatch, fault):
    scene.remake("a", "n int")
    scene.sync()
    scene.remake("b", "n int")
    describe = EmbeddedSession.describe

    def refuse(session, table):
        if table == "shop.a":
            raise fault("no")
        return describe(session, table)

    monkeypatch.setattr(EmbeddedSession, "describe", refuse)
    assert scene.sync().unread == {"shop.a": "no"}
    assert (scene.table("a").synced.missing, scene.columns("a"), scene.columns("b")) == (False, ["n"], ["n"])


@pytest.mark.parametrize(("module", "step"), [(snapshots, "_usage"), (definitions, "read_views")])
def test_a_sync_that_fails_half_way_changes_nothing(scene, monkeypatch, module, step):
    scene.remake("a", "n int")
    scene.sync()
    before = list(SyncedTable.objects.values()), list(Table.objects.values())
    scene.sql("drop table a", "create table b (n int)")
    monkeypatch.setattr(module, step, lambda *_: 1 / 0)
    assert scene.sync().state == "failed"
    assert (list(SyncedTable.objects.values()), list(Table.objects.values())) == before


def test_another_warehouse_keeps_its_table_of_the_same_name(scene):
    scene.remake("a", "n int")
    Table.objects.create(name="shop.a", warehouse=Warehouse.objects.create(name="other", url="embedded://"))
    scene.sync()
    assert (scene.columns("a"), SyncedTable.objects.count()) == ([], 0)


def test_a_lost_message_or_a_dead_worker_strands_nothing(scene):
    now = timezone.now()
    sync, _new = syncs.request(scene.warehouse, now, ["shop"])
    assert syncs.request(scene.warehouse, now, ["shop"]) == (sync, False)
    assert syncs.recover(now) == [sync.pk]
    Sync.objects.update(state="running", attempts=1)
    assert syncs.recover(now) == []
    assert syncs.recover(now + 2 * syncs.LEASE) == [sync.pk]
    Sync.objects.update(state="running", attempts=work.MAX_ATTEMPTS)
    assert syncs.recover(now + 4 * syncs.LEASE) == []
    assert scene.sync().state == "succeeded"


def test_nothing_runs_by_the_clock_until_it_is_turned_on(scene, admin_client):
    now = timezone.now()
    SyncSetting.objects.create(warehouse=scene.warehouse, databases=["shop"])
    syncs.request_due(now)
    assert not Sync.objects.exists()
    assert (
        "is not a database"
        in admin_client.post("/sync/warehouses/main/", {"databases": "a;b", "hours": 1}).text
    )
    admin_client.post("/sync/warehouses/main/", {"databases": "SHOP", "hours": 1})
    for minutes, count in [(0, 1), (59, 1), (61, 2)]:
        syncs.request_due(now + dt.timedelta(minutes=minutes))
        syncs.run(Sync.objects.first().pk)
        assert Sync.objects.filter(state="succeeded").count() == count


def test_the_button_and_the_command(scene, admin_client, monkeypatch):
    monkeypatch.setattr(work, "wake", lambda task, pk: None)
    assert "Name the databases" in admin_client.post("/sync/warehouses/main/start/", follow=True).text
    scene.imports(ODS)
    scene.remake("ods", "id int, fee decimal")
    assert "Waiting for a worker" in admin_client.post("/sync/warehouses/main/start/", follow=True).text
    call_command("sync", stdout=(out := StringIO()))
    assert out.getvalue() == "Tables read from main: 1\nshop.ods.spare is not in the warehouse\n"
    assert admin_client.get("/sync/warehouses/main/progress/")["HX-Refresh"]
    with pytest.raises(CommandError, match="shpo: The warehouse lists no such database"):
        call_command("sync", "main", "--database", "shpo")


@pytest.mark.slow
def test_a_written_job_follows_the_columns_that_sync_takes(scene, admin_client):
    scene.remake("note", "id string, fee int")
    scene.remake("noted", "total int")
    scene.sync()
    sql = "insert overwrite table noted select fee from note"
    data = {"name": "noted", "database": "shop", "client": "hive", "sql": sql, "edited": 0, "save": ""}
    admin_client.post("/jobs/new/", data)
    job = scene.table("noted").writers.get()

    scene.remake("note", "id string")
    scene.sync()
    reviews.accept(scene.table("note"), timezone.now())
    job.refresh_from_db()
    assert (job.findings.get().code, job.runnable) == ("unknown_column", False)

    scene.remake("note", "id string, fee int")
    scene.sync()
    job.refresh_from_db()
    assert (job.findings.count(), job.runnable, scene.edges("noted")) == (0, True, [("fee", "total")])


def test_errors_are_read_in_the_readers_language(scene, admin_client):
    address = scene.sync("nowhere").get_absolute_url()
    assert "数仓中没有要同步的库" in admin_client.get(address, headers={"Accept-Language": "zh-CN"}).text

    Warehouse.objects.update(url="hive://etl@127.0.0.1:8199/default")
    scene.warehouse.refresh_from_db()
    scene.sync()
    assert "该端口没有服务在监听" in admin_client.get(address, headers={"Accept-Language": "zh-CN"}).text
