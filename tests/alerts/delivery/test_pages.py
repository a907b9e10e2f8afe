import pytest
from django.db import connection

from apps.alerts.delivery.dispatcher import ATTEMPTS
from apps.alerts.incidents import resolve_incident
from apps.alerts.models import Channel, Delivery

FORM = {"name": "x", "language": "en", "hears": "all", "escalate_after": 15}


def test_a_failed_message_is_shown_and_can_be_retried(add, fail, clock, admin_client):
    server, incident = add(), fail()
    page = server.channel.get_absolute_url()
    server.broken = 503, ""
    resolve_incident("run:1", clock())
    clock.run(3600 * 12, step=3600)
    assert list(Delivery.objects.values_list("state", "attempts")) == [("failed", ATTEMPTS), ("skipped", 0)]
    for address in incident.get_absolute_url(), page, f"{page}?failing":
        assert "127.0.0.1 answered HTTP 503" in admin_client.get(address).text
    assert "1 message failed" in admin_client.get("/channels/").text
    server.broken = None
    admin_client.post(f"{page}retry/")
    clock.run()
    assert [body["event"] for body in server.bodies] == ["opened", "resolved"]


def test_failed_messages_can_be_discarded(add, fail, clock, admin_client):
    server = add()
    server.broken = 503, ""
    fail()
    clock.run()
    admin_client.post(f"{server.channel.get_absolute_url()}discard/")
    assert Delivery.objects.get().state == "skipped"


@pytest.mark.parametrize(("secret", "said"), [({}, "The test was sent"), ({"secret": "x"}, "sign not match")])
def test_a_test_says_how_it_went(secret, said, add, admin_client):
    page = add("dingtalk", **secret).channel.get_absolute_url()
    assert said in admin_client.post(f"{page}test/", follow=True).text


@pytest.mark.parametrize(
    ("kind", "url", "why"),
    [
        *[
            ("webhook", url, "Give an address")
            for url in ["", "file:///x", "hook", "http://h:p/", "http://[/"]
        ],
        ("apprise", "", "Give an address"),
        ("apprise", "nonsense://x", "cannot use"),
        *[
            ("apprise", url, "on the server itself")
            for url in ["syslog://", "SYSLOG://", "dbus://", "macosx://"]
        ],
        ("apprise", "mailto://127.0.0.1?to=a@example.com&PGPKEY=key.asc", "read a file"),
        ("apprise", "wecombot://key", "Add this bot as"),
    ],
)
def test_an_unusable_address_is_refused(kind, url, why, admin_client):
    assert why in admin_client.post(f"/channels/new/{kind}/", {**FORM, "url": url}).text
    assert not Channel.objects.exists()


def test_a_bot_has_one_channel(add, admin_client):
    url = add("wecom").url
    assert "already posts" in admin_client.post("/channels/new/wecom/", {**FORM, "url": url}).text


@pytest.mark.parametrize(("kind", "url"), [("feishu", "http://bot/hush"), ("apprise", "pbul://hush")])
def test_secrets_are_encrypted_unseen_and_kept(kind, url, admin_client):
    admin_client.post(f"/channels/new/{kind}/", {**FORM, "url": url, "secret": "hush"})
    before = Channel.objects.get()
    page = before.get_absolute_url()
    admin_client.post(f"{page}edit/", {**FORM, "name": "y"})
    assert Channel.objects.values_list("name", "url", "secret").get() == ("y", url, before.secret)
    refused = admin_client.post(f"{page}edit/", {"url": url, "secret": "hush"}).text
    shown = "".join(admin_client.get(address).text for address in ["/channels/", page, f"{page}edit/"])
    with connection.cursor() as cursor:
        cursor.execute("select url, secret from alerts_channel")
        assert "hush" not in refused + shown + str(cursor.fetchone())


def test_a_signing_secret_can_be_forgotten(add, admin_client):
    admin_client.post(f"{add().channel.get_absolute_url()}edit/", {**FORM, "unsigned": "on"})
    assert Channel.objects.get().secret == ""


def test_secrets_saved_with_another_key_are_named_and_kept(add, client, admin_user, settings):
    server, key = add(), settings.SECRET_KEY
    page = server.channel.get_absolute_url()
    settings.SECRET_KEY = "another"
    client.force_login(admin_user)
    assert "another secret key" in client.post(f"{page}test/", follow=True).text
    assert client.post(f"{page}edit/", FORM).status_code == 302
    settings.SECRET_KEY = key
    assert Channel.objects.values_list("url", "secret").get() == (server.url, server.channel.secret)


def test_a_new_channel_speaks_its_makers_language(admin_client):
    page = admin_client.get("/channels/new/dingtalk/", headers={"Accept-Language": "zh-CN"}).text
    assert '<option value="zh-hans" selected>' in page
