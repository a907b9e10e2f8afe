"""A run that does not succeed leaves its table as it found it."""

import dataclasses
import datetime as dt
import re

import pytest
from django.utils import timezone

from apps.alerts.models import Incident
from apps.base import shutdown
from apps.runs import plans, tasks
from apps.runs.executor import leases, queue, sessions, worker
from apps.runs.external import loads
from apps.runs.models import Backup, Run, Schedule, Version
from apps.runs.plans import foreground
from apps.runs.versions import checkpoints
from apps.warehouses.connections import connect
from apps.warehouses.embedded import EmbeddedSession
from apps.warehouses.session import ExecutionError, SqlError, Unreachable
from lineage.model import Mode, Write
from tests.runs.executor.test_faults import (
    Killed,
    expire_leases,
    kill,
    start,
)
from tests.runs.hive3 import empty_overwrites_do_nothing
from tests.runs.shop import D1, D2, D3, JOBS, Shop

pytestmark = pytest.mark.slow

BROKEN = "select no_such_column from ods_order"
ORDERS = "from ods_order where dt='${date}'"
NONSTRICT = "set hive.exec.dynamic.partition.mode=nonstrict"
DAY = "partition (dt='${date}')"
# How a job writes `target`, the table's partition keys, and the job's statements.
SHAPES = {
    "append": (Write("", Mode.APPEND), "dt", [f"insert into table target {DAY} select who, fee {ORDERS}"]),
    "overwrite": (
        Write("", Mode.PARTITION),
        "dt",
        [f"insert overwrite table target {DAY} select who, fee {ORDERS}"],
    ),
    "dynamic": (
        Write("", Mode.PARTITION, dynamic=True),
        "dt",
        [NONSTRICT, f"insert overwrite table target partition (dt) select who, fee, dt {ORDERS}"],
    ),
    "kinds": (
        Write("", Mode.PARTITION, static_partitions=({"kind": "a"}, {"kind": "b"})),
        "dt kind",
        [
            f"insert overwrite table target partition (dt='${{date}}', kind='a') select who, fee {ORDERS}",
            f"insert into table target partition (dt='${{date}}', kind='b') select who, fee {ORDERS}",
        ],
    ),
    "snapshot": (Write("", Mode.SNAPSHOT), "", [f"insert overwrite table target select who, fee {ORDERS}"]),
    "recreated": (
        Write("", Mode.SNAPSHOT),
        "",
        ["drop table if exists target", f"create table target as select who, fee {ORDERS}"],
    ),
}
every_shape = pytest.mark.parametrize("shape", SHAPES)


class Target(Shop):
    """A shop whose one job loads `target`."""

    def __init__(self, shape, *site):
        super().__init__(*site, jobs=[])
        self.write, keys, self.statements = SHAPES[shape]
        table = self.tables["target"] = self.define("target", dated=bool(keys))
        if "kind" in keys:
            table.columns.append(dataclasses.replace(table.columns[-1], name="kind"))
            table.ddl = table.ddl.replace("dt string", "dt string, kind string")
        self.sql(table.ddl)
        self.deliver_days(D1)
        self.script(*self.statements)

    def script(self, *statements):
        job = self.jobs["target"] = self.job("target", self.write.mode, {"ods_order": 0}, *statements)
        job.writes = [dataclasses.replace(self.write, table=job.writes[0].table)]
        self.store()

    def loaded(self):
        """Load the date, and change its source, so that a rerun gives other rows."""
        assert foreground.load(D1)[0].runs.get().state == "succeeded"
        self.deliver(D1, ("cy", 5))
        return self.found()

    def rerun(self):
        return foreground.rerun(self.table("target"), D1).runs.get(action="load")

    def found(self, name="target"):
        """All that a failed run must leave as it was."""
        table = self.table(name)
        with connect(self.warehouse) as session:
            partitions = session.partitions(table.name)
        return (
            self.rows(name),
            partitions,
            table.loaded_through,
            table.versions.filter(interrupted=True).count(),
        )

    def copies(self):
        with connect(self.warehouse) as session:
            there = checkpoints.DATABASE in session.databases()
            names = session.tables(checkpoints.DATABASE) if there else []
        return [name for name in names if name.endswith("_backup") and self.database in name]

    def people(self):
        return [row[0] for row in self.rows("target")]


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(queue, "PAUSES", [dt.timedelta(0)])
    monkeypatch.setattr(queue, "FAILURE_PAUSES", [dt.timedelta(0)])
    monkeypatch.setattr(leases, "SAVE_SECONDS", 0)


@pytest.fixture
def shape():
    return "append"


@pytest.fixture
def target(db, shape):
    shop = Target(shape)
    with connect(shop.warehouse):
        yield shop


@pytest.fixture
def failing(monkeypatch):
    """Statements with the text do their work and then raise, as many times as asked."""
    real, faults = EmbeddedSession.execute, []

    def execute(self, sql, watch=None):
        rows = real(self, sql, watch)
        if faults and faults[0][0] in sql:
            raise faults.pop()[1]
        return rows

    def fail(text, error, times=99):
        faults[:] = [(text, error)] * times

    monkeypatch.setattr(EmbeddedSession, "execute", execute)
    return fail


def logs(run):
    return "".join(each.log for each in run.attempts.all())


@every_shape
def test_a_rerun_that_fails_after_writing_is_undone(target):
    before = target.loaded()
    target.script(*target.statements, BROKEN)

    run = target.rerun()

    assert (run.state, run.tries, target.found(), target.copies()) == ("failed", 1, before, [])
    target.script(*target.statements)
    assert (target.rerun().state, set(target.people()), target.copies()) == ("succeeded", {"cy"}, [])
    assert not Backup.objects.exists()


@every_shape
def test_a_rerun_whose_write_does_not_compile_is_undone(target):
    before = target.loaded()
    target.script(*(sql.replace("who, fee", "who, fees") for sql in target.statements))

    assert (target.rerun().state, target.found()) == ("failed", before)


@every_shape
def test_a_first_load_that_fails_leaves_nothing(target):
    target.script(*target.statements, BROKEN)

    assert foreground.load(D1)[0].runs.get().state == "failed"
    assert target.found() == ([], [], None, 0)
    assert not Version.objects.filter(table=target.table("target")).loaded().exists()


@every_shape
def test_a_rerun_with_no_rows_leaves_none_where_an_empty_overwrite_does_nothing(db, shape):
    with empty_overwrites_do_nothing():
        target = Target(shape)
        target.loaded()
        target.script(*(sql.replace("where dt", "where fee < 0 and dt") for sql in target.statements))

        assert (target.rerun().state, target.people()) == ("succeeded", [])


NOTHING = "where fee < 0"
REFILL = f"insert overwrite table target {DAY} select who, fee {ORDERS}"


@pytest.mark.parametrize(
    "script",
    [
        [REFILL, f"insert overwrite table target {DAY} select who, fee from target {NOTHING} limit 9"],
        [
            REFILL,
            "with t as (select * from target) from t "
            f"insert overwrite table target {DAY} select who, fee {NOTHING}",
        ],
        [
            "create table if not exists scratch as select 'old' as who, 1 as fee",
            f"insert overwrite table scratch select who, fee from ods_order {NOTHING}",
            f"insert into table target {DAY} select who, fee from scratch",
        ],
    ],
)
def test_so_does_an_overwrite_of_rows_that_could_not_be_emptied_first(db, script):
    with empty_overwrites_do_nothing():
        target = Target("overwrite")
        target.script(*script)

        assert (foreground.load(D1)[0].runs.get().state, target.people()) == ("succeeded", [])


def test_a_table_that_is_overwritten_from_itself_is_emptied_only_when_no_row_is_left(db):
    with empty_overwrites_do_nothing():
        shop = Shop(jobs=["dwd_order", "dwt_total"])
        shop.change("dwt_total", JOBS["dwt_total"][2] + " having sum(fee) > 0")
        shop.deliver(D1, ("ann", 5), ("bo", 1))
        shop.deliver(D2, ("ann", -5))
        shop.deliver(D3, ("bo", -1))
        foreground.load(D1, D2)
        assert shop.rows("dwt_total") == [("bo", 1)]

        foreground.load(D3)

        assert (shop.latest("dwt_total", D3).state, shop.rows("dwt_total")) == ("succeeded", [])


@pytest.mark.parametrize("shape", ["kinds"])
def test_another_loaders_sub_partition_is_left_alone(target):
    target.loaded()
    target.sql(f"insert into table target partition (dt='{D1}', kind='theirs') select 'dee', 1")
    before = target.found()
    target.script(*target.statements, BROKEN)
    assert (target.rerun().state, target.found()) == ("failed", before)

    target.script(*target.statements)
    assert (target.rerun().state, target.people()) == ("succeeded", ["cy", "cy", "dee"])


@pytest.mark.parametrize("shape", ["overwrite"])
def test_a_plain_overwrite_is_neither_copied_nor_emptied(target):
    target.loaded()
    changes = re.findall(r"> (insert|alter|truncate|create) .*target", logs(target.rerun()))
    assert changes == ["insert"]
    assert target.people() == ["cy"]


def test_each_table_of_a_job_is_restored(target):
    target.tables["other"] = target.define("other", dated=False)

    def script(*last):
        target.script(*target.statements, f"insert overwrite table other select who, fee {ORDERS}", *last)
        target.jobs["target"].writes.append(Write("shop.other", Mode.SNAPSHOT))
        target.store()

    script()
    before = target.loaded(), target.found("other")
    script(BROKEN)

    assert (target.rerun().state, target.found(), target.found("other")) == ("failed", *before)


def test_a_running_total_is_restored_from_its_checkpoint_with_no_second_copy(shop):
    shop.deliver_days(D1, D2)
    foreground.load(D1)
    before = shop.rows("dwt_total")
    shop.change("dwt_total", JOBS["dwt_total"][2], BROKEN)

    foreground.load(D2)

    assert (shop.rows("dwt_total"), shop.table("dwt_total").loaded_through) == (before, D1)
    assert "_backup` stored as" not in logs(shop.latest("dwt_total", D2))
    shop.change("dwt_total")
    assert not foreground.load(D2)[0].runs.filter(action="restore").exists()
    shop.assert_clean()


def test_a_restore_that_fails_leaves_the_latest_rows(shop, failing):
    shop.deliver_days(D1, D2)
    foreground.load(D1, D2)
    before = shop.rows("dwt_total")
    failing("insert overwrite table `shop`.`dwt_total`", SqlError("Disk quota."), 1)

    plan = foreground.rerun(shop.table("dwt_total"), D2)

    assert plan.runs.filter(table=shop.table("dwt_total"))[0].state == "failed"
    assert (shop.rows("dwt_total"), shop.table("dwt_total").loaded_through) == (before, D2)


@pytest.mark.parametrize("shape", ["append", "snapshot"])
@pytest.mark.parametrize("end", ["cancelled", "failed", "waiting"])
def test_a_cancel_a_time_out_and_a_clean_stop_are_undone(target, after_statement, monkeypatch, end):
    before = target.loaded()
    target.script(*target.statements, "select 1")
    run = start(target, D1, table="target").runs.get()
    monkeypatch.setattr(shutdown, "event", type(shutdown.event)())
    mishap = {
        "cancelled": lambda: plans.cancel(run.plan, None, timezone.now()),
        "failed": lambda: monkeypatch.setattr(
            type(target.warehouse), "timeout_minutes", property(lambda _: 0), False
        ),
        "waiting": shutdown.event.set,
    }[end]
    after_statement(lambda sql: "table target" in sql, mishap)

    worker.look_at(run.pk)

    monkeypatch.undo()
    run.refresh_from_db()
    assert (run.state, run.interruptions, target.found()) == (end, 0, before)


@pytest.mark.parametrize("shape", ["append", "recreated"])
def test_retries_reuse_the_backup_and_the_last_death_is_undone(target, after_statement):
    before = target.loaded()
    plan = start(target, D1, table="target")
    for _ in range(queue.MOST_INTERRUPTIONS):
        after_statement(lambda sql: "table target" in sql, kill)
        with pytest.raises(Killed):
            foreground.drive(plan)
        expire_leases()
        assert len(target.copies()) == 1

    foreground.drive(plan)

    assert (plan.runs.get().state, target.found(), target.copies()) == ("failed", before, [])


@pytest.mark.parametrize(("times", "state"), [(2, "succeeded"), (3, "failed")])
def test_sql_that_fails_while_executing_is_retried_twice(target, failing, times, state):
    target.loaded()
    failing("insert into table target", ExecutionError("return code 2"), times)

    run = target.rerun()

    assert (run.state, run.tries, bool(run.incident)) == (state, 3, state == "failed")
    assert target.people() == (["cy"] if state == "succeeded" else ["ann", "bo"])
    assert logs(run).count("stored as orc") == 1


def test_a_backup_that_cannot_be_dropped_does_not_keep_the_others(target, failing):
    for copy in ("shop.older_backup", "shop.theirs_backup"):
        Backup.objects.create(
            warehouse=target.warehouse, table=target.table("target"), copy=copy, state="discarded"
        )
    failing("theirs_backup", SqlError("Permission denied."))

    foreground.load(D1)

    assert Backup.objects.get().copy == "shop.theirs_backup"


def test_a_steward_can_turn_retries_off(target, failing):
    Schedule.objects.create(warehouse=target.warehouse, retries=0)
    failing("insert into table target", ExecutionError("return code 2"), 1)
    run = foreground.load(D1)[0].runs.get()
    assert (run.state, run.tries) == ("failed", 1)


def pause_a_retry(target, failing, monkeypatch):
    monkeypatch.setattr(queue, "FAILURE_PAUSES", [dt.timedelta(hours=1)])
    failing("insert into table target", ExecutionError("return code 2"), 1)
    run = start(target, D1, table="target").runs.get()
    worker.look_at(run.pk)
    assert target.people() == ["ann", "bo"]  # Tierline may be stopped in the pause
    return run


def test_the_sweep_restores_what_a_run_cancelled_in_its_pause_left(target, failing, monkeypatch):
    before = target.loaded()
    run = pause_a_retry(target, failing, monkeypatch)
    monkeypatch.setattr(tasks.look_at, "delay", tasks.look_at)

    plans.cancel(run.plan, None, timezone.now())
    tasks.sweep()

    assert (Run.objects.get(pk=run.pk).state, target.found()) == ("cancelled", before)


def test_rows_that_another_scheduler_reported_meanwhile_are_not_restored_over(target, failing, monkeypatch):
    target.loaded()
    run = pause_a_retry(target, failing, monkeypatch)
    target.sql(f"insert overwrite table target partition (dt='{D1}') select 'dee', 1")
    report = loads.report(target.table("target"), D1, None, timezone.now())

    plans.cancel(run.plan, None, timezone.now())
    foreground.drive(report.plan)

    assert (target.people(), Backup.objects.get().state) == (["dee"], "kept")


@pytest.fixture
def stranded(target, monkeypatch):
    """A rerun failed, and the warehouse went away before its backup was restored. Call it to mend that."""
    target.loaded()
    target.script(*target.statements, BROKEN)
    real = sessions.AttemptSession.execute

    def execute(self, sql, watch=None):
        if sql.startswith("insert") and "_backup" in sql:
            raise Unreachable("Hive has gone.")
        return real(self, sql, watch)

    with monkeypatch.context() as patch:
        patch.setattr(sessions.AttemptSession, "execute", execute)
        assert target.rerun().state == "failed"
        target.script(*target.statements)
        yield patch.undo


def test_readers_wait_until_the_backup_is_back(target, stranded):
    target.tables["reader"] = target.define("reader", dated=False)
    sql = "insert overwrite table reader select who, fee from target where dt='${date}'"
    target.jobs["reader"] = target.job("reader", Mode.SNAPSHOT, {"target": 0}, sql)
    target.store()
    [plan] = foreground.load(D1)
    assert "until shop.target 2024-03-01 is restored" in str(plan.runs.first().note)
    assert not plan.runs.filter(tries__gt=0).exists()

    stranded()
    foreground.drive(plan)

    assert target.rows("reader") == [("cy", 5)]
    assert not Incident.objects.unresolved().exists()


def test_a_steward_can_give_up_a_restore_and_later_drop_its_copy(target, stranded, admin_client):
    backup = Backup.objects.get()
    assert "Not yet restored" in admin_client.get("/runs/checkpoints/").text
    admin_client.post(f"/runs/backups/{backup.pk}/drop/")
    assert target.copies() == [backup.copy]

    admin_client.post(f"/runs/backups/{backup.pk}/abandon/")
    foreground.load(D1)
    assert (target.people(), target.copies()) == (["cy"], [backup.copy])

    admin_client.post(f"/runs/backups/{backup.pk}/drop/")
    assert (target.copies(), Backup.objects.count()) == ([], 0)


@pytest.mark.parametrize("shape", ["snapshot", "recreated"])
def test_an_undated_table_is_copied_before_it_is_first_replaced(target, admin_client):
    target.sql("insert into table target select 'dee', 1")
    target.deliver_days(D2)

    foreground.load(D1, D2)

    [copy] = target.copies()
    assert target.sql(f"select * from {copy}") == [("dee", 1)]
    assert copy in admin_client.get("/runs/checkpoints/").text


@pytest.mark.parametrize("name", ["dwd_order", "dwt_total"])
def test_a_run_that_was_interrupted_with_no_backup_applies_nothing_twice(shop, after_statement, name):
    shop.deliver_days(D1, D2)
    plan = start(shop, D1, D2)
    after_statement(lambda sql: f"table {name}" in sql and str(D2) in sql, kill)
    with pytest.raises(Killed):
        foreground.drive(plan)
    Backup.objects.all().delete()  # as the previous release left it

    expire_leases()
    foreground.drive(plan)

    shop.assert_clean()


@pytest.mark.services
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("shape", ["dynamic", "recreated"])
def test_hive_retries_a_failed_task_and_then_has_its_old_rows(guarded_hive_url, database_name, shape):
    target = Target(shape, guarded_hive_url, database_name)
    Schedule.objects.create(warehouse=target.warehouse, retries=1)
    before = target.loaded()
    target.script(
        *(sql.replace("where dt", "where assert_true(fee > 5) is null and dt") for sql in target.statements)
    )

    run = target.rerun()

    assert (run.state, run.tries, target.found(), target.copies()) == ("failed", 2, before, [])
