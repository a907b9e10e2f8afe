"""Many users at once, who read and write while loads are running."""

import datetime as dt
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from random import Random

from django.db.models import Max
from django.utils import timezone

from apps.alerts.models import Incident
from apps.catalog.models import Table
from apps.checks.models import Result
from apps.runs.models import Run
from benchmarks.scale import live
from benchmarks.scale.browser import Browser
from benchmarks.scale.database import PASSWORD, USER
from benchmarks.scale.visits import Kind

USERS = 20
PAUSE = 2  # seconds at most, between one user's actions
WRITING = 0.25  # of the actions
PATIENCE = 300  # seconds, for the last plan to end
DAY = dt.timedelta(1)


@dataclass(frozen=True)
class Outcome:
    visits: list[float]  # the seconds of each
    writes: list[float]
    requests: int
    runs: int
    results: int
    errors: list[str]


def crowd(address: str, kinds: list[Kind], seconds: float) -> Outcome:
    """The users stay for at least `seconds`, and until the last plan has ended."""
    incidents = list(Incident.objects.unresolved().values_list("pk", flat=True))
    tables = list(Table.objects.filter(warehouse__name="main").values_list("name", flat=True))
    visits: list[float] = []
    writes: list[float] = []
    leaving = threading.Event()

    def use(browser: Browser, random: Random) -> None:
        while not leaving.wait(random.uniform(0, PAUSE)):
            if random.random() < WRITING:
                writes.append(_write(browser, random.choice(incidents), random.choice(tables), random))
            else:
                visits.append(browser.visit(*random.choice(random.choice(kinds).visits)))

    started = timezone.now()
    with ThreadPoolExecutor(USERS) as pool:
        names = [USER, *(f"steward{n}" for n in range(USERS))]
        on_call, *users = browsers = list(pool.map(lambda name: Browser(address, name, PASSWORD), names))
        using = [pool.submit(use, browser, Random(n)) for n, browser in enumerate(users)]
        try:
            _keep_loading(on_call, time.monotonic() + seconds)
        finally:
            leaving.set()
    for each in using:
        each.result()
    runs = Run.objects.filter(plan__started_at__gte=started)
    results = Result.objects.filter(rule__table__warehouse__name=live.NAME, checked_at__gte=started)
    errors = [error for browser in browsers for error in browser.errors]
    errors += [
        f"{run}: {run.state} on try {run.tries}: {run.note}"
        for run in runs.exclude(state="succeeded", tries=1)
    ]
    errors += [f"{result.rule}: {result.message}" for result in results.exclude(outcome="passed")]
    requests = sum(len(browser.requests) for browser in browsers)
    return Outcome(visits, writes, requests, runs.count(), results.count(), errors)


def _write(browser: Browser, incident: int, table: str, random: Random) -> float:
    method, path, body = random.choice(
        [
            ("POST", f"incidents/{incident}/comment", {"text": "正在排查"}),
            ("POST", f"incidents/{incident}/assign", {"assignee": f"steward{random.randrange(USERS)}"}),
            (
                "PATCH",
                f"tables/{table}",
                {"description": f"第 {random.randrange(100)} 版口径", "tags": ["核心"]},
            ),
        ]
    )
    start = time.perf_counter()
    browser.ask(method, f"/api/v1/{path}/", json=body)
    return time.perf_counter() - start


def _keep_loading(browser: Browser, until: float) -> None:
    """Load a new date and then rerun a part of it, again and again."""
    runs = Run.objects.filter(plan__warehouse__name=live.NAME)
    date = runs.aggregate(last=Max("date"))["last"] or timezone.localdate() - 365 * DAY
    while time.monotonic() < until:
        date += DAY
        live.deliver(date)
        for ask in ({"warehouse": live.NAME}, {"table": "live.dwd_sale0"}):
            browser.ask("POST", "/api/v1/plans/", json={"date": str(date), **ask})
            while runs.unfinished().exists() and time.monotonic() < until + PATIENCE:
                time.sleep(0.5)
