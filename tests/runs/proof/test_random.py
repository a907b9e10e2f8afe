"""After faults, slips and repairs, a random repository's tables equal what a clean run gives."""

import contextlib
import datetime as dt
import os
from random import Random

import pytest
from django.utils import timezone

from apps.runs import plans
from apps.runs.models import Run
from apps.runs.plans import discards, foreground, skips
from apps.runs.versions import takeover
from lineage.messages import InputError
from tests.runs.hive3 import empty_overwrites_do_nothing
from tests.runs.proof.mishaps import Mishaps
from tests.runs.proof.repositories import AWAITED, SHAPES, SOURCES, random_repository
from tests.runs.proof.sites import Site, clean_rows

pytestmark = pytest.mark.slow

FIRST = int(os.environ.get("TIERLINE_TEST_FIRST_SEED", "0"))
COUNT = int(os.environ.get("TIERLINE_TEST_SEEDS", "4"))
ONCE_FAILED = {211}  # a new plan deletes replaced runs that the command has yet to print
DAY = dt.timedelta(days=1)
DATES = [dt.date(2024, 12, 30) + number * DAY for number in range(4)]


def load(first, last):
    [plan] = foreground.load(first, last)
    return plan


def inherit(site, dates):
    """Another scheduler loaded these dates."""
    for date in dates:
        site.deliver_all(date)
        site.run(*site.repository.statements(date))
    site.import_repository()
    for table in map(site.table, site.repository.tables):
        if dates and takeover.is_cumulative(table):
            takeover.confirm(table, dates[-1], None)


class Week:
    """Each night's data comes, some of it wrong or late, and on-call repairs what they can."""

    def __init__(self, site, rng, mishaps, dates):
        self.site, self.rng, self.mishaps, self.dates = site, rng, mishaps, dates
        self.shapes = shapes = site.repository.shapes
        sources = [table for table, shape in shapes.items() if shape in SOURCES and shape != "constant"]
        made = [table for table, shape in shapes.items() if SHAPES[shape].garbage is not None]
        self.faults = sorted(
            {(rng.choice(tables), rng.choice(dates)) for tables in (sources, sources + made, made or sources)}
        )
        awaited = [table for table in sources if shapes[table] in AWAITED]
        self.missing = [(rng.choice(awaited), rng.choice(dates))] if awaited and rng.random() < 0.5 else []
        self.faults = [fault for fault in self.faults if fault not in self.missing]

    def live_through(self):
        rng = self.rng
        for today in self.dates:
            self.site.deliver_all(today, wrong=self.faults, missing=self.missing)
            self.attempt(load, self.dates[0], today)
            for table, date in self.faults[:]:
                if date == today and self.shapes[table] not in SOURCES:
                    self.spoil(table, date)
            if rng.random() < 0.3:
                self.mistype()
            for table, date in self.missing[:]:
                if date <= today and rng.random() < 0.4:
                    self.skip(table, date)
                if today == self.dates[-1] or (date < today and rng.random() < 0.4):
                    self.missing.remove((table, date))
                    self.site.deliver(table, date)
            for table, date in rng.sample(self.faults, len(self.faults)):
                if today == self.dates[-1] or (date < today and rng.random() < 0.4):
                    self.repair(table, date)
        return self.settle()

    def attempt(self, work, *arguments):
        """A job that an import takes away meanwhile may stay away for the next plan too."""
        self.mishaps.during(work, *arguments)
        if self.site.left_out and self.rng.random() < 0.6:
            self.site.import_repository()

    def spoil(self, table, date):
        if self.site.left_out:
            self.site.import_repository()
        load(self.dates[0], date)
        if self.site.table(table).versions.loaded().filter(date=date).exists():
            self.site.spoil(table, date)
        else:  # it waits for a missing date
            self.faults.remove((table, date))

    def mistype(self):
        """Nothing ever came for these dates, so only a job that needs nothing could rightly load one."""
        if self.site.repository.needs_nothing or self.site.left_out:
            return
        self.mishaps.struck["mistyped date"] += 1
        date = self.rng.choice([DATES[0] - DAY, DATES[0] - 9 * DAY, DATES[1] - 365 * DAY])
        before = self.site.rows()
        settled = not Run.objects.unfinished() and not self.site.has_marks()
        with contextlib.suppress(InputError):
            plan = load(date, date)
            assert not settled or self.site.rows() == before
            if plan.runs.unfinished() and (following := discards.discard(plan, None, timezone.now())):
                foreground.drive(following)

    def skip(self, table, date):
        self.mishaps.struck["skip"] += 1
        with contextlib.suppress(InputError):  # as when it is skipped already
            if plan := skips.skip(self.site.table(table), date, date, None, timezone.now()):
                self.attempt(foreground.drive, plan)

    def repair(self, table, date):
        if self.site.left_out:
            self.site.import_repository()
        if self.shapes[table] in SOURCES:
            # A load that is under way would take the new files, and the rerun would then wait for them.
            if Run.objects.under_way().filter(table=self.site.table(table), date=date):
                load(self.dates[0], date)
            self.site.deliver(table, date)
        try:
            self.attempt(foreground.rerun, self.site.table(table), date)
        except plans.PlanRefused:
            assert self.missing or self.site.has_marks()  # it is tried again later
        else:
            self.faults.remove((table, date))

    def settle(self):
        self.site.import_repository()
        for table, date in self.faults:
            load(self.dates[0], self.dates[-1])
            if self.shapes[table] in SOURCES:
                self.site.deliver(table, date)
            foreground.rerun(self.site.table(table), date)
        last = load(self.dates[0], self.dates[-1])
        # A run that was under way may rightly fail, and stop the plan that waits for it.
        given_up = Run.objects.filter(state="failed", dependents__run__plan=last).exclude(plan=last)
        return load(self.dates[0], self.dates[-1]) if given_up.exists() else last


@pytest.mark.django_db
@pytest.mark.parametrize("seed", sorted({*range(FIRST, FIRST + COUNT), *ONCE_FAILED}))
def test_a_random_repository_ends_as_a_clean_run_would(seed, monkeypatch, record_property):
    rng = Random(seed)
    repository = random_repository(rng)
    print(*repository.ddl, *repository.scripts.values(), sep="\n")  # shown if it fails
    clean = clean_rows(repository, DATES)

    with Site(repository, "main") as site, contextlib.ExitStack() as server:
        inherited = rng.choice([0, 0, 1])
        inherit(site, DATES[:inherited])
        if lossy := rng.random() < 0.3:
            server.enter_context(empty_overwrites_do_nothing())
        patch = server.enter_context(monkeypatch.context())
        mishaps = Mishaps(site, rng, patch)

        last = Week(site, rng, mishaps, DATES[inherited:]).live_through()

        record_property("mishaps", {**mishaps.struck, "lossy server": int(lossy)})
        assert plans.progress(last).state == "succeeded", [f"{run}: {run.note}" for run in last.runs.all()]
        assert site.rows() == clean
