"""What a plan shows before it runs, and cancelling, resuming and confirming it."""

import datetime as dt
from dataclasses import replace

import pytest
from django.utils import timezone

from apps.alerts.models import Incident
from apps.catalog.models import Layer, Table
from apps.etl.models import Job, Repository, Transfer
from apps.runs import plans, tasks
from apps.runs.executor import slots, worker
from apps.runs.models import Checkpoint, Plan, Run
from apps.runs.plans import foreground
from apps.runs.presentation.plan_grid import Grid
from apps.runs.proposals import summary
from apps.runs.versions import checkpoints
from apps.warehouses.connections import connect
from lineage.model import ScriptCommand
from tests.runs.executor.test_faults import start
from tests.runs.shop import D1, D2, D3
from tests.runs.test_pages import confirm, get  # noqa: F401

pytestmark = pytest.mark.slow

RERUN = f"/runs/rerun/?table=shop.ods_order&date={D2}"


@pytest.fixture
def page(get):  # noqa: F811
    return get


@pytest.fixture
def wrong(shop):
    """Three days are loaded, and the second has since been corrected at its source."""
    shop.deliver_days(D1, D2, D3)
    foreground.load(D1, D3)
    shop.deliver(D2, ("cy", 1))
    return shop


def rewound_incidents():
    tasks.review_tables()
    return Incident.objects.filter(cause__startswith="rewound", resolved_at=None)


def test_a_partition_from_before_tierlines_own_loads_is_no_sign_of_another_scheduler(wrong, page):
    wrong.sql("insert into table dwd_order partition (dt='2024-02-29') select 'di', 1")
    assert "appeared without" not in page(RERUN)
    Plan.objects.update(kind=Plan.Kind.RERUN)
    assert "its partition 2024-02-29 appeared without Tierline" in page(RERUN)


def test_the_page_and_the_command_tell_the_same_facts(wrong, page, command):
    export = Table.objects.create(name="mysql:shop.top", kind="export")
    Transfer.objects.create(
        repository=Repository.objects.get(),
        source=wrong.table("ads_top"),
        target=export,
        file="out.sh",
        line=3,
    )
    Job.objects.filter(name__in=["ads_top", "dwd_order"]).update(
        scheduled_by=[{"flow": "night", "name": "top", "file": "a.flow", "line": 2}]
    )
    assert "appeared without" not in page(RERUN)
    wrong.sql("insert into table dwd_order partition (dt='2024-03-04') select 'di', 1")

    for text in page(RERUN), command("rerun", "ods_order", "--date", D2)[1]:
        assert "night · top (a.flow:2)" in text
        assert "(a.flow:2); its partition 2024-03-04 appeared without Tierline" in text
        assert "to 2024-03-01" in text
        assert "by the job of shop.dws_so_far" in text
        assert "→ mysql:shop.top (out.sh:3)" in text
        assert "going by past runs, with 4 at a time" in text
    incident = Incident.objects.create(table=wrong.table("dwd_order"), date=D2, opened_at=timezone.now())
    assert "mysql:shop.top" in page(f"/runs/of-incident/{incident.pk}/")


def test_a_cancelled_plan_is_an_incident_until_it_is_resumed(wrong, client, page):
    plan = start(wrong, D2, table="ods_order")
    for run in plan.runs.exclude(date=D3):
        worker.look_at(run.pk)
    assert not rewound_incidents()

    client.post(f"/runs/plans/{plan.pk}/cancel/")

    resume = f"/runs/plans/{plan.pk}/resume/"
    assert plans.progress(plan).state == "cancelled"
    assert {each.table.name for each in rewound_incidents()} >= {"shop.dwt_total", "shop.ads_daily"}
    assert resume in page(plan.get_absolute_url())
    assert resume in page(f"/runs/of-incident/{rewound_incidents()[0].pk}/")

    confirm(client, resume)

    assert set(Plan.objects.first().runs.filter(action="load").values_list("date", flat=True)) == {D3}
    assert not rewound_incidents()
    wrong.assert_clean()


def test_resuming_brings_a_table_forward_although_nothing_is_stale(wrong, client, page):
    plan = Plan.objects.get()
    with connect(wrong.warehouse) as session:
        checkpoints.restore(session, wrong.table("dwt_total"), D1)
    Table.objects.filter(name="shop.dwt_total").update(loaded_through=D1)
    assert rewound_incidents().filter(table=wrong.table("dwt_total"))

    confirm(client, f"/runs/plans/{plan.pk}/resume/")

    assert not rewound_incidents()


def test_a_failed_plan_resumes_from_the_failure(wrong, client, page, command):
    wrong.change("dwt_total", "select nothing from nowhere")
    assert command("rerun", "ods_order", "--date", D2, "--yes")[0] == 1
    assert wrong.table("dwt_total").loaded_through == D3
    wrong.change("dwt_total")

    confirm(client, f"/runs/plans/{Plan.objects.first().pk}/resume/")

    assert not Plan.objects.first().runs.filter(table=wrong.table("dwd_order")).exists()
    assert not rewound_incidents()
    wrong.assert_clean()


def test_a_plan_that_changed_is_shown_again(wrong, client, page):
    shown = client.get(RERUN).context["confirm"].initial
    wrong.change("ads_top", "insert overwrite table ads_top select 'least', min(fee) from dwt_total")

    assert "has changed since you saw it" in client.post(RERUN, shown).text
    assert Plan.objects.count() == 1


def test_a_load_that_goes_on_does_not_outdate_what_was_shown(wrong, client, page):
    wrong.deliver_days(dt.date(2024, 3, 4))
    load = start(wrong, dt.date(2024, 3, 4))
    shown = client.get(RERUN).context["confirm"].initial
    worker.look_at(load.runs.first().pk)

    assert client.post(RERUN, shown).status_code == 302
    wrong.assert_clean()


def test_a_step_that_changes_files_must_be_accepted_and_again_when_it_changes(shop, client, page, command):
    def script_has(text, line=1):
        shop.jobs["ads_top"].commands = [ScriptCommand(text, "a.sh", line, ("shop.ads_top",))]
        shop.store()

    shop.deliver_days(D1, D2, D3)
    script_has("hadoop fs -rm -r /a")
    job = Job.objects.get(name="ads_top")
    status, output = command("run_jobs", "--date", D1)
    assert (status, shop.latest("ads_top", D1)) == (1, None)
    assert job.get_absolute_url() in output
    assert plans.progress(Plan.objects.get()).state == "partial"

    accepted = {"steps": client.get(f"/runs/of-job/{job.pk}/").context["digest"]}
    client.post(f"/runs/of-job/{job.pk}/accept/", accepted)
    script_has("hadoop fs -rm -r /a", line=9)
    assert command("run_jobs", "--date", D1)[0] == 0

    planned = start(shop, D2)
    script_has("hadoop fs -rm -r /b")
    client.post(f"/runs/of-job/{job.pk}/accept/", accepted)
    foreground.drive(planned)
    assert shop.latest("ads_top", D2).state == "failed"
    assert "Review the commands of ads_top" in page(f"/runs/load/?date={D2}")


def test_runs_that_share_a_scratch_table_take_turns_even_across_plans(shop):
    for name in ("dws_so_far", "dwt_total"):
        shop.jobs[name] = replace(shop.jobs[name], scratch=["shop.tmp"])
    shop.store()
    shop.deliver_days(D1)
    worker.look_at(start(shop, D1).runs.first().pk)
    first = Run.objects.due().get(table=shop.table("dws_so_far"))
    Run.objects.filter(pk=first.pk).update(state="running")

    start(shop, D1)

    other = Run.objects.due().get(table=shop.table("dwt_total"))
    assert not worker.look_at(other.pk)
    assert other.pk not in slots.next_in_line()
    Run.objects.filter(pk=first.pk).update(state="succeeded")
    assert other.pk in slots.next_in_line()


def test_a_failed_rule_does_not_make_a_plan_failed(shop):
    shop.rule("dwd_order", "{name: volume, kind: row_count, count: {min: 5}}")
    shop.deliver_days(D1)
    assert plans.progress(foreground.load(D1)[0]) == plans.PlanProgress("rules_failed", 5, 5)


def test_a_blocking_rule_that_never_ran_still_guards_its_readers(shop):
    shop.deliver(D1, ("ann", 1), ("ann", 1))
    plan = start(shop, D1)
    worker.look_at(plan.runs.first().pk)
    plan.runs.filter(written=True).update(state="failed")
    shop.rule("dwd_order")

    foreground.load(D1)

    assert shop.latest("dwt_total", D1).state == "held"


def test_each_table_keeps_its_number_of_checkpoints_and_shows_their_cost(shop, client, page):
    address = "/runs/checkpoints/shop.dwt_total/"
    assert client.post(address, {"kept": 0}).context["form"].errors
    client.post(address, {"kept": 2})
    shop.deliver_days(D1, D2, D3)
    foreground.load(D1, D3)

    assert list(shop.table("dwt_total").checkpoints.values_list("date", "rows")) == [(D3, 2), (D2, 2)]
    assert "4 rows" in page(address)
    assert f"{Checkpoint.objects.count()} checkpoints" in page("/runs/checkpoints/")


@pytest.mark.parametrize(("cap", "seconds"), [(1, 16), (2, 9), (9, 7)])
def test_the_estimate_is_the_critical_path_under_the_cap(cap, seconds):
    assert summary.finish_time([2, 5, 4, 5], [set(), {0}, set(), set()], cap) == seconds


def test_a_large_grid_comes_a_screenful_at_a_time():
    tables = [Table(pk=n + 1, name=f"t{n:03}", layer=Layer(position=1)) for n in range(300)]
    dates = [D1 + dt.timedelta(n) for n in range(40)]
    runs = [Run(table=table, date=date) for table in tables[:45] for date in dates]

    grid = Grid(tables, dates, {"page": "2", "dates": "2"}).fill(runs)

    assert {(run.table, run.date) for run in grid.runs} == {(t, d) for t in tables[20:40] for d in dates[31:]}
