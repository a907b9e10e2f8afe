"""Which warehouse a table is on, by every way in which that can be set or changed."""

import importlib
import shutil

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command
from django.utils import timezone

from apps.accounts.models import AuditEntry
from apps.catalog.models import Table
from apps.catalog.registration import register
from apps.checks.models import Result
from apps.etl import tasks
from apps.etl.imports.storage import store
from apps.etl.models import Import, Job, Repository
from apps.runs.models import Backup, Checkpoint, Run, Takeover, Version
from apps.runs.versions import checkpoints
from apps.sync.models import SyncedTable
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from lineage import model
from lineage.messages import InputError
from tests.etl.browsing import DDL, confirm, preview
from tests.etl.imports.test_import_etl import import_etl, write
from tests.etl.repositories import job, repository, shop, table
from tests.runs.shop import D1, D2, Shop

pytestmark = [pytest.mark.django_db, pytest.mark.slow]
upgrade = importlib.import_module("apps.etl.migrations.0003_record_warehouses_and_columns")


def add(name):
    return Warehouse.objects.create(name=name, url="embedded://")


def places():
    return dict(Table.objects.values_list("name", "warehouse__name"))


def everything():
    return [list(each.objects.values()) for each in (Table, Job, Repository)]


@pytest.fixture
def copy(tmp_path):
    """A copy of the folder that production runs."""
    add("production")
    import_etl(write(tmp_path / "etl", "order"))
    add("staging")
    return shutil.copytree(tmp_path / "etl", tmp_path / "copy")


@pytest.mark.parametrize("with_ddl", [True, False])
@pytest.mark.parametrize("more", [["--name", "copy"], [], ["--name", "copy", "--move-from", "staging"]])
def test_an_import_does_not_take_another_warehouses_tables(copy, more, with_ddl):
    if not with_ddl:
        (copy / "ddl.sql").unlink()
    before = everything()
    with pytest.raises(CommandError, match=r"production to staging: shop\.dwd_order.*--move-from") as error:
        import_etl(copy, "--warehouse", "staging", *more)
    assert (error.value.returncode, everything()) == (2, before)


def test_a_move_that_is_asked_for_by_name_is_made_and_later_imports_keep_it(copy):
    import_etl(copy, "--warehouse", "staging", "--move-from", "production")
    import_etl(copy)
    assert set(places().values()) == {"staging"}


def test_a_repository_does_not_come_to_load_another_warehouses_table():
    production, staging = add("production"), add("staging")
    store(shop(), "shop", production)
    reading = job("bi", "shop.ods_order", "bi.ads_x")
    store(repository([], [reading]), "bi", staging)
    assert (places()["shop.ods_order"], places()["bi.ads_x"]) == ("production", "staging")
    with pytest.raises(InputError, match=r"production to staging: shop\.ods_order\."):
        store(repository([], [reading, job("back", "bi.ads_x", "shop.ods_order")]), "bi")


def test_the_page_refuses_in_the_preview_and_shows_a_move(admin_client, copy, monkeypatch):
    monkeypatch.setattr(tasks.read_import, "delay", lambda pk: None)
    keys = dict(Warehouse.objects.values_list("name", "pk"))

    def pasted(**more):
        data = {"sql": DDL, "database": "shop", "warehouse": keys["staging"], **more}
        admin_client.post("/imports/paste/", data)
        return preview(admin_client, Import.objects.first())

    assert "production to staging: shop.dwd_order, shop.ods_order." in pasted().text
    page = pasted(move_from=keys["production"])
    assert "+warehouse staging" in page.text
    assert set(places().values()) == {"production"}
    confirm(admin_client, page)
    assert set(places().values()) == {"staging"}
    (entry,) = [each for each in AuditEntry.objects.all() if "from production to staging" in str(each.what)]
    assert (entry.via, entry.who) == ("page", "admin")


def test_the_log_says_what_an_import_changed(copy):
    assert "Jobs · Added: 1" in str(AuditEntry.objects.first().what)
    import_etl(copy)
    assert str(AuditEntry.objects.first().what).splitlines()[1:] == [
        "No table, column, job, edge or finding changed."
    ]
    import_etl(copy, "--warehouse", "staging", "--move-from", "production")
    assert str(AuditEntry.objects.first().what).endswith("from production to staging")


def edit(client, name, **changes):
    form = client.get(address := f"/tables/{name}/edit/").context["form"]
    fields = [*form, *form.columns.management_form, *(field for row in form.columns for field in row)]
    data = {field.html_name: field.value() for field in fields if field.value() not in (None, False)}
    return client.post(address, data | changes)


def test_the_tables_form_moves_it_only_by_name_and_imports_leave_it_there(admin_client, copy):
    keys = dict(Warehouse.objects.values_list("name", "pk"))
    assert "production to staging" in edit(admin_client, "shop.dwd_order", warehouse=keys["staging"]).text
    edit(admin_client, "shop.dwd_order", warehouse="")
    assert places()["shop.dwd_order"] == "production"
    edit(admin_client, "shop.dwd_order", warehouse=keys["staging"], move_from=keys["production"])
    import_etl(copy)
    assert places() == {"shop.dwd_order": "staging", "shop.ods_order": "production"}


def test_the_tables_of_one_job_move_together(admin_client):
    old, new = add("old"), add("new")
    both = repository([table("s.a"), table("s.b"), table("s.c")], [job("both", "s.a", "s.b", "s.c")])
    store(both, "s", old)
    assert "also loads s.c" in edit(admin_client, "s.b", warehouse=new.pk, move_from=old.pk).text
    store(both, "s", new, move_from=old)
    assert set(places().values()) == {"new"}


@pytest.mark.parametrize("origin", [Repository.Origin.WRITTEN, Repository.Origin.WAREHOUSE])
def test_a_written_job_or_a_sync_moves_nothing(origin):
    production, staging = add("production"), add("staging")
    store(shop(), "shop", production)
    store(shop(), "other", staging, origin=origin)
    assert set(places().values()) == {"production"}


def test_a_new_table_goes_where_its_sources_are():
    add("other")
    store(shop(), "shop", add("production"))
    written = repository([], [job("new", "shop.dwd_order", "shop.ads_new")])
    store(written, "new", origin=Repository.Origin.WRITTEN)
    assert places()["shop.ads_new"] == "production"


def test_an_import_that_could_be_on_either_warehouse_says_so(tmp_path):
    add("one"), add("two")
    assert "Name one with --warehouse" in import_etl(write(tmp_path / "etl", "order"))
    import_etl(tmp_path / "etl", "--warehouse", "two")
    assert set(places().values()) == {"two"}


@pytest.mark.parametrize("warehouse_first", [True, False])
def test_a_second_warehouse_strands_nothing(warehouse_first):
    if warehouse_first:
        add("main")
    store(shop(), "shop")
    store(repository([], [job("own", "s.a", "s.b")]), "own", origin=Repository.Origin.WRITTEN)
    register(model.Table("s.by_hand", columns=[model.Column("id", "string")]))
    if not warehouse_first:
        add("main")
    assert set(places().values()) == {"main"}
    add("another")
    grown = shop()
    grown.tables["shop.dim_new"] = table("shop.dim_new")
    store(grown, "shop")
    assert set(places().values()) == {"main"}


@pytest.fixture
def loaded():
    loaded = Shop()
    with connect(loaded.warehouse):
        loaded.rule("dwd_order")
        loaded.deliver_days(D1, D2)
        call_command("run_jobs", "--date", str(D1), "--to", str(D2))
        yield loaded


def move(loaded, new):
    tables = {each.name: each for each in loaded.tables.values()}
    store(model.Repository(tables, list(loaded.jobs.values())), "shop", new, move_from=loaded.warehouse)


def test_after_a_move_nothing_is_believed_of_the_old_warehouse(loaded):
    old, waiting = loaded.warehouse, loaded.latest("ads_top", D2)
    Run.objects.filter(pk=waiting.pk).update(state=Run.State.WAITING, written=False)
    SyncedTable.objects.create(table=loaded.table("ads_top"), warehouse=old, synced_at=timezone.now())
    totals = loaded.rows("dwt_total")
    move(loaded, new := add("new"))

    assert Run.objects.get(pk=waiting.pk).state == Run.State.CANCELLED
    known = [Version.objects, Takeover.objects, SyncedTable.objects, Result.objects.current()]
    assert not any(each.exists() for each in [*known, Table.objects.exclude(loaded_through=None)])
    checkpoints.expire(old)
    assert not Checkpoint.objects.exists()
    backup = Backup.objects.get(table=loaded.table("dwt_total"), warehouse=old)
    assert loaded.rows(backup.copy) == loaded.rows("dwt_total") == totals

    loaded.warehouse, loaded.orders = new, {}
    with connect(new):
        loaded.sql("create database shop", "use shop", loaded.tables["ods_order"].ddl, use=False)
        loaded.deliver(D2, ("cy", 7))
        call_command("run_jobs", "--date", str(D2))
        loaded.assert_clean()


def test_a_table_does_not_move_while_it_is_being_loaded(loaded):
    Run.objects.filter(pk=loaded.latest("ads_top", D2).pk).update(state=Run.State.RUNNING)
    before = everything(), Version.objects.count()
    with pytest.raises(InputError, match="once it has ended"):
        move(loaded, add("new"))
    assert (everything(), Version.objects.count()) == before


@pytest.mark.parametrize("others", [[], ["added_later"]])
def test_the_upgrade_places_tables_where_they_were_loaded(loaded, others, monkeypatch):
    monkeypatch.setitem(apps.all_models["governance"], "stored", SyncedTable)  # its name at that migration
    loaded.add_copies("dwd_never_run")
    store(repository([table("bi.unknown")]), "bi")
    for name in others:
        add(name)
    Table.objects.update(warehouse=None)
    Repository.objects.update(warehouse=None)
    upgrade.record_warehouses(apps, None)
    found = places()
    assert found.pop("bi.unknown") == (None if others else "main")
    assert set(found.values()) == {Repository.objects.get(name="shop").warehouse.name} == {"main"}


def test_the_upgrade_records_the_columns_that_each_job_expects():
    store(shop(), "shop")
    recorded = dict(Job.objects.values_list("name", "column_order"))
    Job.objects.update(column_order={})
    upgrade.record_columns(apps, None)
    assert dict(Job.objects.values_list("name", "column_order")) == recorded
    assert recorded["dwd"] == {"shop.dwd_order": [["id", "fee"], ["dt"]]}
