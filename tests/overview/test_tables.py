import pytest

from apps.catalog.curation import curate
from apps.catalog.models import Column, Table
from apps.catalog.search import update_index
from apps.etl.imports.storage import store
from apps.etl.models import Repository
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from tests.etl.repositories import shop


@pytest.fixture(autouse=True)
def imported(db):
    store(shop(), "shop")


def listed(client, **query):
    return [row.name for row in client.get("/tables/", query).context["page"]]


def test_tables_are_listed_in_the_order_of_their_layers(admin_client):
    Table.objects.create(name="shop.aaa")
    assert listed(admin_client) == ["shop.ods_order", "shop.dwd_order", "shop.ads_sales", "shop.aaa"]
    assert listed(admin_client, layer="dwd") == ["shop.dwd_order"]
    assert listed(admin_client, layer="none") == ["shop.aaa"]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("订单", ["shop.dwd_order", "shop.ods_order"]),  # its own comment ranks above a column's
        ("ORDER 明细", ["shop.dwd_order"]),
        ("fee", ["shop.ods_order", "shop.dwd_order"]),
        ("finance", ["shop.ads_sales"]),
        ("`shop`.`DWD_order`.fee", ["shop.dwd_order"]),
        ("ads_sales.fee", []),
        ("%", []),
    ],
)
def test_search(admin_client, text, found):
    Table.objects.filter(name="shop.dwd_order").update(comment="订单明细")
    Table.objects.filter(name="shop.ads_sales").update(description="Read by Finance")
    Column.objects.filter(table__name="shop.ods_order", name="fee").update(comment="订单金额")
    update_index(Table.objects.values_list("pk", flat=True))
    assert listed(admin_client, q=text) == found


@pytest.mark.parametrize(
    "said", [{"description": "Für ÄMTER"}, {"subject_area": "Ämter"}, {"add_tags": ["ämter"]}]
)
def test_search_follows_what_a_steward_says(admin_client, said):
    table = Table.objects.filter(name="shop.dwd_order")
    curate(table, **said)
    assert listed(admin_client, q="ämter") == ["shop.dwd_order"]
    curate(table, description="", subject_area="", remove_tags=["ämter"])
    assert listed(admin_client, q="ämter") == []


def test_the_table_page_links_columns_and_keeps_text_as_text(admin_client):
    Column.objects.filter(name="fee").update(comment="<b>金额</b>")
    html = admin_client.get("/tables/shop.dwd_order/").text
    assert "/lineage/?table=shop.dwd_order&amp;column=fee" in html
    assert "&lt;b&gt;金额" in html
    assert "ddl.sql:1" in html


def test_a_table_is_reached_by_its_short_name_and_a_wrong_one_is_helped(admin_client):
    assert admin_client.get("/tables/DWD_ORDER/").url == "/tables/shop.dwd_order/"
    missing = admin_client.get("/tables/shop.dwd_ordr/")
    assert (missing.status_code, "Did you mean shop.dwd_order" in missing.text) == (404, True)
    assert 'href="/tables/shop.dwd_order/"' in missing.text


def test_partitions_come_from_the_warehouse_and_its_failure_is_told(admin_client):
    address = "/tables/shop.dwd_order/partitions/"
    assert "no warehouse" in admin_client.get(address).text
    warehouse = Warehouse.objects.create(name="trial", url="embedded://")
    assert "did not list them" in admin_client.get(address).text
    with connect(warehouse) as session:
        session.execute("create database shop")
        session.execute("create table shop.dwd_order (id string) partitioned by (dt string)")
        for day in ("2024-03-01", "2024-03-02"):
            session.execute(f"insert overwrite table shop.dwd_order partition (dt='{day}') select 'a'")
    assert admin_client.get(address).context["latest"] == ["dt=2024-03-02", "dt=2024-03-01"]


def test_the_api_gives_tables_with_their_columns(admin_client):
    found = admin_client.get("/api/v1/tables/", {"layer": "dwd", "q": "fee"}).json()["results"]
    assert found == [admin_client.get("/api/v1/tables/shop.dwd_order/").json()]
    assert (found[0]["layer"], found[0]["owner"]) == ("DWD", None)
    assert [column["name"] for column in found[0]["columns"]] == ["id", "fee", "dt"]


def test_a_field_is_offered_a_few_names(admin_client):
    def offered(**query):
        return admin_client.get("/table-names/", query).json()["names"]

    Table.objects.bulk_create(Table(name=f"a.dwd_order_{n}") for n in range(1000, 1030))
    Table.objects.create(name="mysql:shop.sales", kind="source")
    Table.objects.create(name="shop.old_sales", retired=True)
    assert (len(offered(q="`DWD_order")), offered(q="dwd_order")[0]) == (20, "shop.dwd_order")
    assert offered(q="sales") == ["shop.ads_sales"]
    assert offered(q="sales", outside="") == ["shop.ads_sales", "mysql:shop.sales"]
    assert offered(q="%") == []


def test_copies_made_by_one_line_of_a_script_are_told_apart(admin_client):
    same = {"repository": Repository.objects.get(), "file": "mysql.sh", "line": 11}
    same |= {"source": Table.objects.create(name="mysql:shop.order", kind="source")}
    for where in ("dt = 1", "dt <= 1"):
        command = f"sqoop import --where '{where}' --table order"
        Table.objects.get(name="shop.ods_order").imports.create(command=command, **same)
    html = admin_client.get("/tables/shop.ods_order/").text
    assert "<code>dt = 1</code>" in html
    assert "<code>dt &lt;= 1</code>" in html
