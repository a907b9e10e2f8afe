"""After a rerun, every table equals what a clean run would have given."""

import datetime as dt

import pytest

from apps.alerts.models import Incident
from apps.runs import plans
from apps.runs.models import Checkpoint, Plan, Run, Version
from apps.runs.plans import foreground
from apps.runs.versions import checkpoints, takeover
from apps.warehouses.connections import connect
from lineage.messages import InputError
from tests.runs.shop import D1, D2, D3, D4, JOBS, Shop

pytestmark = pytest.mark.slow

BROKEN = "select * from no_such_table"


def state(plan):
    return plans.progress(plan).state


def test_a_load_runs_each_job_once_a_date(shop):
    shop.deliver_days(D1, D2)

    assert state(*foreground.load(D1, D2)) == "succeeded"
    assert not foreground.load(D1, D2)[0].runs.exists()
    shop.assert_clean()


@pytest.mark.parametrize("date", [D1, D2, D3])
def test_a_rerun_of_any_date_equals_a_clean_run(shop, date):
    shop.deliver_days(D1, D2, D3)
    foreground.load(D1, D3)

    shop.deliver(date, ("cy", 500))

    assert state(foreground.rerun(shop.table("ods_order"), date)) == "succeeded"
    shop.assert_clean()
    assert shop.table("dwt_total").loaded_through == D3
    assert not Version.objects.exclude(stale_in=None).exists()


@pytest.mark.parametrize("name", ["dwd_order", "dwt_total", "ads_daily"])
def test_a_job_that_fails_after_writing_is_not_counted_twice(shop, name):
    shop.deliver_days(D1, D2)
    foreground.load(D1)
    shop.change(name, JOBS[name][2], BROKEN)

    assert state(*foreground.load(D2)) == "failed"
    incident = Incident.objects.get(state="open", table=shop.table(name), date=D2)
    assert "no_such_table" in incident.evidence

    shop.change(name)
    assert state(foreground.rerun(shop.table(name), D2)) == "succeeded"
    shop.assert_clean()
    assert not Incident.objects.filter(state="open").exists()


def test_one_failure_is_one_incident_and_the_next_load_takes_up_what_it_left(shop):
    shop.deliver_days(D1, D2)
    shop.change("dwd_order", BROKEN)
    foreground.load(D1)

    skipped = shop.latest("ads_top", D1)
    assert (skipped.state, skipped.incident) == ("skipped", Incident.objects.get())

    shop.change("dwd_order")
    foreground.load(D2)
    shop.assert_clean()


def test_a_rerun_starts_while_the_load_is_held_and_finishes_it(shop):
    shop.rule("dwd_order")
    shop.deliver(D1, ("ann", 1), ("ann", 1))
    [load] = foreground.load(D1)
    held = shop.latest("dwt_total", D1)
    assert (state(load), held.state, held.incident) == ("held", "held", Incident.objects.get())

    shop.deliver(D1, ("ann", 1))
    rerun = foreground.rerun(shop.table("dwd_order"), D1)

    assert (state(load), state(rerun)) == ("replaced", "succeeded")
    assert Incident.objects.get().state == "resolved"
    shop.assert_clean()


def test_the_rules_of_a_table_from_outside_hold_its_readers_until_it_is_rerun(shop):
    shop.rule("ods_order")
    shop.deliver(D1, ("ann", 1), ("ann", 1))
    foreground.load(D1)
    assert shop.latest("dwd_order", D1).state == "held"

    shop.deliver(D1, ("ann", 1))
    foreground.rerun(shop.table("ods_order"), D1)

    assert Incident.objects.get().state == "resolved"
    shop.assert_clean()


@pytest.mark.parametrize("name", ["dwd_order", "dwt_total"])
def test_loading_again_looks_again_at_a_rule_that_holds_a_job(shop, name):
    shop.rule(name, "{name: volume, kind: row_count, count: {min: 5}, blocking: true}")
    shop.deliver_days(D1)
    assert state(*foreground.load(D1)) == "held"

    shop.rule(name, "{name: volume, kind: row_count, count: {min: 1}, blocking: true}")

    assert state(*foreground.load(D1)) == "succeeded"
    shop.assert_clean()


def test_a_load_waits_for_its_partition_and_goes_on_when_it_comes(shop):
    shop.deliver_days(D1)
    [plan] = foreground.load(D1, D2)
    assert "2024-03-02 of shop.ods_order" in str(shop.latest("dwd_order", D2).note)

    shop.deliver_days(D2)

    assert state(foreground.drive(plan)) == "succeeded"
    shop.assert_clean()


def test_a_rerun_whose_source_is_gone_is_refused_and_changes_nothing(shop):
    shop.deliver_days(D1, D2)
    foreground.load(D1, D2)
    shop.sql(f"alter table ods_order drop partition (dt='{D1}')")

    with pytest.raises(plans.PlanRefused, match="that partition is gone"):
        foreground.rerun(shop.table("dwd_order"), D1)

    assert Plan.objects.count() == 1
    shop.assert_clean()


def test_old_checkpoints_expire_and_an_older_date_is_rebuilt_from_the_start(db, monkeypatch):
    monkeypatch.setattr(checkpoints, "KEPT", 2)
    shop = Shop(jobs=["dwd_order", "dwt_total"])
    shop.deliver_days(D1, D2, D3, D4)
    foreground.load(D1)
    first = Checkpoint.objects.get()
    foreground.load(D2, D4)

    assert [each.date for each in Checkpoint.objects.all()] == [D4, D3]
    with connect(shop.warehouse) as session:
        assert session.columns(first.copy) is None

    shop.deliver(D2, ("cy", 7))
    foreground.rerun(shop.table("ods_order"), D2)
    shop.assert_clean()


def loaded_by_something_else(shop, *dates):
    shop.deliver_days(*dates)
    shop.sql(*(table.ddl for name, table in shop.tables.items() if name != "ods_order"))
    for date in dates:
        shop.sql(*(JOBS[name][2].replace("${date}", str(date)) for name in shop.jobs))


def test_a_cumulative_table_with_rows_waits_for_a_stewards_date(db):
    shop = Shop(jobs=["dwd_order", "dwt_total", "ads_top"])
    loaded_by_something_else(shop, D1)
    shop.deliver_days(D2)

    [plan] = foreground.load(D2)
    assert "shop.dwt_total" in plan.left_wrong
    assert shop.rows("dwt_total") == [("ann", 1), ("bo", 10)]

    takeover.confirm(shop.table("dwt_total"), D1, None)
    foreground.load(D2)
    shop.deliver(D2, ("cy", 7))
    foreground.rerun(shop.table("ods_order"), D2)
    shop.assert_clean()

    with pytest.raises(plans.PlanRefused, match="before its takeover"):
        foreground.rerun(shop.table("ods_order"), D1)
    with pytest.raises(InputError, match="already loads"):
        takeover.confirm(shop.table("dwt_total"), D2, None)


def test_a_rerun_does_not_pass_over_a_cumulative_table_that_it_never_loaded(db):
    shop = Shop(jobs=["dwd_order", "dwt_total"])
    loaded_by_something_else(shop, D1, D2)

    with pytest.raises(plans.PlanRefused, match="which date it is loaded through"):
        foreground.rerun(shop.table("ods_order"), D1)


def test_a_rerun_rebuilds_a_snapshot_that_it_never_loaded(db):
    shop = Shop(jobs=["dwd_order"])
    loaded_by_something_else(shop, D1, D2)
    top = "insert overwrite table ads_top select 'most', max(fee) from dwd_order"
    shop.sql(top)
    shop.jobs["ads_top"] = shop.job("ads_top", JOBS["ads_top"][0], {"dwd_order": None}, top)
    shop.store()

    shop.deliver(D1, ("cy", 700))
    foreground.rerun(shop.table("ods_order"), D1)

    assert shop.rows("ads_top") == [("most", 700)]


def test_rows_that_arrive_after_planning_are_not_built_on(shop):
    shop.deliver_days(D1 - dt.timedelta(1))
    [plan] = foreground.load(D1)
    shop.sql(shop.tables["dwt_total"].ddl, "insert into table dwt_total select 'old', 5")
    shop.deliver_days(D1)

    foreground.drive(plan)

    assert shop.latest("dwt_total", D1).state == "failed"
    assert shop.rows("dwt_total") == [("old", 5)]


def test_a_daily_job_waits_for_its_first_date_where_a_first_load_script_exists(db):
    shop = Shop(jobs=["dwd_order"])
    shop.jobs["first"] = first = shop.job("dwd_order", *JOBS["dwd_order"])
    first.name, first.active, first.first_load = "dwd_order_init", False, True
    shop.store()
    shop.deliver_days(D1, D2)
    assert foreground.load(D1, D2)[0].left_wrong == ["shop.dwd_order"]

    takeover.confirm(shop.table("dwd_order"), D2, None)
    foreground.load(D1, D2)

    assert [run.date for run in Run.objects.all()] == [D2]


def test_a_job_for_another_engine_touches_nothing(db):
    shop = Shop(jobs=["dwd_order"])
    shop.deliver_days(D1)
    foreground.load(D1)
    shop.jobs["dwd_order"].client = "spark-sql"
    shop.store()

    foreground.rerun(shop.table("dwd_order"), D1)

    assert "spark-sql" in str(shop.latest("dwd_order", D1).note)
    shop.assert_clean()
