"""Loads on two real servers behind HAProxy, and on one with authorization."""

import subprocess
import time

import pytest
from django.utils import timezone

from apps.alerts.models import Incident
from apps.runs import capabilities
from apps.runs.executor import orphaned_queries, queue
from apps.runs.models import OpenSession
from apps.runs.plans import foreground
from apps.warehouses.hive import operations
from apps.warehouses.hive.handles import Handle
from tests.hive.cluster import IDLE_SECONDS, haproxy
from tests.processes import MANAGE, sharing_database
from tests.runs.executor.test_faults import expire_leases
from tests.runs.naps import NappingShop
from tests.runs.shop import D1, JOBS, Shop
from tests.services import until

pytestmark = [pytest.mark.services, pytest.mark.django_db(transaction=True)]


@pytest.fixture
def shop(hive_ports, tmp_path, database_name):
    with haproxy(tmp_path, hive_ports[0], hive_ports[2]) as port:
        shop = NappingShop(f"hive://tierline@127.0.0.1:{port}/default", database_name, ["dwd_order"])
        shop.deliver_days(D1)
        capabilities.ensure_tested(shop.warehouse, print)  # or another process would really test it
        yield shop


def kill_a_worker(home, when):
    """`when` waits for the moment to kill the worker. By then its query is recorded, and keeps running."""
    with subprocess.Popen([*MANAGE, "run_jobs", "--date", str(D1)], env=sharing_database(home)) as process:
        try:
            when()
            until(lambda: any(Handle.of(each.handle).operation for each in OpenSession.objects.all()))
        finally:
            process.kill()
    expire_leases()
    assert queue.recover_next(timezone.now())


def finish(run):
    """Keep trying the run as the sweep would, however often it is held."""
    until(lambda: not foreground.drive(run.plan).runs.unfinished().exists(), 60)
    run.refresh_from_db()
    assert run.state == "succeeded", str(run.note)


def test_a_job_that_outlasts_the_idle_time_out_loads_and_reruns_once(shop):
    shop.set_nap("dwd_order", IDLE_SECONDS + 2)
    foreground.load(D1)
    first = shop.latest("dwd_order", D1)
    shop.deliver(D1, ("cy", 7))
    foreground.rerun(shop.table("ods_order"), D1)

    assert [(run.state, run.tries) for run in (first, shop.latest("dwd_order", D1))] == [("succeeded", 1)] * 2
    shop.assert_clean()
    assert not OpenSession.objects.exists()


def test_a_killed_workers_query_is_stopped_on_the_server_that_has_it(shop, home):
    shop.set_nap("dwd_order", 12)
    kill_a_worker(home, lambda: shop.catch("dwd_order", D1))

    finish(shop.latest("dwd_order", D1))

    shop.outwait_naps()
    shop.assert_clean()
    assert not OpenSession.objects.exists()
    assert not Incident.objects.exists()


def test_a_slow_last_step_is_waited_for(shop, home, monkeypatch):
    monkeypatch.setattr(operations, "STOP_SECONDS", 0)
    move = f"set system:move.{shop.database}"

    def moving():
        shop.catch("dwd_order", D1)
        shop.sql(f"{move}=10000")
        until(lambda: shop.sql(move, use=False)[0][0].endswith("=0"))

    shop.set_nap("dwd_order", 2)
    kill_a_worker(home, moving)
    ends_by = time.monotonic() + 10
    run = shop.latest("dwd_order", D1)

    assert "waits until a query" in str(orphaned_queries.hold_on(run).note)
    finish(run)

    time.sleep(max(0, ends_by - time.monotonic()))
    shop.assert_clean()
    assert not Incident.objects.exists()


def test_another_server_cannot_vouch_for_a_query_and_a_person_can(shop, home, hive_ports, admin_client):
    shop.set_nap("dwd_order", 4)
    kill_a_worker(home, lambda: shop.catch("dwd_order", D1))
    run = shop.latest("dwd_order", D1)
    [server] = [
        orphaned_queries.server_of(each)
        for each in orphaned_queries.orphans()
        if Handle.of(each.handle).writing
    ]
    other = next(port for port in (hive_ports[0], hive_ports[2]) if str(port) not in server)
    shop.warehouse.url = f"hive://tierline@127.0.0.1:{other}/default"
    shop.warehouse.save()

    run = foreground.drive(shop.latest("dwd_order", D1).plan).runs.get()

    assert (run.state, run.tries) == ("held", 1)
    assert server in run.incident.evidence
    until(lambda: shop.rows("dwd_order"))  # the query went on
    [orphan] = orphaned_queries.in_the_way_of(run)
    confirm = f"/runs/{run.pk}/orphaned-queries/{orphan.pk}/ended/"
    assert confirm in admin_client.get(run.get_absolute_url()).text
    admin_client.post(confirm)
    finish(run)
    shop.assert_clean()
    assert not Incident.objects.unresolved().exists()


def test_a_refused_setting_is_left_out_only_if_it_changes_no_rows(guarded_hive_url, database_name):
    shop = Shop(guarded_hive_url, database_name, ["dwd_order"])
    shop.deliver_days(D1)
    shop.sql(shop.tables["dwd_order"].ddl)
    harmless = ["set hive.cli.print.header=true", "set mapred.job.name=x", "set hive.exec.rowoffset=false"]
    shop.change("dwd_order", *harmless, "set hive.support.concurrency=false", JOBS["dwd_order"][2])
    run = foreground.load(D1)[0].runs.get()
    assert run.state == "succeeded", str(run.note)
    assert run.attempts.get().log.count("so it is left out") == 3

    shop.change(
        "dwd_order", JOBS["dwd_order"][2], "set mapreduce.input.fileinputformat.input.dir.recursive=true"
    )
    run = foreground.rerun(shop.table("dwd_order"), D1).runs.get()

    assert (run.state, run.tries) == ("failed", 1)
    assert "input.dir.recursive" in run.note.say_all(str)
    assert "insert" not in run.attempts.get().log
    shop.assert_clean()
