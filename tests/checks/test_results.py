"""How results follow one another: baselines, reruns, edits and incidents."""

import pytest
from django.utils import timezone

from apps.alerts import actions, incidents
from apps.alerts.models import Incident
from apps.catalog.models import Table
from apps.checks.models import Result, Rule
from apps.checks.rules.edits import delete_rule
from apps.runs.models import Run
from tests.checks.shop import day

STEADY = "name: r, kind: row_count, day_over_day: {min: -10, max: 10}"
SOME = "name: r, kind: row_count, count: {min: 2}, blocking: true"
SAME = "name: r, kind: cross_table, other: ods, count: {min: 0, max: 0}"


def outcomes():
    return {result.date.day: result.outcome for result in Result.objects.current()}


def open_days():
    return sorted(incident.date.day for incident in Incident.objects.filter(resolved_at=None))


def held():
    return Result.objects.holding().exists()


def stand(name, number):
    Table.objects.filter(name=f"shop.{name}").update(loaded_through=number and day(number))


@pytest.fixture
def shop(shop):
    shop.create("t")
    return shop


def test_a_rerun_keeps_history_and_resolves_the_incident(shop):
    shop.rules("t", SOME, "name: more, kind: row_count, count: {min: 3}")
    assert shop.check("t", 1) == {"r": ("failed", 0), "more": ("failed", 0)}
    assert (open_days(), held()) == ([1], True)
    shop.load("t", 1, 2)
    shop.check("t", 1)
    assert (open_days(), held()) == ([1], False)
    shop.load("t", 1, 3)
    shop.check("t", 1)
    assert Incident.objects.get().state == "resolved"
    assert [result.count for result in Result.objects.filter(rule__name="r")] == [3, 2, 0]


def test_a_blocking_rule_that_cannot_run_blocks(shop):
    shop.rules("t", SOME)
    shop.session.execute("drop table t")
    assert shop.check("t", 1) == {"r": ("error", None)}
    assert (open_days(), held()) == ([1], True)


def test_a_rerun_judges_again_the_dates_that_it_is_the_baseline_of(shop):
    shop.rules("t", STEADY + ", week_over_week: {min: -10}")
    for number, rows in [(1, 20), (2, 10), (7, 10), (8, 10)]:
        shop.load("t", number, rows)
        shop.check("t", number)
    assert open_days() == [2, 8]
    shop.load("t", 1, 10)
    shop.check("t", 1)
    assert outcomes() == {1: "not_evaluated", 2: "not_evaluated", 7: "not_evaluated", 8: "passed"}
    assert (open_days(), len(shop.sent)) == ([], 1)
    shop.load("t", 7, 5)
    shop.check("t", 7)
    assert open_days() == [8]


def test_a_stored_baseline_outlives_its_partition(shop):
    shop.rules("t", STEADY)
    shop.load("t", 1, 3)
    shop.check("t", 1)
    shop.session.execute(f"alter table t drop partition (dt='{day(1)}')")
    assert shop.check("t", 2) == {"r": ("failed", 0)}
    assert "-100%" in str(Result.objects.get(date=day(2)).message)


def test_a_baseline_that_another_scheduler_loaded_again_is_measured_again(shop):
    shop.rules("t", STEADY + ", count: {min: 6}")
    shop.load("t", 1, 5)
    shop.check("t", 1)
    shop.load("t", 1, 10)
    shop.load("t", 2, 10)
    assert (shop.check("t", 2), len(shop.sent)) == ({"r": ("passed", 10)}, 1)
    shop.rules("t", STEADY + ", count: {min: 5}")  # judges the old count again, which must not spread
    assert outcomes() == {1: "not_evaluated", 2: "passed"}


def test_a_stored_rule_that_calls_an_unknown_function_is_never_sent(shop):
    shop.rules("t", SOME, SOME.replace("name: r", "name: s"))
    rule = Rule.objects.get(name="s")
    rule.written["where"] = "read_file(id) = ''"
    rule.save()
    assert shop.check("t", 1) == {"r": ("failed", 0), "s": ("error", None)}
    assert "read_file" not in "".join(shop.sent)


def test_a_baseline_from_before_an_edit_is_measured_again(shop):
    shop.rules("t", STEADY)
    shop.load("t", 1, 10)
    shop.load("t", 2, 10)
    shop.check("t", 1)
    shop.rules("t", STEADY + ", where: id < 5")
    assert shop.check("t", 2) == {"r": ("passed", 5)}


def test_a_baseline_that_arrived_after_its_check_is_measured_again(shop):
    shop.rules("t", STEADY)
    shop.check("t", 1)
    shop.load("t", 1, 10)
    shop.load("t", 2, 10)
    assert shop.check("t", 2) == {"r": ("passed", 10)}


def test_a_wider_bound_resolves_the_incident_and_a_narrower_one_opens_none(shop):
    shop.rules("t", SOME)
    shop.check("t", 1)
    shop.rules("t", SOME.replace("min: 2", "min: 0"))
    assert (outcomes(), open_days()) == ({1: "passed"}, [])
    shop.rules("t", SOME)
    assert (open_days(), Result.objects.current().get().outdated) == ([], True)


def test_a_failure_stands_when_the_rule_counts_something_else(shop):
    shop.rules("t", SOME)
    shop.check("t", 1)
    shop.rules("t", SOME.replace("min: 2", "min: 0") + ", where: id > 0")
    assert (outcomes(), open_days()) == ({1: "failed"}, [1])


def test_deleting_the_last_failing_rule_resolves_the_incident(shop):
    shop.rules("t", SOME, SOME.replace("name: r", "name: s"))
    shop.check("t", 1)
    delete_rule(Rule.objects.get(name="r"), timezone.now())
    assert (open_days(), "“s”" in str(Incident.objects.get().title)) == ([1], True)
    delete_rule(Rule.objects.get(), timezone.now())
    assert (open_days(), held()) == ([], False)


def test_a_failing_rule_that_becomes_blocking_or_stops_being_so_takes_its_incident_along(shop):
    def incident():
        incidents.review(timezone.now(), Run.objects.unfinished_table_dates)
        return Incident.objects.unresolved().values_list("severity", "holds").get()

    shop.rules("t", SOME.replace("true", "false"))
    shop.check("t", 1)
    shop.rules("t", SOME)
    assert incident() == ("critical", True)
    shop.rules("t", SOME.replace("true", "false"))
    assert incident() == ("warning", False)


def test_what_was_resolved_by_hand_opens_again_only_if_it_fails_again_or_holds_jobs(shop, admin_user):
    def dismiss():
        actions.resolve(Incident.objects.unresolved().get(), admin_user, timezone.now(), "a holiday")

    shop.rules("t", SOME.replace("true", "false"), "name: s, kind: row_count, count: {min: 1}")
    shop.check("t", 1)
    dismiss()
    delete_rule(Rule.objects.get(name="s"), timezone.now())
    assert open_days() == []
    shop.check("t", 1)
    dismiss()
    shop.rules("t", SOME)
    assert (open_days(), held()) == ([1], True)


def test_a_slow_check_of_old_rows_does_not_replace_the_verdict_on_new_ones(shop):
    def overtake(sql, watch=None):
        rows = shop.session.execute(sql)
        if sql.startswith("select"):
            del shop.execute
            shop.load("t", 1, 1)
            shop.check("t", 1)
        return rows

    shop.rules("t", SOME)
    shop.load("t", 1, 5)
    shop.execute = overtake
    assert (shop.check("t", 1), held()) == ({"r": ("failed", 1)}, True)


def test_a_cancelled_check_stores_nothing(shop):
    def cancel(sql, watch=None):
        raise KeyboardInterrupt

    shop.rules("t", SOME)
    shop.execute = cancel
    with pytest.raises(KeyboardInterrupt):
        shop.check("t", 1)
    assert not Result.objects.exists()


class TestCrossTable:
    @pytest.fixture(autouse=True)
    def compared(self, shop):
        shop.create("ods")
        shop.rules("t", SAME)
        shop.load("t", 1, 3)

    def test_it_follows_the_other_table(self, shop):
        assert shop.check("t", 1) == {"r": ("failed", 3)}
        shop.load("ods", 1, 3)
        shop.check("ods", 1)
        assert (outcomes(), open_days()) == ({1: "passed"}, [])
        shop.check("ods", 1)
        assert (len(shop.sent), Result.objects.count()) == (1, 2)
        shop.load("ods", 1, 4)
        shop.check("ods", 1)
        assert (Result.objects.current().get().count, open_days()) == (-1, [1])

    def test_references_follow_the_other_table(self, shop):
        shop.rules("t", SAME.replace("cross_table", "references, columns: [id]"))
        shop.load("ods", 1, [(0,), (1,), (9,)])
        assert shop.check("t", 1) == {"r": ("failed", 1)}
        shop.load("ods", 1, 3)
        shop.check("ods", 1)
        shop.check("ods", 1)
        assert (outcomes(), open_days(), Result.objects.count()) == ({1: "passed"}, [], 2)

    def test_a_baseline_outlives_the_other_partition(self, shop):
        shop.rules("t", SAME + ", day_over_day: {min: 0, max: 0}")
        for name, number in [("ods", 1), ("ods", 2), ("t", 2)]:
            shop.load(name, number, 3)
        shop.check("t", 1)
        shop.session.execute(f"alter table ods drop partition (dt='{day(1)}')")
        assert shop.check("t", 2) == {"r": ("passed", 0)}

    def test_no_alarm_while_the_plan_has_yet_to_load_either_side(self, shop):
        assert shop.check("t", 1, awaited=["shop.ods"]) == {"r": ("not_evaluated", None)}
        shop.load("ods", 1, 3)
        shop.check("ods", 1)
        assert outcomes() == {1: "passed"}
        shop.load("ods", 1, 4)
        shop.check("ods", 1, awaited=["shop.t"])
        assert not Incident.objects.exists()

    def test_a_blocking_rule_does_not_wait(self, shop):
        shop.rules("t", SAME + ", blocking: true")
        assert shop.check("t", 1, awaited=["shop.ods"]) == {"r": ("failed", 3)}

    def test_an_undated_other_table_counts_as_of_its_date(self, shop):
        shop.create("all_ids", dated=False)
        shop.rules("t", SAME.replace("ods", "all_ids"))
        shop.load("all_ids", None, 3)
        stand("all_ids", 1)
        assert shop.check("t", 1) == {"r": ("passed", 0)}
        assert shop.check("t", 2) == {"r": ("not_evaluated", None)}
        shop.load("all_ids", None, 9)
        stand("all_ids", 2)
        shop.load("t", 1, 4)
        assert shop.check("t", 1) == {"r": ("failed", 1)}


class TestUndated:
    @pytest.fixture(autouse=True)
    def total(self, shop):
        shop.create("total", dated=False)
        shop.load("total", None, 10)
        shop.rules("total", STEADY + ", count: {min: 1}")

    def test_only_for_the_date_it_is_loaded_through(self, shop):
        stand("total", 2)
        assert shop.check("total", 1) == shop.check("total", 3) == {"r": ("not_evaluated", None)}
        assert shop.check("total", 2) == {"r": ("not_evaluated", 10)}
        shop.load("total", None, 11)
        stand("total", 3)
        assert shop.check("total", 3) == {"r": ("passed", 11)}
        assert shop.check("total", 2) == {"r": ("not_evaluated", 10)}

    def test_not_while_it_is_being_written(self, shop):
        stand("total", 1)
        shop.check("total", 1)
        stand("total", None)
        assert shop.check("total", 2) == {"r": ("not_evaluated", None)}

    def test_under_another_scheduler_it_is_loaded_through_the_latest_date_checked(self, shop):
        assert shop.check("total", 2) == {"r": ("not_evaluated", 10)}
        shop.load("total", None, 20)
        assert shop.check("total", 3) == {"r": ("failed", 20)}
        assert shop.check("total", 2) == {"r": ("not_evaluated", 10)}
        assert shop.check("total", 1) == {"r": ("not_evaluated", None)}
        shop.load("total", None, 11)
        assert shop.check("total", 3) == {"r": ("passed", 11)}
