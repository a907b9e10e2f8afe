import pytest

from apps.runs.models import Plan
from tests.runs.shop import D1, D2, D3

pytestmark = pytest.mark.slow


def test_rerun_prints_the_plan_and_runs_it_only_with_yes(shop, command):
    shop.deliver_days(D1, D2)
    assert command("run_jobs", "--date", D1, "--to", D2)[0] == 0
    shop.deliver(D2, ("cy", 1))

    status, output = command("rerun", "ODS_order", "--date", D2)
    assert (status, Plan.objects.count()) == (0, 1)
    assert "Restore shop.dwt_total 2024-03-01" in output

    assert command("rerun", "ods_order", "--date", D2, "--yes")[0] == 0
    shop.assert_clean()


def test_run_jobs_ends_and_says_what_waits_for_what(shop, command):
    shop.deliver_days(D1)

    status, output = command("run_jobs", "--date", D1, "--to", D2)

    assert status == 1
    assert "It waits for the partition 2024-03-02 of shop.ods_order" in output
    assert "It waits for: Load shop.dwd_order 2024-03-02" in output


def test_a_later_date_that_still_waits_does_not_fail_a_rerun(shop, command):
    shop.deliver_days(D1, D2)
    command("run_jobs", "--date", D1, "--to", D3)
    shop.deliver(D1, ("cy", 1))

    assert command("rerun", "ods_order", "--date", D1, "--yes")[0] == 0
    shop.assert_clean()


def test_a_failed_rule_is_exit_1_although_everything_loads(shop, command):
    shop.rule("dwd_order", "{name: volume, kind: row_count, count: {min: 5}}")
    shop.deliver_days(D1)

    status, output = command("run_jobs", "--date", D1)

    assert status == 1
    assert "volume" in output
    shop.assert_clean()


def test_a_refused_plan_is_exit_1(shop, command):
    shop.deliver_days(D1, D2)
    shop.sql(shop.tables["dwt_total"].ddl, "insert into table dwt_total select 'old', 5")
    status, output = command("run_jobs", "--date", D2)
    assert status == 1
    assert "which date it is loaded through" in output

    assert command("take_over", "dwt_total", "--date", D1)[0] == 0
    assert command("run_jobs", "--date", D2)[0] == 0
    assert command("rerun", "dwt_total", "--date", D1, "--yes")[0] == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["run_jobs", "--date", D2, "--to", D1], "is before"),
        (["run_jobs", "--date", D1, "--to", "2042-03-01"], "at most 366"),
        (["run_jobs", "--date", "2099-03-01"], "in the future"),
        (["run_jobs", "--date", "9999-12-31"], "1970 to 2099"),
        (["rerun", "dwd_ordre", "--date", D1], "Did you mean shop.dwd_order"),
    ],
)
def test_bad_input_is_exit_2(shop, command, words, cause):
    status, output = command(*words)
    assert status == 2
    assert cause in output


@pytest.mark.django_db
def test_run_jobs_with_nothing_imported_says_so(command):
    assert command("run_jobs", "--date", D1) == (
        2,
        "There are no active jobs. Import an ETL repository first.",
    )
