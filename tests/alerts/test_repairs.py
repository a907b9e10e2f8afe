"""An incident ends when every table that its bad data reached is rebuilt, and says how it ended."""

import pytest
from django.utils import timezone

from apps.alerts.delivery.dispatcher import send_due
from apps.alerts.models import Incident
from apps.checks.measurements import table_checks
from apps.checks.models import Rule
from apps.checks.rules import edits
from apps.runs import plans, proposals
from apps.runs.executor import worker
from apps.runs.models import Plan
from apps.runs.plans import discards, foreground
from apps.runs.proposals import PlanRequest
from apps.runs.versions import repairs
from tests.runs import conftest
from tests.runs.shop import D1, D2, D3

pytestmark = pytest.mark.slow

new_shop, shop = conftest.new_shop, conftest.shop

ONCE = "{name: once, kind: duplicates, columns: [who], count: {max: 0}}"


@pytest.fixture
def incident(shop, heard):
    """A day that was loaded twice and has reached the totals. Its corrected file has arrived."""
    shop.rule("ods_order", ONCE)
    shop.deliver(D1, ("ann", 1), ("ann", 1))
    shop.deliver_days(D2)
    foreground.load(D1, D2)
    heard()
    shop.deliver_days(D1)
    return Incident.objects.get()


def test_it_is_repairing_until_the_totals_are_right(shop, incident, heard, admin_client):
    request, now = PlanRequest(D1, D1, shop.table("ods_order")), timezone.now()
    plan, _refusal = plans.start(proposals.read_warehouse(shop.warehouse, request, now), request, now)
    while not Incident.objects.get().passed_at:
        worker.look_at(plan.runs.due().first().pk)
    plans.cancel(plan, None, timezone.now())
    repairs.review(timezone.now())
    body = admin_client.get(f"/api/v1/incidents/{incident.pk}/").json()
    assert (body["state"], body["repairing"], body["resolved_at"]) == ("open", True, None)
    html = admin_client.get(incident.get_absolute_url()).text
    assert "Repairing" in html
    assert f'btn-primary" href="/runs/plans/{plan.pk}/resume/"' in html
    assert ("resolved", "ods_order") not in heard()

    plan.refresh_from_db()
    request, now = PlanRequest(D1, D1, plan.table, resumes=plan), timezone.now()
    foreground.drive(plans.start(proposals.read_warehouse(shop.warehouse, request, now), request, now)[0])
    shop.assert_clean()
    assert ("resolved", "ods_order") in heard()


def test_a_table_that_is_mended_outside_still_needs_its_rerun(shop, incident, heard):
    table_checks.connect_and_check(shop.table("ods_order"), D1)
    repairs.review(timezone.now())
    assert (heard(), Incident.objects.get().repairing) == ([], True)
    foreground.rerun(shop.table("ods_order"), D1)
    assert heard() == [("resolved", "ods_order")]


def test_deleting_the_rule_is_announced_as_that(incident, hook):
    edits.delete_rule(Rule.objects.get(), timezone.now())
    send_due(timezone.now().replace(year=timezone.now().year + 4))
    assert "the failing rule was deleted" in hook.received[0]["text"]
    assert "the failing rule was deleted" in str(incident.entries.get().what)


def test_a_looser_rule_leaves_nothing_to_repair(shop, incident):
    shop.rule("ods_order", ONCE.replace("max: 0", "max: 5"))
    assert "has changed" in str(Incident.objects.get().resolution)


def half_repaired(shop):
    request, now = PlanRequest(D1, D1, shop.table("ods_order")), timezone.now()
    plan, _refusal = plans.start(proposals.read_warehouse(shop.warehouse, request, now), request, now)
    while not Incident.objects.get().passed_at:
        worker.look_at(plan.runs.due().first().pk)
    return plan


def is_open(incident):
    repairs.review(timezone.now())
    return Incident.objects.unresolved().filter(pk=incident.pk).exists()


def test_the_next_load_ends_a_repair_that_was_discarded(shop, incident):
    if recovery := discards.discard(half_repaired(shop), None, timezone.now()):
        foreground.drive(recovery)
    assert is_open(incident)
    shop.deliver_days(D3)
    foreground.load(D3)
    shop.assert_clean()
    assert not is_open(incident)


def test_rerunning_the_readers_of_a_mended_table_ends_its_repair(shop, incident, admin_client):
    table_checks.connect_and_check(shop.table("ods_order"), D1)
    shop.deliver_days(D3)
    foreground.load(D3)
    assert is_open(incident)
    assert "No plan is repairing shop.ads_daily" in admin_client.get(incident.get_absolute_url()).text
    foreground.rerun(shop.table("dwd_order"), D1)
    shop.assert_clean()
    assert not is_open(incident)


def test_a_table_that_loses_its_job_during_the_repair_is_not_awaited(shop, incident):
    plan = half_repaired(shop)
    plans.cancel(plan, None, timezone.now())
    del shop.jobs["dws_so_far"]
    shop.store()
    foreground.rerun(shop.table("ods_order"), D1)
    shop.assert_clean()
    assert not is_open(incident)


def test_a_share_that_passes_with_the_same_count_still_needs_its_repair(shop):
    shop.rule("ods_order", ONCE.replace("count: {max: 0}", "percent: {max: 45}"))
    shop.deliver(D1, ("ann", 1), ("ann", 1))
    foreground.load(D1)
    shop.deliver(D1, *((who, 1) for who in ["ann", "ann", "bo", "cy", "di"]))
    table_checks.connect_and_check(shop.table("ods_order"), D1)
    assert Incident.objects.get().repairing


def test_what_a_rerun_was_refused_is_awaited_until_it_is_rerun(shop, incident):
    plan = half_repaired(shop)
    Plan.objects.filter(pk=plan.pk).update(left_wrong=["shop.ads_top", "shop.elsewhere"])
    plan.runs.filter(table=shop.table("ads_top")).delete()
    shop.table("ads_top").versions.update(stale_in=None)
    foreground.drive(plan)
    assert is_open(incident)
    foreground.rerun(shop.table("dwt_total"), D1)
    assert not is_open(incident)
