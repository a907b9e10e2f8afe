import datetime as dt
from importlib import import_module

import pytest
from django.apps import apps
from django.core.management import call_command
from django.utils import timezone

from apps.accounts import audit, tokens
from apps.accounts.models import AuditEntry
from apps.alerts.models import Incident
from apps.catalog.models import Table
from lineage.messages import Message, Quote
from tests.accounts.people import person

pytestmark = pytest.mark.slow


def test_pages_the_api_and_commands_are_logged_alike(admin_client, client):
    now = timezone.now()
    table = Table.objects.create(name="shop.订单")
    incident = Incident.objects.create(table=table, date=now.date(), title=Message("Late"), opened_at=now)
    call_command("add_warehouse", "prod", "hive://etl:s3cret@127.0.0.1:1/default")
    admin_client.post(f"/incidents/{incident.pk}/comment/", {"text": "the phone is 13800000000"})
    admin_client.post(f"/incidents/{incident.pk}/resolve/", {"reason": ""})  # a refused request is not logged
    client.post(
        f"/api/v1/incidents/{incident.pk}/silence/",
        {"until": (now + dt.timedelta(hours=1)).isoformat()},
        content_type="application/json",
        headers={"Authorization": f"Bearer {tokens.issue(person('on-call'), 'pager')}"},
    )
    api, page, command = AuditEntry.objects.all()
    assert (api.who, api.via, api.token, api.verb) == ("on-call", "api", "pager", "silenced")
    assert (page.who, page.via, page.address) == ("admin", "page", "127.0.0.1")
    assert (command.via, str(command.what)) == ("command", "Added the warehouse prod")

    def found(**filters):
        return list(admin_client.get("/audit/", filters).context["page"])

    assert found(q="订单") == [api, page]
    assert found(who="ADMIN") == [page]
    assert found(verb="silenced", first=timezone.localdate(now)) == [api]
    assert found(via="command") == [command]
    assert found(last="2001-01-01") == found(last="soon") == []
    text = admin_client.get("/audit/").text
    assert f"Commented on incident {incident.pk} on shop.订单" in text
    assert "s3cret" not in text
    assert "13800000000" not in text


def test_the_first_admin_is_logged(db):
    call_command("createsuperuser", username="root", interactive=False)
    assert str(AuditEntry.objects.get().what) == "Saved the user root with the roles: Admin"


def test_the_search_finds_what_each_reader_sees(admin_client):
    audit.record_user(None, person("on-call"))
    secret = Quote("13800000000", [("shop.user", "phone")])
    audit.record(None, audit.Verb.REFUSED, Message("Refused a query: {reason}", reason=secret))
    refusal, saved = AuditEntry.objects.all()

    def found(text):
        return list(admin_client.get("/audit/", {"q": text}).context["page"])

    sentence = "保存了用户 on-call，角色：值班人员"
    assert sentence in admin_client.get("/audit/", headers={"Accept-Language": "zh-CN"}).text
    assert found(sentence) == found("值班") == found("saved the user ON-CALL with") == [saved]
    assert found("拒绝了查询") == [refusal]
    assert found("138") == found("reason") == found("%") == []


def test_a_name_with_a_nul_can_be_logged_on_any_database(db):
    audit.record(None, audit.Verb.CHANGED, Message("Removed the warehouse {name}", name="a\0b"))

    assert "warehouse ab" in AuditEntry.objects.get().wording


def test_an_upgrade_makes_earlier_entries_searchable(db):
    old = Message("Saved the user {name} with the roles: {roles}", name="ann", roles="steward, on-call")
    AuditEntry.objects.create(what=old)
    AuditEntry.objects.update(wording="")

    import_module("apps.overview.migrations.0002_searchable_audit_log").add_wording(apps, None)

    entry = AuditEntry.objects.get(wording__contains="ann，角色：数据管理员, 值班人员")
    assert str(entry.what) == "Saved the user ann with the roles: Steward, On-call"
