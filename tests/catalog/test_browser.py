import pytest
from playwright.sync_api import expect

from apps.catalog.models import Column, Table
from apps.etl.imports.storage import store
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from tests.etl.repositories import repository, shop, table
from tests.pages.tour import PHONE
from tests.processes import log_in

pytestmark = pytest.mark.services

LINES = "dates => dates.map((date) => date.getClientRects().length)"


@pytest.fixture
def visit(live_server, page, admin_user):
    """Opens the first page of a test, on a phone."""
    page.set_viewport_size(PHONE)
    return lambda path: log_in(page, live_server.url + path, admin_user.username, "password")


@pytest.fixture
def wide(db):
    store(repository([table("shop.dws_wide", *(f"c{n}" for n in range(300)))]), "shop")


def test_a_column_row_is_added_in_the_browser(live_server, page, admin_user):
    page.goto(f"{live_server.url}/tables/new/")
    page.fill("[name=username]", admin_user.username)
    page.fill("[name=password]", "password")
    page.press("[name=password]", "Enter")
    page.fill("#id_name", "shop.dwd_fee")
    page.get_by_role("button", name="Add a column").click()
    row = page.locator("#columns > *").nth(4)
    for label, text in {"Name": "fee", "Type": "bigint", "Description": "金额"}.items():
        row.get_by_label(label).fill(text)
    page.get_by_role("button", name="Save").click()
    page.wait_for_url("**/tables/shop.dwd_fee/")
    assert list(Table.objects.get().columns.values_list("name", "type", "description")) == [
        ("fee", "bigint", "金额")
    ]


def test_one_column_of_many_is_found_and_described(page, visit, wide):
    before = Table.objects.get().spec
    visit("/tables/shop.dws_wide/edit/")
    page.wait_for_url("**/edit/")
    page.get_by_label("Find a column").fill("C287")
    page.keyboard.press("Enter")  # saves nothing
    row = page.locator("#columns > :visible")
    row.get_by_label("Description").fill('"><b>金额')
    row.get_by_label("Type").fill("strnig")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Give a Hive type")).to_be_in_viewport()
    page.locator(":focus").fill(before.columns[287].type)
    page.get_by_role("button", name="Save").click()
    page.wait_for_url("**/tables/shop.dws_wide/")
    assert Table.objects.get().spec == before
    assert Column.objects.exclude(description="").get(name="c287").description == '"><b>金额'
    page.get_by_label("Find a column").fill("金额")
    expect(page.locator("#columns > :visible")).to_have_count(1)


def test_the_rule_form_offers_tables_and_columns_as_they_are_typed(page, visit, wide):
    visit("/rules/new/?table=shop.dws_wide")
    page.get_by_label("Kind").select_option("references")
    assert page.locator("#tables option").count() == 0
    page.get_by_label("Other table", exact=True).fill("wid")
    expect(page.locator("#tables option")).to_have_attribute("value", "shop.dws_wide")
    page.get_by_label("Other table", exact=True).fill("shop.dws_wide")
    for side, field, column in [("other", "other_columns", "c123"), ("own", "columns", "c287")]:
        part = page.locator(f"[data-side={side}]")
        part.get_by_label("Find a column").fill(column)
        part.get_by_role("button").click()
        expect(page.locator(f"[name={field}]")).to_have_value(column)
    assert page.evaluate("document.documentElement.scrollHeight") < 3000


def test_partitions_are_asked_for_once_they_are_scrolled_to(page, visit):
    store(shop(), "shop")
    with connect(Warehouse.objects.create(name="trial", url="embedded://")) as session:
        session.execute("create database shop")
        session.execute("create table shop.dwd_order (id string) partitioned by (dt string)")
        session.execute("alter table shop.dwd_order add partition (dt='2024-03-01')")
    asked = []
    page.on("request", lambda request: request.url.endswith("/partitions/") and asked.append(request))
    visit("/tables/shop.dwd_order/")
    expect(page.get_by_role("heading", name="shop.dwd_order")).to_be_visible()
    page.wait_for_load_state("networkidle")
    assert not asked
    page.keyboard.press("End")
    expect(page.locator("#partitions")).to_contain_text("dt=2024-03-01")
    expect(page.locator("#partitions .date")).to_have_count(1)
    assert len(asked) == 1


def test_a_date_is_never_broken_and_its_text_is_unchanged(page, visit):
    text = "<b>Since</b> " + " ".join(f"{'x' * n} 2024-03-01" for n in range(1, 30))
    Table.objects.create(name="shop.t", description=text)
    visit("/tables/shop.t/")
    expect(page.locator("p.name .date")).to_have_count(29)
    assert set(page.locator("p.name .date").evaluate_all(LINES)) == {1}
    assert page.locator("p.name").text_content() == text
