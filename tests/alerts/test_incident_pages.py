import datetime as dt

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from apps.accounts.models import AuditEntry, User
from apps.alerts import actions
from apps.alerts.incidents import open_incident
from apps.alerts.models import Incident
from apps.catalog.models import Table
from lineage.messages import Message
from tests.processes import log_in
from tests.runs import conftest
from tests.runs.shop import D1, D2

new_shop, shop = conftest.new_shop, conftest.shop


@pytest.fixture
def fail(shop):
    def opened(name, date=D1, **facts):
        title = Message("{table} failed", table=f"<b>{name}</b>")
        return open_incident(f"{name}:{date}", shop.table(name), date, title, "", timezone.now(), **facts)

    return opened


def test_the_page_shows_reach_upstream_failures_and_edits(shop, fail, admin_client):
    fail("ods_order", D2)
    shop.change("dwd_order", "select newly_added from t")
    root = fail("dwd_order")
    fail("ads_top")
    html = admin_client.get(root.get_absolute_url()).text
    for text in (
        "Reaches 4 tables",
        "ods_order&lt;/b&gt; failed",
        "+select newly_added",
        "1 related incident",
    ):
        assert text in html
    assert "<b>" not in html


def test_many_owners_are_folded_away_from_the_first_screen(shop, fail, admin_client):
    incident = fail("ods_order")
    for number, table in enumerate(Table.objects.all()):
        table.owner = User.objects.create(username=f"team{number}")
        table.save()
    assert "<summary>Owners (6)</summary>team" in admin_client.get(incident.get_absolute_url()).text


def test_each_action_records_who_and_when(fail, admin_client, admin_user):
    page = fail("dwd_order").get_absolute_url()
    fail("ads_top")
    until = timezone.localtime().replace(second=0, microsecond=0) + dt.timedelta(hours=1)
    for action, form in {
        "acknowledge": {},
        "assign": {"assignee": admin_user.username},
        "comment": {"text": "<b>看</b>"},
        "silence": {"until": f"{until:%Y-%m-%dT%H:%M}"},
        "resolve": {"reason": "dropped", "followers": "true"},
    }.items():
        html = admin_client.post(f"{page}{action}/", form, follow=True).text
    root = Incident.objects.roots().get()
    assert (root.acknowledged_by, root.assignee, root.silenced_until) == (admin_user, admin_user, until)
    assert [entry.user for entry in root.entries.all()] == [admin_user] * 5
    assert not Incident.objects.unresolved()
    assert "&lt;b&gt;看" in html
    assert "resolved already" in admin_client.post(f"{page}acknowledge/", follow=True).text


def test_the_api_acts_and_refuses_bad_input(fail, admin_client):
    address = f"/api/v1/incidents/{fail('dwd_order').pk}/"

    def post(action, **body):
        return admin_client.post(f"{address}{action}/", body, "application/json")

    assert post("silence", until="2001-01-01T00:00Z").status_code == 400
    assert post("assign", assignee="nobody").status_code == 400
    assert post("comment", text="x" * 2001).status_code == 400
    assert post("resolve").status_code == 400
    assert post("acknowledge").json()["acknowledged_by"] == "admin"
    body = post("resolve", reason="dropped").json()
    assert body["state"] == "resolved"
    assert [(each["user"], each["text"]) for each in body["timeline"]] == [
        ("admin", ""),
        ("admin", "dropped"),
    ]


def test_lists_show_roots_and_filter_them(fail, admin_client, admin_user):
    root, related = fail("dwd_order"), fail("ads_top")
    warning = fail("dws_so_far", D2, kind="rule", severity="warning")
    Incident.objects.filter(pk=related.pk).update(assignee=admin_user)
    for query, expected in {
        "": [warning, root],
        "severity=warning": [warning],
        "mine=true": [root],
        "state=resolved": [],
    }.items():
        assert list(admin_client.get(f"/incidents/?{query}").context["page"]) == expected
        rows = admin_client.get(f"/api/v1/incidents/?{query}").json()["results"]
        assert [row["id"] for row in rows] == [each.pk for each in expected]
    assert admin_client.get(f"/api/v1/incidents/?root={root.pk}").json()["results"][0]["id"] == related.pk


def test_an_action_that_changes_nothing_is_not_recorded(fail, admin_client, admin_user):
    incident = fail("dwd_order")
    until = f"{timezone.localtime() + dt.timedelta(hours=1):%Y-%m-%dT%H:%M}"
    forms = {"acknowledge": {}, "assign": {"assignee": admin_user.username}, "silence": {"until": until}}
    before = AuditEntry.objects.count()
    for action, form in [*forms.items()] * 2:
        admin_client.post(f"{incident.get_absolute_url()}{action}/", form)
    assert AuditEntry.objects.count() - before == incident.entries.count() == 3
    assert ">Silenced<" in admin_client.get("/incidents/").text


@pytest.mark.services
def test_an_open_page_shows_a_colleagues_actions_and_keeps_what_is_typed(page, live_server, fail, admin_user):
    incident, colleague = fail("dwd_order"), User.objects.create(username="colleague")
    log_in(page, live_server.url + incident.get_absolute_url(), admin_user.username, "password")
    comment = page.get_by_label("Comment")
    comment.fill("half a\nthought")
    actions.acknowledge(incident, colleague, timezone.now())
    expect(page.locator("#state")).to_contain_text("acknowledged by colleague")
    expect(page.locator("#entries")).to_contain_text("colleague")
    expect(page.get_by_role("button", name="Acknowledge")).to_have_count(0)
    expect(comment).to_be_focused()
    actions.resolve(incident, colleague, timezone.now(), "dropped")
    expect(page.locator("#state")).to_contain_text("Resolved")
    expect(comment).to_have_value("half a\nthought")

    comment.evaluate("field => field.maxLength = 3000")
    comment.fill("x" * 2001)
    page.get_by_role("button", name="Comment").click()
    expect(page.locator("main .alert-danger[role=status]")).to_contain_text("2000")
    expect(comment).to_have_value("x" * 2001)
    comment.fill("a whole\nthought")
    page.get_by_role("button", name="Comment").click()
    expect(page.locator("#entries")).to_contain_text("a whole")
    page.reload()
    expect(comment).to_have_value("")
