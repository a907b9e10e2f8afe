import datetime as dt

import pytest

from apps.accounts.models import User
from apps.alerts import actions
from apps.alerts.delivery.routing import should_send
from apps.alerts.incidents import resolve_incident
from apps.alerts.models import Delivery, Incident
from apps.catalog.models import Layer

NOW = dt.datetime(2024, 3, 2, 3, tzinfo=dt.UTC)
LATER = NOW + dt.timedelta(hours=1)


def events(server):
    return [body["event"] for body in server.bodies]


def someone():
    return User.objects.get()


@pytest.mark.parametrize(
    ("event", "facts", "heard", "state", "why"),
    [
        ("opened", {}, False, "waiting", "not heard"),
        ("opened", {"resolved_at": NOW}, False, "waiting", "not heard"),
        ("opened", {"silenced_until": LATER}, False, "held", "silenced"),
        ("opened", {"silenced_until": NOW}, False, "waiting", "not heard"),
        ("opened", {"silenced_until": LATER, "resolved_at": NOW}, False, "skipped", "while silenced"),
        ("opened", {"root_id": 1}, False, "skipped", "caused by"),
        ("escalated", {"acknowledged_at": NOW}, False, "skipped", "acknowledged"),
        ("reminded", {"resolved_at": NOW}, True, "skipped", "resolved first"),
        ("resolved", {"resolved_at": NOW}, False, "skipped", "never heard"),
        (
            "resolved",
            {"resolved_at": NOW, "silenced_until": LATER, "root_id": 1},
            True,
            "waiting",
            "not heard",
        ),
    ],
)
def test_should_send(event, facts, heard, state, why):
    verdict = should_send(event, Incident(**facts), heard, NOW)
    assert verdict.state == state
    assert why in str(verdict.reason)


@pytest.mark.parametrize(
    ("layer", "owned", "downstream", "table", "heard"),
    [
        ("ODS", False, False, "s.ods_a", True),
        ("ADS", False, False, "s.ods_a", False),
        ("ADS", False, True, "s.ods_a", True),
        ("ADS", False, True, "s.ods_z", False),
        ("", True, True, "s.ods_a", True),
        ("", True, False, "s.ods_a", False),
        ("DWD", True, True, "s.ods_a", False),
    ],
)
def test_routing_by_layer_and_owner(layer, owned, downstream, table, heard, add, fail):
    channel = add(downstream=downstream).channel
    channel.layers.set([Layer.objects.get(name=layer)] if layer else [])
    channel.owners.set(User.objects.all() if owned else [])
    assert fail(table=table).deliveries.exists() == heard


def test_a_warning_reaches_a_critical_channel_once_it_is_raised(add, fail, clock):
    every, critical = add(name="every"), add(name="critical", hears="critical")
    fail(severity="warning")
    clock.run()
    assert events(critical) == []
    fail(severity="critical")
    clock.run()
    assert (events(every), events(critical)) == (["opened", "raised"], ["opened"])


def test_resolved_goes_to_those_who_heard_opened(add, fail, clock):
    early = add(name="early")
    fail()
    clock.run()
    early.channel.hears = "escalations"
    early.channel.save()
    late = add(name="late")
    resolve_incident("run:1", clock())
    clock.run()
    assert (events(early), events(late)) == (["opened", "resolved"], [])


def test_a_cause_reported_after_its_effect_is_the_only_message(add, fail, clock):
    server = add()
    fail("run:2", "s.dwd_b")
    clock.run(10)
    fail()
    clock.run()
    assert [body["table"] for body in server.bodies] == ["s.ods_a"]


@pytest.mark.parametrize(("told_first", "heard"), [(True, ["opened", "reminded"]), (False, ["opened"])])
def test_the_end_of_a_silence_is_told_once(told_first, heard, add, fail, clock):
    server, incident = add(), fail()
    clock.run(30 * told_first)
    for minutes in 5, 10:
        actions.silence(incident, someone(), clock(), clock() + dt.timedelta(minutes=minutes))
    clock.run(540, step=60)
    assert events(server) == heard[:-1]
    clock.run(600, step=60)
    assert events(server) == heard


def test_lifting_a_silence_frees_what_it_held(add, fail, clock):
    server, incident = add(), fail()
    actions.silence(incident, someone(), clock(), clock() + dt.timedelta(days=1))
    clock.run()
    assert Delivery.objects.get().state == "held"
    actions.silence(incident, someone(), clock(), None)
    clock.run(5)
    assert events(server) == ["opened"]


@pytest.mark.parametrize(("told_first", "heard"), [(True, ["opened", "resolved"]), (False, [])])
def test_what_is_resolved_in_silence_is_not_brought_up_again(told_first, heard, add, fail, clock):
    server, incident = add(), fail()
    clock.run(30 * told_first)
    actions.silence(incident, someone(), clock(), clock() + dt.timedelta(minutes=5))
    clock.run()
    resolve_incident("run:1", clock())
    clock.run(600, step=60)
    assert events(server) == heard
    assert not Delivery.objects.pending().exists()


@pytest.mark.parametrize(("acknowledged", "heard"), [(False, ["escalated", "resolved"]), (True, [])])
def test_escalation_happens_once_unless_acknowledged(acknowledged, heard, add, fail, clock):
    second = add(name="second", hears="escalations")
    for minutes in 10, 20:
        add(name=f"first {minutes}", escalate_to=second.channel, escalate_after=minutes)
    incident = fail()
    clock.run(540, step=60)
    assert events(second) == []
    if acknowledged:
        actions.acknowledge(incident, someone(), clock())
    clock.run(60, step=60)
    assert events(second) == heard[:1]
    clock.run(3600, step=600)
    resolve_incident("run:1", clock())
    clock.run()
    assert events(second) == heard
