import gc

import pytest
from django.core.management import call_command
from django.utils import translation
from hypothesis import HealthCheck, settings

import console.celery  # noqa: F401
from apps.base import shutdown
from tests.runs.tested import known_warehouses  # noqa: F401
from tests.services import (  # noqa: F401
    database_name,
    guarded_hive_url,
    hive_ports,
    hive_url,
    mariadb_port,
    page,
    postgres_url,
    redis_url,
    trino_server,
    trino_url,
)

DATABASE_FIXTURES = {"db", "transactional_db", "live_server"}

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def uses_database(item):
    return item.get_closest_marker("django_db") or DATABASE_FIXTURES.intersection(item.fixturenames)


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """Marks the tests before `-m` selects. Then long files go first, so that the workers end together."""
    for item in filter(uses_database, items):
        item.add_marker("database")
    yield
    with_services, slow = (
        {item.path for item in items if item.get_closest_marker(name)} for name in ("services", "slow")
    )
    items.sort(key=lambda item: (item.path not in with_services, item.path not in slow))


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks every module and every test


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    """Records the migrations as applied, or a process that shares the database would run them."""
    with django_db_blocker.unblock():
        call_command("migrate", fake=True, verbosity=0)


@pytest.fixture(autouse=True)
def home(settings, tmp_path):
    """Each test has a home of its own, and so its own embedded warehouses."""
    settings.HOME = tmp_path / "home"
    return settings.HOME


@pytest.fixture(autouse=True)
def _not_stopping():
    """A test that ran the server's workers leaves the flag set, which would interrupt every later run."""
    shutdown.event.clear()


@pytest.fixture(autouse=True)
def _in_english():
    """A request in Chinese leaves its language active in the thread."""
    translation.deactivate()
