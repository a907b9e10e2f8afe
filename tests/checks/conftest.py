import pytest

from apps.checks import tasks
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from tests.checks.shop import Shop


@pytest.fixture
def shop(db):
    """An empty database on the embedded warehouse."""
    with connect(Warehouse.objects.create(name="main", url="embedded://")) as session:
        yield Shop(session, "shop")


@pytest.fixture(params=["embedded", pytest.param("hive", marks=pytest.mark.services)])
def either(request, db, database_name):
    """The same, on each kind of warehouse in turn."""
    if request.param == "embedded":
        yield request.getfixturevalue("shop")
        return
    with connect(Warehouse.objects.create(name="main", url=request.getfixturevalue("hive_url"))) as session:
        yield Shop(session, database_name)
        session.execute(f"drop database {database_name} cascade")


@pytest.fixture
def lost_messages(monkeypatch):
    """No worker hears of a background query, so a test runs them when it likes."""
    monkeypatch.setattr(tasks.run_background_queries, "delay", lambda: None)
