import pytest

from apps.catalog.models import Table
from tests.catalog.conftest import load, shop  # noqa: F401
from tests.governance.test_checks import table

pytestmark = pytest.mark.usefixtures("shop")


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


def test_the_matrix_knows_a_key_by_its_source_and_through_totals(admin_client, load):  # noqa: F811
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
    monkeypatch.setattr("apps.governance.bus_matrix.MOST_COLUMNS", 1)
    page = admin_client.get("/governance/matrix/")
    assert page.context["matrix"].dimensions == [table("dim_date")]
    assert "<small>shop.dim_goods shop.dim_user_info</small>" in page.text
