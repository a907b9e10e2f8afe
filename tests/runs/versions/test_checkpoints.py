"""Which checkpoints expire, and tables whose job changes between dated and cumulative."""

import datetime as dt

import pytest
from django.utils import timezone

from apps.runs.executor import worker
from apps.runs.plans import foreground
from apps.runs.proposals.drafts import shape_of
from apps.runs.versions import checkpoints, takeover
from lineage.messages import InputError
from lineage.model import Job, Mode, Read, Write
from tests.runs.executor.test_faults import start
from tests.runs.shop import D1, D2, D3, D4, JOBS

pytestmark = pytest.mark.slow

DYNAMIC = (
    "insert overwrite table dwd_order partition (dt) select who, fee, dt from ods_order where dt='${date}'"
)


@pytest.fixture(autouse=True)
def keep_one(monkeypatch):
    monkeypatch.setattr(checkpoints, "KEPT", 1)


def kept(shop, name):
    return [each.date for each in shop.table(name).checkpoints.all()]


@pytest.mark.parametrize("trouble", ["fails", "is deleted", "is held"])
def test_one_jobs_trouble_keeps_no_other_tables_checkpoints(new_shop, trouble):
    shop = new_shop(jobs=["dwd_order", "dwt_total", "dws_so_far"])
    shop.deliver_days(D1, D2, D3)
    shop.tables["late"] = shop.define("late", dated=True)
    reads = {"late": 0} if trouble == "is held" else {}
    shop.jobs["dws_so_far"] = shop.job("dws_so_far", Mode.PARTITION, reads, "select nothing from nowhere")
    shop.store()
    foreground.load(D1)
    if trouble == "is deleted":
        del shop.jobs["dws_so_far"]
        shop.store()

    foreground.load(D2, D3)

    assert kept(shop, "dwt_total") == [D3]


def test_a_failing_reader_keeps_the_checkpoint_that_it_needs(new_shop):
    shop = new_shop(jobs=["dwd_order", "dwt_total", "ads_daily"])
    shop.deliver_days(D1, D2)
    shop.change("ads_daily", "select nothing from nowhere")

    foreground.load(D1, D2)

    assert kept(shop, "dwt_total") == [D2, D1]


def test_a_takeover_can_be_corrected_and_its_checkpoint_never_expires(new_shop, admin_client):
    shop = new_shop(jobs=["dwd_order", "dwt_total"])
    shop.sql(shop.tables["dwt_total"].ddl, "insert into table dwt_total select 'old', 5")
    with pytest.raises(InputError, match="in the future"):
        takeover.confirm(shop.table("dwt_total"), timezone.now().date() + dt.timedelta(365), None)
    takeover.confirm(shop.table("dwt_total"), D4, None)
    assert "Correct the date" in admin_client.get("/runs/of-table/shop.dwt_total/").text
    admin_client.post("/runs/take-over/shop.dwt_total/", {"date": D1})
    shop.deliver_days(D2, D3, D4)

    foreground.load(D2, D4)

    assert kept(shop, "dwt_total") == [D4, D1]
    assert "Correct the date" not in admin_client.get("/runs/of-table/shop.dwt_total/").text


def load_as(shop, mode):
    dynamic = ["set hive.exec.dynamic.partition.mode=nonstrict", DYNAMIC]
    statements = dynamic if mode == Mode.CUMULATIVE else [JOBS["dwd_order"][2]]
    shop.jobs["dwd_order"] = shop.job("dwd_order", mode, {"ods_order": 0}, *statements)
    shop.store()


@pytest.mark.parametrize("rewound", [False, True])
def test_a_cumulative_table_that_becomes_dated_stays_whole_and_loses_its_checkpoints(new_shop, rewound):
    shop = new_shop(jobs=[])
    load_as(shop, Mode.CUMULATIVE)
    shop.deliver_days(D1, D2, D3)
    foreground.load(D1, D3)
    if rewound:
        plan = start(shop, D2, table="ods_order")
        worker.look_at(plan.runs.due().get().pk)
        assert shop.rows("dwd_order") == []

    load_as(shop, Mode.APPEND)
    shop.deliver_days(D4)
    foreground.load(D4)

    shop.assert_clean()
    assert (kept(shop, "dwd_order"), shop.table("dwd_order").loaded_through) == ([], None)


def test_a_dated_table_that_becomes_cumulative_goes_on_from_its_latest_date(new_shop):
    shop = new_shop(jobs=["dwd_order"])
    shop.deliver_days(D1, D2, D3)
    foreground.load(D1, D2)

    load_as(shop, Mode.CUMULATIVE)
    [plan] = foreground.load(D3)

    assert list(plan.runs.values_list("action", "date", "state")) == [
        ("save", D2, "succeeded"),
        ("load", D3, "succeeded"),
    ]
    shop.assert_clean()


def test_a_jobs_shape_is_what_the_first_release_stored_with_its_runs():
    write = Write("a.b", Mode.PARTITION, dynamic=True, marker=True)
    job = Job("j", "j.sh", 1, reads=[Read("a.c", 0, 0)], writes=[write])
    assert shape_of(job) == "ada03818f11185ac9bff5087096103baf07acc4ef12ec85982454e8895d1d867"
