import datetime as dt
from itertools import pairwise
from uuid import uuid4

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from apps.catalog.models import Table as StoredTable
from apps.etl.models import Job
from apps.runs.models import Plan, Run
from apps.warehouses.models import Warehouse
from lineage.model import Table
from tests.etl.graph.shop import MARKUP, edge, store_edges, store_shop
from tests.pages import tour

pytestmark = pytest.mark.services

LIT = "rows => rows.map((row) => `${row.parentNode.dataset.card}.${row.dataset.row}`)"
# Every point, a few pixels apart along every line, that lies inside a card.
UNDER_CARDS = """() => {
  const cards = [...document.querySelectorAll(".table-card")].map((card) => card.getBoundingClientRect());
  return [...document.querySelectorAll(".line .stroke")]
    .flatMap((line) => Array.from({ length: line.getTotalLength() / 12 }, (_, n) =>
      line.getPointAtLength(12 * n).matrixTransform(line.getScreenCTM())))
    .filter(({ x, y }) => cards.some((c) => x > c.left + 1 && x < c.right - 1 && y > c.top && y < c.bottom));
}"""
# What is cut off, arrowheads that something covers, lines that end in one place, and the smallest text.
GEOMETRY = """() => {
  const boxes = (selector) => [...stage.querySelectorAll(selector)].map((one) => one.getBoundingClientRect());
  const frame = stage.parentNode.getBoundingClientRect();
  const inside = (b) => b.left >= Math.max(0, frame.left) && b.right <= Math.min(innerWidth, frame.right)
    && b.top >= frame.top && b.bottom <= frame.bottom;
  const meet = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom && b.top < a.bottom;
  const [heads, covers] = [boxes(".arrowhead"), boxes(".table-card, .expander, .table-state")];
  const sizes = [...stage.querySelectorAll(".table-card *")].map((each) => getComputedStyle(each).fontSize);
  return {
    cut: boxes(".table-card, .stroke").filter((each) => !inside(each)).length,
    covered: heads.filter((head) => covers.some((each) => meet(head, each))).length,
    merged: heads.length - new Set(heads.map((head) => `${head.x} ${head.y}`)).size,
    text: Math.min(...sizes.map(parseFloat)) * new DOMMatrix(getComputedStyle(stage).transform).a,
  };
}"""


def assert_whole_and_legible(page, smallest_text=11):
    expect(page.locator(tour.LOADING)).to_have_count(0, timeout=60_000)
    page.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
    found = page.evaluate(GEOMETRY)
    assert found.pop("text") >= smallest_text
    assert found == {"cut": 0, "covered": 0, "merged": 0}
    assert page.evaluate(UNDER_CARDS) == []


@pytest.fixture
def visit(page, live_server, client, django_user_model):
    client.force_login(django_user_model.objects.create(username="steward"))
    cookies = [
        {"name": name, "value": each.value, "url": live_server.url} for name, each in client.cookies.items()
    ]
    page.context.add_cookies(cookies)
    return lambda query: page.goto(f"{live_server.url}/lineage/{query}")


def test_clicking_a_column_lights_its_path_and_tells_its_steps(page, visit):
    store_shop()
    visit("?table=shop.dwd_order")
    expect(page.locator(".table-card")).to_have_count(6)

    page.click("[data-row=fee]")
    steps = page.locator(".path-step")
    expect(steps.locator("code")).to_have_text(
        ["price - discount", "sum(fee)", "fee > 100", "old.total + amount", f"nvl(total, '{MARKUP}')"]
    )
    assert page.url.endswith("?table=shop.dwd_order&column=fee")
    assert page.locator(".column.lit").evaluate_all(LIT) == [
        "shop.ods_order.price",
        "shop.ods_order.discount",
        "shop.dwd_order.fee",
        "shop.dws_sales.amount",
        "shop.dwt_user.total",
        "shop.ads_top.total",
    ]
    expect(page.locator(".line.lit.direct")).to_have_count(5)
    expect(page.locator(".line.lit.indirect")).to_have_count(1)
    expect(steps.first).to_contain_text("dwd_order.sh:5")
    expect(page.locator("main img")).to_have_count(0)
    assert_whole_and_legible(page)

    page.go_back()
    expect(steps.first).to_be_hidden()
    assert_whole_and_legible(page)
    page.get_by_label("Expand downstream: 1 hidden").press("Enter")
    expect(page.locator(".table-card")).to_have_count(7)
    expect(page.locator("[data-card='shop.dwt_user'] .title")).to_be_focused()

    page.get_by_role("combobox").fill("sales.amount")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("shop.dws_sales.amount")


def test_lines_go_around_cards_that_stand_in_layer_order(page, visit):
    pairs = "ods_a>dwd_a dwd_a>dws_a dws_a>ads_a ods_a>ads_a ads_a>dwd_a dwd_a>dwd_b dwd_b>dwd_a dwd_b>tmp"
    store_edges([edge(*(f"{name}.x" for name in pair.split(">"))) for pair in pairs.split()])
    visit("?open=shop.dws_a")
    expect(page.locator(".band")).to_have_text(["ODS", "DWD", "No layer", "DWS", "ADS"])
    expect(page.locator(".line")).to_have_count(8)
    assert_whole_and_legible(page)

    page.locator(".line .target").first.dispatch_event("pointerover")
    expect(page.locator("#tip")).to_have_text("ads_a → dwd_a")
    expect(page.locator(".table-card.emphasised .title")).to_have_text(["dwd_a", "ads_a"])


def test_a_long_path_opens_whole_on_a_desktop_and_a_phone(page, visit):
    layers = ["ods"] * 2 + ["dwd"] * 4 + ["dws"] * 3 + ["dwt", "ads", "ads"]
    ends = [f"{layer}_orders_of_the_day_{n}.paid_amount" for n, layer in enumerate(layers)]
    store_edges([edge(*pair) for pair in [*pairwise(ends), (ends[0], ends[-1]), (ends[2], ends[-1])]])
    page.set_viewport_size(tour.DESKTOP)
    visit("?table=shop.ods_orders_of_the_day_0&column=paid_amount")
    expect(page.locator(".table-card")).to_have_count(12)
    assert_whole_and_legible(page)

    page.set_viewport_size(tour.PHONE)
    expect(page.locator(".stacked .table-card")).to_have_count(12)
    assert_whole_and_legible(page)


def test_a_large_warehouse_opens_on_groups_with_their_states(page, visit):
    store_edges([edge(f"ods_{n}.id", f"dwd_{n}.id") for n in range(21)])
    StoredTable.objects.filter(name__endswith="0").update(subject_area=MARKUP)
    job, date = Job.objects.get(name="dwd_10"), dt.date(2024, 3, 1)
    plan = Plan.objects.create(
        key=uuid4(),
        started_at=timezone.now(),
        warehouse=Warehouse.objects.create(name="main"),
        first=date,
        last=date,
    )
    run = Run.objects.create(
        plan=plan, action="load", job=job, table=job.writes.get(), date=date, state="failed"
    )
    page.set_viewport_size(tour.DESKTOP)
    visit("")
    group = page.locator(".group[data-state=failed]")
    expect(group.get_by_role("link", name="Failed 1")).to_have_attribute("href", run.get_absolute_url())

    group.get_by_role("link", name=MARKUP).press("Enter")
    expect(group.locator(".member")).to_have_text(["0", "10", "20"])
    expect(group.locator(".title")).to_be_focused()
    assert_whole_and_legible(page)
    assert list(tour.faults(page)) == []

    page.get_by_label("The date before").click()
    expect(group).to_have_count(0)
    expect(page.locator("#state-key")).to_have_text("This date has no runs.")
    page.get_by_role("combobox").fill("id")
    page.get_by_role("option", name="34 more").click()
    expect(page.get_by_role("option")).to_have_count(42)
    page.keyboard.press("Enter")
    expect(page.locator(".path-step")).to_have_count(1)
    assert page.url.endswith("&column=id&date=2024-02-29")

    page.evaluate(
        "history.pushState(null, '', '?view=list&date=2024-02-30'); dispatchEvent(new Event('popstate'))"
    )
    page.get_by_role("link", name="Show the latest date").click()
    expect(page.locator("#list li").first).to_have_text("shop.dwd_10Failed")


def test_a_path_runs_from_a_source_system_to_an_export(page, visit):
    pairs = "orders.x>tmp.x tmp.x>ods_a.x ods_a.x>ads_a.x ads_a.x>ads_report"
    outside = [Table("shop.orders", "source"), Table("shop.ads_report", "export")]
    store_edges([edge(*pair.split(">")) for pair in pairs.split()], outside)
    visit("?table=shop.ods_a&column=x")
    expect(page.locator(".band")).to_have_text(["Source", "No layer", "ODS", "ADS", "Export"])
    expect(page.locator(".line.lit.direct")).to_have_count(4)

    page.get_by_role("link", name="Impact").click()
    page.get_by_role("link", name="Diagram").click()
    expect(page.locator(".band")).to_have_text(["ODS", "ADS", "Export"])


def test_a_table_with_500_readers_stays_legible(page, visit):
    store_edges([edge("dim_user.id", f"dwd_{n}.user_id") for n in range(500)])
    page.set_viewport_size(tour.DESKTOP)
    visit("?table=shop.dim_user")
    expect(page.locator(".table-card")).to_have_count(16)
    expect(page.get_by_label("Expand downstream: 485 hidden")).to_be_in_viewport()
    assert_whole_and_legible(page, smallest_text=9)
    page.get_by_role("link", name="List them all").click()
    expect(page.get_by_role("heading", name="Downstream")).to_contain_text("500")

    visit("?table=shop.dim_user&column=id")
    expect(page.locator("#notice")).to_contain_text("60 of the 501 tables")
    expect(page.locator(".column[aria-current]")).to_be_in_viewport()
    assert_whole_and_legible(page, smallest_text=9)


def test_a_table_with_1000_columns_stays_legible(page, visit, live_server):
    store_edges([edge("dwd_visit.kind", f"dws_wide.c{n}") for n in range(1000)])
    page.set_viewport_size(tour.DESKTOP)
    visit("?table=shop.dws_wide")
    card = page.locator("[data-card='shop.dws_wide']")
    expect(card.locator(".column")).to_have_count(14)
    page.get_by_role("button", name="Find among 1000 columns").click()
    page.keyboard.type("c987")
    page.keyboard.press("Enter")
    expect(page.locator("[data-row=c987][aria-current]")).to_be_in_viewport()

    page.click("[data-row=kind]")
    assert_whole_and_legible(page)
    expect(card).to_contain_text("986 more on this path")
    expect(page.locator(".line")).to_have_count(15)

    page.goto(f"{live_server.url}/tables/shop.dws_wide/")
    page.get_by_label("Find a column").fill("C987")
    expect(page.locator(".column-entries > li:visible")).to_have_text(["c987"])


def test_on_a_phone_a_tall_card_and_its_layer_are_in_sight(page, visit):
    edges = [edge(f"dws_wide.c{n}", f"dws_{n % 40}.c{n}") for n in range(200)]
    store_edges(edges + [edge(f"dws_{n}.c{n}", f"dws_{n + 1}.c{n}") for n in range(5)])
    page.set_viewport_size({"width": 390, "height": 800})
    visit("?table=shop.dws_wide")
    page.get_by_role("button", name="Find among 200 columns").click(trial=True)  # nothing covers it
    expect(page.locator("[data-card='shop.dws_wide']")).to_be_in_viewport(ratio=0.99)
    expect(page.locator(".band b")).to_be_in_viewport(ratio=0.99)


def test_typing_drops_the_search_for_the_earlier_text(page, visit):
    """Its answer would select a match, and Enter would follow that."""
    store_edges([edge("dwd_visit.kind", f"dws_wide.c{n}") for n in range(100)])
    visit("?table=shop.dws_wide")
    page.route("**/search/**", lambda route: None)  # a slow server
    with page.expect_request("**/search/**"):
        page.get_by_role("button", name="Find among 100 columns").click()
    page.evaluate("() => { window.setTimeout = () => 0; }")  # so that no later search replaces it
    with page.expect_event("requestfailed", timeout=5000):
        page.keyboard.type("c9")
