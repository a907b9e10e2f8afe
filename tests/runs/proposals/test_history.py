"""What a long history must not change: plans after old logs expire, and the dates that planning reads."""

import datetime as dt

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from apps.alerts.models import Incident
from apps.runs import expiry, plans, proposals
from apps.runs.models import Attempt, Dependency, Readiness, Run, Version
from apps.runs.plans import foreground
from apps.runs.proposals import PlanRequest, history
from apps.runs.proposals.drafts import draft
from apps.runs.schedules import slas
from apps.runs.versions import takeover
from lineage.messages import InputError
from tests.runs.shop import D1, D2, D3, D4

YEARS_LATER = timezone.now() + dt.timedelta(1000)


def planned(shop, request):
    proposal = proposals.propose(proposals.read_warehouse(shop.warehouse, request, timezone.now()), request)
    return proposal.plan, [(str(each.run), each.run.reason) for each in draft(proposal, request)]


def logged():
    return set(Attempt.objects.values_list("run__date", flat=True))


@pytest.mark.slow
def test_old_logs_expire_but_for_a_stopped_plan_and_plans_stay_the_same(shop, settings, admin_client):
    shop.deliver_days(D1, D2)
    foreground.load(D1)
    shop.change("dwt_total", "insert overwrite table dwt_total select nothing from nowhere")
    foreground.load(D2)
    shop.change("dwt_total")
    requests = [PlanRequest(D3, D3), PlanRequest(D1, D1, shop.table("ods_order"))]
    before = [planned(shop, request) for request in requests]

    expiry.expire(timezone.now())
    settings.KEEP_DAYS = 0
    expiry.expire(YEARS_LATER)
    assert logged() == {D1, D2}
    settings.KEEP_DAYS = 400
    expiry.expire(YEARS_LATER)

    assert logged() == set(Dependency.objects.values_list("run__date", flat=True)) == {D2}
    assert [planned(shop, request) for request in requests] == before
    assert "Its log has expired." in admin_client.get(shop.latest("dwd_order", D1).get_absolute_url()).text
    foreground.load(D2)
    shop.assert_clean()


def test_the_log_behind_an_open_incident_or_a_query_in_doubt_stays(shop):
    shop.deliver(D1, ("ann", 1), ("ann", 2))
    shop.rule("dwd_order", "{name: no doubles, kind: duplicates, columns: [who], count: {max: 0}}")
    foreground.load(D1)
    shop.latest("ads_top", D1).attempts.get().sessions.create(client="hive", handle="left open")

    expiry.expire(YEARS_LATER)

    assert Incident.objects.get().table == shop.table("dwd_order")
    assert {each.run.table.short_name for each in Attempt.objects.all()} == {"dwd_order", "ads_top"}


def test_loaded_dates_are_exact_with_or_without_gaps(shop):
    dates = {"dwd_order": {D1, D2, D3}, "dwt_total": {D1, D3}, "ads_top": {D4}, "ads_daily": set()}
    for name, some in dates.items():
        for date in (D1, D2, D3, D4):
            loaded_at = timezone.now() if date in some else None
            Version.objects.create(table=shop.table(name), date=date, loaded_at=loaded_at)

    loaded = history.loaded(map(shop.table, dates))
    assert {name: loaded[shop.table(name).pk] for name in dates} == dates
    assert not history.loaded([])


def test_a_very_old_date_is_refused_before_its_plan_is_built(shop, admin_client, command):
    shop.deliver_days(D1)
    foreground.load(D1)

    page = admin_client.get("/runs/rerun/?table=shop.dwt_total&date=1994-03-01")
    status, output = command("rerun", "dwt_total", "--date", "1994-03-01")

    assert "never loaded" in page.text
    assert "grid" not in page.context
    assert (status, "never loaded" in output) == (2, True)


def test_a_takeover_date_cannot_change_under_a_planned_reader(shop):
    shop.deliver_days(D1)
    shop.sql(shop.tables["dwt_total"].ddl, "insert into table dwt_total select 'ann', 5")
    shop.sql(
        shop.tables["dwd_order"].ddl, f"insert into table dwd_order partition (dt='{D1}') select 'ann', 5"
    )
    takeover.confirm(shop.table("dwt_total"), D1, None)
    request = PlanRequest(D1, D1)
    plans.start(proposals.read_warehouse(shop.warehouse, request, timezone.now()), request, timezone.now())
    assert not shop.table("dwt_total").runs.exists()
    assert Run.objects.get(table=shop.table("ads_top")).loaded_through == {"shop.dwt_total": str(D1)}

    with pytest.raises(InputError, match="about to use"):
        takeover.confirm(shop.table("dwt_total"), D2, None)


def test_dates_that_stay_late_add_no_queries_to_a_tick(shop):
    def queries_with(days):
        for date in (D1 + dt.timedelta(each) for each in range(days)):
            Readiness.objects.get_or_create(table=shop.table("ads_top"), date=date, due_at=YEARS_LATER)
        slas.watch(shop.warehouse, timezone.now())
        with CaptureQueriesContext(connection) as queries:
            slas.watch(shop.warehouse, timezone.now())
        return len(queries)

    assert queries_with(1) == queries_with(10)
