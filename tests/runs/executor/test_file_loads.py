"""`load data inpath` moves its files, so the table may hold the only copy."""

import dataclasses
import datetime as dt
from unittest.mock import Mock

import pytest
from django.utils import timezone

from apps.base import shutdown
from apps.runs import plans
from apps.runs.executor import queue, worker
from apps.runs.external import loads
from apps.runs.models import Backup, FileMove, Timing
from apps.runs.plans import foreground
from apps.warehouses.embedded import EmbeddedSession, folder_of, put_file
from apps.warehouses.session import ListingRefused, SqlError
from emulator import writes
from emulator.files import FileSystem
from lineage.model import Mode
from tests.runs.executor.test_faults import (
    Killed,
    expire_leases,
    kill,
    start,
)
from tests.runs.shop import D1, D2, Shop

pytestmark = [pytest.mark.slow, pytest.mark.django_db]

either_way = pytest.mark.parametrize("overwrite", [True, False])
DAY = "partition (dt='${date}')"


def loading(overwrite=True, path="/in/${date}", site=(), **facts):
    shop = Shop(*site, jobs=["dwd_order"])
    shop.sql(shop.tables["dwd_order"].ddl)
    how = "overwrite into" if overwrite else "into"
    sql = f"load data inpath '{path}' {how} table ods_order {DAY}"
    job = shop.jobs["ods_order"] = shop.job("ods_order", Mode.FILES, {}, sql, path=path)
    job.writes = [dataclasses.replace(job.writes[0], adds=not overwrite, **facts)]
    shop.store()
    return shop


def stage(shop, columns="who, fee"):
    """Have the files arrive through a staging table, which the job makes and drops."""
    shop.jobs["ods_order"] = shop.job(
        "ods_order",
        Mode.FILES,
        {},
        "drop table if exists stage",
        "create table stage (who string, fee bigint)",
        "load data inpath '/in/${date}' into table stage",
        f"insert into table ods_order {DAY} select {columns} from stage",
        "drop table if exists stage",
        path="/in/${date}",
    )
    shop.jobs["ods_order"].scratch = ["shop.stage"]
    shop.store()
    return shop


def deliver(shop, *fees, date=D1):
    shop.orders[date] = [("ann", fee) for fee in fees]
    for number, fee in enumerate(fees):
        put_file(shop.warehouse, f"/in/{date}/orders{number}", f"ann\x01{fee}\n".encode())


def local(shop, name, date=D1):
    return FileSystem(folder_of(shop.warehouse)).local(f"/in/{date}/{name}")


def note(shop, date=D1):
    return str(shop.latest("ods_order", date).note)


@pytest.fixture
def killed(after_statement):
    """Drives the plan until its worker dies, just after a statement and before that is recorded."""

    def drive(plan, test=lambda sql: sql.startswith("load data")):
        after_statement(test, kill)
        with pytest.raises(Killed):
            foreground.drive(plan)
        expire_leases()
        return plan

    return drive


@pytest.fixture
def unlisted(monkeypatch):
    def refuse(self, path):
        raise ListingRefused("Permission denied.")

    monkeypatch.setattr(EmbeddedSession, "files", refuse)


@either_way
def test_a_load_waits_for_its_files_and_is_repeated_only_with_new_ones(overwrite):
    shop = loading(overwrite)
    [plan] = foreground.load(D1)
    assert "waits for files" in note(shop)
    deliver(shop, 1)
    foreground.drive(plan)

    with pytest.raises(plans.PlanRefused, match="there are no files"):
        foreground.rerun(shop.table("ods_order"), D1)
    shop.assert_clean()

    deliver(shop, 2)
    foreground.rerun(shop.table("ods_order"), D1)
    shop.assert_clean()
    kept = [shop.sql(f"select fee from {each.copy}") for each in Backup.objects.all()]
    assert kept == ([] if overwrite else [[(1,)]])


@pytest.mark.parametrize("path", ["/in/${date}", "/in/${date}/orders*"])
@pytest.mark.parametrize("name", ["orders1._COPYING_", "orders1.tmp", "_temporary/0/part"])
def test_a_load_waits_while_a_file_is_being_written(path, name):
    shop = loading(path=path)
    deliver(shop, 1)
    put_file(shop.warehouse, f"/in/{D1}/{name}", b"ann\x01")
    [plan] = foreground.load(D1)
    assert name.partition("/")[0] in note(shop)
    assert shop.rows("ods_order") == []

    local(shop, name).unlink()
    if "/" in name:
        local(shop, "_temporary/0").rmdir()
        local(shop, "_temporary").rmdir()
    deliver(shop, 1, 2)
    foreground.drive(plan)
    shop.assert_clean()


def test_adding_a_partition_waits_while_a_file_is_being_written():
    shop = Shop(jobs=["dwd_order"])
    sql = f"alter table ods_order add {DAY} location '/in/${{date}}'"
    shop.jobs["ods_order"] = shop.job("ods_order", Mode.ATTACH, {}, sql)
    shop.store()
    deliver(shop, 1, 2)
    local(shop, "orders1").rename(local(shop, "orders1.tmp"))
    [plan] = foreground.load(D1)
    assert "orders1.tmp is being written" in note(shop)

    local(shop, "orders1.tmp").rename(local(shop, "orders1"))
    foreground.drive(plan)
    shop.assert_clean()


@pytest.mark.parametrize("path", ["/in/${date}", "/in/${date}/orders*"])
def test_a_folder_that_sqoop_fills_needs_its_marker(path):
    shop = loading(path=path, marker=True)
    deliver(shop, 1)
    [plan] = foreground.load(D1)
    assert "_SUCCESS" in note(shop)

    local(shop, "_SUCCESS").touch()
    foreground.drive(plan)
    shop.assert_clean()


@pytest.mark.parametrize(("stop_after", "written"), [("use ", False), ("load data", True)])
def test_a_clean_stop_fails_nothing_and_lets_a_move_finish(after_statement, stop_after, written):
    shop = stage(loading())
    deliver(shop, 1)
    run = start(shop, D1).runs.first()
    after_statement(lambda sql: sql.startswith(stop_after), shutdown.event.set)
    try:
        worker.look_at(run.pk)
    finally:
        shutdown.event.clear()

    run.refresh_from_db()
    assert (run.written, run.incident, local(shop, "orders0").exists()) == (written, None, not written)
    foreground.drive(run.plan)
    shop.assert_clean()


@either_way
@pytest.mark.parametrize("new_plan", [False, True])
def test_after_a_kill_a_load_whose_files_moved_goes_on(killed, overwrite, new_plan):
    shop = loading(overwrite)
    deliver(shop, 1)
    foreground.load(D1)
    deliver(shop, 2, 3)
    plan = killed(start(shop, D1, table="ods_order"))
    if new_plan:
        queue.recover_next(timezone.now())
        plan = start(shop, D1)

    assert plans.progress(foreground.drive(plan)).state == "succeeded"
    shop.assert_clean()
    assert not FileMove.objects.exists()


@either_way
@pytest.mark.parametrize("left", [["orders1"], ["orders0", "orders1"]])
def test_after_a_kill_the_files_that_had_not_moved_follow(killed, overwrite, left):
    shop = loading(overwrite)
    deliver(shop, 1, 2)
    plan = killed(start(shop, D1))
    for name in left:
        next(folder_of(shop.warehouse).rglob(name)).rename(local(shop, name))

    foreground.drive(plan)

    shop.assert_clean()


def test_a_file_that_comes_after_the_move_does_not_replace_the_others(killed):
    shop = loading()
    deliver(shop, 1)
    plan = killed(start(shop, D1))
    put_file(shop.warehouse, f"/in/{D1}/late", b"bo\x019\n")

    foreground.drive(plan)

    shop.assert_clean()


@pytest.mark.parametrize("words", ["load data", "insert into table ods_order", "drop"])
def test_a_staged_load_goes_on_from_its_staging_table(killed, words):
    shop = stage(loading())
    deliver(shop, 1)
    moved = lambda sql: sql.startswith(words) and not local(shop, "orders0").exists()  # noqa: E731

    foreground.drive(killed(start(shop, D1), moved))

    shop.assert_clean()


def staging(shop, table, mode, *statements):
    job = shop.jobs[table] = shop.job(table, mode, {}, *statements, path="/in/${date}")
    job.scratch = ["shop.stage"]
    shop.sql("create table stage (who string, fee bigint)")
    shop.store()


@pytest.mark.parametrize("words", ["orders1", "truncate", "select 'last'"])
def test_rows_from_a_staging_table_that_was_used_again_are_not_lost(killed, words):
    shop = loading()
    staging(
        shop,
        "ods_order",
        Mode.FILES,
        "load data inpath '/in/${date}/orders0' overwrite into table stage",
        f"insert into table ods_order {DAY} select who, fee from stage",
        "truncate table stage",
        "load data inpath '/in/${date}/orders1' overwrite into table stage",
        f"insert overwrite table ods_order {DAY} select who, fee from "
        "(select who, fee from stage union all select who, fee from ods_order where dt='${date}') t",
        "select 'last'",
    )
    deliver(shop, 1, 2)

    foreground.drive(killed(start(shop, D1), lambda sql: words in sql and "explain" not in sql))

    shop.assert_clean()


def test_a_staged_load_that_goes_on_empties_its_table_again(killed):
    shop = Shop(jobs=[])
    load = "load data inpath '/in/${date}' overwrite into table stage"
    fill = "insert into table ads_top select who, fee from stage"
    staging(shop, "ads_top", Mode.SNAPSHOT, "truncate table ads_top", load, fill)
    shop.sql("create table ads_top (who string, fee bigint)")
    deliver(shop, 1)
    foreground.load(D1)
    deliver(shop, 2, date=D2)

    foreground.drive(killed(start(shop, D2)))

    assert shop.rows("ads_top") == [("ann", 2)]


def test_a_staging_table_keeps_its_files_until_the_job_is_mended():
    shop = stage(loading(), "who, fees")
    deliver(shop, 1)
    deliver(shop, 2, date=D2)
    foreground.load(D1, D2)
    assert "stopped after moving the files of 2024-03-01" in note(shop, D2)

    stage(shop)
    foreground.load(D1, D2)

    shop.assert_clean()


def test_so_does_a_staging_table_that_is_in_the_catalog():
    shop = loading()

    def script(columns):
        load = "load data inpath '/in/${date}' overwrite into table ads_top"
        fill = f"insert into table ods_order {DAY} select {columns} from ads_top"
        job = shop.jobs["ods_order"] = shop.job("ods_order", Mode.FILES, {}, load, fill, path="/in/${date}")
        job.writes.append(dataclasses.replace(job.writes[0], table="shop.ads_top", mode=Mode.SNAPSHOT))
        shop.store()

    script("who, fees")
    deliver(shop, 1)
    deliver(shop, 2, date=D2)
    foreground.load(D1, D2)
    assert shop.rows("ads_top") == [("ann", 1)]

    script("who, fee")
    foreground.load(D1, D2)

    shop.assert_clean()


def test_files_taken_away_after_a_failed_load_do_not_count_as_moved(monkeypatch):
    shop = loading()
    deliver(shop, 1)
    foreground.load(D1)
    deliver(shop, 2)
    with monkeypatch.context() as patch:
        patch.setattr(writes, "load", Mock(side_effect=SqlError("The format does not match.")))
        foreground.rerun(shop.table("ods_order"), D1)
    local(shop, "orders0").unlink()

    foreground.load(D1)

    assert ("waits for files" in note(shop), shop.rows("ods_order")) == (True, [("ann", 1, str(D1))])


def test_files_that_moved_into_an_undated_table_are_not_restored_over(killed):
    shop = Shop(jobs=[])
    sql = "load data inpath '/in/${date}' into table dwt_total"
    shop.jobs["log"] = shop.job("dwt_total", Mode.CUMULATIVE, {}, sql, path="/in/${date}")
    shop.store()
    deliver(shop, 1)
    foreground.load(D1)
    deliver(shop, 2, date=D2)
    killed(start(shop, D2))
    queue.recover_next(timezone.now())

    assert plans.progress(foreground.load(D2)[0]).state == "succeeded"
    assert (shop.rows("dwt_total"), shop.table("dwt_total").loaded_through) == ([("ann", 1), ("ann", 2)], D2)


@either_way
def test_with_no_listing_it_tries_the_load_and_no_files_means_wait(unlisted, overwrite):
    shop = loading(overwrite)
    deliver(shop, 1)
    foreground.load(D1)

    plan = foreground.rerun(shop.table("ods_order"), D1)

    assert (plans.progress(plan).state, note(shop)) == ("held", f"It waits for files at /in/{D1}.")
    assert shop.rows("ods_order") == [("ann", 1, str(D1))]
    deliver(shop, 2)
    foreground.drive(plan)
    shop.assert_clean()


def test_with_no_listing_it_waits_for_a_stewards_time(unlisted):
    shop = loading()
    today = timezone.localdate()
    deliver(shop, 1, date=today)
    Timing.objects.create(table=shop.table("ods_order"), files_at=dt.time(6), judged_until=timezone.now())
    [plan] = foreground.load(today)
    assert f"waits until {today + dt.timedelta(1)} 06:00" in note(shop, today)

    Timing.objects.update(files_at=dt.time(0), days_after=0)
    foreground.drive(plan)
    shop.assert_clean()


def test_with_no_listing_it_waits_for_the_scheduler_that_reported_the_day_before(unlisted):
    shop = loading()

    def load_elsewhere(date):
        shop.sql(shop.jobs["ods_order"].statements[0].sql.replace("${date}", str(date)))
        foreground.drive(loads.report(shop.table("ods_order"), date, None, timezone.now()).plan)

    deliver(shop, 1)
    load_elsewhere(D1)
    deliver(shop, 2, date=D2)
    [plan] = foreground.load(D1, D2)
    assert "report" in note(shop, D2)

    load_elsewhere(D2)
    assert plans.progress(foreground.drive(plan)).state == "succeeded"
    shop.assert_clean()


def test_with_no_listing_a_staging_table_keeps_what_a_broken_move_gave_it(unlisted, killed):
    shop = stage(loading())
    deliver(shop, 1, 2)
    plan = killed(start(shop, D1))
    next(folder_of(shop.warehouse).rglob("orders1")).rename(local(shop, "orders1"))

    foreground.drive(plan)

    assert ("moved only some" in note(shop), shop.rows("stage")) == (True, [("ann", 1)])


def test_where_nothing_tells_which_files_moved_a_rerun_mends_it(killed):
    shop = loading(overwrite=False)
    deliver(shop, 1)
    plan = killed(start(shop, D1))
    FileMove.objects.update(names=None, run=None)  # as the upgrade records an interrupted load
    deliver(shop, 2)
    foreground.drive(plan)
    assert "then rerun shop.ods_order" in note(shop)

    foreground.rerun(shop.table("ods_order"), D1)

    shop.assert_clean()
    assert shop.sql(f"select fee from {Backup.objects.get().copy}") == [(1,)]


@pytest.mark.services
@pytest.mark.django_db(transaction=True)
def test_under_authorization_a_load_waits_without_a_try_and_survives_a_kill(
    guarded_hive_url, database_name, tmp_path, killed
):
    shop = loading(False, f"{tmp_path}/${{date}}", (guarded_hive_url, database_name))
    del shop.jobs["dwd_order"]
    shop.store()
    (folder := tmp_path / str(D1)).mkdir()
    [plan] = foreground.load(D1)
    assert (plan.runs.get().tries, note(shop)) == (0, f"It waits for files at {folder}.")

    (folder / "orders._COPYING_").write_bytes(b"ann\x011\n")
    foreground.drive(plan)
    assert (plan.runs.get().tries, "*._COPYING_ is being written" in note(shop)) == (0, True)

    (folder / "orders._COPYING_").rename(folder / "orders")
    foreground.drive(killed(plan))

    assert (plan.runs.get().state, shop.rows("ods_order")) == ("succeeded", [("ann", 1, str(D1))])
