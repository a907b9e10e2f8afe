"""After a rerun, every table equals what a clean run would have given."""

import os
from random import Random

import pytest

from apps.runs.planner import PlannerRequest, VersionKey, plan
from tests.runs.planner.simulation import SOURCES, Executor, Warehouse, day, random_jobs

CASES = int(os.environ.get("TIERLINE_TEST_CASES", "120"))
DAYS = 12


def settle(executor, request, failures):
    """Runs the request, and plans the unfinished work again after each interruption."""
    for tries_left in (2, 1, 0):
        made = plan(executor.state(), request)
        assert made.refusal is None, [str(reason) for reason in made.refusal.reasons]
        if executor.carry_out(made, failures if tries_left else 0):
            executor.expire()
            return
        request = PlannerRequest()


def live_through(seed):
    """Loads with faults and in any order, retention, then repairs. Gives the warehouse and its records."""
    rng = Random(seed)
    warehouse = Warehouse(random_jobs(rng, rng.randint(2, 8)))
    inherited = rng.choice([0, 0, 1, 5])
    # With no takeover, a table can be rebuilt from nothing, so few checkpoints will do.
    executor = Executor(warehouse, rng, keep=8 if inherited else rng.choice([1, 3, 8]))
    warehouse.run_cleanly(map(day, range(inherited)))
    if inherited:
        executor.take_over(day(inherited - 1))
    reach = range(DAYS - 7 if inherited else 0, DAYS)
    faults = [VersionKey(rng.choice(list(warehouse.dated)), day(rng.choice(reach))) for _ in range(4)]
    warehouse.faults.update(faults)
    failures = rng.choice([0, 0.05, 0.2])

    def repair(versions):
        warehouse.faults.difference_update(versions)
        for name, when in versions:
            warehouse.arrive(when, {name} & set(SOURCES))
        return PlannerRequest(wrong=set(versions))

    for number in range(inherited, DAYS):
        warehouse.arrive(day(number))
        if rng.random() < 0.5:
            some = {day(each) for each in range(inherited, number) if inherited or rng.random() < 0.3}
            settle(executor, PlannerRequest(load={day(number), *some}), failures)
    settle(executor, PlannerRequest(load=set(map(day, range(DAYS)))), failures)
    derived = [name for name in warehouse.partitions if name.startswith("t")]
    if derived and not inherited:
        executor.drop(rng.choice(derived), day(rng.randrange(DAYS)))
    settle(executor, repair(faults[:1]), failures)
    executor.carry_out(plan(executor.state(), repair(faults[1:2])), failures)  # and nobody resumes it
    settle(executor, repair(faults[2:]), failures)
    return warehouse, executor


def live_with_gaps(seed):
    """Nights on which sources do not come. Some come late, and the others are skipped, or both."""
    rng = Random(seed)
    warehouse = Warehouse(random_jobs(rng, rng.randint(2, 8)))
    executor = Executor(warehouse, rng, keep=DAYS)
    # A run that only looks back takes a gap for an empty day, so one job here must have each source's date.
    sources = [r.table for job in warehouse.jobs.values() for r in job.reads if r.last == 0]
    sources = ["files", *(name for name in SOURCES if name in sources)]
    failures = rng.choice([0, 0, 0.05])
    for number in range(DAYS):
        if number and rng.random() < 0.4:
            warehouse.missing.add(VersionKey(rng.choice(sources), day(number)))
        if number and rng.random() < 0.15:
            warehouse.skipped.add(VersionKey(rng.choice(list(warehouse.dated)[3:]), day(number)))
        warehouse.arrive(day(number))
        executor.carry_out(
            plan(executor.state(), PlannerRequest(load={day(number)})), failures if number else 0
        )
        assert failures or not rewound(executor), seed
        for version in sorted(warehouse.missing):
            if rng.random() < 0.3 or number == DAYS - 1:
                warehouse.skipped.add(version)
    settle(executor, PlannerRequest(), failures)
    for version in sorted(warehouse.skipped):
        if rng.random() < 0.4:
            warehouse.skipped.remove(version)
            warehouse.missing.discard(version)
            warehouse.arrive(version.date, {version.table} & set(SOURCES))
            settle(executor, PlannerRequest(), failures)
    return warehouse, executor


def rewound(executor):
    latest = {name: max(executor.succeeded[name], default=None) for name in executor.warehouse.contents}
    return [name for name in latest if executor.loaded_through.get(name) != latest[name]]


@pytest.mark.parametrize("part", range(4))
@pytest.mark.parametrize("life", [live_through, live_with_gaps])
def test_random_warehouses_end_as_a_clean_run_would(life, part):
    for seed in range(part, CASES, 4):
        warehouse, executor = life(seed)
        clean = Warehouse(warehouse.jobs.values())
        clean.missing, clean.skipped = warehouse.missing, warehouse.skipped
        clean.run_cleanly(map(day, range(DAYS)))
        for name, dates in executor.dropped.items():
            for when in dates:
                del clean.partitions[name][when]
        assert (warehouse.partitions, warehouse.contents) == (clean.partitions, clean.contents), seed
        assert not executor.stale, seed
        assert plan(executor.state(), PlannerRequest(load=set(map(day, range(DAYS))))).steps == [], seed
