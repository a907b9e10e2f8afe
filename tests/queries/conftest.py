import pytest

from apps.catalog.models import Grant
from apps.queries import lifecycle, tasks
from tests.accounts.people import person
from tests.checks.conftest import either, shop  # noqa: F401


@pytest.fixture(autouse=True)
def _no_worker(monkeypatch):
    """No worker hears of a query, so a test runs it when it likes."""
    monkeypatch.setattr(tasks.run_queries, "delay", lambda: None)


@pytest.fixture
def ada(client, db):
    """A viewer with a grant on every table, logged in."""
    user = person("viewer", username="ada")
    Grant.objects.create(user=user)
    client.force_login(user)
    return user


@pytest.fixture
def orders(shop):  # noqa: F811
    table = shop.create("orders", "id int, amount decimal(10,2), phone string")
    shop.load("orders", 1, [(1, 5, "10000000001")])
    shop.load("orders", 2, [(2, -1.5, "10000000002"), (3, 7, "10000000003")])
    return table


def post(client, sql, **more):
    return client.post("/api/v1/queries/", {"sql": sql, **more}, content_type="application/json")


def fetch(client, started):
    assert started.status_code == 201, started.json()
    return client.get(f"/api/v1/queries/{started.json()['id']}/")


def run(client, sql, **more):
    started = post(client, sql, **more)
    lifecycle.run_next()
    return fetch(client, started).json()
