"""Trials, the SQL of an unsaved rule, and samples."""

import pytest

from apps.alerts.models import Incident
from apps.checks.models import DateColumn, Result, Rule
from apps.checks.results.samples import failing_rows
from apps.checks.rules.edits import draft
from apps.checks.rules.tables import TableFinder
from apps.checks.rules.trials import sql_of, trial
from lineage.messages import InputError
from quality.rules import define
from tests.checks.shop import day


def unsaved(table, date_column=None, **written):
    return draft(table, define({"name": "r", "kind": "row_count", **written}), TableFinder(), date_column)


def test_a_trial_judges_many_dates_in_one_scan_and_stores_nothing(shop):
    table = shop.create("t")
    for number, rows in [(1, 10), (2, 11), (3, 20)]:
        shop.load("t", number, rows)
    results = trial(unsaved(table, day_over_day={"min": -10, "max": 10}), map(day, [4, 3, 2, 1]), shop)
    assert [(each.outcome, each.count, each.limits) for each in results[:2]] == [
        ("not_evaluated", 10, (None, None)),
        ("passed", 11, (9, 11)),
    ]
    assert [(each.outcome, each.count) for each in results[2:]] == [("failed", 20), ("failed", 0)]
    assert len(shop.sent) == 1
    assert not any(model.objects.exists() for model in (Rule, Result, Incident))


def test_a_trial_of_a_date_column_and_of_a_table_outside_the_catalog(shop):
    table = shop.create("t", "id int, d string", dated=False)
    shop.load("t", None, [(1, "2024-03-01"), (2, "2024-03-02")])
    shop.session.execute("create table other as select 1 as id")
    rule = unsaved(table, "d", kind="references", columns="id", other="other", count={"max": 0})
    results = trial(rule, [day(1), day(2)], shop)
    assert [each.count for each in results] == [0, 1], results[0].message
    assert not DateColumn.objects.exists()
    assert not hasattr(table, "date_column")


def test_an_undated_table_is_tried_on_one_date(shop):
    table = shop.create("t", dated=False)
    shop.load("t", None, 3)
    results = trial(unsaved(table, count={"min": 1}), [day(1), day(2)], shop)
    assert [(each.outcome, each.count) for each in results] == [("not_evaluated", None), ("passed", 3)]


def test_the_sql_of_an_unsaved_rule_needs_no_warehouse(shop):
    table = shop.create("t")
    shop.load("t", 1, 5)
    assert shop.session.execute(sql_of(unsaved(table, where="id > 1", count={"min": 1}), day(1))) == [(3,)]


def test_a_sample_is_capped_and_shows_what_was_counted_then(shop):
    shop.create("t")
    shop.load("t", 1, 200)
    rule = "name: r, kind: value_range, must: id < 0, count: {max: 0}"
    shop.rules("t", rule, "name: n, kind: row_count, count: {max: 0}")
    shop.check("t", 1)
    shop.rules("t", rule.replace("id < 0", "id >= 0"))
    result = Result.objects.get(rule__name="r")
    assert [len(failing_rows(result, shop, limit).rows) for limit in (3, 1000)] == [3, 100]
    with pytest.raises(InputError, match="not about particular rows"):
        failing_rows(Result.objects.get(rule__name="n"), shop)
