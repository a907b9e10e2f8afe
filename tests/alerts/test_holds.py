"""An incident alerts when it begins to hold jobs. A rewound table is caused by what holds its runs."""

import datetime as dt

import pytest
from django.utils import timezone

from apps.alerts import actions, incidents
from apps.alerts.models import Incident
from apps.checks.models import Result
from apps.checks.results import waivers
from apps.runs import plans, proposals
from apps.runs.executor import orphaned_queries, rollbacks, worker
from apps.runs.plans import foreground
from apps.runs.proposals import PlanRequest
from apps.runs.versions import backups, rewound
from apps.warehouses.session import Unconfirmed
from lineage.messages import Message
from tests.runs import conftest
from tests.runs.shop import D1, D2

pytestmark = pytest.mark.slow

new_shop, shop = conftest.new_shop, conftest.shop

DOUBLED = ("ann", 1), ("ann", 1)


@pytest.fixture
def blocked(shop, heard):
    shop.rule("dwd_order")
    shop.deliver(D1, *DOUBLED)
    foreground.load(D1)
    assert heard() == [("opened", "dwd_order")]
    return Incident.objects.get()


def let_through(incident, user):
    waivers.let_through(incident, user, timezone.now(), list(Result.objects.holding()), "real orders")


@pytest.mark.parametrize("answer", ["let through", "resolved", "acknowledged", "silenced"])
def test_the_same_rule_alerts_again_the_next_day(shop, blocked, heard, admin_user, answer):
    now = timezone.now()
    if answer == "acknowledged":
        actions.acknowledge(blocked, admin_user, now)
    elif answer == "silenced":
        actions.silence(blocked, admin_user, now, now + dt.timedelta(days=3))
    else:
        let_through(blocked, admin_user)
    if answer == "resolved":
        actions.resolve(blocked, admin_user, now, "known")
        heard()
    shop.deliver(D2, *DOUBLED)
    foreground.load(D2)
    event = "opened" if answer in ("let through", "resolved") else "holding"
    assert heard() == [(event, "dwd_order")]
    assert heard() == []


def test_a_rerun_that_fails_again_after_a_let_through_alerts(shop, blocked, heard, admin_user):
    let_through(blocked, admin_user)
    foreground.rerun(shop.table("dwd_order"), D1)
    assert heard() == [("holding", "dwd_order")]


def test_an_unanswered_alert_stands_for_new_holds_for_an_hour(shop, heard):
    def hold(days, hours):
        date, now = D1 + dt.timedelta(days), timezone.now() + dt.timedelta(hours=hours)
        table, title = shop.table("dwd_order"), Message("x")
        return incidents.open_incident(str(date), table, date, title, "", now, kind="rule", holds=True)

    root = hold(0, 0)
    heard()
    hold(1, 0.5)
    assert not root.deliveries.pending()
    hold(2, 24)
    assert root.deliveries.pending().get().event == "holding"


def old_warning(shop):
    shop.rule("ods_order", "{name: few, kind: row_count, count: {max: 1}}")
    shop.deliver_days(D1, D2)
    foreground.load(D1, D2)


def test_a_rewound_table_follows_the_rule_that_holds_it_and_not_an_old_warning(shop):
    old_warning(shop)
    shop.rule("dwt_total", "{name: small, kind: row_count, count: {max: 1}, blocking: true}")
    foreground.rerun(shop.table("dwt_total"), D1)
    rewound.review(shop.warehouse, timezone.now())
    incident = Incident.objects.get(kind="rewound", table=shop.table("dwt_total"))
    assert incident.explained_by == Result.objects.holding().get().incident


def test_a_table_that_a_cancel_left_rewound_is_its_own_cause(shop, heard, admin_user):
    old_warning(shop)
    heard()
    request, now = PlanRequest(D1, D1, shop.table("dwt_total")), timezone.now()
    plan, _refusal = plans.start(proposals.read_warehouse(shop.warehouse, request, now), request, now)
    while shop.table("dwt_total").loaded_through != D1:
        worker.look_at(plan.runs.due().first().pk)
    plans.cancel(plan, None, timezone.now())
    assert heard() == [("opened", "dwt_total")]

    incident = Incident.objects.roots().get(kind="rewound")
    actions.resolve(incident, admin_user, timezone.now(), "known", with_related=True)
    rewound.review(shop.warehouse, timezone.now())
    assert not Incident.objects.unresolved().filter(kind="rewound")


@pytest.mark.parametrize("job", ["dwd_order", "dwt_total"])
def test_a_run_that_fails_again_alerts_the_next_day_but_not_on_another_try(shop, heard, admin_user, job):
    shop.change(job, f"insert overwrite table {job} select nothing from nowhere")
    shop.deliver_days(D1, D2)
    foreground.load(D1)
    assert heard() == [("opened", job)]
    actions.acknowledge(Incident.objects.get(), admin_user, timezone.now())
    foreground.load(D1)
    assert heard() == []
    foreground.load(D2)
    assert heard() == [("holding", job)]


def test_an_orphaned_query_or_a_backup_is_not_resolved_by_hand(shop, admin_client):
    shop.deliver_days(D1)
    foreground.load(D1)
    run, now = shop.latest("dwd_order", D1), timezone.now()
    orphan = run.attempts.get().sessions.create(client="", handle="", look_at=now)
    orphaned_queries._open_incident(orphan, Unconfirmed("No answer."), now)
    backup = run.backups.create(
        warehouse=shop.warehouse, table=run.table, date=D1, made_at=now, state="needed"
    )
    rollbacks._alert(backup, OSError("full"))
    for incident in Incident.objects.all():
        page = admin_client.post(f"{incident.get_absolute_url()}resolve/", {"reason": "x"}, follow=True)
        assert "so this would open again" in page.text
    assert Incident.objects.unresolved().count() == 2
    orphaned_queries.forget(orphan, now)
    backups.abandon(backup)
    rollbacks._alert(backup, OSError("a try that was under way"))
    assert not Incident.objects.unresolved()
