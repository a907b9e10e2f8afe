"""Outages, the limit on queries, time-outs and cancelling."""

import datetime as dt
import json

import pytest
from django.utils import timezone

from apps.checks.models import Result
from apps.runs import tasks
from apps.runs.executor import leases, orphaned_queries, queue, slots, worker
from apps.runs.models import OpenSession, Run, Version
from apps.runs.plans import foreground
from apps.warehouses.connections import connect
from apps.warehouses.embedded import EmbeddedSession
from apps.warehouses.session import Unreachable
from lineage.model import Mode
from tests.runs.executor.test_faults import (
    expire_leases,
    start,
)
from tests.runs.shop import D1, Shop

pytestmark = pytest.mark.slow

PAUSES = queue.PAUSES


@pytest.fixture
def shop(db, monkeypatch):
    monkeypatch.setattr(queue, "PAUSES", [dt.timedelta(0)] * 2)
    monkeypatch.setattr(leases, "SAVE_SECONDS", 0)
    shop = Shop(jobs=["dwd_order"])
    with connect(shop.warehouse):
        shop.deliver_days(D1)
        yield shop


@pytest.fixture
def outage(monkeypatch):
    """The connection breaks just after a call has done its work."""

    def cut(method, times, text=""):
        real, left = getattr(EmbeddedSession, method), [times]

        def call(self, argument, *more):
            result = real(self, argument, *more)
            if text in argument and left[0]:
                left[0] -= 1
                raise Unreachable("Hive has gone.")
            return result

        monkeypatch.setattr(EmbeddedSession, method, call)

    return cut


@pytest.mark.parametrize(("times", "state"), [(2, "succeeded"), (3, "failed")])
def test_an_outage_is_retried_a_bounded_number_of_times(shop, outage, times, state):
    outage("execute", times, "insert into")

    run = foreground.load(D1)[0].runs.get()

    assert (run.state, run.tries, bool(run.incident)) == (state, 3, state == "failed")
    assert shop.rows("dwd_order") == (shop.clean()["dwd_order"] if state == "succeeded" else [])


def test_a_retry_waits_out_its_pause_whatever_messages_come(shop, outage, monkeypatch):
    monkeypatch.setattr(queue, "PAUSES", PAUSES)
    outage("execute", 1, "insert into")
    run = start(shop, D1).runs.get()

    assert [worker.look_at(run.pk), worker.look_at(run.pk)] == [True, False]

    run.refresh_from_db()
    assert str(run.note) == "It waits for retry 1 of 7. Hive has gone."
    assert queue.take_to_send(Run.objects.all(), timezone.now()) == []
    assert queue.take_to_send(Run.objects.all(), run.ended_at + PAUSES[0]) == [run.pk]


def test_a_report_tells_of_each_retry_apart_from_its_verdict(shop, outage, command, capsys):
    outage("partitions", 2)

    status, output = command("report_load", "ods_order", "--date", D1, "--format", "json")

    assert (status, json.loads(output)["blocked"]) == (0, False)
    assert capsys.readouterr().err.splitlines() == [
        f"It waits for retry {number} of 2. Hive has gone." for number in (1, 2)
    ]


def test_an_sql_error_is_not_retried(shop):
    shop.change("dwd_order", "select no_such_column from ods_order")
    run = foreground.load(D1)[0].runs.get()
    assert (run.state, run.tries) == ("failed", 1)


def test_an_outage_does_not_let_a_run_past_its_gate(shop, outage):
    shop.sql(f"alter table ods_order drop partition (dt='{D1}')")
    plan = start(shop, D1)
    outage("partitions", 2)

    run = foreground.drive(plan).runs.get()

    assert (run.state, run.tries, run.outages) == ("held", 0, 0)


@pytest.mark.parametrize(("times", "outcome"), [(1, "passed"), (3, "error")])
def test_an_outage_in_the_rules_repeats_only_them(shop, outage, times, outcome):
    shop.rule("dwd_order")
    outage("stop", times)
    outage("execute", times, "count(")

    run = foreground.load(D1)[0].runs.get()

    assert [each.outcome for each in Result.objects.all()] == [outcome]
    assert sum("insert into" in each.log for each in run.attempts.all()) == 1


def test_nothing_writes_until_the_old_session_is_known_to_be_gone(shop):
    attempt = queue.claim(start(shop, D1).runs.get(), timezone.now())
    with connect(shop.warehouse) as old:
        attempt.sessions.create(client="hive", handle=old.handle)
        expire_leases()
        foreground.drive(attempt.run.plan)
        later = foreground.load(D1)[0].runs.get()
        orphaned_queries.stop_next(timezone.now())

        assert "It waits until a query of run" in str(later.note)
        assert not Version.objects.filter(interrupted=True).exists()
    foreground.load(D1)

    shop.assert_clean()
    assert not OpenSession.objects.exists()


def test_a_run_waits_for_a_slot_and_is_sent_when_one_is_free(shop, monkeypatch, admin_client):
    sent = []
    monkeypatch.setattr(tasks.look_at, "delay", sent.append)
    shop.add_copies("ods_copy", "ods_spare")
    shop.warehouse.max_queries = 1
    shop.warehouse.save()
    first, second, third = start(shop, D1).runs.all()
    attempt = queue.claim(first, timezone.now())

    assert not queue.claim(second, timezone.now())
    assert not worker.look_at(third.pk)
    tasks.sweep()
    assert sent == []
    assert "It waits for a slot" in admin_client.get(third.get_absolute_url()).text

    queue.succeed(attempt, 0, timezone.now())
    tasks.wake(Run.objects.none())
    assert sent == [second.pk]


def test_a_time_out_fails_the_run_without_a_retry(shop):
    shop.warehouse.timeout_minutes = 0
    shop.warehouse.save()

    run = foreground.load(D1)[0].runs.get()

    assert (run.state, run.tries) == ("failed", 1)
    assert "time-out" in str(run.note)


def test_a_cancelled_run_keeps_its_mark_and_is_repeated_cleanly(shop, after_statement):
    after_statement(lambda sql: "insert into" in sql, lambda: queue.cancel(Run.objects.all(), timezone.now()))
    shop.change("dwd_order", shop.jobs["dwd_order"].statements[0].sql, "select 1")

    run = foreground.load(D1)[0].runs.get()

    assert (run.state, run.incident) == ("cancelled", None)
    assert run.table.versions.get().stale_in == run.plan
    foreground.load(D1)
    shop.assert_clean()


def test_a_failed_overwrite_leaves_the_old_rows_and_an_empty_one_leaves_none(shop):
    shop.add_copies("ods_copy")
    foreground.load(D1)
    sql = shop.jobs["ods_copy"].statements[0].sql
    for condition, rows in [("no_such_column = 1", shop.rows("ods_order")), ("fee < 0", [])]:
        shop.jobs["ods_copy"] = shop.job(
            "ods_copy", Mode.PARTITION, {"ods_order": 0}, f"{sql} and {condition}"
        )
        shop.store()
        foreground.rerun(shop.table("ods_copy"), D1)
        assert shop.rows("ods_copy") == rows


def test_scans_side_by_side_hold_their_slots(shop):
    shop.add_copies("copied")
    start(shop, D1)
    first, second = Run.objects.filter(action="load")
    attempt = queue.claim(first, timezone.now())
    with slots.up_to(9, shop.warehouse, queue.owned(attempt)) as count:
        assert (count, queue.claim(second, timezone.now())) == (shop.warehouse.max_queries, None)
    assert queue.claim(second, timezone.now())
