import datetime as dt
import uuid

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from apps.catalog.models import Table
from apps.etl.imports.storage import store
from apps.etl.jobs import periods
from apps.etl.models import Job
from apps.runs.models import Plan
from apps.warehouses.models import Warehouse
from lineage.messages import Message
from lineage.model import Period
from tests.etl.repositories import job, repository, shop

DATE = dt.date(2024, 3, 1)


def ran(name, *states, seconds=1, **more):
    warehouse, _new = Warehouse.objects.get_or_create(name="main")
    now, stored = timezone.now(), Job.objects.get(name=name)
    plan = Plan.objects.create(warehouse=warehouse, first=DATE, last=DATE, key=uuid.uuid4(), started_at=now)
    for state in states:
        times = {"started_at": now, "ended_at": now + dt.timedelta(seconds=seconds)}
        fields = {"action": "load", **(times if state in ("succeeded", "failed") else {}), **more}
        plan.runs.create(job=stored, table=stored.writes.first(), date=DATE, state=state, **fields)


def test_jobs_are_filtered_and_sorted_by_what_their_rows_show(admin_client, admin_user):
    read = shop()
    missing = Message("{name} has no value.", name="REGION")
    read.jobs.append(job("first", "shop.ods_order", "shop.dwd_order", active=False, missing=missing))
    read.jobs.append(job("hourly", "shop.ods_order", "shop.x", "shop.y", period=Period.HOUR))
    store(read, "shop")
    Table.objects.filter(name__in=["shop.x", "shop.y"]).update(owner=admin_user)
    Job.objects.filter(name="hourly").update(run_by="external")
    periods.choose(Job.objects.get(name="ads"), Period.WEEK, [1])
    ran("ads", "succeeded", seconds=500)
    ran("ads", "succeeded", seconds=9, failed_rules=1)
    ran("dwd", "succeeded", "failed", "skipped", "replaced", "waiting", "cancelled", seconds=70)
    ran("hourly", "succeeded", action="report", seconds=900)

    for query, names in {
        "": "dwd first ads hourly",
        "state=active": "dwd ads hourly",
        "state=unrunnable": "first",
        "state=x&order=x": "dwd first ads hourly",
        "q=SALES": "ads",
        "q=first.sh": "first",
        "reads=shop.dwd_order": "ads",
        "owner=admin": "hourly",
        "owner=-": "dwd first ads",
        "period=hour": "hourly",
        "period=week": "ads",
        "period=day&run_by=tierline": "dwd",
        "run_by=external": "hourly",
        "last_run=failed": "dwd",
        "last_run=rules_failed": "ads",
        "last_run=succeeded": "hourly",
        "last_run=-": "first",
        "order=name": "ads dwd first hourly",
        "order=duration": "dwd ads first hourly",
        "order=last_run": "hourly dwd ads first",
    }.items():
        page = admin_client.get(f"/jobs/?{query}")
        assert [row.job.name for row in page.context["page"]] == names.split(), query
    hourly = page.context["page"][0]
    assert (hourly.owners, hourly.period) == ([admin_user], "Hourly")
    assert "0:01:10" in page.text
    assert "0:15:00" not in page.text  # only Tierline's own runs have a known duration


def test_a_held_run_that_needs_nobody_is_waiting(admin_client):
    store(shop(), "shop")
    ran("dwd", "held")
    ran("ads", "held", clears_itself=True)
    for state, name in [("held", "dwd"), ("waiting", "ads")]:
        [row] = admin_client.get("/jobs/", {"last_run": state}).context["page"]
        assert (row.job.name, row.run.shown_state) == (name, state)


def test_no_query_is_made_for_each_job(admin_client, admin_user):
    counts = []
    for number in (1, 8):
        store(repository([], [job(f"j{n}", "s.a", f"s.dwd_{n}") for n in range(number)]), "s")
        Table.objects.update(owner=admin_user)
        for each in range(number):
            ran(f"j{each}", "succeeded")
        with CaptureQueriesContext(connection) as queries:
            admin_client.get("/jobs/")
        counts.append(len(queries))
    assert counts[0] == counts[1]
