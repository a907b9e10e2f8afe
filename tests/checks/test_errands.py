import datetime as dt

import pytest
from django.utils import timezone
from kombu.exceptions import OperationalError

from apps.base import work
from apps.checks import errands, tasks
from apps.checks.models import Errand, Result, Rule
from apps.warehouses.models import Warehouse

pytestmark = pytest.mark.usefixtures("lost_messages")


@pytest.fixture
def table(shop):
    shop.create("t")
    shop.load("t", 1, 3)
    shop.rules("t", "name: volume, kind: row_count, count: {min: 1}")
    return shop.table("t")


def check_now(client):
    return client.post(f"{Rule.objects.get().get_absolute_url()}check/", {"date": "2024-03-01"}).url


def test_a_sweep_makes_up_for_a_lost_message(table, admin_client, monkeypatch):
    address = check_now(admin_client)
    assert check_now(admin_client) == address
    assert "Waiting" in admin_client.get(address).text
    Errand.objects.update(seen_at=timezone.now() - dt.timedelta(minutes=1))
    assert "No worker has taken this up" in admin_client.get(address).text
    monkeypatch.setattr(tasks.run_errands, "delay", tasks.run_errands)
    tasks.sweep()
    polled = admin_client.get(address, headers={"HX-Request": "true"})
    assert polled["HX-Redirect"] == Result.objects.get().get_absolute_url()


def test_a_broker_that_is_down_loses_nothing(table, admin_client, monkeypatch):
    def refuse():
        raise OperationalError

    monkeypatch.setattr(tasks.run_errands, "delay", refuse)
    check_now(admin_client)
    assert errands.recover(timezone.now())


def test_a_dead_worker_is_replaced_twice(table, admin_client):
    def die(*arguments):
        raise SystemExit

    address = check_now(admin_client)
    for waits_again in (True, True, False):
        with pytest.raises(SystemExit):
            errands.run_next({"check": die})
        assert not errands.recover(timezone.now())
        assert errands.recover(timezone.now() + errands.LEASE) == waits_again
    assert "The worker stopped each time" in admin_client.get(address).text


def test_cancelling_stops_the_query(table, admin_client, monkeypatch):
    def fetch(errand, session, watch):
        admin_client.post(f"{address}cancel/")
        watch([])
        pytest.fail("The query went on.")

    monkeypatch.setattr(work, "HEARTBEAT", dt.timedelta(0))
    address = check_now(admin_client)
    assert errands.run_next({"check": fetch})
    assert "It was cancelled." in admin_client.get(address).text


def test_a_failure_says_why_and_changes_no_result(table, admin_client):
    Warehouse.objects.create(name="second", url="embedded://")
    type(table).objects.update(warehouse=None)
    address = check_now(admin_client)
    tasks.run_errands()
    assert "shop.t is in no warehouse." in admin_client.get(address).text
    assert not Result.objects.exists()


def test_profiles_take_turns_and_do_not_delay_a_check(table, admin_client):
    for number in range(3):
        errands.ask("profile", table, {"number": number}, timezone.now())
    Errand.objects.exclude(question={"number": 2}).update(state="running")
    check_now(admin_client)
    tasks.run_errands()
    assert [errand.state for errand in Errand.objects.all()] == ["running", "running", "waiting", "done"]


def test_an_answer_is_forgotten_after_a_day_and_a_question_is_not(table):
    errands.ask("profile", table, {}, timezone.now())
    Errand.objects.update(state="done")
    waiting = errands.ask("profile", table, {}, timezone.now())
    errands.recover(timezone.now() + errands.KEPT)
    assert Errand.objects.get() == waiting
