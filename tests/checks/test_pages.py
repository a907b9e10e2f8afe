import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.catalog.definitions import define
from apps.catalog.models import Grant, Table
from apps.checks import tasks
from apps.checks.models import Result, Rule
from apps.warehouses.session import SqlError
from tests.accounts.people import person
from tests.etl import repositories

FORM = {"name": "fees", "kind": "value_range", "columns": "ID", "must": "$1 > 0", "percent_max": "0.5"}
NEW = "/rules/new/?table=shop.t"


@pytest.fixture
def failed(shop):
    shop.create("t")
    shop.load("t", 1, 3)
    shop.rules("t", "name: <b>volume, kind: row_count, count: {min: 4}, day_over_day: {max: 5}")
    shop.check("t", 1)
    return Result.objects.get()


def test_every_page_needs_a_login_and_keeps_text_as_text(failed, client, admin_client):
    rule = failed.rule.get_absolute_url()
    for address in [
        *["/rules/", "/rules/?q=VOL", "/rules/of-table/shop.t/", f"/rules/of-incident/{failed.incident_id}/"],
        *[rule, f"{rule}edit/", f"{rule}delete/", failed.get_absolute_url()],
    ]:
        assert client.get(address).status_code in (302, 401, 403)
        text = admin_client.get(address).text
        assert "&lt;b&gt;volume" in text
        assert "<b>volume" not in text


def test_the_list_takes_no_query_a_rule(failed, shop, admin_client, django_assert_num_queries):
    with CaptureQueriesContext(connection) as queries:
        admin_client.get("/rules/")
    for_one = len(queries)
    shop.rules("t", *(f"name: r{n}, kind: row_count, count: {{min: 1}}" for n in range(5)))
    shop.check("t", 1)
    with django_assert_num_queries(for_one):
        admin_client.get("/rules/")


def test_make_edit_and_delete_a_rule(shop, admin_client):
    shop.create("t")
    address = admin_client.post(NEW, {**FORM, "other": "left.over", "count_min": "0"}).url
    written = {"name": "fees", "kind": "value_range", "columns": ["id"], "must": "$1 > 0"}
    assert Rule.objects.get().written == {**written, "count": {"min": 0}, "percent": {"max": 0.5}}
    assert admin_client.get(f"{address}edit/").context["form"].initial["count_min"] == 0
    admin_client.post(f"{address}edit/", {**FORM, "blocking": "on"})
    assert Rule.objects.get().written == {**written, "percent": {"max": 0.5}, "blocking": True}
    admin_client.post(f"{address}delete/")
    assert not Rule.objects.exists()


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"must": "$2 > 0"}, "must"),
        ({"must": ""}, "must"),
        ({"columns": "fee"}, "columns"),
        ({"percent_max": ""}, "count_min"),
        ({"percent_min": "9"}, "percent_min"),
        ({"name": "<b>volume"}, "name"),
        ({"date_column": "day"}, "date_column"),
        ({"kind": "cross_table", "other": "nowhere"}, "other"),
    ],
)
def test_a_mistake_is_shown_at_its_field(failed, admin_client, change, field):
    assert list(admin_client.post(NEW, FORM | change).context["form"].errors) == [field]
    assert Rule.objects.count() == 1


def test_check_now_leads_to_the_new_result(failed, shop, admin_client, lost_messages):
    address = admin_client.post(f"{failed.rule.get_absolute_url()}check/", {"date": "2024-03-01"}).url
    assert address in admin_client.get(failed.rule.get_absolute_url()).text
    shop.load("t", 1, 5)
    tasks.run_background_queries()
    assert admin_client.get(address, follow=True).context["result"].count == 5
    assert "Checked again" in admin_client.get(f"/rules/of-incident/{failed.incident_id}/").text


def test_export_and_import(failed, admin_client):
    exported = admin_client.get("/rules/export/").content
    admin_client.post("/rules/import/", {"file": SimpleUploadedFile("r.yaml", exported.replace(b"<b>", b""))})
    assert [rule.name for rule in Rule.objects.all()] == ["<b>volume", "volume"]
    assert (
        "Pasted text:2: Unknown key" in admin_client.post("/rules/import/", {"text": "table: t\nx: 1"}).text
    )


def test_the_api(failed, shop, client, admin_client):
    shop.check("t", 1)
    assert client.get("/api/v1/results/").status_code in (401, 403)
    (rule,) = admin_client.get("/api/v1/rules/?table=shop.t").json()["results"]
    assert rule["definition"]["count"] == {"min": 4}
    assert admin_client.get(f"/api/v1/results/?rule_id={rule['id']}").json()["count"] == 2
    (result,) = admin_client.get("/api/v1/results/?current=true&date=2024-03-01").json()["results"]
    assert (result["outcome"], result["count"], result["incident"]) == ("failed", 3, failed.incident_id)


@pytest.mark.services
def test_the_form_follows_the_kind_and_offers_the_columns(page, live_server, client, admin_user):
    define([(Table(name="shop.t"), repositories.table("shop.t", "id", "fee"))])
    client.force_login(admin_user)
    page.context.add_cookies(
        [{"name": "sessionid", "value": client.session.session_key, "url": live_server.url}]
    )
    page.goto(live_server.url + NEW)
    assert not page.is_visible("#id_columns")
    page.fill("#id_name", "keys")
    page.select_option("#id_kind", "duplicates")
    page.click("[data-column=fee]")
    page.click("[data-column=id]")
    page.wait_for_selector("code:has-text('`fee`, `id`')")
    page.click("button:text('Save')")
    page.wait_for_selector("text=Check now")
    assert Rule.objects.get().definition.columns == ["fee", "id"]


def test_an_error_that_may_quote_a_row_needs_a_grant_on_all_that_was_read(shop, client, monkeypatch):
    def execute(sql, watch=None):
        if sql.startswith("select") and not sql.endswith("limit 0"):
            raise SqlError('Hive Runtime Error while processing row {"town":"Wuxi"}')
        return []

    def seen():
        pages = [each.get_absolute_url() for each in (result.rule, result, result.incident)]
        return {"Wuxi" in client.get(page).text for page in pages}

    here, there = shop.create("here", "id int, town string"), shop.create("there")
    shop.rules("here", "name: r, kind: references, columns: [id], other: there, count: {max: 0}")
    monkeypatch.setattr(shop, "execute", execute)
    shop.check("here", 1)
    result = Result.objects.get(rule__name="r")
    client.force_login(user := person("steward"))
    for table, column in [(here, "id"), (here, "dt"), (here, "town"), (there, "")]:
        assert seen() == {False}
        Grant.objects.create(user=user, table=shop.table(table.name.removeprefix("shop.")), column=column)
    assert seen() == {True}
