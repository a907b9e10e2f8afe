"""The upgrade protects stored jobs. In `released/`, `jobs.json` is what the first release stored of `etl`."""

import datetime as dt
import json
import uuid
from importlib import import_module
from pathlib import Path

import pytest
from django.apps import apps
from django.utils import timezone

from apps.alerts import actions
from apps.alerts.delivery import dispatcher
from apps.alerts.models import Incident
from apps.catalog.models import Table
from apps.etl.jobs import active, overrules
from apps.etl.models import Job, Repository
from apps.runs.models import Plan, Run
from apps.warehouses.models import Warehouse
from lineage.messages import Message
from tests.alerts.conftest import hook  # noqa: F401

pytestmark = pytest.mark.django_db
RELEASED = Path(__file__).with_name("released")
INACTIVE = {
    "notes:dwd_a_his": "2020-09-28",
    "monthly_report:ads_month": "daily",
    "uncalled:cities": "no script",
}
STOPPED = {
    "daily:misspelt": "unknown_column",
    "daily:pairs": "column_order",
    "load:tot": "load.job",
    "people:dwd_p": "M黮ler",
}


def stored(path=RELEASED / "etl", only=None):
    for row in json.loads((RELEASED / "jobs.json").read_text("utf-8")):
        origin, chosen, findings = map(row.pop, ("origin", "chosen", "findings"))
        if only and row["name"] not in only:
            continue
        repository, _ = Repository.objects.get_or_create(name=origin, origin=origin, path=path)
        job = repository.jobs.create(**row, chosen_at=timezone.now() if chosen else None)
        job.writes.add(*(Table.objects.create(name=write.table) for write in job.spec.writes))
        for each in findings:
            job.findings.create(**each | {"message": Message.load(each["message"])}, repository=repository)


def upgrade():
    import_module("apps.etl.migrations.0004_protect_stored_jobs").protect(apps, None)
    import_module("apps.alerts.migrations.0002_tell_of_inactive_jobs").tell(apps, None)


@pytest.mark.parametrize("folder", ["etl", "gone"])
def test_stored_jobs_are_held_to_the_new_rules(folder):
    stored(RELEASED / folder)
    upgrade()
    active.elect()
    specs = {job.name: job.spec for job in Job.objects.all()}
    # Without the folder, nothing shows that a script calls these.
    unclear = {"called:names", "people:dwd_p"} if folder == "gone" else set()
    assert {name for name, spec in specs.items() if not spec.active} == {*INACTIVE, *unclear}
    assert set(Job.objects.filter(runnable=False).values_list("name", flat=True)) == set(STOPPED)
    assert all(words in str(specs[name].why_inactive) for name, words in INACTIVE.items())
    assert all(words in str(specs[name].missing) for name, words in STOPPED.items())
    assert [name for name, spec in specs.items() if spec.writes[0].dynamic] == ["daily:good"]


def test_a_steward_can_undo_what_the_upgrade_decided():
    stored()
    upgrade()
    job = Job.objects.get(name="daily:pairs")
    overrules.overrule(job, [str(each.message) for each in job.spec.faults])
    active.choose(Job.objects.get(name="uncalled:cities"), timezone.now())
    assert Job.objects.filter(name__in=[job.name, "uncalled:cities"], active=True, runnable=True).count() == 2


def test_on_call_hears_of_it_once_and_can_resolve_it(hook, admin_client, admin_user):  # noqa: F811
    stored()
    upgrade()
    incident = Incident.objects.get()
    assert [line.split()[0] for line in incident.evidence.split("\n")] == sorted(INACTIVE | STOPPED)
    page = admin_client.get(incident.get_absolute_url()).text
    assert all(name in page for name in [*INACTIVE, *STOPPED])
    dispatcher.send_due(timezone.now())
    actions.resolve(incident, admin_user, timezone.now(), "Decided")
    dispatcher.send_due(timezone.now())
    assert [each["event"] for each in hook.received] == ["opened", "resolved"]


def test_there_is_no_incident_if_no_job_was_stopped():
    stored(only=["daily:good", "called:names", "chosen:picked", "written"])
    upgrade()
    assert not Incident.objects.exists()


def test_the_waiting_runs_of_such_jobs_are_cancelled_and_their_tables_not_rewound():
    stored()
    day, warehouse = dt.date(2024, 3, 1), Warehouse.objects.create(name="main", url="embedded://")
    plan = Plan.objects.create(
        warehouse=warehouse, first=day, last=day, key=uuid.uuid4(), started_at=timezone.now()
    )
    for job in Job.objects.all():
        plan.runs.create(action=Run.Action.RESTORE, table=job.writes.get())
        plan.runs.create(action=Run.Action.LOAD, table=job.writes.get(), job=job, date=day)
    upgrade()
    cancelled = plan.runs.filter(state=Run.State.CANCELLED).values_list("table__writers__name", flat=True)
    assert sorted(cancelled) == sorted([*INACTIVE, *STOPPED] * 2)
