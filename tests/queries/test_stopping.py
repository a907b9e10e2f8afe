"""A query that would run for hours, and all that may end it."""

import datetime as dt
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.utils import timezone
from TCLIService.ttypes import TOperationState

from apps.base import work
from apps.queries import queries
from apps.queries.models import Query
from apps.warehouses.embedded.files import folder_of
from apps.warehouses.models import Warehouse
from apps.warehouses.operations import Operation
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
        queries.run_next()
        connection.close()

    with ThreadPoolExecutor(1) as pool:
        yield lambda: pool.submit(run_next)
        queries.cancel(Query.objects.all())


def begin(client, shop, worker):
    shop.create("seed", dated=False)
    # A Hive with no cluster has no container to kill, and works on after its job has ended.
    shop.load("seed", None, [(20_000 if Warehouse.objects.get().embedded else 200,)])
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


@pytest.mark.services
@pytest.mark.parametrize("either", ["hive"], indirect=True)
def test_cancel_ends_hives_job(client, ada, either, worker, monkeypatch):
    lines, states, log, close = [], [], Operation.log, Operation.close
    monkeypatch.setattr(Operation, "log", lambda self: lines.extend(found := log(self)) or found)
    ended = begin(client, either, worker)
    until(lambda: any("MAPRED" in line for line in lines) or ended.done())
    monkeypatch.setattr(
        Operation, "close", lambda self: states.append(self.status().operationState) or close(self)
    )
    client.post(f"/queries/{Query.objects.get().pk}/cancel/")
    ended.result(timeout=60)
    assert states == [TOperationState.CANCELED_STATE]


def test_the_time_limit_stops_it(client, ada, shop, worker, settings):
    settings.QUERY_SECONDS = 0.2
    begin(client, shop, worker).result(timeout=60)
    assert "at the limit of 0.2 s" in str(Query.objects.get().error)


@pytest.mark.slow
def test_it_gives_the_embedded_warehouse_up_to_another_process(client, ada, shop, worker):
    ended = begin(client, shop, worker)
    shop.session.close()
    code = "import sys, pathlib, apps.warehouses.embedded.engine as e; e.acquire(pathlib.Path(sys.argv[1]))"
    subprocess.run([sys.executable, "-c", code, folder_of(Warehouse.objects.get())], check=True)
    ended.result(timeout=60)
    assert "a load or a command needs" in str(Query.objects.get().error)


def test_a_worker_keeps_its_lease_while_the_warehouse_is_silent(client, ada, shop):
    post(client, "select 1")
    claimed_at = timezone.now()
    with work.claim(Query.objects.all(), claimed_at).kept_alive(dt.timedelta(seconds=0.1)):
        assert until(lambda: Query.objects.get().seen_at > claimed_at, patience=10)
