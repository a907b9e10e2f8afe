import datetime as dt
import logging
import re

import pytest
from django.utils import translation

from apps.accounts.models import User
from apps.alerts.delivery import dispatcher, notices
from apps.alerts.models import Delivery, Incident
from apps.alerts.senders import SENDERS
from apps.alerts.senders.base import Notice
from apps.catalog.models import Layer, Table
from lineage.messages import Message
from tests.alerts.delivery.standins import BOTS, KINDS, SECRET
from tests.services import free_port


@pytest.mark.parametrize("kind", KINDS)
def test_a_message_names_the_root_and_its_reach_but_no_row(kind, add, fail, clock):
    server, incident = add(kind), fail()
    clock.run()
    [text] = server.texts
    heading, root, count, reports, exports, owners, link = text.splitlines()
    assert heading == "Tierline · Critical: s.ods_a failed"
    assert (root, count) == ("Root: s.ods_a, 2024-03-01", "Tables reached: 2")
    assert (reports, owners) == ("Reports: s.ads_c", "Owners: analyst")
    assert "daily_gmv" in exports
    assert link == f"https://tierline.example/incidents/{incident.pk}/"


@pytest.mark.parametrize("name", ["ADS", "应用层"])
def test_reports_are_named_whatever_their_layer_is_called(name, add, fail, clock):
    server, _incident = add(), fail()
    Layer.objects.filter(name="ADS").update(name=name)
    clock.run()
    assert server.bodies[0]["reports"] == ["s.ads_c"]


def test_a_layer_after_ads_holds_the_reports_only_if_ads_is_empty(add, fail, clock):
    server, _incident = add(), fail()
    last = Layer.objects.create(name="APP", position=99)
    Table.objects.filter(name="s.dwd_b").update(layer=last)
    clock.run()
    assert server.bodies[0]["reports"] == ["s.ads_c"]
    Table.objects.filter(name="s.ads_c").update(layer=None)
    assert list(Layer.of_reports()) == [last]


def test_a_webhook_gets_the_facts_unchanged(add, fail, clock):
    server, incident = add(), fail(title="<b>")
    clock.run()
    [body] = server.bodies
    assert (body["delivery"], body["incident"]) == (Delivery.objects.get().pk, incident.pk)
    assert (body["event"], body["title"], body["table"]) == ("opened", "<b> failed", "s.ods_a")
    assert (body["downstream"], body["reports"]) == (["s.dwd_b", "s.ads_c"], ["s.ads_c"])
    assert "13800000000" not in str(body)


@pytest.mark.parametrize(
    ("kind", "default", "chosen"), [*((kind, "en", "zh-hans") for kind in KINDS), ("wecom", "zh-hans", "")]
)
def test_a_message_is_in_the_channels_language(kind, default, chosen, add, fail, clock, settings):
    settings.LANGUAGE_CODE = default
    chinese, english = add(kind, language=chosen), add(name="english", language="en")
    with translation.override("en"):
        fail()
        Incident.objects.update(title=Message("{table} failed the rule “{rule}”", table="t", rule="订单量"))
    with translation.override("zh-hans"):
        clock.run()
    assert english.texts[0].startswith("Tierline · Critical: t failed the rule “订单量”\nRoot:")
    assert not re.search("Critical|failed|Root|reached|Reports|Exports|Owners", chinese.texts[0])
    assert "严重" in chinese.texts[0]


@pytest.mark.parametrize("kind", BOTS)
def test_a_long_digest_in_chinese_fits_the_bot(kind, add, fail, clock):
    server = add(kind, language="zh-hans")
    for number in range(25):
        fail(f"drift:{number}", title="订单明细" * 45, kind="drift")
    clock.run()
    [text] = server.texts
    assert ("告警" in text.splitlines()[0], server.refusals) == (True, [])
    assert text.endswith("…\nhttps://tierline.example/incidents/")


@pytest.mark.parametrize("kind", [*BOTS, "apprise"])
@pytest.mark.parametrize("filler", ["订", '"', "a😀"])
def test_a_long_message_is_cut_in_bytes_and_keeps_its_link(kind, filler, add, clock):
    server = add(kind)
    SENDERS[kind].send(server.url, SECRET, Notice("长", [filler * 40_000], "https://t.example/1/"), clock())
    assert server.texts[0].endswith("…\nhttps://t.example/1/")


@pytest.mark.parametrize(
    "text",
    [
        *[
            '<at user_id="all">x</at>',
            "<!channel>",
            "<@all>",
            "@所有人",
            "@everyone",
            "&lt;!here&gt;",
            "#general",
        ],
        *["[a](b)", "http://x", "www.evil.com", "见evil.cn吧", "10.0.0.1", "mailto:x", "//host"],
        *["*a*", "_a_", "`a`", "~a~", "a\r\nBcc: b", "a\u2028b", "a\u202eb", "a\x00b"],
    ],
)
def test_users_text_is_no_mention_link_or_markup(text):
    safe = notices.plain(text)
    assert not set(safe) & set("<>@&#[]*`~\r\n\u2028\u202e\x00")
    assert not any(live in safe for live in ["//", "mailto:", ".com", ".cn", "10.0.0.1", "_a_"])


@pytest.mark.parametrize("text", ["shop.dwd_order_2d", "订单表: 0.25% at 03:00 (of 7)"])
def test_ordinary_text_is_unchanged(text):
    assert notices.plain(text) == text


@pytest.mark.parametrize("kind", KINDS)
def test_every_name_in_a_message_is_made_plain(kind, add, fail, clock):
    odd = "<!channel> @all\r\nBcc: x@example.com"
    User.objects.update(first_name=odd)
    server = add(kind, name=odd)
    fail(title=odd)
    clock.run()
    assert dispatcher.send_test(server.channel.pk, clock) is None
    assert len(server.texts) == 2
    assert not any(mark in text for text in server.texts for mark in ["<", "@", "\nBcc"])
    if kind == "apprise":
        assert [(to, mail["Bcc"]) for to, mail in server.mails] == [(["oncall@example.com"], None)] * 2


@pytest.mark.parametrize(("kind", "code"), [("dingtalk", "310000"), ("feishu", "19021"), ("wecom", "93000")])
def test_an_error_in_the_body_is_a_failure(kind, code, add, clock):
    server = add(kind, secret="wrong")
    server.channel.url += "-old"
    server.channel.save()
    error = str(dispatcher.send_test(server.channel.pk, clock))
    assert code in error
    assert "hush" not in error


@pytest.mark.parametrize("answer", ["a proxy's login page", {}, [], {"errcode": None}])
def test_a_bot_must_say_that_it_took_the_message(answer, add, clock):
    server = add("dingtalk")
    server.broken = 200, answer
    assert "did not answer as" in str(dispatcher.send_test(server.channel.pk, clock))


@pytest.mark.parametrize("kind", BOTS)
def test_eager_senders_keep_to_the_rate_limit(kind, add, clock):
    server = add(kind)
    for _ in range(260):
        clock.now += dt.timedelta(seconds=0.25)
        dispatcher.send_test(server.channel.pk, clock)
    assert server.refusals == []
    assert len(server.texts) >= 20


@pytest.mark.parametrize("code", [130101, 410100, 660026])
def test_a_blocked_robot_is_left_alone_for_ten_minutes(code, add, fail, clock):
    server = add("dingtalk")
    fail()
    server.broken = 200, {"errcode": code, "errmsg": "send too fast"}
    clock.run(20)
    server.broken = None
    clock.run(590, step=59)
    assert server.texts == []
    clock.run(15)
    assert len(server.texts) == 1


@pytest.mark.parametrize(
    ("kind", "url"),
    [
        ("webhook", "http://127.0.0.1:{}/hush?token=hush"),
        ("apprise", "json://user:hush@127.0.0.1:{}/hush"),
        ("apprise", "mailto://user:hush@127.0.0.1:{}?from=a@example.com&to=hush@example.com"),
    ],
)
def test_a_failure_says_why_and_tells_no_secret(kind, url, add, clock, caplog):
    caplog.set_level(logging.INFO)
    server = add(kind, url=url.format(free_port()))
    error = str(dispatcher.send_test(server.channel.pk, clock))
    assert "connection" in error.lower()
    assert "hush" not in error + caplog.text
