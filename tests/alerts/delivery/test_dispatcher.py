import datetime as dt
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from apps.alerts import tasks
from apps.alerts.delivery import dispatcher, outbox, site
from apps.alerts.incidents import resolve_incident
from apps.alerts.models import Channel, Delivery, Incident
from apps.catalog.models import Table
from apps.etl.imports.storage import store
from lineage.messages import Message
from lineage.repository import read
from tests.alerts.delivery.conftest import DATE
from tests.alerts.delivery.standins import KINDS
from tests.processes import MANAGE, sharing_database


def unrelated(count, clock):
    table = Table.objects.get(name="s.ods_z")
    for number in range(count):
        title = Message("Fault {number}", number=number)
        times = {"opened_at": clock(), "since": clock(), "seen_at": clock()}
        incident = Incident.objects.create(cause=number, table=table, date=DATE, title=title, **times)
        outbox.announce(incident, "opened", clock())


def in_thread(work, *args):
    try:
        return work(*args)
    finally:
        connection.close()


@pytest.mark.services  # for its time
def test_a_storm_from_one_cause_sends_one_message_a_channel(add, fail, clock, tmp_path):
    names = [f"s.dws_{number}" for number in range(499)]
    sql = "".join(f"insert overwrite table {name} select x from s.ods_a;" for name in names)
    (tmp_path / "wide.sql").write_text(sql)
    store(read(tmp_path / "wide.sql"), "wide")
    servers = [add(kind) for kind in KINDS]
    for number, name in enumerate([*names[:10], "s.ods_a", *names[10:]]):
        fail(f"run:{name}", name)
        if number % 10 == 0:
            clock.run(5)
    clock.run(3600, step=600)
    assert Incident.objects.count() == 500
    assert [len(server.texts) for server in servers] == [1] * len(KINDS)
    assert all("Root: s.ods_a" in server.texts[0] for server in servers)


def test_a_backlog_is_one_digest_for_people_and_whole_for_programs(add, fail, clock):
    bot, hook = add("wecom"), add()
    unrelated(21, clock)
    clock.run()
    [text] = bot.texts
    assert text.startswith("Tierline: 21 alerts at once\nOpened 21\nTierline · Critical: Fault 0\n")
    assert text.endswith("https://tierline.example/incidents/")
    assert len(hook.texts) == 21
    assert set(Delivery.objects.values_list("state", flat=True)) == {"sent"}


def test_a_refused_message_is_retried_ever_later_and_keeps_its_turn(add, fail, clock):
    server = add()
    server.broken = 503, ""
    fail()
    resolve_incident("run:1", clock())
    clock.run(20 + 10 + 20 + 40)
    assert Delivery.objects.failing().get().attempts == 4
    server.broken = None
    clock.run(75)
    assert server.bodies == []
    clock.run(5)
    assert [body["event"] for body in server.bodies] == ["opened", "resolved"]
    assert not Delivery.objects.failing().exists()


def test_a_command_sends_at_once_and_waits_out_the_gaps(add, fail, clock):
    server = add("feishu")
    unrelated(2, clock)
    dispatcher.send_due(clock())
    assert len(server.texts) == 2


def test_a_slow_channel_delays_no_other(transactional_db, add, fail, clock, monkeypatch):
    slow, quick = add(name="a"), add(name="b")
    slow.open.clear()
    clock.now -= outbox.GATHER
    fail()
    with ThreadPoolExecutor(2) as worker:
        monkeypatch.setattr(
            tasks.deliver_to,
            "apply_async",
            lambda args, **_: worker.submit(in_thread, tasks.deliver_to.run, *args),
        )
        tasks.deliver()
        assert slow.reached.wait(5)
        assert quick.reached.wait(5)
        assert slow.channel not in dispatcher.ready(clock() + outbox.GATHER * 2)
        slow.open.set()
    assert (len(slow.texts), len(quick.texts)) == (0, 1)


def test_of_many_workers_one_gets_the_turn(transactional_db, add, fail, clock):
    server = add("dingtalk")
    unrelated(8, clock)
    clock.now += outbox.GATHER
    together = threading.Barrier(8)

    def work():
        together.wait()
        return dispatcher.send_next(server.channel.pk, clock)

    with ThreadPoolExecutor(8) as workers:
        assert sum(workers.map(in_thread, [work] * 8)) == 1
    assert len(server.texts) == 1


@pytest.mark.services  # for its time
def test_killing_the_sender_loses_no_message(transactional_db, add, fail, clock, home):
    servers = {kind: add(kind) for kind in KINDS}
    hanging = servers["feishu"]
    hanging.open.clear()
    unrelated(3, clock)
    script = f"from {dispatcher.__name__} import send_due; from django.utils.timezone import now\n"
    script += "send_due(now())"
    with subprocess.Popen([*MANAGE, "shell", "-c", script], env=sharing_database(home)) as sender:
        try:
            assert hanging.reached.wait(90)
        finally:
            sender.kill()
    assert (sender.returncode, hanging.texts) == (-9, [])
    hanging.open.set()
    clock.now = Channel.objects.get(kind="feishu").free_at - dt.timedelta(seconds=5)
    clock.run()
    for server in servers.values():
        assert sorted(text.split("\n")[0][-7:] for text in server.texts) == ["Fault 0", "Fault 1", "Fault 2"]


def test_a_channel_that_recovers_sends_an_older_critical_before_newer_warnings(add, fail, clock, monkeypatch):
    def refuse(*args):
        return Message("down")

    server = add()
    with monkeypatch.context() as down:
        down.setattr(dispatcher, "_attempt", refuse)
        fail()
        clock.run(200, step=20)
    fail("rules:z", "s.ods_z", severity="warning")
    clock.run(400, step=20)
    assert ["Critical" in text for text in server.texts] == [True, False]


@pytest.mark.parametrize("outage", [200, 210, 220, 230])
def test_the_critical_goes_first_whenever_the_channel_recovers(add, fail, clock, monkeypatch, outage):
    server = add()
    with monkeypatch.context() as down:
        down.setattr(dispatcher, "_attempt", lambda *args: Message("down"))
        fail()
        clock.run(160, step=20)
        fail("rules:z", "s.ods_z", severity="warning")
        clock.run(outage - 160, step=10)
    clock.run(200, step=20)
    assert ["Critical" in text for text in server.texts] == [True, False]


def test_a_critical_that_alone_keeps_failing_delays_no_warning(add, fail, clock, monkeypatch):
    def refuse_critical(channel, write, clock):
        return Message("refused") if "Critical" in write().heading else attempt(channel, write, clock)

    server, attempt = add(), dispatcher._attempt
    monkeypatch.setattr(dispatcher, "_attempt", refuse_critical)
    fail()
    clock.run(400, step=20)
    fail("rules:z", "s.ods_z", severity="warning")
    clock.run(40, step=20)
    assert ["Warning" in text for text in server.texts] == [True]


@pytest.mark.parametrize("address", ["", "http://127.0.0.1:8000"])
def test_a_link_has_the_servers_address_or_is_left_out(add, fail, clock, settings, tmp_path, address):
    server = add()
    settings.SITE_URL, settings.HOME = "", tmp_path
    if address:
        site.remember(address)
    path = fail().get_absolute_url()
    clock.run()
    assert [line for line in server.texts[0].splitlines() if path in line] == (
        [address + path] if address else []
    )


def test_a_message_and_its_page_count_the_same_tables(add, fail, clock, admin_client):
    server = add()
    html = admin_client.get(fail().get_absolute_url()).text
    clock.run()
    assert "Tables reached: 2" in server.texts[0]
    assert "Reaches 2 tables and 1 export<" in html
