"""Rules of the kind `metric`, and verdicts on values."""

from decimal import Decimal

import pytest
from django.utils import timezone

from apps.alerts.models import Entry
from apps.checks.models import Result, Rule
from apps.checks.results.store import record
from apps.checks.rules.files import export_rules, import_rules
from apps.governance.health import last_checked
from lineage.messages import InputError
from tests.checks.shop import day


def latest(name):
    return Result.objects.current().filter(rule__name=name).first()


@pytest.mark.parametrize(
    "value",
    [
        *["n", "1", "sum(n) + n", "sum(max(n))", "sum(n) over ()", "sum(n), sum(n)", "sum(n) as total"],
        *["sum(nope)", "(select 1)", "max(reflect('java.lang.Math', 'abs', n))", "count()"],
    ],
)
def test_what_is_not_one_figure_is_refused(shop, value):
    shop.create("t", "n int")
    with pytest.raises(InputError, match=r"rules\.yaml:4"):
        shop.rules("t", f'name: m, kind: metric, value: "{value}", count: {{min: 0}}')


def test_metrics_and_queries_equal_plain_python(either):
    rows = [(1, "a", "10.25", 0.0031), (2, "a", "0.10", None), (3, "b", None, None), (3, None, "4.00", None)]
    either.create("t", "id int, k string, m decimal(18,2), d double")
    either.load("t", 1, rows[:2])
    either.load("t", 2, rows)
    money = [Decimal(row[2]) for row in rows if row[2]]
    expected = {
        "value: sum(m), day_over_day: {max: 30}": ("failed", sum(money)),
        "value: avg(id), count: {min: 2.25}": ("passed", Decimal(sum(row[0] for row in rows)) / len(rows)),
        "value: count(distinct id), where: id > 1, count: {min: 2}": (
            "passed",
            len({r[0] for r in rows[1:]}),
        ),
        "value: count(m) / count(*), count: {min: 0.8}": ("failed", Decimal(len(money)) / len(rows)),
        "value: max(d), count: {min: 0.0031, max: 0.0031}": ("passed", Decimal("0.0031")),
        "value: sum(m), where: id > 9, count: {min: -1}": ("failed", None),
        "value: sum(m), where: id > 9, count: {max: 1}": ("not_evaluated", None),
    }
    either.rules("t", *(f"name: r{n}, kind: metric, {rule}" for n, rule in enumerate(expected)))
    assert list(either.check("t", 2).values()) == list(expected.values())
    assert len(either.sent) == (2 if either.on_hive else 1)  # there, `distinct` has its own

    query = (
        "select a.id, b.id from t a join t b on a.id = b.id where a.dt = '${date}' and b.dt = '${date-1d}'"
    )
    either.rules(
        "t",
        "name: rows, kind: metric, value: count(*), day_over_day: {min: -100}",
        f'name: pairs, kind: sql, query: "{query}", count: {{max: 0}}',
    )
    Rule.objects.exclude(name__in=["r0", "rows", "pairs"]).delete()
    assert either.check("t", 2)["pairs"] == ("failed", sum(a[0] == b[0] for a in rows for b in rows[:2]))
    assert either.check("t", 3) == {
        "r0": ("not_evaluated", None),
        "rows": ("passed", 0),
        "pairs": ("passed", 0),
    }


def test_null_breaks_any_min_until_the_bound_goes(shop, admin_client):
    shop.create("t")
    bounds = ["count: {min: 0}", "percent: {min: 0}", "day_over_day: {min: -30}", "learned: true"]
    shop.rules("t", *(f"name: r{n}, kind: metric, value: sum(id), {each}" for n, each in enumerate(bounds)))
    assert set(shop.check("t", 1).values()) == {("failed", None)}
    assert "The value is NULL" in admin_client.get(latest("r0").get_absolute_url()).text
    shop.rules("t", "name: r0, kind: metric, value: sum(id), count: {max: 0}")
    assert latest("r0").outcome == "not_evaluated"


@pytest.mark.parametrize(
    ("value", "usual", "count", "outcome", "band"),
    [
        ("avg(id)", "0.03", "0.5", "failed", "0.027 … 0.033"),
        ("avg(id)", "0.03", "0.0301234", "passed", "0.027 … 0.033"),
        ("sum(id)", "0.03", "0", "failed", "0.027 … 0.033"),
        ("count(id) / count(*)", 1, "0", "failed", "0.9 … 1.1"),
        ("avg(id)", 0, "0.01", "failed", "0"),
        ("count(distinct id)", 3, "4", "passed", "-1 … 7"),
    ],
)
def test_a_learned_bound_fits_the_size_of_the_metric(shop, value, usual, count, outcome, band):
    table = shop.create("t")
    shop.rules("t", f"name: m, kind: metric, value: {value}, learned: true")
    earlier = {f"learned_{back}": Decimal(usual) if isinstance(usual, str) else usual for back in range(1, 5)}
    result = Result(rule=Rule.objects.get(), date=day(1), count=Decimal(count), rows=9, earlier=earlier)
    record(table, [result], timezone.now())
    assert latest("m").outcome == outcome
    assert str(latest("m").message) == f"The value is {count}; usual for this weekday: {band}."


def test_text_is_an_error_that_does_not_show_it(shop):
    shop.create("t", "word string")
    shop.load("t", 1, [("Alice",)])
    shop.rules("t", "name: m, kind: metric, value: max(word), count: {min: 0}")
    assert shop.check("t", 1) == {"m": ("error", None)}
    assert str(latest("m").message) == "The metric's value is not a number."


def test_new_kinds_are_exported_and_imported_and_a_description_changes_no_result(shop):
    shop.create("t")
    shop.rules(
        "t",
        "name: m, kind: metric, value: count(*), count: {min: 0}",
        "name: q, kind: sql, query: \"select id\\nfrom t where dt = '${date}'\", count: {max: 0}",
    )
    shop.check("t", 1)
    shop.rules("t", "name: m, description: 成交额, kind: metric, value: count(*), count: {min: 0}")
    assert not latest("m").outdated
    written, text = [rule.written for rule in Rule.objects.all()], export_rules(Rule.objects.all())
    Rule.objects.all().delete()
    import_rules({"rules.yaml": text.encode()})
    assert [rule.written for rule in Rule.objects.all()] == written
    assert written[0]["description"] == "成交额"


def test_allow_null_does_not_excuse_text_that_is_no_number(either):
    either.create("t", "amount string")
    either.load("t", 1, [("1",), ("abc",), ("",), ("-1",), (None,)])
    either.rules(
        "t",
        "name: a, kind: value_range, columns: [amount], must: $1 >= 0, allow_null: true, count: {max: 0}",
        "name: b, kind: value_range, must: amount >= 0, allow_null: true, count: {max: 0}",
    )
    assert either.check("t", 1) == {"a": ("failed", 3), "b": ("failed", 3)}


def test_losing_every_row_fails_a_percent_and_holds(shop):
    shop.create("t")
    shop.create("u")
    shop.load("u", 1, 5)
    shop.rules("t", "name: r, kind: cross_table, other: u, percent: {min: -10}, blocking: true")
    assert shop.check("t", 1) == {"r": ("failed", -5)}
    assert str(Result.objects.holding().get().message) == "There are no rows here, and 5 in the other table."
    assert shop.check("t", 2) == {"r": ("not_evaluated", 0)}


def test_both_sums_are_shown_and_their_percentage_is_not_of_rows(shop, admin_client):
    for name, count in [("t", 4), ("u", 5)]:
        shop.create(name)
        shop.load(name, 1, count)
    shop.rules("t", "name: r, kind: cross_sum, columns: [id], other: u, percent: {min: -10}")
    shop.check("t", 1)
    page = admin_client.get(latest("r").get_absolute_url()).text
    assert "Sum here: 6. Sum in the other table: 10." in page
    assert "Percent of the other" in page
    assert "Percent of rows" not in page


def test_a_future_date_is_refused_and_a_stored_one_is_not_the_latest(shop, admin_client, lost_messages):
    table = shop.create("t")
    shop.rules("t", "name: r, kind: row_count, count: {min: 1}")
    rule, future = Rule.objects.get(), timezone.localdate().replace(year=9999, day=1)
    page = admin_client.post(f"{rule.get_absolute_url()}check/", {"date": future}, follow=True)
    assert "is in the future" in page.text
    assert not table.background_queries.exists()
    shop.check("t", 1)
    Result.objects.create(rule=rule, date=future, outcome="failed", message=latest("r").message)
    assert last_checked([table]) == day(1)
    assert admin_client.get("/rules/").context["rows"][0][1].date == day(1)
    assert admin_client.get(rule.get_absolute_url()).context["date"] == day(1)


@pytest.mark.parametrize(
    ("profit", "outcome", "change"),
    [(-200, "failed", "-100%"), (-120, "passed", "-20%"), (50, "passed", "+150%")],
)
def test_a_metric_below_zero_falls_when_it_gets_lower(shop, profit, outcome, change):
    shop.create("t")
    shop.load("t", 1, [(-100,)])
    shop.load("t", 2, [(profit,)])
    shop.rules("t", "name: m, kind: metric, value: sum(id), day_over_day: {min: -30}")
    assert shop.check("t", 2) == {"m": (outcome, profit)}
    assert f"changed by {change} from" in str(latest("m").message)
    assert latest("m").limits == (-130, None)


def test_an_earlier_value_that_is_no_number_is_only_a_missing_baseline(shop):
    shop.create("t", "word string")
    shop.load("t", 1, [("n/a",)])
    shop.load("t", 2, [("7",)])
    shop.rules("t", "name: m, kind: metric, value: max(word), day_over_day: {max: 30}")
    assert shop.check("t", 2) == {"m": ("not_evaluated", 7)}


def test_a_null_shows_too_that_a_table_with_no_dates_has_moved_on(shop):
    shop.create("t", dated=False)
    shop.rules("t", "name: m, kind: metric, value: sum(id), count: {min: 1}")
    shop.load("t", None, 3)
    shop.check("t", 1)
    shop.load("t", None, 0)
    assert shop.check("t", 2) == {"m": ("failed", None)}
    assert shop.check("t", 1) == {"m": ("passed", 3)}


def test_removing_the_bound_that_a_null_broke_repairs_nothing(shop):
    shop.create("t")
    shop.rules("t", "name: m, kind: metric, value: sum(id), count: {min: 1}")
    shop.check("t", 1)
    shop.rules("t", "name: m, kind: metric, value: sum(id), count: {max: 9}")
    assert "the rule, or what it compares with" in str(Entry.objects.latest("pk").what)
