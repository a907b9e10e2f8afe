import datetime as dt

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from apps.accounts.models import User
from apps.catalog.models import Table
from apps.etl.models import Job
from apps.runs import tasks
from apps.runs.models import Plan, Schedule, Timing
from apps.runs.plans import foreground
from lineage.messages import Message
from tests.runs.shop import D1, D2

pytestmark = pytest.mark.slow

FORM = {"on": "on", "cron": "0 2 * * *", "time_zone": "Asia/Shanghai", "days_back": 1, "deadline": 60}
FORM |= {"max_queries": 2, "timeout_minutes": 30}
PAGE = "/runs/schedules/main/"


@pytest.fixture(autouse=True)
def logged_in(client, shop):
    client.force_login(User.objects.create(username="ann", roles=["admin"]))


def rows(client, query):
    return {row.table.removeprefix("shop."): row for row in client.get(f"/runs/?{query}").context["page"]}


def test_a_schedule_is_previewed_turned_on_and_run(shop, client, monkeypatch):
    Job.objects.update(scheduled_by=[{"flow": "nightly", "name": "a", "file": "nightly.flow", "line": 1}])
    assert "another scheduler running 5 jobs" in client.get(PAGE).text
    Job.objects.filter(name="ads_top").update(run_by=Job.RunBy.EXTERNAL)
    assert "another scheduler running 4 jobs" in client.get(PAGE).text
    Job.objects.update(run_by=Job.RunBy.TIERLINE)
    load = client.post(PAGE, FORM | {"preview": 1}).context["loads"][0]
    assert (load.at.hour, load.at.date() - load.last) == (2, dt.timedelta(1))
    assert not Schedule.objects.exists()

    client.post(PAGE, FORM)
    tasks.check_schedule(shop.warehouse.pk)
    assert not Plan.objects.exists()
    tomorrow = timezone.now() + dt.timedelta(1)
    monkeypatch.setattr(timezone, "now", lambda: tomorrow)
    tasks.check_schedule(shop.warehouse.pk)

    assert Plan.objects.get().last == load.last
    assert Plan.objects.get().warehouse.max_queries == 2


@pytest.mark.parametrize(
    "wrong", [{"cron": "0 0 2 * * ?"}, {"cron": "0 25 * * *"}, {"cron": "0 2 30 2 *"}, {"time_zone": "Mars"}]
)
def test_a_bad_time_is_refused(client, wrong):
    assert client.post(PAGE, FORM | wrong).context["form"].errors.keys() == wrong.keys()
    assert not Schedule.objects.exists()


def test_an_sla_is_set_on_the_table(client):
    page = client.post("/runs/timing/shop.ads_top/", {"sla_time": "00:00", "days_after": 1})
    assert "SLA: 00:00" in page.text
    assert Timing.objects.get().sla_time == dt.time(0)


def test_the_day_leads_from_a_waiting_job_to_the_root(shop, client):
    foreground.load(D1)

    row = rows(client, f"date={D1}&state=waiting")["ads_top"]

    assert row.chain == [shop.latest("dwt_total", D1)]
    assert (row.root, row.awaited) == (shop.latest("dwd_order", D1), "shop.ods_order")
    assert not rows(client, f"date={D1}&state=held")  # its input is not overdue


def test_the_day_says_why_a_job_has_no_run(shop, client):
    shop.jobs["ads_top"].missing = Message("It is hourly.")
    shop.store()
    shop.sql(shop.tables["dwd_order"].ddl, f"alter table dwd_order add partition (dt='{D1}')")
    foreground.load(D2)

    found = rows(client, f"date={D1}")

    assert (found["dwd_order"].state, found["ads_daily"].state) == ("elsewhere", "not_planned")
    assert (found["ads_top"].state, str(found["ads_top"].missing)) == ("not_runnable", "It is hourly.")


def test_pages_of_the_day_hold_each_job_once_and_name_the_failed_rule(shop, client, monkeypatch):
    monkeypatch.setattr("apps.runs.views.day.PAGE", 2)
    shop.deliver(D1, ("ann", 1), ("ann", 2))
    shop.rule("dwd_order")
    foreground.load(D1)

    pages = [rows(client, f"date={D1}&page={number}") for number in (1, 2, 3)]

    assert [list(page) for page in pages] == [
        ["dwd_order", "dws_so_far"],
        ["dwt_total", "ads_daily"],
        ["ads_top"],
    ]
    assert [str(result.rule) for result in pages[0]["dwd_order"].failing] == ["no doubles"]
    assert list(rows(client, f"date={D1}&q=TOP")) == ["ads_top"]


def test_the_day_makes_no_query_per_job(shop, client):
    def queries():
        with CaptureQueriesContext(connection) as made:
            assert "day-timeline" in client.get("/runs/").text
        return len(made)

    shop.deliver_days(D1)
    foreground.load(D1)
    few, run = queries(), shop.latest("dwd_order", D1)
    for number in range(120):
        run.pk, run.job = None, Job.objects.create(name=f"job {number}")
        run.table = Table.objects.create(name=f"shop.t{number}")
        run.save()
    assert queries() == few
