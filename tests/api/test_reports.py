"""Loads that another scheduler reports."""

import json

import pytest
from django.utils import timezone

from apps.runs import plans, proposals
from apps.runs.executor import worker
from apps.runs.external import loads
from apps.runs.models import Run
from apps.runs.plans import foreground
from lineage.periods import render
from tests.runs.shop import D1, D2, D3, D4, JOBS, Shop

pytestmark = pytest.mark.slow


@pytest.fixture
def outside(shop, command):
    """Another scheduler, which runs the shop's jobs and reports each table."""
    shop.sql(*(shop.tables[name].ddl for name in JOBS))

    def load(date, names=JOBS, status=0):
        for name in names:
            shop.sql(render(JOBS[name][2], date))
            if status is not None:
                assert command("report_load", name, "--date", date)[0] == status

    return load


def start(shop, date, table=None):
    request = proposals.PlanRequest(date, date, table and shop.table(table))
    return plans.start(
        proposals.read_warehouse(shop.warehouse, request, timezone.now()), request, timezone.now()
    )[0]


def report(api, table, date):
    return api.post("/api/v1/loads/", {"table": table, "date": date, "wait": 0})


def checkpoints(shop, name):
    return sorted(shop.table(name).checkpoints.filter(state="kept").values_list("date", flat=True))


def test_a_report_is_polled_for_its_verdict(shop, api):
    shop.rule("ods_order")
    shop.deliver(D1, ("ann", 1), ("ann", 2))

    first = report(api, "ODS_order", D1)
    assert (first.status_code, first.data["verdict"], first.data["blocked"]) == (202, "pending", True)
    assert report(api, "ods_order", D1).data["id"] == first.data["id"]

    worker.look_at(first.data["id"])
    done = api.get(f"/api/v1/loads/{first.data['id']}/")
    assert (done.status_code, done.data["verdict"], done.data["blocked"]) == (200, "failed", True)
    assert [result["count"] for result in done.data["results"]] == [1]


def test_a_missing_partition_is_an_error_and_not_a_load(shop, command):
    shop.deliver_days(D1)

    status, output = command("report_load", "ods_order", "--date", D2)

    assert (status, shop.table("ods_order").versions.count()) == (1, 0)
    assert "has no partition for 2024-03-02" in output


def test_a_rerun_repairs_what_another_scheduler_loaded(shop, outside):
    shop.deliver_days(D1, D2, D3, D4)
    outside(D1)
    outside(D2, status=None)
    outside(D3)
    outside(D4)
    assert checkpoints(shop, "dwt_total") == [D1, D3, D4]

    shop.deliver(D3, ("cy", 7))
    foreground.rerun(shop.table("ods_order"), D3)

    shop.assert_clean()
    with pytest.raises(plans.PlanRefused):  # nothing is kept from before the first report
        foreground.rerun(shop.table("dwt_total"), D1)


def test_a_repeat_changes_nothing_even_after_a_later_date(shop, outside, command):
    shop.deliver_days(D2, D3)
    outside(D2)
    assert command("report_load", "dwt_total", "--date", D2)[0] == 0
    outside(D3)

    status, output = command("report_load", "dwt_total", "--date", D2, "--format", "json")
    assert (status, json.loads(output)["verdict"]) == (0, "no_rules")
    assert command("report_load", "dwt_total", "--date", D1)[0] == 1
    assert (shop.table("dwt_total").loaded_through, checkpoints(shop, "dwt_total")) == (D3, [D2, D3])

    foreground.load(D3)
    assert not Run.objects.filter(action="load").exists()


def test_no_checkpoint_holds_the_rows_of_a_later_date(shop, outside):
    shop.deliver_days(D1, D2)
    for date in (D1, D2):
        outside(date, status=None)
        run = loads.report(shop.table("dwt_total"), date, None, timezone.now())

    foreground.drive(run.plan)

    assert checkpoints(shop, "dwt_total") == [D2]


def test_a_report_releases_the_runs_that_wait_for_it(shop, command):
    shop.deliver_days(D1)
    plan = foreground.load(D1, D2)[0]
    assert shop.latest("dwd_order", D2).state == "held"
    shop.deliver_days(D2)

    assert command("report_load", "ods_order", "--date", D2)[0] == 0

    assert shop.latest("dwd_order", D2).look_at is None
    assert plans.progress(foreground.drive(plan)).state == "succeeded"
    shop.assert_clean()


def test_a_new_plan_waits_for_a_report(shop, api):
    shop.deliver_days(D1)
    number = report(api, "ods_order", D1).data["id"]

    foreground.load(D1)

    assert Run.objects.get(pk=number).state == "succeeded"
    shop.assert_clean()


def test_a_waiting_plan_does_not_add_a_reported_date_twice(shop, outside):
    shop.deliver_days(D1, D2)
    outside(D1)
    plan = start(shop, D2)

    outside(D2)
    foreground.drive(plan)
    foreground.load(D2)

    shop.assert_clean()


@pytest.mark.parametrize("steps", [0, 3])
def test_a_load_in_the_middle_of_a_rerun_is_repaired(shop, outside, command, steps):
    shop.deliver_days(D1, D2, D3)
    outside(D1)
    outside(D2)
    shop.deliver(D2, ("cy", 7))
    plan = start(shop, D2, "ods_order")
    for run in plan.runs.all()[:steps]:
        worker.look_at(run.pk)

    for name in JOBS:
        outside(D3, [name], status=None)
        command("report_load", name, "--date", D3)
    foreground.drive(plan)
    foreground.load(D3)

    shop.assert_clean()


@pytest.mark.services
def test_on_hive(transactional_db, hive_url, database_name, command):
    shop = Shop(hive_url, database_name, jobs=["dwt_total"])
    shop.sql(shop.tables["dwt_total"].ddl, "insert into table dwt_total select 'ann', 1")
    shop.rule("dwt_total")

    status, output = command("report_load", "dwt_total", "--date", D1)

    assert (status, checkpoints(shop, "dwt_total")) == (0, [D1])
    assert output.endswith("2024-03-01: passed\n")
