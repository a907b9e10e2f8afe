"""A job's page says why it does not run, and a steward can decide otherwise."""

import html
import re

import pytest

from apps.etl.imports.storage import store
from apps.etl.jobs import written_jobs
from apps.etl.models import Job
from tests.lineage.reading import sample, shell

pytestmark = pytest.mark.django_db
MISSPELT = "insert overwrite table one select nmae from src"


def press(client, job):
    """Sends the page's form for overruling, as it stands."""
    page = client.get(job.get_absolute_url()).text
    findings = [html.unescape(each) for each in re.findall(r'name="finding" value="([^"]*)"', page)]
    client.post(f"/jobs/{job.pk}/overrule/", {"finding": findings})
    job.refresh_from_db()


def test_a_steward_can_choose_a_job_with_fixed_dates_and_imports_keep_that(admin_client):
    job = store(sample("fixed-dates"), "etl").jobs.get()
    assert not job.active
    assert "fixed date 2020-09-28" in admin_client.get(job.get_absolute_url()).text
    admin_client.post(f"/jobs/{job.pk}/choose/")
    assert store(sample("fixed-dates"), "etl").jobs.get().active


def test_a_written_job_needs_no_other_evidence(admin_user):
    text = "insert into one select name from src where dt = '2020-09-28'"
    assert written_jobs.save(
        written_jobs.draft("mine", text, "default", "hive"), "default", admin_user, 0
    ).active


def test_an_overruled_finding_stays_so_until_there_is_a_new_one(admin_client):
    job = store(shell(MISSPELT), "etl").jobs.get()
    assert not job.runnable
    press(admin_client, job)
    assert (job.runnable, job.spec.runnable) == (True, True)
    assert store(shell(f"\n{MISSPELT}"), "etl").jobs.get().runnable
    assert not store(shell(f"{MISSPELT} where ctiy = ''"), "etl").jobs.get().runnable


def test_overruling_can_be_undone(admin_client):
    job = store(shell(MISSPELT), "etl").jobs.get()
    press(admin_client, job)
    press(admin_client, job)
    assert not job.runnable
    assert "nmae" in str(job.spec.missing)


@pytest.mark.parametrize("text", [MISSPELT, "insert overwrite table one select from from"])
def test_only_the_findings_that_the_steward_saw_are_overruled(admin_client, text):
    job = store(shell(text), "etl").jobs.get()
    page = admin_client.post(f"/jobs/{job.pk}/overrule/", {"finding": "An older one."}, follow=True).text
    assert "findings have changed" in page
    assert not Job.objects.get().runnable
