import datetime as dt

from apps.catalog.models import Layer, Table
from apps.checks.models import Result
from apps.runs.models import Readiness
from quality import health, rules
from tests.checks.conftest import shop  # noqa: F401
from tests.checks.shop import day

NOON = dt.datetime(2024, 3, 2, 12, tzinfo=dt.UTC)


def test_every_kind_of_rule_has_a_dimension():
    assert health.DIMENSION_OF.keys() >= rules.KINDS.keys()


def test_each_dimension_counts_the_same():
    table = health.of_table([("completeness", True)] * 3 + [("uniqueness", False)])
    assert table == health.Health(50, {"completeness": 100, "uniqueness": 0})


def test_being_on_time_is_not_being_checked():
    on_time = health.of_table([("timeliness", True)])
    assert on_time.score is None
    assert health.of_layer([on_time, health.of_table([("validity", False)])]).score == 0


def test_the_pages_score_results_and_slas(shop, admin_client):  # noqa: F811
    for name in ("ods_a", "ods_b"):
        shop.create(name)
    Table.objects.update(layer=Layer.objects.get_or_create(name="ODS", defaults={"position": 0})[0])
    shop.rules(
        "ods_a",
        "name: some, kind: row_count, count: {min: 1}",
        "name: no baseline, kind: row_count, week_over_week: {max: 5}",
        "name: unique, kind: duplicates, columns: [id], count: {max: 0}",
    )
    for number, rows in ((1, [(1,), (2,)]), (2, [(1,), (1,)])):
        shop.load("ods_a", number, rows)
        shop.check("ods_a", number)
    Readiness.objects.create(table=shop.table("ods_a"), date=day(2), due_at=NOON, on_time=False)

    shown = admin_client.get("/health/").context
    assert [(row.name, row.health.score) for row in shown["page"]] == [("shop.ods_a", 100 / 3)]
    assert [(row.name, row.health.score, row.checked, row.tables) for row in shown["layers"]] == [
        ("ODS", 100 / 3, 1, 2)
    ]
    assert [point.value for point in shown["chart"].points][-3:] == [None, 100, 33.3]
    assert admin_client.get("/health/?date=2024-03-01&layer=ODS").context["page"][0].health.score == 100
    assert admin_client.get("/health/?date=0001-01-01").status_code == 200
    assert ">33<" in admin_client.get("/health/of-table/shop.ods_a/").text
    assert "Unchecked" in admin_client.get("/health/of-table/shop.ods_b/").text


def test_a_table_does_not_look_fine_while_rules_are_not_evaluated(shop, admin_client):  # noqa: F811
    def header():
        return admin_client.get("/health/of-table/shop.ods_a/").text.partition("card-body")[0]

    shop.create("ods_a")
    shop.rules(
        "ods_a",
        "name: some, kind: row_count, count: {min: 1}",
        "name: no baseline, kind: row_count, week_over_week: {max: 5}",
    )
    for number in (1, 2):
        shop.load("ods_a", number, [(1,)])
        shop.check("ods_a", number)
    assert ('state-grey">100<' in header(), "1 rule not evaluated" in header()) == (True, True)
    Result.objects.filter(date=day(2)).update(outcome="not_evaluated")
    assert [words in header() for words in ("Unchecked", "2 rules not evaluated", str(day(2)))] == [True] * 3
    assert "2 rules not evaluated" in admin_client.get("/health/").text
