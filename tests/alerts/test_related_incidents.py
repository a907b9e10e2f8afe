"""Incidents of real runs and rules, and what on-call hears of them."""

import datetime as dt
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.utils import timezone

from apps.alerts import actions, incidents, root_causes
from apps.alerts.models import Incident
from apps.alerts.root_causes import EFFECTS
from apps.checks.measurements import table_checks
from apps.checks.models import Result
from apps.runs import plans, proposals
from apps.runs.executor import queue, worker
from apps.runs.plans import foreground
from apps.runs.proposals import PlanRequest
from apps.warehouses.session import Unreachable
from lineage.messages import InputError, Message
from tests.runs import conftest
from tests.runs.shop import D1, D2

new_shop, shop = conftest.new_shop, conftest.shop

SMALL = "{name: small, kind: value_range, columns: [fee], must: '$1 < 100', count: {max: 0}}"
FEW = "{name: few, kind: row_count, count: {max: 1}}"


@pytest.mark.slow
def test_bad_data_is_one_incident_and_what_outlives_the_rerun_is_another(shop, heard):
    for name in ("ods_order", "dwd_order", "dws_so_far"):
        shop.rule(name, SMALL)
    shop.rule("dwt_total", FEW)
    shop.deliver(D1, ("ann", 500), ("bo", 1))
    foreground.load(D1)
    assert heard() == [("opened", "ods_order")]
    assert Incident.objects.roots().get().related_incidents.count() == 3

    shop.deliver(D1, ("ann", 5), ("bo", 1))
    foreground.rerun(shop.table("ods_order"), D1)
    assert heard() == [("resolved", "ods_order"), ("opened", "dwt_total")]
    assert Incident.objects.needing_attention().get().table.name == "shop.dwt_total"


@pytest.mark.slow
def test_a_related_incident_waits_for_its_rerun(shop, heard):
    shop.rule("ods_order", SMALL)
    shop.rule("dwd_order", SMALL)
    shop.deliver(D1, ("ann", 500))
    foreground.load(D1)
    heard()
    shop.deliver(D1, ("ann", 5))
    request, now = PlanRequest(D1, D1, shop.table("ods_order")), timezone.now()
    plan, _refusal = plans.start(proposals.read_warehouse(shop.warehouse, request, now), request, now)
    table_checks.connect_and_check(shop.table("ods_order"), D1)
    assert heard() == []
    assert Incident.objects.needing_attention().get().table.name == "shop.ods_order"
    foreground.drive(plan)
    assert heard() == [("resolved", "ods_order")]
    assert not Incident.objects.needing_attention()


def test_a_critical_related_incident_raises_its_root_until_it_passes(shop, heard, admin_user):
    def fail(name, **facts):
        return incidents.open_incident(name, shop.table(name), D1, Message("x"), "", timezone.now(), **facts)

    root = fail("ods_order", kind="rule", severity="warning")
    assert heard() == [("opened", "ods_order")]
    actions.acknowledge(root, admin_user, timezone.now())
    fail("dwd_order")
    fail("ads_top")
    assert heard() == [("raised", "ods_order")]
    root.refresh_from_db()
    assert (root.severity, root.acknowledged_at) == ("critical", None)

    for name in ("dwd_order", "ads_top"):
        incidents.resolve_incident(name, timezone.now())
    assert heard() == []
    fail("ads_daily")
    assert heard() == [("raised", "ods_order")]


def test_a_cause_that_comes_late_takes_over(shop, heard):
    for name in ("ads_top", "ads_daily", "dwd_order"):
        incidents.open_incident(name, shop.table(name), D1, Message("x"), "", timezone.now())
    assert heard() == [("opened", "dwd_order")]


def test_a_warehouse_that_is_down_is_one_cause_for_runs_and_rules(shop, heard, monkeypatch):
    def refuse(*args):
        raise Unreachable("refused")

    shop.add_copies("a", "b")
    shop.rule("ads_top", FEW)
    shop.deliver_days(D1, D2)
    monkeypatch.setattr(queue, "PAUSES", [])
    monkeypatch.setattr(worker.actions, "perform", refuse)
    monkeypatch.setattr(table_checks, "connect", refuse)
    table_checks.connect_and_check(shop.table("ads_top"), D1)
    foreground.load(D1, D2)
    root = Incident.objects.roots().get()
    assert str(root.title) == "The warehouse main cannot be reached"
    assert root.related_incidents.count() >= 5
    assert heard() == [("opened", "ads_top")]
    assert root.severity == "critical"


def test_a_load_that_is_let_through_goes_on_for_that_result_only(shop, admin_client, admin_user):
    shop.rule("dwd_order")
    shop.deliver(D1, ("ann", 1), ("ann", 1))
    [plan] = foreground.load(D1)
    incident, result = Incident.objects.get(), Result.objects.get()
    with pytest.raises(InputError, match="still holds jobs"):
        actions.resolve(incident, admin_user, timezone.now(), "gone")
    page = f"/rules/of-incident/{incident.pk}/"
    answer = admin_client.post(f"{page}let-through/", {"results": result.pk, "reason": " "}, follow=True)
    assert "Give a reason" in answer.text
    assert Result.objects.holding()

    admin_client.post(f"{page}let-through/", {"results": result.pk, "reason": "real orders"})
    foreground.drive(plan)
    assert shop.sql("select fee from ads_top") == [(2,)]
    assert (Result.objects.get().outcome, Incident.objects.get().state) == ("failed", "open")
    assert (incident.entries.get().user, incident.entries.get().text) == (admin_user, "real orders")
    assert "Let the load through" not in admin_client.get(page).text

    assert plans.progress(foreground.rerun(shop.table("dwd_order"), D1)).state == "held"
    address = f"/api/v1/incidents/{incident.pk}/let-through/"
    for pk, status in [(result.pk, 400), (Result.objects.holding().get().pk, 204)]:
        answer = admin_client.post(address, {"results": [pk], "reason": "again"}, "application/json")
        assert answer.status_code == status
    assert not Result.objects.holding()


def test_workers_that_fail_at_once_open_one_root(transactional_db, shop):
    def fail(table, date):
        try:
            incidents.open_incident(f"{table}:{date}", table, date, Message("x"), "", timezone.now())
        finally:
            connection.close()

    tables = [shop.table(name) for name in shop.tables]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(fail, tables * 4, [D1] * 12 + [D2] * 12))
    assert Incident.objects.count() == 12
    assert Incident.objects.roots().get().table == shop.table("ods_order")


def test_a_silence_holds_the_alert_until_it_is_ended(shop, heard, admin_user):
    now = timezone.now()
    incident = incidents.open_incident("x", shop.table("ads_top"), D1, Message("x"), "", now)
    actions.silence(incident, admin_user, now, now + dt.timedelta(hours=1))
    assert heard() == []
    actions.silence(incident, admin_user, now, None)
    assert heard() == [("opened", "ads_top")]


@pytest.mark.parametrize("seed", range(8))
def test_opening_one_at_a_time_finds_the_roots_that_all_at_once_would(shop, seed):
    chance = random.Random(seed)
    tables = [shop.table(name) for name in shop.tables]
    for number in range(16):
        facts = {"kind": chance.choice(list(EFFECTS)), "rules": chance.sample(range(3), 1)}
        facts["outage"] = shop.warehouse if chance.random() < 0.2 else None
        table, date = chance.choice(tables), chance.choice([D1, D2])
        incidents.open_incident(str(number), table, date, Message("x"), "", timezone.now(), **facts)
        roots = set(Incident.objects.roots().values_list("pk", flat=True))
        moves = root_causes.moves_of_all(free=range(10**9))
        assert not roots & moves.keys()
        assert set(moves.values()) <= roots
        assert not Incident.objects.filter(root__root__isnull=False)
