import datetime as dt
import uuid

import pytest
from django.utils import timezone

from apps.accounts.models import AuditEntry
from apps.alerts.incidents import open_incident
from apps.alerts.models import Incident
from apps.catalog.models import Column, Grant, Table
from apps.etl.jobs import written_jobs
from apps.etl.models import Import, Repository
from apps.overview import warehouse_changes
from apps.runs.models import Backup, Checkpoint, Plan, Run, Version
from apps.sensitivity.decisions import decide
from apps.sensitivity.policy import DataPolicy
from apps.sync import snapshots, syncs
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from lineage.messages import Message
from tests.sync.conftest import scene  # noqa: F401

DATE = dt.date(2024, 3, 1)


@pytest.fixture
def shop(scene):  # noqa: F811
    scene.remake("t", "a int")
    scene.sql("insert into t values (7)", "create view v as select a as b from t")
    scene.sync()
    return scene


def rows(name):
    with connect(Warehouse.objects.get(name=name)) as session:
        return "shop" in session.databases() and session.execute("select a from shop.t")


def planned(shop, state):
    now = timezone.now()
    plan = shop.warehouse.plans.create(first=DATE, last=DATE, key=uuid.uuid4(), started_at=now)
    return plan.runs.create(action="load", table=shop.table("t"), date=DATE, state=state)


def test_a_renamed_warehouse_keeps_its_rows_views_and_links(shop, admin_client):
    admin_client.post("/sync/warehouses/main/", {"hours": 1})
    admin_client.post("/warehouses/main/rename/", {"name": "old"})
    assert "Renamed" in str(AuditEntry.objects.latest("pk").what)
    assert AuditEntry.objects.exclude(link="").get().link == "/sync/warehouses/old/"
    assert (Repository.objects.get().name, shop.table("v").file) == (
        "warehouse:old",
        "warehouse:old/shop.v.sql",
    )
    assert shop.edges("v") == [("a", "b")]
    again = admin_client.post("/warehouses/main/rename/", {"name": "old"}, follow=True)
    assert "There is no warehouse named main" in again.text
    Warehouse.objects.create(name="main", url="embedded://")
    assert "already a warehouse" in admin_client.post("/warehouses/old/rename/", {"name": "MAIN"}).text
    admin_client.post("/warehouses/old/rename/", {"name": "Old"})
    assert (rows("Old"), rows("main")) == ([(7,)], False)


def test_a_rename_during_a_sync_leaves_one_repository_of_views(shop, monkeypatch):
    take = snapshots.take
    monkeypatch.setattr(snapshots, "take", lambda *all: warehouse_changes.rename("main", "new") or take(*all))
    assert shop.sync().state == "succeeded"
    assert Repository.objects.get().name == "warehouse:new"


def test_removal_forgets_what_it_said_and_leaves_the_data(shop, admin_client):
    table, now, run = shop.table("t"), timezone.now(), planned(shop, "failed")
    Table.objects.update(description="Ours", loaded_through=DATE)
    table.versions.create(date=DATE, loaded_at=now, stale_in=run.plan)
    table.checkpoints.create(warehouse=shop.warehouse, date=DATE, copy="tierline_checkpoints.t", state="kept")
    export = Table.objects.create(name="mysql:report.t", kind="export", description="Ours", retired=True)
    export.versions.create(date=DATE, stale_in=run.plan)
    open_incident("run:1", table, DATE, Message("Failed"), "", now)
    page = admin_client.post("/warehouses/main/remove/", {"name": "other"})
    for words in ["plans (1) and runs (1)", "tierline_checkpoints", "tables (2)", "open incidents (1)"]:
        assert words in page.text
    admin_client.post("/warehouses/main/remove/", {"name": "main"})
    for model in (Warehouse, Repository, Plan, Version, Checkpoint, Backup):
        assert not model.objects.exists()
    assert not Incident.objects.unresolved().exists()
    assert set(Table.objects.values_list("retired", "description", "loaded_through")) == {
        (True, "Ours", None)
    }
    shop.warehouse = Warehouse.objects.create(name="main", url="embedded://")
    shop.sync()
    assert (rows("main"), shop.edges("v"), shop.table("t").retired) == ([(7,)], [("a", "b")], False)


def test_a_warehouse_that_is_added_again_beside_another_gets_its_tables_back(shop, admin_client, admin_user):
    decide(Column.objects.filter(name="a"), "sensitive", admin_user, timezone.now())
    Grant.objects.create(user=admin_user, table=shop.table("t"), sensitive=True)
    Warehouse.objects.create(name="other", url="embedded://")
    for words in ["Removed main", "already removed"]:
        assert words in admin_client.post("/warehouses/main/remove/", {"name": "main"}, follow=True).text
    assert not Grant.objects.exists()
    Warehouse.objects.update(folder="main")  # as when one cluster was added under two names
    for name in "tv":
        assert "no grant" in admin_client.post(f"/preview/shop.{name}/").context["problem"]
    Warehouse.objects.update(folder="")
    shop.warehouse = Warehouse.objects.create(name="main", url="embedded://")
    shop.sync()
    assert set(Table.objects.values_list("warehouse__name", "retired")) == {("main", False)}
    assert DataPolicy(admin_user).barred(shop.table("v"), "b")


def test_removal_is_refused_while_it_would_lose_something(shop, admin_client):
    table, now, warehouse = shop.table("t"), timezone.now(), shop.warehouse

    def refused(words):
        assert words in admin_client.post("/warehouses/main/remove/", {"name": "main"}).text
        assert Warehouse.objects.exists()

    shop.imports("insert overwrite table t select 1")
    refused("etl has tables on it")
    written_jobs.retire(Repository.objects.get(name="etl"))
    waiting = Import.objects.create(state="ready", warehouse=warehouse, created_at=now, seen_at=now)
    refused("Confirm or discard")
    waiting.delete()
    run = planned(shop, "held")
    refused("has not ended")
    Run.objects.update(state="failed")
    session = run.attempts.create(number=1, started_at=now).sessions.create(handle="x")
    refused("may still be running")
    session.delete()
    sync, _new = syncs.request(warehouse, now)
    refused("is using it")
    sync.delete()
    backup = warehouse.backups.create(table=table, state="kept")
    refused("only copy")
    backup.delete()
    table.checkpoints.create(warehouse=warehouse, date=DATE, copy="c.t", state="kept")
    refused("only a checkpoint has")
    Table.objects.update(loaded_through=DATE)
    assert warehouse_changes.obstacles(warehouse) == []
