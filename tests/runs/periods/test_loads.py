import datetime as dt
import json

import pytest
from django.utils import timezone

from apps.catalog.models import Table
from apps.checks.models import Result
from apps.checks.rules.files import import_rules
from apps.etl.imports.storage import store
from apps.etl.models import Job
from apps.runs.executor import sessions
from apps.runs.models import Checkpoint, Plan, Retention, Run, Takeover, Version
from apps.runs.moving_over import takeovers
from apps.runs.plans import foreground
from apps.warehouses.session import SqlError
from lineage.files import Files
from lineage.hours import Hour, hours_of
from lineage.repository import read_files
from tests.runs.periods.conftest import LEAP_DAY, hour, loaded

MARCH = dt.date(2024, 3, 1)


def rule(table, bounds):
    text = f"table: shop.{table}\nrules:\n  - {{name: rows, kind: row_count, count: {bounds}}}\n"
    import_rules({"rules.yaml": text.encode()})


@pytest.mark.slow
def test_a_repaired_hour_reaches_its_day_and_month(clicks, command, admin):
    rule("dwd_click", "{min: 1, max: 1}")
    rule("ods_click", "{min: 24}")
    clicks.fill("ods_click", hours_of(LEAP_DAY))
    clicks.fill("dwd_click", hours_of(hour(0), hour(21)))
    clicks.session.execute("insert into table dwt_click select 22")
    command("take_over", "dwt_click", "--date", hour(21))
    status, output = command("run_jobs", "--date", LEAP_DAY)
    assert (status, len(loaded())) == (0, 6), output
    assert clicks.rows("ads_month") == [(24, "2024-02")]
    assert list(Result.objects.filter(rule__table__name="shop.ods_click").exclude(date=LEAP_DAY)) == []

    clicks.deliver(hour(22), 100)
    status, output = command("rerun", "ods_click", "--date", hour(22), "--yes")
    assert status == 0, output
    assert loaded(Plan.objects.first()) == [
        ("ads_month", "2024-02-29"),
        ("dwd_click", "2024-02-29T22"),
        ("dws_day", "2024-02-29"),
        ("dwt_click", "2024-02-29T22"),
        ("dwt_click", "2024-02-29T23"),
    ]
    assert [fee for _who, fee, _hour in clicks.rows("dwd_click")] == [*[1] * 23, 100]
    assert (clicks.rows("dwt_click"), clicks.rows("ads_month")) == ([(123,)], [(123, "2024-02")])
    figures = admin.get(f"/api/v1/figures/?plan={Plan.objects.first().pk}").json()["results"]
    assert {(e["table"], e["hour"]): (e["sums"][0]["before"], e["sums"][0]["after"]) for e in figures} == {
        ("shop.ads_month", None): ("24", "123"),
        ("shop.dws_day", None): ("24", "123"),
        ("shop.dwd_click", 22): ("1", "100"),
        ("shop.dwt_click", 22): ("23", "122"),
        ("shop.dwt_click", 23): ("24", "123"),
    }

    found = admin.get("/api/v1/runs/?date=2024-02-29&hour=22&table=shop.dwd_click").json()["results"]
    assert [(each["date"], each["hour"]) for each in found] == [("2024-02-29", 22)] * 2
    run = Run.objects.filter(date=hour(22), table__name="shop.dwd_click").last()
    for shown in (run, run.plan, run.table, run.results().get()):
        assert "2024-02-29T22" in admin.get(shown.get_absolute_url()).text, shown
    day = admin.get("/runs/?date=2024-02-29T22").text
    assert "Not planned" not in day
    assert day.count("· Loaded by something else") == 2 * 22  # the hours that dwd_click and dwt_click had


@pytest.mark.slow
def test_hours_wait_for_their_input_and_can_be_skipped(clicks, command):
    Retention.objects.create(table=Table.objects.get(name="shop.dwt_click"), kept=2)
    for each in (hour(23), hour(1, MARCH), hour(2, MARCH)):
        clicks.deliver(each, 5)
    status, output = command("run_jobs", "--date", hour(23), "--to", hour(2, MARCH))
    assert status == 1
    assert "It waits for the partition 2024-03-01T00 of shop.ods_click" in output

    assert command("skip", "ods_click", "--date", hour(0, MARCH))[0] == 0
    assert (clicks.rows("dwt_click"), clicks.rows("dws_day")) == ([(15,)], [])
    kept = Checkpoint.objects.values_list("date", flat=True)
    assert list(kept) == [hour(2, MARCH), hour(1, MARCH), hour(23)]


def test_a_failed_hour_is_put_back_and_its_neighbour_is_left(clicks, command, monkeypatch):
    for number in (5, 6):
        clicks.deliver(hour(number), number)
    foreground.load(hour(5), hour(6))
    before, execute = clicks.rows("dwd_click"), sessions.AttemptSession.execute

    def fail(session, sql, watch=None):
        if sql.startswith("insert into table dwd_click"):
            assert clicks.rows("dwd_click") == [("ann", 6, "2024022906")]
            raise SqlError("refused")
        return execute(session, sql, watch)

    monkeypatch.setattr(sessions.AttemptSession, "execute", fail)
    assert "refused" in command("rerun", "dwd_click", "--date", hour(5), "--yes")[1]
    assert (clicks.rows("dwd_click"), clicks.rows("dwt_click")) == (before, [(11,)])


@pytest.mark.slow
def test_an_hour_is_not_loaded_before_it_ends(clicks, command, monkeypatch, settings):
    settings.TIME_ZONE = "UTC"
    monkeypatch.setattr(timezone, "now", lambda: dt.datetime(2024, 2, 29, 1, 59, tzinfo=dt.UTC))
    for number in (0, 1):
        clicks.deliver(hour(number), 1)
    assert command("run_jobs", "--date", hour(1)) == (2, "The hour 2024-02-29T01 has not ended yet in UTC.")
    command("run_jobs", "--date", LEAP_DAY)
    assert loaded() == [("dwd_click", "2024-02-29T00"), ("dwt_click", "2024-02-29T00")]


@pytest.mark.parametrize("verb", ["rerun", "skip", "report_load"])
def test_a_date_that_the_table_does_not_have_is_explained(clicks, command, verb):
    status, output = command(verb, "ads_month", "--date", "2024-03-01")
    assert (status, "2024-03-31" in output, "2024-02-29" in output) == (2, True, True)
    assert command(verb, "dws_day", "--date", "2024-03-01T05") == (
        2,
        "shop.dws_day is not loaded by the hour. Give a date, such as 2024-03-01.",
    )
    assert not Plan.objects.exists()
    assert not Version.objects.exists()


def test_a_takeover_on_a_day_includes_its_last_hour(clicks, command):
    clicks.session.execute("insert into table dwt_click select 100")
    assert command("take_over", "dwt_click", "--date", LEAP_DAY)[0] == 0
    assert Takeover.objects.get().date == hour(23)
    clicks.deliver(hour(0, MARCH), 1)
    foreground.load(hour(0, MARCH))
    assert clicks.rows("dwt_click") == [(101,)]


@pytest.mark.slow
def test_the_report_of_a_day_has_the_verdict_of_all_its_hours(clicks, command):
    Job.objects.update(run_by=Job.RunBy.EXTERNAL)
    rule("dwd_click", "{min: 1}")
    clicks.fill("dwd_click", set(hours_of(LEAP_DAY)) - {hour(3)})
    clicks.session.execute("alter table dwd_click add partition (pt='2024022903')")
    status, output = command("report_load", "dwd_click", "--date", LEAP_DAY, "--format", "json")
    load, _end = json.JSONDecoder().raw_decode(output)
    assert (status, load["date"], load["hour"], load["verdict"]) == (1, "2024-02-29", None, "failed")
    assert [each["hour"] for each in load["results"] if each["outcome"] == "failed"] == [3]
    assert command("report_load", "dwd_click", "--date", hour(4))[0] == 0


def test_the_api_and_the_form_take_an_hour(clicks, admin):
    def steps(query):
        found = admin.get(f"/api/v1/plans/preview/?{query}").json()["steps"]
        return {(each["date"], each["hour"]) for each in found}

    assert steps("date=2024-02-29&hour=0") == steps("date=2024-02-29T00") == {("2024-02-29", 0)}
    assert steps("date=2024-02-29&hour=5&to_hour=6") == {("2024-02-29", 5), ("2024-02-29", 6)}
    for query in ("date=2024-02-29&hour=24", "date=2024-02-29T05&hour=6", "date=2024-02-29T5"):
        assert admin.get(f"/api/v1/plans/preview/?{query}").status_code == 400
    for query in ("date=2024-02-29&date_hour=05&to=&to_hour=", "date=2024-02-29T05"):
        page = admin.get(f"/runs/load/?{query}")
        assert page.context["plan_request"].dates == [Hour(2024, 2, 29, 5)]


@pytest.mark.slow
def test_an_hourly_job_reads_the_day_of_a_log_while_it_grows(new_shop, command):
    shop = new_shop(jobs=[])
    script = """hive -e "insert into table ads_daily select who, fee from ods_order
    where dt='$(date -d '-1 hour' +%F)' and who='$(date -d '-1 hour' +%H)'" """
    ddl = ";\n".join(each.ddl for each in shop.tables.values())
    files = Files.of({"load.sh": script, "ddl.sql": ddl, "crontab": "5 * * * * /etl/load.sh"})
    store(read_files(files, "shop"), "shop", shop.warehouse)
    shop.deliver(LEAP_DAY, ("23", 1))
    assert command("run_jobs", "--date", hour(23), "--to", hour(0, MARCH))[0] == 1
    assert shop.rows("ads_daily") == [("23", 1)]

    shop.deliver(MARCH, ("00", 2))
    shop.deliver(LEAP_DAY, ("23", 5))
    status, output = command("rerun", "ods_order", "--date", LEAP_DAY, "--yes")
    assert (status, shop.rows("ads_daily")) == (0, [("00", 2), ("23", 5)]), output


@pytest.mark.slow
def test_a_day_that_a_job_loaded_is_no_log_once_the_job_is_gone(new_shop, command):
    shop = new_shop(jobs=["dwd_order"])
    shop.deliver(LEAP_DAY, ("ann", 1))
    assert command("run_jobs", "--date", LEAP_DAY)[0] == 0
    script = """hive -e "insert overwrite table ads_top select 'seen', count(*) from dwd_order
    where dt='$(date -d '-1 hour' +%F)'" """
    ddl = ";\n".join(each.ddl for each in shop.tables.values())
    files = Files.of({"load.sh": script, "ddl.sql": ddl, "crontab": "5 * * * * /etl/load.sh"})
    store(read_files(files, "shop"), "shop", shop.warehouse)

    status, output = command("run_jobs", "--date", hour(23))
    assert (status, shop.rows("ads_top")) == (0, [("seen", 0)]), output


@pytest.mark.slow
def test_an_hourly_running_total_is_taken_over_at_the_newest_hour_of_its_input(clicks, command):
    clicks.fill("dwd_click", [hour(4), hour(5)])
    clicks.session.execute("insert into table dwt_click select 2")
    [waiting] = takeovers.awaiting(timezone.now())
    assert takeovers.proposed_date([waiting]) == hour(5)

    assert "seems to be loaded through 2024-02-29T05" in command("take_over", "--all", "--date", LEAP_DAY)[1]
    command("take_over", "dwt_click", "--date", hour(5))
    clicks.deliver(hour(6), 10)

    assert command("run_jobs", "--date", hour(6))[0] == 0
    assert clicks.rows("dwt_click") == [(12,)]


@pytest.mark.slow
def test_a_day_with_unplanned_hours_is_not_done(clicks, command, admin):
    clicks.fill("ods_click", hours_of(LEAP_DAY))
    command("run_jobs", "dwd_click", "--date", hour(0), "--to", hour(1))

    page = admin.get(f"/runs/?date={LEAP_DAY}&q=dwd_click").text

    assert "Partly loaded" in page
    assert "2 of 24 hours are loaded" in page
    assert "0 of 1 done" in page
    assert admin.get(f"/runs/load/?date={LEAP_DAY}&tables=shop.dwd_click").context["count"] == 22
