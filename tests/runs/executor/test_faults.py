"""Dead workers, lost and doubled messages, and plans that overlap."""

import datetime as dt
import random
import uuid

import pytest
from django.utils import timezone

from apps.base import shutdown
from apps.runs import plans, proposals, tasks
from apps.runs.executor import queue, worker
from apps.runs.models import Plan, Run
from apps.runs.plans import foreground
from apps.runs.proposals import PlanRequest
from lineage.model import Mode
from tests.runs.shop import D1, D2, D3, Shop

pytestmark = pytest.mark.slow


class Killed(BaseException):
    """Like `kill -9`, it leaves the run as it was."""


def start(shop, first, last=None, table=None, **more):
    request = PlanRequest(first, last or first, table and shop.table(table))
    return plans.start(
        proposals.read_warehouse(shop.warehouse, request, timezone.now()), request, timezone.now(), **more
    )[0]


def expire_leases():
    Run.objects.filter(state="running").update(leased_until=timezone.now() - dt.timedelta(seconds=1))


def kill():
    raise Killed


@pytest.mark.parametrize("name", ["dwd_order", "dwt_total", "ads_daily"])
@pytest.mark.parametrize("date", [D1, D2])
def test_a_killed_worker_applies_nothing_twice(shop, after_statement, name, date):
    shop.deliver_days(D1, D2)
    plan = start(shop, D1, D2)
    after_statement(lambda sql: f"table {name}" in sql and str(date) in sql, kill)
    with pytest.raises(Killed):
        foreground.drive(plan)

    assert not queue.recover_next(timezone.now())
    expire_leases()
    foreground.drive(plan)

    assert shop.latest(name, date).attempts.count() == 2
    shop.assert_clean()


@pytest.mark.parametrize("seed", range(2))
def test_reruns_killed_anywhere_and_replaced_end_clean(shop, after_statement, seed):
    chance = random.Random(seed)
    shop.deliver_days(D1, D2, D3)
    foreground.load(D1, D3)
    for fee in range(3):
        date = chance.choice([D1, D2, D3])
        shop.deliver(date, ("cy", 100 + fee))
        plan = start(shop, date, table="ods_order")
        after_statement(lambda sql: chance.random() < 0.06, kill)
        try:
            foreground.drive(plan)
        except Killed:
            expire_leases()
    after_statement(lambda sql: False, kill)

    assert plans.progress(foreground.drive(plan)).state == "succeeded"
    shop.assert_clean()


@pytest.mark.parametrize("name", ["dwd_order", "dwt_total"])
def test_a_rerun_confirmed_during_a_run_waits_for_it_and_repeats_it(shop, after_statement, name):
    shop.deliver_days(D1, D2)
    foreground.load(D1)

    def report():
        shop.deliver(D2, ("cy", 5))
        rerun = start(shop, D2, table="ods_order")
        assert not rerun.runs.due().filter(table=shop.table(name)).exists()

    after_statement(lambda sql: sql.startswith("insert") and f"table {name}" in sql, report)
    [last] = foreground.load(D2)

    assert last.kind == "rerun"
    shop.assert_clean()


def test_a_load_confirmed_during_a_run_does_not_repeat_it(shop, after_statement):
    shop.deliver_days(D1)
    after_statement(lambda sql: "table dwt_total" in sql, lambda: start(shop, D1))

    foreground.load(D1)

    assert Run.objects.filter(tries__gt=0).count() == len(shop.jobs)
    shop.assert_clean()


def test_a_double_click_makes_one_plan(shop):
    key = uuid.uuid4()
    assert start(shop, D1, key=key) == start(shop, D1, key=key) == Plan.objects.get()


def test_a_doubled_or_early_message_does_nothing(shop, after_statement):
    shop.deliver_days(D1)
    first, *later = start(shop, D1).runs.values_list("pk", flat=True)
    meanwhile = []
    after_statement(lambda sql: True, lambda: meanwhile.extend(map(worker.look_at, [first, *later])))

    assert worker.look_at(first)
    assert not worker.look_at(first)
    assert meanwhile == [False] * len(shop.jobs)


def test_a_worker_that_lost_its_run_records_nothing(shop, after_statement):
    shop.deliver_days(D1)
    run = start(shop, D1).runs.first()
    after_statement(
        lambda sql: sql.startswith("insert"), lambda: (expire_leases(), queue.recover_next(timezone.now()))
    )

    worker.look_at(run.pk)

    run.refresh_from_db()
    assert (run.state, run.written) == ("waiting", False)


def test_a_run_that_keeps_killing_its_worker_fails(shop):
    run = start(shop, D1).runs.first()
    for _ in range(queue.MOST_INTERRUPTIONS):
        queue.claim(run, timezone.now())
        expire_leases()
        queue.recover_next(timezone.now())

    run.refresh_from_db()
    assert (run.state, run.incident.state) == ("failed", "open")


def test_shutting_down_gives_the_run_back(shop, after_statement):
    shop.deliver_days(D1)
    plan = start(shop, D1)
    after_statement(lambda sql: True, shutdown.event.set)
    try:
        worker.look_at(plan.runs.first().pk)
    finally:
        shutdown.event.clear()

    assert plan.runs.first().state == "waiting"
    foreground.drive(plan)
    shop.assert_clean()


def test_the_sweep_sends_again_what_was_lost_and_each_run_wakes_the_next(shop, monkeypatch):
    shop.deliver_days(D1)
    sent = []
    monkeypatch.setattr(tasks.look_at, "delay", sent.append)
    plan = start(shop, D1)
    tasks.sweep()
    tasks.sweep()
    assert sent == [plan.runs.first().pk]

    sent.clear()
    plan.runs.exclude(look_at=None).update(look_at=timezone.now())
    tasks.sweep()
    while sent:
        tasks.look_at(sent.pop())

    shop.assert_clean()


def test_a_job_that_changed_shape_since_planning_does_not_run(db):
    shop = Shop(jobs=["dwd_order"])
    shop.deliver_days(D1)
    plan = start(shop, D1)
    shop.jobs["dwd_order"] = shop.job("dwd_order", Mode.CUMULATIVE, {}, "select 1")
    shop.store()

    foreground.drive(plan)

    assert "changed after this plan" in str(plan.runs.get().note)


def test_a_run_that_still_waits_for_another_is_not_claimed(shop):
    shop.deliver_days(D1)
    first, second = start(shop, D1).runs.filter(action="load")[:2]
    assert second.dependencies.filter(earlier=first).exists()

    assert queue.claim(second, timezone.now()) is None
    assert queue.claim(first, timezone.now())
