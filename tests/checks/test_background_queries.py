import datetime as dt

import pytest
from django.utils import timezone
from kombu.exceptions import OperationalError

from apps.base import work
from apps.checks import background_queries, tasks
from apps.checks.models import BackgroundQuery, Result, Rule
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
    BackgroundQuery.objects.update(seen_at=timezone.now() - dt.timedelta(minutes=1))
    assert "No worker has taken this up" in admin_client.get(address).text
    monkeypatch.setattr(tasks.run_background_queries, "delay", tasks.run_background_queries)
    tasks.sweep()
    polled = admin_client.get(address, headers={"HX-Request": "true"})
    assert polled["HX-Redirect"] == Result.objects.get().get_absolute_url()


def test_a_broker_that_is_down_loses_nothing(table, admin_client, monkeypatch):
    def refuse():
        raise OperationalError

    monkeypatch.setattr(tasks.run_background_queries, "delay", refuse)
    check_now(admin_client)
    assert background_queries.recover(timezone.now())


def test_a_dead_worker_is_replaced_twice(table, admin_client):
    def die(*arguments):
        raise SystemExit

    address = check_now(admin_client)
    for waits_again in (True, True, False):
        with pytest.raises(SystemExit):
            background_queries.run_next({"check": die})
        assert not background_queries.recover(timezone.now())
        assert background_queries.recover(timezone.now() + background_queries.LEASE) == waits_again
    assert "The worker stopped each time" in admin_client.get(address).text


def test_cancelling_stops_the_query(table, admin_client, monkeypatch):
    def fetch(background_query, session, watch):
        admin_client.post(f"{address}cancel/")
        watch([])
        pytest.fail("The query went on.")

    monkeypatch.setattr(work, "HEARTBEAT", dt.timedelta(0))
    address = check_now(admin_client)
    assert background_queries.run_next({"check": fetch})
    assert "It was cancelled." in admin_client.get(address).text


def test_a_failure_says_why_and_changes_no_result(table, admin_client):
    Warehouse.objects.create(name="second", url="embedded://")
    type(table).objects.update(warehouse=None)
    address = check_now(admin_client)
    tasks.run_background_queries()
    assert "shop.t is in no warehouse." in admin_client.get(address).text
    assert not Result.objects.exists()


def test_profiles_take_turns_and_do_not_delay_a_check(table, admin_client):
    for number in range(3):
        background_queries.enqueue("profile", table, {"number": number}, timezone.now())
    BackgroundQuery.objects.exclude(question={"number": 2}).update(state="running")
    check_now(admin_client)
    tasks.run_background_queries()
    assert [background_query.state for background_query in BackgroundQuery.objects.all()] == [
        "running",
        "running",
        "waiting",
        "done",
    ]


def test_an_answer_is_forgotten_after_a_day_and_a_question_is_not(table):
    background_queries.enqueue("profile", table, {}, timezone.now())
    BackgroundQuery.objects.update(state="done")
    waiting = background_queries.enqueue("profile", table, {}, timezone.now())
    background_queries.recover(timezone.now() + background_queries.KEPT)
    assert BackgroundQuery.objects.get() == waiting
