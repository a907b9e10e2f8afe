import pytest

from apps.accounts.models import AuditEntry
from apps.catalog.models import Column, Grant
from apps.checks.models import Result, Rule
from tests.accounts.people import person
from tests.checks.conftest import either, shop  # noqa: F401
from tests.checks.shop import day

PHONE = "13800001111"


@pytest.fixture
def steward(client, shop):  # noqa: F811
    shop.create("ods_user", "id int, phone string, town string")
    shop.load("ods_user", 1, [(None, PHONE, "Wuxi")])
    client.force_login(user := person("steward"))
    return user


def test_each_grant_opens_only_its_own_values(steward, shop, client, admin_client):  # noqa: F811
    shop.rules("ods_user", "name: ids, kind: nulls, columns: [id], count: {max: 0}")
    shop.check("ods_user", 1)
    addresses = ["/preview/shop.ods_user/", f"{Result.objects.get().get_absolute_url()}sample/"]

    def seen(client):
        pages = [client.post(each).text for each in addresses]
        return [[value for value in ("Wuxi", PHONE) if value in text] for text in pages]

    assert seen(client) == [[], []]
    assert seen(admin_client) == [["Wuxi"]] * 2
    admin_client.post("/grants/", {"user": "steward", "layer": "ODS"})
    assert seen(client) == [["Wuxi"]] * 2
    admin_client.post(
        "/grants/", {"user": "steward", "table": "ods_user", "column": "PHONE", "sensitive": "on"}
    )
    assert seen(client) == [["Wuxi", PHONE]] * 2
    admin_client.post(f"/grants/{Grant.objects.first().pk}/revoke/")
    assert seen(client) == [[PHONE]] * 2
    assert AuditEntry.objects.filter(verb="sampled", who="steward").count() == 6
    assert "Sensitive values too" in admin_client.get("/grants/").text


@pytest.mark.parametrize(
    "rule",
    [
        "kind: row_count, where: \"`PHONE` like '1%'\"",
        "kind: value_range, columns: [phone], must: $1 > 5",
        "kind: cross_table, other: ods_user, other_where: phone > 5",
        "kind: cross_sum, other: ods_user, columns: [id], other_columns: [phone]",
    ],
)
def test_a_rule_that_probes_it_needs_the_right(steward, client, rule):
    text = {"text": f"table: shop.ods_user\nrules:\n- {{name: probe, {rule}, count: {{max: 0}}}}"}
    assert "is sensitive" in client.post("/rules/import/", text).text
    Grant.objects.create(user=steward, sensitive=True)
    client.post("/rules/import/", text)
    assert Rule.objects.count() == 1


def test_the_form_is_refused_until_the_suggestion_is_dismissed(steward, client):
    form = {"name": "n", "kind": "row_count", "where": "phone > ''", "count_min": "1"}
    assert "is sensitive" in client.post("/rules/new/?table=shop.ods_user", form).text
    for address in ("/sensitive/", "/sensitive/of/shop.ods_user/"):
        assert "Suggested" in client.get(address).text
    client.post("/sensitive/", {"columns": [Column.objects.get(name="phone").pk], "verdict": "dismissed"})
    assert client.post("/rules/new/?table=shop.ods_user", form).status_code == 302


def test_a_sensitive_partition_key_is_hidden(steward, shop, client):  # noqa: F811
    shop.session.execute("create table calls (id int) partitioned by (phone string)")
    shop.session.execute(f"insert into calls partition (phone='{PHONE}') values (1)")
    shop.rules("calls", "name: any, kind: row_count, count: {min: 1}")
    text = client.get("/tables/shop.calls/partitions/").text
    assert "phone=" in text
    assert PHONE not in text


def test_a_report_charts_by_partition_or_date_column(either, admin_client):  # noqa: F811
    either.create("ads_parts", "id int, fee decimal(9,2)")
    either.load("ads_parts", 1, [(1, 1.5), (2, 2)])
    either.load("ads_parts", 2, [(3, 7)])
    either.create("ads_plain", "dt string, fee int", dated=False)
    either.load("ads_plain", None, [("2024-03-01", 3), ("2024-03-02", 7), ("9999-12-31", 1), (None, 2)])
    either.create("ads_timed", "dt bigint, fee int", dated=False)
    either.load("ads_timed", None, [(20240301000000, 1), (20240301235959, 3), (20240302080000, 7)])
    for name, series in [
        ("ads_parts", {"3": (None, 7), "2": (2, None), "1": (1.5, None)}),
        ("ads_plain", {"": (3, 7)}),
        ("ads_timed", {"Highest": (3, 7), "Lowest": (1, 7)}),
    ]:
        preview = admin_client.post(f"/preview/{either.database}.{name}/").context["preview"]
        assert preview.series == {label: {day(1): a, day(2): b} for label, (a, b) in series.items()}
        assert preview.rows
    either.session.execute("drop table ads_plain")
    assert "Try again" in admin_client.post(f"/preview/{either.database}.ads_plain/").text
