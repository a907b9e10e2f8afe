import pytest

from apps.catalog.models import Table
from apps.catalog.sensitivity.sight import Sight
from apps.checks import suggesting, tasks
from apps.checks.models import Errand, Rule
from apps.etl.importing import store
from lineage import repository
from tests.accounts.people import person

pytestmark = pytest.mark.usefixtures("lost_messages")
COLUMNS = "id int, status string, fee double, user_name string, c1 string, note string, place int, gone int"
ROWS = [
    (n, ["paid", "已退款"][n % 2], n / 2 if n else None, "Zed", f"1380000000{n % 2}", f"note{n}", n - 9, None)
    for n in range(40)
]


def accept_all(client, address):
    keys = client.get(address).context["everything"]
    client.post(address, {"accept": " ".join(keys)})
    return keys


def profile(client, table):
    address = f"/rules/suggestions/table/{table.name}/"
    client.post(address, {"profile": ""})
    tasks.run_errands()
    assert Errand.objects.last().error is None
    return address


def test_what_a_profile_suggests_passes_and_holds_no_personal_value(either, admin_client):
    table = either.create("t", COLUMNS)
    either.load("t", 1, [ROWS[0]])
    either.load("t", 2, ROWS)
    either.rules("t", "name: has rows, kind: nulls, columns: [c1, note, place, user_name], count: {max: 0}")
    address = profile(admin_client, table)
    found = admin_client.get(address).context["offer"].profile
    assert [(each.nulls, each.distinct, each.low, each.high, each.values) for each in found.columns] == [
        (0, 40, 0, 39, []),
        (0, 2, None, None, ["paid", "已退款"]),
        (1, 39, 0.5, 19.5, []),
        (0, 1, None, None, []),
        (0, 2, None, None, []),
        (0, 40, None, None, []),
        (0, 40, -9, 30, []),
        (40, 0, None, None, []),
    ]
    keys = accept_all(admin_client, address)
    admin_client.post(address, {"accept": " ".join(keys)})
    results = either.check("t", 2)
    assert list(results) == [
        *["has rows", "has rows 2", "one row for each id", "id is filled", "status is filled"],
        *["status is a known value", "fee is seldom NULL", "fee is not negative"],
    ]
    assert {outcome for outcome, _ in results.values()} == {"passed"}
    assert not Rule.objects.filter(blocking=True).exists()
    assert not admin_client.get(address).context["everything"]


def test_a_date_column_picks_the_latest_real_date(shop, admin_client):
    table = shop.create("t", "id int, day string", dated=False)
    shop.load("t", None, [(1, "2024-03-01"), (2, "2024-03-02 10:00"), (3, "202403021000"), (4, "9999-12-31")])
    shop.rules("t", "name: volume, kind: row_count, count: {min: 1}", head="date_column: day")
    found = admin_client.get(profile(admin_client, table)).context["offer"].profile
    assert (str(found.date), found.rows) == ("2024-03-02", 2)


def test_a_layer_gets_rules_from_lineage_with_no_warehouse(db, tmp_path, admin_client):
    (tmp_path / "load.sql").write_text("""
        create table ods_a (id int, city string);
        create table dws_copy (id int, city string);
        create table dws_city (city string, n bigint);
        create table ads_copy (id int, city string);
        insert overwrite table dws_copy select * from ods_a;
        insert overwrite table ads_copy select * from ods_a;
        insert overwrite table dws_city select city, count(1) from ods_a group by city;""")
    store(repository.read(tmp_path, "shop"), "etl")
    accept_all(admin_client, f"/rules/suggestions/layer/{Table.objects.get(name='shop.dws_copy').layer_id}/")
    assert [(rule.table.name, rule.definition.counted) for rule in Rule.objects.all()] == [
        ("shop.dws_city", {"kind": "duplicates", "columns": ["city"]}),
        ("shop.dws_copy", {"kind": "cross_table", "other": "shop.ods_a"}),
    ]
    left = [
        offer.table.name
        for offer in suggesting.offers(Table.objects.all(), Sight(person("viewer")))
        if offer.suggestions
    ]
    assert left == ["shop.ads_copy"]
