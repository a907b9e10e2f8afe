import pytest

from apps.runs import plans, proposals
from apps.runs.models import Plan, Run, Schedule
from apps.runs.plans import foreground
from apps.runs.proposals import PlanRequest
from apps.runs.schedules import clock, scheduled_runs
from apps.runs.versions import takeover
from apps.warehouses.session import WarehouseError
from tests.runs.schedules.conftest import at, start_due, unresolved
from tests.runs.shop import D1, D2, D3

pytestmark = pytest.mark.slow


def test_a_schedule_is_off_until_turned_on_and_forgets_its_dates_when_off(shop, schedule):
    schedule.on = False
    scheduled_runs.reschedule(schedule, at(1, 13))
    assert scheduled_runs.start_due(schedule, at(3, 3)) is None
    schedule.on = True
    scheduled_runs.reschedule(schedule, at(3, 12))
    schedule.save()
    assert start_due(at(3, 13)) is None
    assert start_due(at(4, 2)).first == D3
    assert not Schedule().on


def test_downtime_is_caught_up_in_bounded_plans(shop, schedule, monkeypatch):
    monkeypatch.setattr(clock, "CATCH_UP_DATES", 2)
    shop.deliver_days(D1, D2, D3)

    first = start_due(at(4, 9))
    assert (first.first, first.last) == (D1, D2)
    assert start_due(at(4, 10)) is None
    foreground.drive(first)
    foreground.drive(start_due(at(4, 11)))

    shop.assert_clean()
    assert start_due(at(4, 12)) is None


def test_a_second_server_that_overtakes_a_slow_one_starts_one_plan(shop, schedule, monkeypatch):
    look = proposals.read_warehouse

    def slow_look(*args):
        monkeypatch.setattr(proposals, "read_warehouse", look)
        assert start_due(at(2, 2)) is None
        assert start_due(at(2, 2, 5))
        return look(*args)

    monkeypatch.setattr(proposals, "read_warehouse", slow_look)
    assert start_due(at(2, 2)) is None
    assert Plan.objects.count() == 1


def test_an_unreachable_warehouse_opens_an_incident_and_loses_no_date(shop, schedule, monkeypatch):
    def refuse(warehouse):
        raise WarehouseError("Connection refused")

    with monkeypatch.context() as patch:
        patch.setattr("apps.runs.proposals.warehouse_state.connect", refuse)
        assert start_due(at(2, 2)) is start_due(at(3, 2)) is None
    assert unresolved() == ["The scheduled load of main for 2024-03-01 could not start"]

    plan = start_due(at(3, 2, 1))

    assert (plan.first, plan.last) == (D1, D2)
    assert not unresolved()


def test_refused_dates_are_asked_for_again(shop, schedule):
    shop.deliver_days(D1, D2)
    shop.sql(shop.tables["dwt_total"].ddl, "insert into table dwt_total select 'old', 5")
    foreground.drive(start_due(at(2, 2)))
    assert unresolved() == ["Part of the scheduled load of main for 2024-03-01 was refused"]
    assert start_due(at(2, 3)) is None

    takeover.confirm(shop.table("dwt_total"), D1 - clock.DAY, None)
    foreground.drive(start_due(at(3, 2)))

    assert shop.rows("dwt_total") == [("ann", 3), ("bo", 30), ("old", 5)]
    assert not unresolved()


def test_a_cancelled_plan_is_left_to_a_person(shop, schedule):
    shop.deliver_days(D1, D2)
    plans.cancel(start_due(at(2, 2)), None, at(2, 3))
    assert start_due(at(3, 2)) is None
    assert "cancelled plan" in unresolved()[0]

    plans.start(
        proposals.read_warehouse(shop.warehouse, PlanRequest(D1, D1), at(3, 3)), PlanRequest(D1, D1), at(3, 3)
    )
    foreground.drive(start_due(at(3, 4)))

    shop.assert_clean()
    assert not unresolved()


def test_failed_sql_is_not_repeated_by_later_cron_times_that_day(shop, schedule):
    Schedule.objects.update(cron="* 2-23 * * *")
    shop.deliver_days(D1)
    shop.change("dwd_order", "select nothing from nowhere")
    foreground.drive(start_due(at(2, 2)))

    assert start_due(at(2, 2, 5)) is start_due(at(2, 23)) is None
    assert Run.objects.filter(state="failed").count() == 1


def test_a_cancelled_rerun_pauses_only_its_own_tables(shop, schedule):
    shop.deliver_days(D1, D2)
    foreground.drive(start_due(at(2, 2)))
    request = PlanRequest(D1, D1, shop.table("ads_daily"))
    rerun, _refusal = plans.start(
        proposals.read_warehouse(shop.warehouse, request, at(2, 9)), request, at(2, 9)
    )
    plans.cancel(rerun, None, at(2, 10))

    night = foreground.drive(start_due(at(3, 2)))
    assert (night.left_wrong, shop.table("dwt_total").loaded_through) == (["shop.ads_daily"], D2)

    rerun.refresh_from_db()
    request = PlanRequest(D1, D1, rerun.table, resumes=rerun)
    foreground.drive(
        plans.start(proposals.read_warehouse(shop.warehouse, request, at(3, 9)), request, at(3, 9))[0]
    )
    shop.assert_clean()


def test_a_schedule_with_no_active_job_is_an_incident(shop, schedule):
    shop.jobs.clear()
    shop.store()

    assert start_due(at(2, 2)) is None
    assert unresolved() == ["The scheduled load of main for 2024-03-01 could not start"]
