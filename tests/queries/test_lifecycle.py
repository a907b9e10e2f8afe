"""A query that would run for hours, and all that may end it.

Not on the tests' Hive: once a mapper in its own process is interrupted, every later job gives no rows.
"""

import datetime as dt
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.utils import timezone

from apps.base import work
from apps.queries import lifecycle
from apps.queries.models import Query
from apps.warehouses.embedded import folder_of
from apps.warehouses.models import Warehouse
from tests.queries.conftest import post
from tests.services import until

pytestmark = pytest.mark.django_db(transaction=True)
CUBE = " ".join(
    f"lateral view posexplode(split(space(id), ' ')) {name}_view as {name}, {name}_text" for name in "abc"
)
ENDLESS = f"select a from seed {CUBE} where a * b * c < 0"


@pytest.fixture
def worker():
    def run_next():
        lifecycle.run_next()
        connection.close()

    with ThreadPoolExecutor(1) as pool:
        yield lambda: pool.submit(run_next)
        work.cancel(Query.objects.all())


def begin(client, shop, worker):
    shop.create("seed", dated=False)
    shop.load("seed", None, [(20_000,)])
    assert post(client, ENDLESS).status_code == 201
    ended = worker()
    until(lambda: Query.objects.exclude(started_at=None).exists())
    return ended


def test_loads_go_on_meanwhile_and_cancel_stops_it(client, ada, shop, worker):
    ended = begin(client, shop, worker)
    shop.create("loaded")
    shop.load("loaded", 1, 2)
    assert Query.objects.get().state == "running"
    client.post(f"/queries/{Query.objects.get().pk}/cancel/")
    ended.result(timeout=60)
    assert Query.objects.get().cancelled


def test_the_time_limit_stops_it(client, ada, shop, worker, settings):
    settings.QUERY_SECONDS = 0.2
    begin(client, shop, worker).result(timeout=60)
    assert "at the limit of 0.2 s" in str(Query.objects.get().error)


@pytest.mark.slow
def test_it_gives_the_embedded_warehouse_up_to_another_process(client, ada, shop, worker):
    ended = begin(client, shop, worker)
    shop.session.close()
    code = "import sys, pathlib, emulator.engine as e; e.acquire(pathlib.Path(sys.argv[1]))"
    subprocess.run([sys.executable, "-c", code, folder_of(Warehouse.objects.get())], check=True)
    ended.result(timeout=60)
    assert "a load or a command needs" in str(Query.objects.get().error)


def test_a_worker_keeps_its_lease_while_the_warehouse_is_silent(client, ada, shop):
    post(client, "select 1")
    claimed_at = timezone.now()
    with work.claim(Query.objects.all(), claimed_at).kept_alive(dt.timedelta(seconds=0.1)):
        assert until(lambda: Query.objects.get().seen_at > claimed_at, patience=10)
