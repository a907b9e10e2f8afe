from uuid import uuid4

import pytest
from django.utils import timezone

from apps.accounts.models import User
from apps.catalog.models import Table
from apps.etl.models import Job
from apps.runs.models import Plan, Readiness, Run, Version
from apps.runs.presentation.table_states import table_states
from lineage import model
from lineage.hours import with_hour
from tests.runs.shop import D1, D2

pytestmark = pytest.mark.django_db


def test_the_diagram_has_the_states_of_the_days_page(shop, client):
    client.force_login(User.objects.create(username="ann"))
    assert client.get("/api/v1/lineage/states/").json() == {"date": None, "has_runs": False, "states": []}
    now = timezone.now()
    plan = Plan.objects.create(key=uuid4(), warehouse=shop.warehouse, first=D1, last=D2, started_at=now)

    def run(name, state, date=D1, **more):
        job, table = Job.objects.get(name=name), shop.table(name)
        made = Run.objects.create(
            plan=plan, action="load", job=job, table=table, date=date, state=state, **more
        )
        return made.get_absolute_url()

    def states(query=""):
        found = client.get(f"/api/v1/lineage/states/{query}").json()["states"]
        return [
            (each["table"].removeprefix("shop."), each["state"], each["hour"], each["url"]) for each in found
        ]

    run("dwd_order", "failed")  # a later run mends it
    faulty = run("dwd_order", "succeeded", failed_rules=1)
    run("dws_so_far", "succeeded", with_hour(D1, 4))
    failed = run("dws_so_far", "failed", with_hour(D1, 5))
    Job.objects.get(name="dws_so_far").writes.add(shop.table("ods_order"))
    held = run("dwt_total", "held", clears_itself=False)
    stale = run("ads_top", "waiting")
    later = run("ads_daily", "failed", D2)
    Version.objects.create(table=shop.table("ads_top"), date=D1, loaded_at=now, stale_in=plan)
    Version.objects.create(table=shop.table("dwt_total"), date=D1, stale_in=plan)  # its first load is held
    Version.objects.create(table=shop.table("ads_daily"), date=D1, stale_in=plan)
    skipped = run("ads_daily", "skipped")
    Readiness.objects.create(table=shop.table("dwt_total"), date=D1, due_at=now, on_time=False)
    Readiness.objects.create(table=shop.table("dwd_order"), date=D1, due_at=now, on_time=True)

    assert states(f"?date={D1}") == [
        ("dws_so_far", "failed", 5, failed),
        ("ods_order", "failed", 5, failed),
        ("dwd_order", "rules_failed", None, faulty),
        ("dwt_total", "held", None, held),
        ("ads_daily", "stale", None, skipped),
        ("ads_top", "stale", None, stale),
        ("dwt_total", "late", None, held),
        ("ads_top", "waiting", None, stale),
    ]
    for name, is_stale in {"ads_daily": True, "ads_top": True, "dwt_total": False}.items():
        assert (">Stale<" in client.get(f"/tables/shop.{name}/").text) == is_stale
    assert not client.get("/api/v1/lineage/states/?date=2062-01-01").json()["has_runs"]
    assert [row.url for row in client.get(f"/runs/?date={D1}").context["trouble"]] == [failed, faulty, held]
    assert states() == [("ads_daily", "failed", None, later)]
    groups = client.get("/api/v1/lineage/groups/").json()["groups"]
    assert [name for group in groups for name in group["troubled"]] == ["shop.ads_daily"]
    for date in ("soon", "0001-01-01"):
        assert "date" in client.get(f"/api/v1/lineage/states/?date={date}").json()["fields"]


def test_every_target_of_an_export_has_its_runs_state(shop):
    names = ["mysql:out.a", "mysql:out.b"]
    exports = [model.Export("shop.ads_top", name, model.ExportMode.UPSERT) for name in names]
    shop.jobs["out"] = model.Job("out", "out.sh", 1, kind=model.JobKind.COMMAND, exports=exports)
    shop.tables |= {name: model.Table(name, "export") for name in names}
    shop.store()
    plan = Plan.objects.create(
        key=uuid4(), warehouse=shop.warehouse, first=D1, last=D1, started_at=timezone.now()
    )
    targets = Table.objects.filter(name__in=names)
    Version.objects.bulk_create(Version(table=target, date=D1, stale_in=plan) for target in targets)
    plan.runs.create(action="load", job=Job.objects.get(name="out"), table=targets[0], date=D1)

    assert [each[:2] for each in table_states(D1)] == [(name, "waiting") for name in names]
    plan.runs.update(state="failed")
    assert [each[:2] for each in table_states(D1)] == [
        (name, state) for state in ("failed", "stale") for name in names
    ]
