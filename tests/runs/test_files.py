"""`load data inpath` moves its files, so the table may hold the only copy."""

import dataclasses

import pytest
from django.utils import timezone

from apps.runs import driving, plans
from apps.runs.executor import queue
from apps.warehouses.embedded.files import put_file
from lineage.model import Mode
from tests.runs.shop import D1, Shop
from tests.runs.test_faults import start


def loading(overwrite):
    shop = Shop(jobs=["dwd_order"])
    shop.sql(shop.tables["dwd_order"].ddl)
    path = "/in/${date}"
    how = "overwrite into" if overwrite else "into"
    sql = f"load data inpath '{path}' {how} table ods_order partition (dt='${{date}}')"
    job = shop.jobs["ods_order"] = shop.job("ods_order", Mode.FILES, {}, sql, path=path)
    job.writes = [dataclasses.replace(job.writes[0], adds=not overwrite)]
    shop.store()
    return shop


def deliver(shop, fee):
    shop.orders[D1] = [("ann", fee)]
    put_file(shop.warehouse, f"/in/{D1}/orders", f"ann\x01{fee}\n".encode())


@pytest.mark.django_db
@pytest.mark.parametrize("overwrite", [True, False])
def test_a_load_waits_for_its_files_and_is_repeated_only_with_new_ones(overwrite):
    shop = loading(overwrite)
    [plan] = driving.load(D1)
    assert "waits for files" in str(shop.latest("ods_order", D1).note)
    deliver(shop, 1)
    driving.drive(plan)

    with pytest.raises(plans.Refused, match="there are no files"):
        driving.rerun(shop.table("ods_order"), D1)
    shop.assert_clean()

    deliver(shop, 2)
    driving.rerun(shop.table("ods_order"), D1)
    shop.assert_clean()


@pytest.mark.django_db
def test_an_interrupted_load_is_never_repeated_by_itself():
    shop = loading(overwrite=False)
    deliver(shop, 1)
    run = start(shop, D1).runs.first()
    queue.claim(run, timezone.now())
    run.table.versions.update(interrupted=True)
    shop.sql(shop.jobs["ods_order"].statements[0].sql.replace("${date}", str(D1)))

    queue.recover_next(timezone.now() + 2 * queue.LEASE)
    assert "only copy" in str(shop.latest("ods_order", D1).note)
    assert not driving.load(D1)[0].runs.exists()

    deliver(shop, 2)
    driving.rerun(shop.table("ods_order"), D1)
    assert shop.latest("ods_order", D1).state == "failed"
    assert shop.rows("ods_order") == [("ann", 1, str(D1))]
