"""Real processes and servers, killed, paused and restarted. The tables say whether anything went wrong."""

import contextlib
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from celery import Celery
from django.db import connection
from django.utils import timezone

from apps.runs import tasks
from apps.runs.executor import queue
from apps.runs.models import OpenSession, Run
from apps.runs.plans import foreground
from tests.processes import celery, serving, sharing_database
from tests.runs.executor.test_faults import start
from tests.runs.naps import NappingShop
from tests.runs.shop import D1, D2, D3, D4
from tests.services import free_port, hive_server, redis_server, until

pytestmark = [pytest.mark.services, pytest.mark.django_db(transaction=True)]

LEASE = "6"


def finish(plan):
    until(lambda: not plan.runs.unfinished().exists(), patience=180)
    assert [(str(run), run.state, str(run.note)) for run in plan.runs.exclude(state="succeeded")] == []


class Site:
    """PostgreSQL, Redis, Hive, two workers and two beats."""

    def __init__(self, stack, folder):
        self.stack, self.folder = stack, folder
        self.hive_port, self.redis_port = free_port(), free_port()
        self.broker = f"redis://127.0.0.1:{self.redis_port}/0"
        self.env = sharing_database(folder / "home", REDIS_URL=self.broker, TIERLINE_LEASE_SECONDS=LEASE)
        self.workers = {}
        self.start_hive()
        self.start_redis()

    def start_hive(self):
        self.hive = self.stack.enter_context(hive_server(self.hive_port, self.folder / "hive"))

    def start_redis(self):
        self.redis = self.stack.enter_context(redis_server(self.redis_port, self.folder))

    def start_worker(self):
        process = self.stack.enter_context(celery(self.env, "worker", "-n", f"w{len(self.workers)}"))
        self.workers[process.pid] = process

    def start_beat(self, name):
        self.stack.enter_context(celery(self.env, "beat", "--schedule", self.folder / name))

    def worker_of(self, attempt):
        return self.workers[int(attempt.worker.rpartition(":")[2])]

    def send(self, numbers):
        with Celery(broker=self.broker, set_as_current=False) as sender:
            for number in numbers:
                sender.send_task(tasks.look_at.name, [number])

    def flush_redis(self):
        with redis.from_url(self.broker) as client:
            client.flushall()


@pytest.fixture
def site(tmp_path):
    assert connection.vendor == "postgresql", "run as `make test-services` does"
    with contextlib.ExitStack() as stack:
        yield Site(stack, tmp_path)


def test_production_loses_no_run_and_applies_nothing_twice(site):
    shop = NappingShop(f"hive://tierline@127.0.0.1:{site.hive_port}/default", "shop")
    shop.deliver_days(D1, D2, D3, D4)

    # Redis loses the first message. Then a worker is paused, so its connection and its query live on.
    shop.set_nap("dwd_order", 30)
    plan = start(shop, D1)
    site.send(queue.take_to_send(plan.runs.all(), timezone.now()))
    site.flush_redis()
    for name in ("one", "two"):
        site.start_worker()
        site.start_beat(name)
    paused = site.worker_of(shop.catch("dwd_order", D1))
    paused.send_signal(signal.SIGSTOP)
    until(lambda: shop.latest("dwd_order", D1).written)
    paused.send_signal(signal.SIGCONT)
    finish(plan)

    # Every message comes three times, and a worker is killed.
    shop.set_nap("dwt_total", 20)
    plan = start(shop, D2)
    site.send([run.pk for run in plan.runs.all()] * 3)
    site.worker_of(shop.catch("dwt_total", D2)).kill()
    site.start_worker()
    site.flush_redis()
    finish(plan)

    # Redis is down when a run ends, so nothing can tell its successor.
    shop.set_nap("dwd_order", 2)
    plan = start(shop, D3)
    shop.catch("dwd_order", D3)
    site.redis.kill()
    until(lambda: shop.latest("dwd_order", D3).state == "succeeded")
    site.start_redis()
    finish(plan)
    shop.outwait_naps()

    # Hive dies under an append.
    shop.set_nap("dwd_order", 20)
    plan = start(shop, D4)
    shop.catch("dwd_order", D4)
    site.hive.kill()
    until(lambda: shop.latest("dwd_order", D4).outages)
    site.start_hive()
    shop.set_nap("dwd_order", 0)
    shop.set_nap("dwt_total", 0)
    finish(plan)

    shop.assert_clean()
    repeated = Run.objects.filter(tries__gt=1).values_list("table__name", "date")
    assert set(repeated) >= {("shop.dwd_order", D1), ("shop.dwt_total", D2), ("shop.dwd_order", D4)}
    assert not OpenSession.objects.exists()


def test_a_server_without_redis_goes_on_after_being_killed(hive_url, database_name, home):
    shop = NappingShop(hive_url, database_name, ["dwd_order"])
    shop.deliver_days(D1)
    shop.set_nap("dwd_order", 15)
    env = sharing_database(home, TIERLINE_LEASE_SECONDS=LEASE)
    plan = start(shop, D1)
    with serving(env) as (_address, server):
        shop.catch("dwd_order", D1)
        server.kill()
    with serving(env):
        finish(plan)

    shop.outwait_naps()
    assert plan.runs.get().tries > 1
    shop.assert_clean()


def test_a_command_overlaps_runs_up_to_the_cap_and_cancel_stops_the_query(hive_url, database_name):
    shop = NappingShop(hive_url, database_name, ["dwd_order"])
    shop.warehouse.max_queries = 2
    shop.warehouse.save()
    shop.add_copies("ods_copy", "ods_spare")
    shop.deliver_days(D1)
    shop.set_nap("dwd_order", 10)
    plan = start(shop, D1)

    def cancel():
        with contextlib.closing(connection):
            return queue.cancel(Run.objects.filter(pk=shop.catch("dwd_order", D1).run_id), timezone.now())

    with ThreadPoolExecutor(1) as other:
        cancelled = other.submit(cancel)
        foreground.drive(plan)

    runs = list(plan.runs.filter(action="load"))
    assert (cancelled.result(), shop.latest("dwd_order", D1).state) == (1, "cancelled")
    assert sorted(run.state for run in runs) == ["cancelled", "succeeded", "succeeded"]
    assert max(sum(b.started_at <= a.started_at < b.ended_at for b in runs) for a in runs) == 2
    shop.outwait_naps()
    assert shop.rows("dwd_order") == []
