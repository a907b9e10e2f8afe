import datetime as dt

import pytest
from django.utils import timezone

from apps.catalog.models import Layer, Table
from apps.checks.models import Rule
from apps.etl.models import Repository, Transfer
from apps.governance.models import Stored
from apps.governance.stewardship.chores import chores
from apps.warehouses.models import Warehouse

pytestmark = pytest.mark.usefixtures("shop")
TODAY = dt.date(2026, 3, 31)


def table(name):
    return Table.objects.get(name=f"shop.{name}")


def needing(key):
    [chore] = [each for each in chores(TODAY) if each.key == key]
    return {each.short_name for each in chore.tables}


def synced(name, **figures):
    warehouse = Warehouse.objects.first() or Warehouse.objects.create(name="trial")
    Stored.objects.create(table=table(name), warehouse=warehouse, synced_at=timezone.now(), **figures)


def test_names_that_break_the_convention():
    dwd = Layer.objects.get(name="DWD")
    Table.objects.create(name="ods.dwd_stray", layer=dwd)
    Table.objects.create(name="dwd.orders", layer=dwd)
    Table.objects.create(name="shop.moved", layer=dwd, layer_chosen=True)
    assert needing("names") == {"notes", "dwd_stray", "moved"}


def test_an_owner_a_comment_or_a_rule_takes_a_table_off_its_list(admin_user):
    everything = needing("owners")
    Table.objects.filter(name="shop.notes").update(owner=admin_user)
    Rule.objects.create(table=table("dwd_order"), name="some", written={})
    assert everything - needing("owners") == {"notes"}
    assert everything - needing("descriptions") == {"ods_order"}
    assert everything - needing("rules") == {"dwd_order"}


def test_reports_and_exported_tables_are_read_but_reading_oneself_is_not():
    export = Table.objects.create(name="mysql:bi.notes", kind="export")
    Transfer.objects.create(repository=Repository.objects.get(), source=table("notes"), target=export, line=1)
    assert needing("unread") == {"dim_goods", "dim_date", "dim_store", "dwt_total", "tmp_notes"}


def test_retention_is_the_layers_and_includes_its_last_day(admin_client):
    Layer.objects.filter(name__in=["DWD", "DWS"]).update(retention_days=30)
    synced("dwd_order", oldest=dt.date(2026, 3, 1))
    synced("dws_buyer", oldest=dt.date(2026, 2, 28))
    synced("ods_order", oldest=dt.date(2001, 1, 1))
    assert needing("retention") == {"dws_buyer"}
    Layer.objects.filter(name="ODS").update(retention_days=7)
    assert "2001-01-01, and its layer keeps 7 days" in admin_client.get("/governance/retention/").text


def test_small_files_count_only_where_there_could_be_fewer(admin_client):
    synced("dwd_order", files=1000, partitions=1000, size=10**6)
    synced("dws_buyer", files=1000, partitions=10, size=10**12)
    synced("ods_order", files=200, size=10**6)
    synced("notes")
    assert needing("files") == {"ods_order"}
    assert "200 files" in admin_client.get("/governance/files/").text


@pytest.mark.parametrize("page", ["", "owners/", "descriptions/", "rules/", "unread/", "matrix/"])
def test_pages_take_few_queries(admin_client, django_assert_max_num_queries, page):
    Table.objects.bulk_create(Table(name=f"shop.t{n}", shape="transaction") for n in range(80))
    with django_assert_max_num_queries(20):
        assert admin_client.get(f"/governance/{page}").context["page"].has_next()


def test_the_matrix_goes_by_joins_keys_and_dates(admin_client):
    matrix = admin_client.get("/governance/matrix/").context["matrix"]
    cells = next(cells for fact, cells, _ in matrix.rows if fact.short_name == "dwd_order")
    met = {each.short_name: (c.names, c.joined) for each, c in zip(matrix.dimensions, cells, strict=True)}
    assert met == {
        "dim_user_info": ("buyer", True),
        "dim_goods": ("gift_sku_id", False),
        "dim_date": ("dt", False),
    }
    assert matrix.apart == [table("dim_store")]


def test_the_matrix_knows_a_key_by_its_source_and_through_totals(admin_client, load):
    ddl = """
    create table ods_goods_product (id string);
    create table dim_goods (sku_id string);
    create table dwd_cart (n int, product_id string) partitioned by (dt string);
    create table dws_sold (id string, n int) partitioned by (dt string);
    create table dwt_sold (id string, n int);
    """
    loads = """
    insert overwrite table dim_goods select id from ods_goods_product;
    insert overwrite table dws_sold partition (dt='${hiveconf:day}') select id, 1 from ods_goods_product;
    insert overwrite table dwt_sold
    select nvl(a.id, b.id), a.n + b.n from dwt_sold a full join dws_sold b on a.id = b.id;
    """
    load(loads, ddl)
    Table.objects.filter(name__startswith="shop.dw").update(shape="periodic")
    matrix = admin_client.get("/governance/matrix/").context["matrix"]
    assert matrix.dimensions == [table("dim_goods")]
    met = {fact.short_name: (cell.names, cell.joined) for fact, [cell], _ in matrix.rows}
    assert met == {"dwd_cart": ("product_id", False), "dws_sold": ("id", True), "dwt_sold": ("id", True)}


def test_dimensions_past_the_last_column_are_still_named(admin_client, monkeypatch):
    monkeypatch.setattr("apps.governance.stewardship.matrix.MOST_COLUMNS", 1)
    page = admin_client.get("/governance/matrix/")
    assert page.context["matrix"].dimensions == [table("dim_date")]
    assert "<small>shop.dim_goods shop.dim_user_info</small>" in page.text
