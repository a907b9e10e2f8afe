"""After faults, repairs and interruptions, a random repository's tables equal what a clean run gives."""

import contextlib
import datetime as dt
import os
from random import Random

import pytest
from django.utils import timezone

from apps.runs import driving, plans, proposals, takeover
from apps.runs.executor import queue
from apps.runs.models import Run
from apps.warehouses.embedded.session import EmbeddedSession
from apps.warehouses.session import SqlError
from tests.runs.proof.repositories import SHAPES, SOURCES, random_repository
from tests.runs.proof.sites import Site, clean_rows

pytestmark = pytest.mark.slow

FIRST = int(os.environ.get("TIERLINE_TEST_FIRST_SEED", "0"))
COUNT = int(os.environ.get("TIERLINE_TEST_SEEDS", "2"))
ONCE_FAILED = {
    27,  # a snapshot that is read before it is replaced, whose write was interrupted
    94,  # a plan that begins while a cancelled run is still stopping
}
DATES = [dt.date(2024, 12, 30) + dt.timedelta(days=number) for number in range(4)]


class Killed(BaseException):
    """Like `kill -9`, it leaves the run as it was."""


class Mishaps:
    """Just before or after a statement: it fails, its worker dies, or someone cancels or starts a plan."""

    def __init__(self, rng, monkeypatch):
        self._rng, self._countdown = rng, None
        execute = EmbeddedSession.execute

        def unreliable(session, *arguments, **options):
            self._strike()
            rows = execute(session, *arguments, **options)
            self._strike()
            return rows

        monkeypatch.setattr(EmbeddedSession, "execute", unreliable)

    def during(self, work, *arguments):
        """Leaves the plan wherever a mishap stops it, for the next plan to take up."""
        self._countdown = self._rng.choice([None, self._rng.randrange(30), self._rng.randrange(120)])
        with contextlib.suppress(Killed):
            assert not work(*arguments).left_wrong
        self._countdown = None
        Run.objects.filter(state="running").update(leased_until=timezone.now() - dt.timedelta(seconds=1))

    def _strike(self):
        if self._countdown is None:
            return
        self._countdown -= 1
        # A load that moves files is spared: once interrupted, it rightly waits for a person.
        if self._countdown < 0 and (run := _running().exclude(table__name__contains=".load_").first()):
            self._countdown = None
            try:
                self._rng.choice([_fail, _kill, _cancel, _load_meanwhile])(run)
            finally:
                self._countdown = self._rng.randrange(120)


def _fail(run):
    raise SqlError("A task failed.")


def _kill(run):
    raise Killed


def _cancel(run):
    queue.cancel(run.plan.runs.all(), timezone.now())


def _load_meanwhile(run):
    ask, now = proposals.Ask(run.plan.last, run.plan.last), timezone.now()
    plans.start(proposals.look(run.plan.warehouse, ask, now), ask, now)


def _running():
    return Run.objects.filter(state="running", leased_until__gt=timezone.now())


def load(first, last):
    [plan] = driving.load(first, last)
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


def random_faults(rng, repository, dates):
    shapes = repository.shapes
    sources = [table for table, shape in shapes.items() if shape in SOURCES and shape != "constant"]
    made = [table for table, shape in shapes.items() if SHAPES[shape].garbage is not None]
    return sorted(
        {(rng.choice(tables), rng.choice(dates)) for tables in (sources, sources + made, made or sources)}
    )


def live_through(site, rng, mishaps):
    inherited = rng.choice([0, 0, 1])
    inherit(site, DATES[:inherited])
    dates = DATES[inherited:]
    faults = random_faults(rng, site.repository, dates)
    for today in dates:
        site.deliver_all(today, wrong=faults)
        mishaps.during(load, dates[0], today)
        for table, date in faults:
            if date == today and site.repository.shapes[table] not in SOURCES:
                load(dates[0], today)
                site.spoil(table, date)
        for table, date in rng.sample(faults, len(faults)):
            if today == dates[-1] or (date < today and rng.random() < 0.4):
                faults.remove((table, date))
                if site.repository.shapes[table] in SOURCES:
                    site.deliver(table, date)
                mishaps.during(driving.rerun, site.table(table), date)
    last = load(dates[0], dates[-1])
    # A run whose worker died three times rightly fails, and stops the plan that waits for it.
    given_up = Run.objects.filter(state="failed", interruptions=queue.MOST_INTERRUPTIONS - 1)
    return load(dates[0], dates[-1]) if given_up.filter(awaited_by__run__plan=last).exists() else last


@pytest.mark.django_db
@pytest.mark.parametrize("seed", sorted({*range(FIRST, FIRST + COUNT), *ONCE_FAILED}))
def test_a_random_repository_ends_as_a_clean_run_would(seed, monkeypatch):
    rng = Random(seed)
    repository = random_repository(rng)
    print(*repository.ddl, *repository.scripts.values(), sep="\n")  # shown if it fails
    clean = clean_rows(repository, DATES)

    with Site(repository, "main") as site:
        last = live_through(site, rng, Mishaps(rng, monkeypatch))

        assert plans.progress(last).state == "succeeded", [f"{run}: {run.note}" for run in last.runs.all()]
        assert site.rows() == clean
