"""Each page makes the numbers of queries in query_counts.txt, in a small warehouse and in a larger one."""

import datetime as dt
import os
import re
from pathlib import Path

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import get_resolver, resolve
from django.utils import timezone

from apps.accounts.models import User
from apps.alerts.models import Channel, Incident
from apps.catalog.models import Layer, Table
from apps.checks.models import BackgroundQuery, Result, Rule
from apps.diffs.models import Diff
from apps.etl.models import Finding, GitSource, Import
from apps.queries.models import Query
from apps.runs.models import ExportTask, Plan, Run, Timing
from apps.warehouses.models import SourceDatabase, Warehouse
from benchmarks.scale import database
from benchmarks.scale.repository import HUB, SOURCE, WIDE, Size
from tests.accounts.test_who_may import addresses

PINS = Path(__file__).with_name("query_counts.txt")
LINES = PINS.read_text().splitlines()
ROWS = [line.split() for line in LINES if not line.startswith("#")]
PINNED = {address: [int(small), int(larger)] for small, larger, address in ROWS}
LEAD_ON = {  # these redirect
    "/setup/",
    "/login/language/",
    "/runs/of-job/{job}/command/",
    "/diffs/{diff}/cancel/",
    "/api/v1/lineage",
}
LEEWAY = 2  # a graph may be a hop deeper, or a part of a page not empty
SMALL = Size(tables=50, columns=400, edges=900, jobs=20, days=5, readers=6, widest=15)
LARGER = Size(tables=120, columns=1200, edges=3000, jobs=45, days=10, readers=25, widest=60)


def subjects(now):
    """What the addresses name in braces."""
    failed = Run.objects.filter(state="failed").earliest("date")
    result = Result.objects.filter(outcome="failed").earliest("pk")
    written = {"name": "figure", "kind": "metric", "value": "count(*)", "count": {"min": 1}}
    metric = Rule.objects.create(table=result.rule.table, name="figure", kind="metric", written=written)
    job = Table.objects.get(name=WIDE).writers.get()
    diff = Diff.objects.create(date=failed.date, state="succeeded", created_at=now, seen_at=now)
    for table in Table.objects.filter(layer__name="ADS"):
        diff.results.create(table=table.name, outcome="same", rows_before=1, rows_after=1, added=0, removed=0)
    awaited = Timing.objects.earliest("pk").table  # so that both sizes look for a forecast
    plan = Plan.objects.latest("pk")
    plan.runs.create(action="load", job=awaited.writers.get(), table=awaited, date=plan.last)
    return {
        "diff": diff.pk,
        "repository": job.repository_id,
        "git": GitSource.objects.create(repository=job.repository, address="https://git.invalid/etl").pk,
        "export_task": ExportTask.objects.create(job=job, date=failed.date).pk,
        "metric": metric.results.create(date=result.date, outcome="passed", counted=metric.counted).pk,
        "database": SourceDatabase.objects.create(name="shop", url="mysql://t@mysql.invalid/shop").pk,
        "hub": HUB,
        "wide": WIDE,
        "source": SOURCE,
        "undated": "dwt.dwt_user_0",
        "date": failed.date,
        "run": failed.pk,
        "plan": failed.plan_id,
        "incident": failed.incident_id,
        "open": Incident.objects.unresolved().filter(kind="rule").earliest("pk").pk,
        "result": result.pk,
        "rule": result.rule_id,
        "job": job.pk,
        "finding": Finding.objects.earliest("pk").pk,
        "layer": Layer.objects.get(name="DWD").pk,
        "channel": Channel.objects.get().pk,
        "user": User.objects.get(username="steward0").pk,
        "import": Import.objects.create(origin="files", created_at=now, seen_at=now).pk,
        "background_query": BackgroundQuery.objects.create(
            kind="check", table=result.rule.table, asked_at=now, seen_at=now
        ).pk,
        "query": Query.objects.create(
            user=User.objects.get(username=database.USER),
            warehouse=Warehouse.objects.earliest("pk"),
            dialect="hive",
            sql="select 1",
            state="succeeded",
            columns=["_c0"],
            row_count=1,
            result="[[[1]], [0]]",
            **dict.fromkeys(["created_at", "seen_at", "started_at", "finished_at"], now),
        ).pk,
        "load": Run.objects.create(
            plan=failed.plan, action="report", table=result.rule.table, date=result.date - dt.timedelta(1)
        ).pk,
    }


def count(client, address, names):
    with CaptureQueriesContext(connection) as queries:
        answer = client.get(address.format_map(names))
        answer.getvalue()
    assert answer.status_code // 100 == 2 or address in LEAD_ON, address
    return len(queries)


@pytest.mark.slow
@pytest.mark.parametrize(("column", "size"), [(0, SMALL), (1, LARGER)], ids=["small", "larger"])
def test_each_page_makes_its_pinned_number_of_queries(client, db, column, size):
    now = timezone.now()
    database.fill(size, now)
    client.force_login(User.objects.get(username=database.USER))
    Warehouse.objects.create(name="hive", url="hive://t@hive.invalid:10000/default")  # only for its form
    names = subjects(now)
    counts = {address: count(client, address, names) for address in PINNED}
    if os.environ.get("TIERLINE_TEST_PIN"):
        pin(counts, column)
    changed = [
        f"{each}: {PINNED[each][column]} -> {n}" for each, n in counts.items() if n != PINNED[each][column]
    ]
    assert not changed, "\n".join([f"See the top of {PINS.name}.", *changed])


def pin(counts, column):
    for address, n in counts.items():
        PINNED[address][column] = n
    notes = [line for line in LINES if line.startswith("#")]
    rows = [f"{small:3} {larger:3} {address}" for address, (small, larger) in PINNED.items()]
    PINS.write_text("\n".join([*notes, *rows, ""]))


def test_no_count_grows_with_the_data():
    assert [address for address, (small, larger) in PINNED.items() if larger > small + LEEWAY] == []


def test_every_page_is_pinned(admin_client):
    examples = [re.sub(r"\{\w+\}", "9999", address.partition("?")[0]) for address in PINNED]
    pinned = {resolve(example).route for example in examples}
    others = [address.replace("*", "9999") for address, _ in addresses(get_resolver().url_patterns)]
    others = [address for address in others if resolve(address).route not in pinned]
    assert [address for address in others if admin_client.get(address).status_code != 405] == []
