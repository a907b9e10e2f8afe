import pytest

from apps.accounts.models import User
from apps.catalog.models import Table
from apps.runs.models import Takeover
from lineage.jobs.steps import read_step
from lineage.model import Mode, Period, Write
from tests.runs.shop import D1, D2, D3, JOBS


def loaded_through():
    return dict(Table.objects.exclude(loaded_through=None).values_list("name", "loaded_through"))


@pytest.fixture
def inherited(new_shop):
    """Another scheduler has loaded two dates, but only one into what `dwt_late` reads."""
    shop = new_shop()
    shop.deliver_days(D1, D2, D3)
    shop.tables["dwt_late"] = shop.define("dwt_late", dated=False)
    sql = "insert into table dwt_late select who, fee from dws_so_far where dt='${date}'"
    shop.jobs["dwt_late"] = shop.job("dwt_late", Mode.CUMULATIVE, {"dws_so_far": 0}, sql)
    shop.store()
    shop.sql(*(table.ddl for name, table in shop.tables.items() if name != "ods_order"))
    first = [*(each[2] for each in JOBS.values()), sql]
    second = [JOBS[name][2] for name in ("dwd_order", "dwt_total", "ads_daily")]
    shop.sql(*(e.replace("${date}", str(date)) for date, some in ((D1, first), (D2, second)) for e in some))
    return shop


@pytest.mark.slow
def test_one_form_proposes_the_date_and_leaves_out_the_table_that_disagrees(inherited, client):
    client.force_login(User.objects.create(username="sam", roles=["steward"]))
    page = client.get("/runs/take-over/")
    assert page.context["form"].initial == {"date": D2}
    assert "the newest partition of shop.dws_so_far" in page.text
    given = {"date": D2, "tables": page.context["ticked"]}

    assert client.post("/runs/take-over/", given).status_code == 302
    assert loaded_through() == {"shop.ads_daily": D2, "shop.dwt_total": D2}

    again = client.post("/runs/take-over/", {"date": D1, "tables": ["shop.dwt_late", "shop.dwt_total"]})
    assert "shop.dwt_total is not waiting" in again.text
    (left,) = client.get("/api/v1/takeovers/").json()
    assert (left["table"], left["date"]) == ("shop.dwt_late", str(D1))
    given = {"date": D1, "tables": ["dwt_late"]}
    assert client.post("/api/v1/takeovers/", given, "application/json").status_code == 204
    assert loaded_through() == {"shop.ads_daily": D2, "shop.dwt_total": D2, "shop.dwt_late": D1}


def test_one_bad_table_or_date_changes_none(new_shop, command):
    new_shop()
    assert command("take_over", "dwt_total", "ods_order", "--date", D1) == (
        2,
        "No job here loads shop.ods_order.",
    )
    assert command("take_over", "--date", D1)[0] == 2
    assert command("take_over", "dwt_total", "--all", "--date", D1)[0] == 2
    assert command("take_over", "dwt_total", "ads_daily", "--date", "2099-01-01")[0] == 2
    assert not loaded_through()

    assert command("take_over", "dwt_total", "ads_daily", "--date", D1)[0] == 0
    assert loaded_through() == {"shop.ads_daily": D1, "shop.dwt_total": D1}


@pytest.mark.parametrize(
    ("tables", "first"), [(["dwd_order"], D1), (["dwd_order", "dwt_total"], D2), (["--all"], D2)]
)
def test_one_date_for_many_tables_spares_the_first_load(new_shop, command, tables, first):
    shop = new_shop(jobs=["dwd_order", "dwt_total"])
    script = shop.jobs["init"] = shop.job("dwd_order", *JOBS["dwd_order"])
    script.name, script.active, script.first_load = "dwd_order_init", False, True
    shop.store()

    assert f"shop.dwd_order begins on {first}" in command("take_over", *tables, "--date", D1)[1]

    assert Takeover.objects.get(table=shop.table("dwd_order")).first == first


def test_a_table_that_a_cumulative_job_also_writes_is_taken_over_if_another_job_reads_it(new_shop, command):
    shop = new_shop(jobs=["dwd_order", "dwt_total"])
    shop.deliver_days(D1)
    for name in ("dwt_copy", "dwt_unread"):
        shop.tables[name] = shop.define(name, dated=False)
        sql = f"insert overwrite table {name} select who, fee from dwt_total"
        shop.jobs["dwt_total"].steps.append(read_step(sql, "dwt_total.sh", 2))
        shop.jobs["dwt_total"].writes.insert(0, Write(f"shop.{name}", Mode.SNAPSHOT))
    sql = "insert overwrite table ads_top select 'most', max(fee) from dwt_copy"
    shop.jobs["ads_top"] = shop.job("ads_top", Mode.SNAPSHOT, {"dwt_copy": None}, sql)
    shop.store()
    shop.sql(*(table.ddl for name, table in shop.tables.items() if name != "ods_order"))
    earlier = (step.sql for name in ("dwd_order", "dwt_total") for step in shop.jobs[name].steps)
    shop.sql(*(each.replace("${date}", str(D1)) for each in earlier))

    assert command("take_over", "--all", "--date", D1)[0] == 0
    assert loaded_through() == {"shop.dwt_copy": D1, "shop.dwt_total": D1}
    assert command("run_jobs", "--date", D1)[0] == 0
    assert shop.rows("ads_top") == [("most", 10)]

    shop.jobs["dwt_total"].period, shop.jobs["dwt_total"].fires_on = Period.MONTH, (2,)
    shop.store()
    shop.deliver_days(D2)
    assert command("run_jobs", "--date", D2)[0] == 0
    status, output = command("rerun", "dwd_order", "--date", D2, "--yes")  # which dwt_total has not read
    assert status == 0, output
