"""An incident ends when all that its bad data reached is right, and says how it ended."""

import pytest
from django.utils import timezone

from apps.alerts.models import Incident
from apps.alerts.sending import send_due
from apps.checks import editing, running
from apps.checks.models import Rule
from apps.runs import driving, plans, proposals, repairs
from apps.runs.executor import worker
from apps.runs.proposals import Ask
from tests.runs import conftest
from tests.runs.shop import D1, D2

new_shop, shop = conftest.new_shop, conftest.shop

ONCE = "{name: once, kind: duplicates, columns: [who], count: {max: 0}}"


@pytest.fixture
def incident(shop, heard):
    """A doubled day that is in the totals, and whose right file has come."""
    shop.rule("ods_order", ONCE)
    shop.deliver(D1, ("ann", 1), ("ann", 1))
    shop.deliver_days(D2)
    driving.load(D1, D2)
    heard()
    shop.deliver_days(D1)
    return Incident.objects.get()


def test_it_is_repairing_until_the_totals_are_right(shop, incident, heard, admin_client):
    ask, now = Ask(D1, D1, shop.table("ods_order")), timezone.now()
    plan, _refusal = plans.start(proposals.look(shop.warehouse, ask, now), ask, now)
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
    ask, now = Ask(D1, D1, plan.table, resumes=plan), timezone.now()
    driving.drive(plans.start(proposals.look(shop.warehouse, ask, now), ask, now)[0])
    shop.assert_clean()
    assert ("resolved", "ods_order") in heard()


def test_a_table_that_is_mended_outside_still_needs_its_rerun(shop, incident, heard):
    running.connect_and_check(shop.table("ods_order"), D1)
    repairs.review(timezone.now())
    assert (heard(), Incident.objects.get().repairing) == ([], True)
    driving.rerun(shop.table("ods_order"), D1)
    assert heard() == [("resolved", "ods_order")]


def test_deleting_the_rule_is_announced_as_that(incident, hook):
    editing.delete_rule(Rule.objects.get(), timezone.now())
    send_due(timezone.now().replace(year=timezone.now().year + 4))
    assert "the failing rule was deleted" in hook.received[0]["text"]
    assert "the failing rule was deleted" in str(incident.entries.get().what)


def test_a_looser_rule_leaves_nothing_to_repair(shop, incident):
    shop.rule("ods_order", ONCE.replace("max: 0", "max: 5"))
    assert "has changed" in str(Incident.objects.get().resolution)
