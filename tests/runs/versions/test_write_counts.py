"""The database goes back to a backup, and the warehouse does not."""

import contextlib

import pytest
from django.db import transaction
from django.utils import timezone

from apps.accounts.models import AuditEntry
from apps.catalog.models import Table
from apps.runs import plans, proposals
from apps.runs.executor import worker
from apps.runs.models import Run
from apps.runs.versions import write_counts
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from tests.runs.shop import D1, D2, D3, D4, Shop


@contextlib.contextmanager
def lost():
    """What happens in the block comes after the backup."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def plan(shop, date):
    request = proposals.PlanRequest(date, date)
    return plans.start(
        proposals.read_warehouse(shop.warehouse, request, timezone.now()), request, timezone.now()
    )[0]


def work():
    while any(worker.look_at(run.pk) for run in Run.objects.due()):
        pass


def go_on(shop, command, loaded_through, to):
    for table in ("dwt_total", "ads_daily"):
        assert command("take_over", table, "--date", loaded_through)[0] == 0
    shop.deliver_days(to)
    status, output = command("run_jobs", "--date", to)
    assert status == 0, output
    shop.assert_clean()


@pytest.mark.slow
def test_a_date_loaded_since_the_backup_is_not_added_again(shop, command):
    shop.deliver_days(D1, D2)
    command("run_jobs", "--date", D1)
    with lost():
        command("run_jobs", "--date", D2)

    status, output = command("run_jobs", "--date", D2)

    assert status == 1
    assert "dwt_total builds on rows that Tierline did not load" in output
    assert f"began for {D2}" in str(AuditEntry.objects.get(what__contains="dwt_total").what)
    shop.assert_clean()
    go_on(shop, command, loaded_through=D2, to=D3)


@pytest.mark.slow
@pytest.mark.parametrize("done", [0, 3])
def test_a_plan_that_the_backup_caught_half_way_stops(shop, command, done):
    shop.deliver_days(D1, D2, D3)
    command("run_jobs", "--date", D1)
    caught = plan(shop, D2)
    for run in caught.runs.all()[:done]:
        assert worker.look_at(run.pk)
    with lost():
        command("run_jobs", "--date", D2, "--to", D3)

    work()

    assert plans.progress(caught).state == "cancelled"
    shop.assert_clean()
    go_on(shop, command, loaded_through=D3, to=D4)


@pytest.mark.slow
def test_a_caught_plan_does_not_read_the_dates_loaded_since(db, command):
    shop = Shop(jobs=["dwd_order", "dws_so_far"])
    shop.deliver_days(D1, D2)
    plan(shop, D1)
    with lost():
        command("run_jobs", "--date", D1, "--to", D2)

    work()

    shop.assert_clean()


@pytest.mark.slow
def test_a_rewinding_since_the_backup_is_noticed_though_it_left_no_checkpoint(shop, command):
    shop.deliver_days(D1, D2, D3)
    command("run_jobs", "--date", D1, "--to", D2)
    with lost():
        shop.change("dwt_total", "insert overwrite table dwt_total select who, nothing from dwt_total")
        assert command("rerun", "dwt_total", "--date", D2, "--yes")[0] == 1

    assert "which date it is loaded through" in command("run_jobs", "--date", D3)[1]


@pytest.mark.slow
def test_a_backup_made_before_the_first_load_is_noticed(shop, command):
    shop.deliver_days(D1, D2)
    shop.sql(
        shop.tables["dwt_total"].ddl, "insert into table dwt_total select who, fee from ods_order limit 1"
    )
    command("take_over", "dwt_total", "--date", D1)
    with lost():
        command("run_jobs", "--date", D2)
    rows = shop.rows("dwt_total")

    assert command("run_jobs", "--date", D2)[0] == 1
    assert shop.rows("dwt_total") == rows


@pytest.mark.slow
def test_a_backup_that_missed_no_write_goes_on_by_itself(shop, command):
    shop.deliver_days(D1, D2)
    command("run_jobs", "--date", D1)
    with lost():
        plan(shop, D2)

    assert command("run_jobs", "--date", D2)[0] == 0
    shop.assert_clean()


@pytest.mark.slow
def test_a_preview_changes_nothing_and_shows_the_plan_that_would_start(shop, command, admin_client):
    shop.deliver_days(D1, D2)
    command("run_jobs", "--date", D1)
    caught = plan(shop, D2)
    with lost():
        command("run_jobs", "--date", D2)

    shown = admin_client.get(f"/api/v1/plans/preview/?date={D2}").json()
    assert "did not load" in admin_client.get(f"/runs/load/?date={D2}").text
    command("rerun", "dwd_order", "--date", D1)

    assert plans.progress(caught).state == "running"
    assert shop.table("dwt_total").checkpoints.get().state == "kept"
    given = {"date": D2, "safe_part": True, "fingerprint": shown["fingerprint"]}
    assert admin_client.post("/api/v1/plans/", given, content_type="application/json").status_code == 201


@pytest.mark.services
def test_hive_keeps_the_count(db, hive_url, database_name):
    warehouse = Warehouse.objects.create(name="main", url=hive_url)
    table = Table.objects.create(name=f"{database_name}.total", loaded_through=D1)

    def loaded_through():
        write_counts.catch_up(session, warehouse, timezone.now())
        return Table.objects.get().loaded_through

    with connect(warehouse) as session:
        write_counts.count_write(session, [table], None)
        assert loaded_through() == D1
        with lost():
            write_counts.count_write(session, [table], D2)
        assert loaded_through() is None
        counts = [each for each in session.partitions(write_counts.WRITES) if each["name"] == table.name]
    assert counts == [{"name": table.name, "number": "2", "day": str(D2)}]
