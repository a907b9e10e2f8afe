import datetime as dt
import io

import pytest
from django.core.management import call_command
from django.utils import timezone

from apps.catalog.models import Table
from apps.checks.rules.files import import_rules
from apps.diffs import lifecycle, sessions
from apps.diffs.models import Diff
from apps.integrations import observations
from apps.runs.models import Checkpoint
from apps.sync.snapshots import is_chosen
from tests.diffs.shop import D1, D2, D3, DDL, INTO, ORDERS_OF_THE_DAY, counts, data_diff, outcomes

LARGE_ORDERS = INTO + ORDERS_OF_THE_DAY + " and fee > 5"
TOTALS = {"ddl": {"dwt_total": "table dwt_total (who string, fee bigint)"}}
TOTALS["dwt_total"] = (
    "insert overwrite table dwt_total select who, sum(fee) from (select who, fee from dwt_total "
    "union all select who, fee from dwd_order where dt='$d') t group by who"
)


def test_the_stored_jobs_give_what_the_old_scheduler_gave_though_later_dates_exist(new_shop):
    shop = new_shop(**TOTALS)

    status, found = shop.diff(D2)

    assert (status, outcomes(found)) == (
        0,
        {"dwd_order": "same", "ads_so_far": "same", "dwt_total": "skipped"},
    )
    assert "have the old scheduler report its loads" in found["dwt_total"]["message"]
    assert found["dwd_order"] == {
        **{"table": "shop.dwd_order", "outcome": "same", "rows_before": 3, "rows_after": 3},
        **{"added": 0, "removed": 0, "columns": [], "message": ""},
    }
    assert shop.sandboxes() == []
    status, found = shop.diff("2024-03-09")
    assert (status, set(outcomes(found).values())) == (1, {"skipped"})
    assert data_diff("--date", D2, "nothing")[0] == 2


def test_a_changed_filter_shows_what_it_reaches_and_the_reports_figures(new_shop):
    shop = new_shop()
    before = shop.production()

    status, text = data_diff("--date", D2, "--code", shop.code(dwd_order=LARGE_ORDERS))

    cells = [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in text.splitlines()]
    assert status == 1
    assert ["shop.dwd_order", "3", "2", "0", "1", ""] in cells
    assert ["shop.ads_so_far", "3", "3", "1", "1", "fee"] in cells
    assert ["shop.ads_so_far", "fee", "44", "40"] in cells
    assert shop.production() == before
    [sandbox] = shop.sandboxes()
    assert not is_chosen(sandbox, ["*"])
    lifecycle.expire(timezone.now() + dt.timedelta(hours=25))
    assert shop.sandboxes() == []
    assert shop.diff(dwd_order="-- a comment\n" + INTO + "\n" + ORDERS_OF_THE_DAY) == (1, {})
    assert list(shop.diff(D2, "ads_so_far", dwd_order=LARGE_ORDERS)[1]) == ["ads_so_far"]
    _, found = shop.diff(ddl={"paid": DDL["paid"].replace("> 0", "> 5")})
    assert outcomes(found) == {"ads_so_far": "different"}


@pytest.mark.slow
def test_an_undated_table_starts_from_its_checkpoint(new_shop):
    shop = new_shop((), **TOTALS)
    for date in (D1, D2, D3):
        shop.deliver(date)
    call_command("run_jobs", "--date", str(D1), "--to", str(D3), stdout=io.StringIO())

    assert [shop.diff(date, "dwt_total")[0] for date in (D1, D2, D3)] == [0, 0, 0]
    assert counts(shop.diff(dwd_order=LARGE_ORDERS)[1]["dwt_total"]) == (3, 3, 1, 1)
    Checkpoint.objects.filter(date=D1).delete()
    assert "2024-03-01, and that version is gone" in shop.diff()[1]["dwt_total"]["message"]


def test_a_key_gives_each_columns_changes_but_not_those_that_the_new_code_makes_sensitive(new_shop):
    shop = new_shop([D2])
    rule = (
        "table: shop.dwd_order\nrules:\n  - {name: one, kind: duplicates, columns: [id], count: {max: 0}}\n"
    )
    import_rules({"rules.yaml": rule.encode()})

    _, found = shop.diff(dwd_order=LARGE_ORDERS.replace("who, fee", "who, if(id = 3, 1, fee)"))
    assert counts(found["dwd_order"]) == (3, 2, 1, 2)
    assert found["dwd_order"]["message"] == "Changed rows by column: fee 1."

    _, text = data_diff(
        "--date", D2, "--code", shop.code(dwd_order=LARGE_ORDERS.replace("who, fee", "who, phone"))
    )
    assert "`fee`" in text
    assert "`fee` (" not in text
    assert "Sum of" not in text
    assert [(each.figures, each.changes) for each in Diff.objects.first().results.all()] == [({}, {})] * 2


def test_new_tables_and_columns_differ_and_broken_code_fails(new_shop):
    shop = new_shop([D2])
    ddl = {
        "dwd_order": DDL["dwd_order"].replace("fee bigint", "fee bigint, tax double") + " location '/dwd'",
        "ads_top": "table ads_top (tax double)",
    }
    _, found = shop.diff(
        ddl=ddl,
        dwd_order=INTO + ORDERS_OF_THE_DAY.replace("fee", "fee, fee / 10"),
        ads_top="insert overwrite table ads_top select max(tax) from dwd_order where dt <= '$d'",
    )
    assert outcomes(found) == {"dwd_order": "different", "ads_so_far": "same", "ads_top": "different"}
    assert (found["dwd_order"]["columns"], counts(found["ads_top"])) == (["tax"], (0, 1, 1, 0))
    assert Diff.objects.first().results.get(table="shop.ads_top").figures == {"tax": ["0", "2"]}

    for broken in (" and no_such_column = 1", " and and"):
        status, found = shop.diff(dwd_order=LARGE_ORDERS + broken)
        assert (status, outcomes(found)) == (1, {"dwd_order": "error", "ads_so_far": "skipped"})

    _, found = shop.diff(dwd_order="add jar /tmp/new.jar; " + LARGE_ORDERS)
    assert "the stored code lacks: add jar /tmp/new.jar" in found["dwd_order"]["message"]


@pytest.mark.slow
def test_a_change_that_harms_a_table_or_stops_a_job_does_not_pass_as_skipped(new_shop):
    shop = new_shop()
    before, load = shop.production(), INTO + ORDERS_OF_THE_DAY

    _, found = shop.diff(dwd_order=f"truncate table dwd_order; {load}")
    assert counts(found["dwd_order"]) == (5, 3, 0, 2)
    _, found = shop.diff(
        ddl={"dwd_order": DDL["dwd_order"].replace("who string, fee bigint", "fee bigint, who string")}
    )
    assert found["dwd_order"]["columns"] == ["fee", "who"]
    assert "column_order" in found["dwd_order"]["message"]
    for broken, why in (
        (load + " and fee > $LEAST", "LEAST"),
        (load.replace("$d", str(D1)), "inactive"),
        (load.replace("(dt='$d')", "(dt)").replace("fee", "fee, dt"), "strict"),
    ):
        _, found = shop.diff(dwd_order=broken)
        assert found["dwd_order"]["outcome"] == "error"
        assert why in found["dwd_order"]["message"]
    assert shop.production() == before


def test_the_wall_clock_is_no_difference_and_a_job_that_varies_says_so(new_shop):
    shop = new_shop(
        [D2],
        {
            "dws_seen": "table dws_seen (id int, seen timestamp) partitioned by (dt string)",
            "ads_seen": "table ads_seen (id int, seen string)",
            "ads_one": "table ads_one (id int)",
        },
        dws_seen="with t as (select id, current_timestamp() as now from dwd_order where dt='$d') "
        "insert overwrite table dws_seen partition (dt='$d') select * from t",
        ads_seen="insert overwrite table ads_seen "
        "select id, cast(seen as string) from dws_seen where dt='$d'",
        ads_one="insert overwrite table ads_one select id from dwd_order where dt='$d' order by id limit 1",
    )
    assert set(outcomes(shop.diff()[1]).values()) == {"same"}

    by_clock = (
        " and pmod(cast(substr(cast(current_timestamp() as string), 21) as int), 1) = 0 order by id desc"
    )
    _, found = shop.diff(ads_one=shop.scripts["ads_one"].replace(" order by id", by_clock))
    assert found["ads_one"]["message"] == "A second run gave the same rows as the first."
    _, found = shop.diff(ads_seen=shop.scripts["ads_seen"].replace("cast(seen as string)", "'never'"))
    assert found["ads_seen"]["columns"] == ["seen"]
    _, found = shop.diff(dwd_order=LARGE_ORDERS.replace("id, who", "id, cast(current_timestamp() as string)"))
    assert "differs from itself" in found["dwd_order"]["message"]


def test_a_worker_takes_only_a_spare_slot(new_shop, monkeypatch):
    shop = new_shop([D2])
    diff = lifecycle.start(D2, ["dwd_order"], now=timezone.now())
    waits = []

    def pause(seconds):
        waits.append((Diff.objects.get().wants_slot, shop.sandboxes()))

    monkeypatch.setattr(sessions.slots, "free", lambda warehouse: len(waits))
    monkeypatch.setattr(sessions.time, "sleep", pause)

    assert lifecycle.run_next()

    diff.refresh_from_db()
    assert (waits, diff.same, diff.done) == ([(True, [])], True, diff.total)


def test_a_hook_that_reports_a_sandbox_adds_no_lineage(db):
    event = {
        "job": {"namespace": "hive", "name": "query"},
        "inputs": [{"namespace": "hive://metastore", "name": "shop.orders"}],
        "outputs": [{"namespace": "hive://metastore", "name": "tierline_sandbox_1_ab.orders"}],
    }
    assert observations.receive(event, timezone.now()) == ("", 0)
    assert not Table.objects.exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "why"),
    [
        ("dfs -rm -r /warehouse/dwd_order", "dfs"),
        (
            "create external table if not exists dwd_order (id int, who string, fee bigint) "
            "partitioned by (dt string) location '/warehouse/dwd_order'",
            "LOCATION",
        ),
        ("insert overwrite directory '/out' select id from ods_order", "directory"),
        ("load data inpath '$FOLDER' into table dwd_order partition (dt='$d')", "load data"),
        ("set hive.exec.post.hooks=com.shop.Hook", "hook"),
    ],
)
def test_a_script_that_could_leave_the_sandbox_is_skipped_and_says_why(new_shop, first, why):
    shop = new_shop([D2])

    status, found = shop.diff(dwd_order=f"{first}; {LARGE_ORDERS}")

    assert (status, outcomes(found)) == (1, {"dwd_order": "skipped", "ads_so_far": "skipped"}), found
    assert why in found["dwd_order"]["message"]
