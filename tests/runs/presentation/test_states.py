import pytest
from django.utils import timezone

from apps.alerts.models import Incident
from apps.runs import plans, proposals, tasks
from apps.runs.executor import worker
from apps.runs.external import late_inputs
from apps.runs.models import Plan, Run
from apps.runs.plans import foreground
from apps.runs.presentation.day_rows import Day
from apps.runs.versions import rewound, takeover
from lineage.hours import DAY
from tests.runs.moving_over.test_handover import hand, start
from tests.runs.shop import D1, D2, D3

pytestmark = pytest.mark.slow


def shown(plan):
    progress = plans.progress(plan)
    return progress.state, progress.label


def test_a_run_waits_for_its_data_and_is_held_once_that_is_overdue(shop, admin_client):
    [plan] = foreground.load(D1)
    run = Run.objects.get(state="held")
    assert (run.shown_state, shown(plan)) == ("waiting", ("held", "Waiting"))
    assert set(Day.of(D1).by_state()) == {"waiting"}
    assert "it goes on by itself" in admin_client.get(run.get_absolute_url()).text
    assert admin_client.get(f"/api/v1/runs/{run.pk}/").json()["state"] == "held"

    late_inputs.watch(shop.warehouse, timezone.now() + DAY)

    assert (Run.objects.needing_person().get(), shown(plan)) == (run, ("held", "Held"))
    assert Day.of(D1).by_state()["held"] == 1
    assert "it needs a person" in admin_client.get(run.get_absolute_url()).text


def test_a_replaced_plan_ends_as_its_work_did(shop):
    shop.deliver_days(D1)
    [first] = foreground.load(D1, D2)
    start(D2)
    assert shown(first) == ("replaced", "Continued")
    assert plans.progress(first).done == 5

    shop.deliver_days(D2)
    foreground.load(D2)

    assert shown(first) == ("replaced", "Succeeded")
    assert plans.progress(first).done == plans.progress(first).total


def test_a_replaced_plan_has_not_succeeded_while_its_table_is_rewound(shop):
    shop.deliver_days(D1, D2)
    [plan] = foreground.load(D1, D2)
    total = shop.table("dwt_total")
    plan.runs.create(action="restore", table=total, date=D2, state="replaced")
    assert shown(plan) == ("replaced", "Succeeded")

    total.loaded_through = D1
    total.save()

    assert shown(plan) == ("replaced", "Continued")


def test_a_cancelled_plan_names_what_it_left_rewound(shop, admin_client, monkeypatch):
    monkeypatch.setattr(tasks.look_at, "delay", tasks.look_at)
    shop.deliver_days(D1, D2, D3)
    foreground.load(D1, D3)
    request = proposals.PlanRequest(D2, D2, shop.table("dwd_order"))
    found = proposals.read_warehouse(shop.warehouse, request, timezone.now())
    plan, _refusal = plans.start(found, request, timezone.now())
    for run in plan.runs.all():
        if shop.table("dwt_total").loaded_through != D1:
            worker.look_at(run.pk)
    address = plan.get_absolute_url()
    assert "would stay so if you cancelled" in admin_client.get(address).text

    page = admin_client.post(f"{address}cancel/", follow=True).text

    assert f"shop.dwt_total</a> · at {D1}, and should be at {D3}" in page
    assert "To bring them forward" in page
    admin_client.post(f"{address}discard/")
    assert not rewound.of_plan(plan)
    shop.assert_clean()


def test_the_advice_for_a_date_before_a_takeover_works(shop, command, admin_client):
    shop.deliver_days(D1, D2)
    foreground.load(D1)
    for run_by in ("external", "tierline"):
        hand(run_by, "dwt_total")
    takeover.confirm(shop.table("dwt_total"), D1, None)
    foreground.load(D2)
    shop.deliver(D1, ("ann", 70))
    assert "make its job external" in command("rerun", "ods_order", "--date", D1, "--yes")[1]

    address = f"/runs/rerun/?table=ods_order&date={D1}"
    admin_client.post(address, admin_client.get(address).context["confirm"].initial)
    foreground.drive(Plan.objects.first(), lambda run: None)
    hand("external", "dwt_total")
    shop.sql("insert overwrite table dwt_total select who, sum(fee) from dwd_order group by who")
    hand("tierline", "dwt_total")
    takeover.confirm(shop.table("dwt_total"), D2, None)
    shop.deliver_days(D3)
    foreground.load(D3)

    assert shop.rows("dwt_total") == shop.clean()["dwt_total"]


def test_evidence_is_read_in_the_readers_language(shop, admin_client):
    shop.deliver_days(D1)
    shop.change("dwd_order", "select 1 from nowhere")
    foreground.load(D1)
    incident = Incident.objects.get()

    page = admin_client.get(incident.get_absolute_url(), headers={"Accept-Language": "zh-CN"}).text

    assert incident.evidence.startswith("The warehouse said")
    assert "The warehouse said" not in page
