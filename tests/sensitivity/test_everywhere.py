"""The other ways to a sensitive value: the API, trials, and errors that quote a row."""

from django.utils import timezone

from apps.alerts.incidents import open_incident
from apps.checks import errands, tasks
from apps.checks.models import Errand, Result, Rule
from apps.runs.models import Plan, Run
from apps.sensitivity.models import Grant
from apps.warehouses.models import Warehouse
from lineage.messages import Message
from tests.checks.conftest import shop  # noqa: F401
from tests.checks.shop import day
from tests.sensitivity.test_pages import PHONE, steward  # noqa: F401


def test_a_probe_is_refused_by_api_and_by_trial(steward, shop, client):  # noqa: F811
    probe = {"name": "n", "kind": "row_count", "where": "phone like '1%'"}
    written = {"table": "ods_user", "definition": {**probe, "count": {"min": 1}}}
    assert "is sensitive" in client.post("/api/v1/rules/", written, content_type="application/json").text
    trial = f"/rules/trial/{shop.table('ods_user').pk}/"
    assert "is sensitive" in client.post(trial, {**probe, "count_min": "1"}).text
    assert not Rule.objects.exists()
    assert not Errand.objects.exists()


def test_no_page_quotes_a_row_without_the_right(steward, shop, client):  # noqa: F811
    table, now, error = shop.table("ods_user"), timezone.now(), f"Error while processing row {PHONE}"
    incident = open_incident("run", table, day(1), Message("It failed"), error, now)
    shop.rules("ods_user", "name: any, kind: row_count, count: {min: 1}")
    shop.check("ods_user", 1)
    Result.objects.update(outcome="error", count=None, rows=None, evidence=error, incident=incident)
    dates = {"first": day(1), "last": day(1), "started_at": now}
    plan = Plan.objects.create(warehouse=Warehouse.objects.get(), kind="load", key="0" * 32, **dates)
    note = Message("The warehouse said: {reason}", reason=error)
    run = Run.objects.create(
        plan=plan, action="check", table=table, date=day(1), state="failed", note=note, incident=incident
    )
    run.attempts.create(number=1, log=error, started_at=now)
    telling = [each.get_absolute_url() for each in (incident, run, Result.objects.get())] + ["/api/v1/runs/"]
    others = [
        plan.get_absolute_url(),
        f"/runs/?date={day(1)}",
        f"/runs/of-incident/{incident.pk}/",
        f"/runs/of-table/{table}/",
        f"/rules/of-incident/{incident.pk}/",
        *(f"/api/v1/{name}/" for name in ("incidents", f"incidents/{incident.pk}", "results", "plans")),
    ]

    answers = {address: client.get(address) for address in telling + others}
    assert {answer.status_code for answer in answers.values()} == {200}
    assert [address for address, answer in answers.items() if PHONE in answer.text] == []
    Grant.objects.create(user=steward, sensitive=True)
    assert [address for address in telling if PHONE not in client.get(address).text] == []


def test_a_trial_says_that_a_sensitive_table_is_missing(steward, shop, client):  # noqa: F811
    shop.session.execute("drop table ods_user")
    question = {"rule": {"name": "n", "kind": "row_count", "count": {"min": 1}}, "date_column": ""}
    address = errands.ask("trial", shop.table("ods_user"), question, timezone.now()).get_absolute_url()
    tasks.run_errands()
    assert "The warehouse has no table shop.ods_user." in client.get(address).text
    for reason in (f"Bad value {PHONE}", f"Table not found {PHONE}"):
        Errand.objects.update(error=Message(errands.REFUSED.template, reason=reason))
        assert PHONE not in client.get(address).text
