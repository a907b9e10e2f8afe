"""What each kind of rule counts, on the embedded warehouse and on Hive."""

from decimal import Decimal

import pytest

from apps.checks.models import Result
from apps.checks.results.samples import failing_rows
from tests.checks.shop import day

ZERO = "count: {min: 0, max: 0}"


def test_every_kind_in_a_few_scans(either):
    either.create("t", "k string, d string, s string, state string, fee int")
    either.create("other")
    either.load("t", 1, [("a", "x", "x", "idle", 1)] * 8)
    either.load(
        "t",
        8,
        [
            ("k", "d1", None, "idle", 1),
            ("k", "d1", None, "lost", 1),
            ("k", "d2", "s", None, 1),
            ("k", None, None, "$1", 2),
            ("m", None, None, "a;b", 2),
            ("m", "", "x", "idle", 3),
            ("z", "x", "", "idle", 3),
            (None, "x", "x", "idle", 3),
            (None, "x", "x", "idle", None),
        ],
    )
    either.load("other", 8, 12)
    in_list = "kind: value_range, columns: [state], must: \"$1 in ('idle','busy')\", where: fee = 1"
    quoted = "must: \"$1 not in ('$1', 'a;b', '--') -- ;)\""
    either.rules(
        "t",
        "name: rows, kind: row_count, week_over_week: {max: 12.5}",
        "name: no yesterday, kind: row_count, day_over_day: {max: 1}",
        f"name: keys, kind: duplicates, columns: [k], {ZERO}, week_over_week: {{min: -50}}",
        f"name: pairs, kind: duplicates, columns: [d, s], where: fee < 3, {ZERO}",
        f"name: nulls, kind: nulls, columns: [k, d], {ZERO}",
        f"name: empty, kind: nulls, columns: [k, d, fee], empty_is_null: true, {ZERO}",
        f"name: list, {in_list}, {ZERO}",
        f"name: lenient, {in_list}, allow_null: true, {ZERO}",
        f"name: quoted, kind: value_range, columns: [state], {quoted}, {ZERO}",
        f"name: lost, kind: cross_table, other: other, other_where: id > 0, {ZERO}",
        f"name: or, kind: cross_table, where: fee = 1 or fee = 2, other: other, other_where: id < 5, {ZERO}",
    )
    assert either.check("t", 8) == {
        "rows": ("passed", 9),
        "no yesterday": ("not_evaluated", 9),
        "keys": ("failed", 5),
        "pairs": ("failed", 2),
        "nulls": ("failed", 4),
        "empty": ("failed", 5),
        "list": ("failed", 2),
        "lenient": ("failed", 1),
        "quoted": ("failed", 3),
        "lost": ("failed", -2),
        "or": ("passed", 0),
    }
    assert len(either.sent) == (3 if either.on_hive else 2)  # there, `duplicates` have their own
    assert Result.objects.get(rule__name="keys").earlier == {"week_over_week": 7}
    assert {count for _, count in either.check("t", 20).values()} == {0}


def test_keys_and_sums_against_another_table(either):
    big = 2**62  # as doubles, it and the next are equal
    either.create("t", "id bigint, k string, fee decimal(20,2), rate double")
    either.create("other", "id bigint, code string, k string, fee decimal(20,2)")
    either.load("t", 1, [(1, "a", "1", 1)])
    either.load("other", 1, [(2, "2", "a", "3")])
    here = [(1, "a", "123456789012345678.01", 0.1), (1, "b", "0.01", 0.2), (2, "a", None, None)]
    either.load("t", 2, [*here, (None, "z", None, None), (big + 1, None, None, None)])
    there = [(1, "1", "a", "123456789012345678.00"), (1, "01", "a", "0.30"), (big, str(big), None, None)]
    either.load("other", 2, there)
    keys, sums = f"kind: references, other: other, {ZERO}", "kind: cross_sum, other: other"
    either.rules(
        "t",
        "name: rows, kind: row_count, count: {max: 5}",
        f"name: copies, kind: duplicates, columns: [id], {ZERO}",
        f"name: id, {keys}, columns: [id], day_over_day: {{max: 0}}",
        f"name: pair, {keys}, columns: [id, k]",
        f"name: text, {keys}, columns: [id], other_columns: [code], other_where: fee is null",
        f"name: fee, {sums}, columns: [fee], {ZERO}, day_over_day: {{max: 0}}",
        f"name: rate, {sums}, columns: [rate], other_columns: [fee], other_where: fee < 1, {ZERO}",
        f"name: none, {sums}, columns: [fee], where: id = 2, other_where: fee < 1, percent: {{min: -99}}",
    )
    assert either.check("t", 2) == {
        "rows": ("passed", 5),
        "copies": ("failed", 1),
        "id": ("failed", 2),
        "pair": ("failed", 2),
        "text": ("failed", 4),
        "fee": ("failed", Decimal("-0.28")),
        "rate": ("passed", 0),
        "none": ("failed", Decimal("-0.3")),
    }
    assert len(either.sent) == (4 if either.on_hive else 2)  # and so have `references`
    results = {result.rule.name: result for result in Result.objects.all()}
    assert [results[name].earlier["day_over_day"] for name in ("id", "fee")] == [1, -2]
    assert results["fee"].other_count == Decimal("123456789012345678.3")
    for name, rows in {"pair": [(1, "b"), (2, "a")], "copies": [(1, "a"), (1, "b")]}.items():
        assert sorted(failing_rows(results[name], either, columns=["id", "k"]).rows) == rows


def test_a_sum_that_cannot_be_exact_is_an_error(either):
    either.create("t", "n double")
    either.load("t", 1, [(1e25,), (1,)])
    rule = f"kind: cross_sum, columns: [n], other: t, other_where: n < 2, {ZERO}"
    either.rules("t", f"name: large, {rule}", f"name: small, {rule}, where: n < 2")
    assert either.check("t", 1) == {"large": ("error", None), "small": ("passed", 0)}


def test_a_broken_rule_takes_no_other_with_it(either):
    either.create("t")
    either.load("t", 1, 3)
    either.rules(
        "t",
        "name: rows, kind: row_count, count: {min: 3}",
        f"name: broken, kind: value_range, must: 'pmod(id) > 0', {ZERO}",
        f"name: keys, kind: duplicates, columns: [id], {ZERO}",
    )
    assert either.check("t", 1) == {"rows": ("passed", 3), "broken": ("error", None), "keys": ("passed", 0)}
    assert str(Result.objects.get(outcome="error").message).startswith("The query could not run")
    assert len(either.sent) == 2  # the first did not compile


def test_a_date_column_of_any_type(either):
    either.create("t", "a string, b timestamp, c int, d date, e bigint", dated=False)
    rows = [(f"2024-03-0{n}", f"2024-03-0{n} 23:59:59", 20240300 + n, f"2024-03-0{n}") for n in (1, 2, 2)]
    either.load("t", None, [(*row, row[2] * 10**6 + 235959) for row in rows])
    for column in "abcde":
        either.rules("t", "name: r, kind: row_count, day_over_day: {max: 100}", head=f"date_column: {column}")
        assert either.check("t", 2) == {"r": ("passed", 2)}
    assert either.check("t", 1) == {"r": ("not_evaluated", 1)}


@pytest.mark.services
@pytest.mark.parametrize("either", ["hive"], indirect=True)
class TestOnHive:
    def test_stale_statistics_are_ignored(self, either, tmp_path):
        either.create("t")
        either.session.execute(f"alter table t add partition (dt='{day(1)}') location 'file://{tmp_path}/p'")
        either.load("t", 1, 7)
        (tmp_path / "p" / "late").write_text("7\n")
        either.session.execute("set hive.compute.query.using.stats=true")
        assert either.session.execute(f"select count(1) from t where dt='{day(1)}'") == [(7,)]
        either.rules("t", "name: r, kind: row_count, count: {max: 7}")
        assert either.check("t", 1) == {"r": ("failed", 8)}

    def test_a_rule_that_fails_on_a_row_is_isolated_and_quotes_nothing(self, either):
        either.create("t", "phone string")
        either.load("t", 1, [("(13800000000",)])
        either.rules(
            "t",
            "name: rows, kind: row_count, count: {min: 1}",
            f"name: broken, kind: value_range, must: \"'x' rlike phone\", {ZERO}",
        )
        assert either.check("t", 1) == {"rows": ("passed", 1), "broken": ("error", None)}
        assert (
            str(Result.objects.get(outcome="error").message)
            == "The query failed while it was reading the rows."
        )

    def test_numeric_date_parts_of_a_table_that_was_never_imported(self, either):
        either.session.execute("create table t (id int) partitioned by (year int, month string, day int)")
        either.session.execute("insert into t partition (year=2024, month='3', day=1) values (1), (2)")
        either.rules("t", "name: r, kind: row_count, count: {min: 2}")
        assert either.check("t", 1) == {"r": ("passed", 2)}
