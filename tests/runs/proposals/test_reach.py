"""A plan for some tables asks only about those in reach, and equals the plan made from all of them."""

import datetime as dt
import os
import threading
import uuid
from random import Random

import pytest
from django.utils import timezone

from apps.runs import proposals, storage
from apps.runs.models import Plan, Takeover, Version
from apps.runs.proposals import PlanRequest, warehouse_state
from apps.warehouses import connections
from apps.warehouses.embedded import EmbeddedSession
from apps.warehouses.models import Warehouse
from apps.warehouses.session import SqlError
from lineage.model import Mode, Read
from tests.runs.shop import D1, D2, Shop

SEEDS = int(os.environ.get("TIERLINE_TEST_CASES", "2"))
DAYS = [D1 + dt.timedelta(number) for number in range(6)]
MODES = [Mode.PARTITION] * 5 + [Mode.APPEND, Mode.SNAPSHOT, Mode.CUMULATIVE]
WINDOWS = [(0, 0)] * 4 + [(-2, 0), (-1, -1), (None, 0)]


class Layers(Shop):
    """Jobs that are planned and never run, on a warehouse that notes which tables it is asked about."""

    def __init__(self, patch):
        super().__init__(jobs=[])
        self.tables, self.there, self.asked = {}, {}, []
        patch.setattr(EmbeddedSession, "partitions", lambda _session, name: self.look(name))
        patch.setattr(storage, "has_rows_in", lambda _session, name, _partitions: bool(self.look(name)))

    def look(self, table):
        database, name = table.split(".")
        self.asked += [name] if database == self.database else []
        return [{"dt": str(day)} for day in self.there.get(name, ())]

    def add(self, name, reads=None, mode=Mode.PARTITION):
        self.tables[name], self.there[name] = self.define(name, mode.dated), set(DAYS)
        if reads:
            job = self.jobs[name] = self.job(name, mode, {}, f"insert overwrite table {name} select 1")
            job.reads.extend(Read(f"shop.{table}", *window) for table, window in reads.items())

    def read(self, request):
        self.asked.clear()
        return proposals.read_warehouse(self.warehouse, request, timezone.now())


def random_layers(rng, patch):
    layers, below = Layers(patch), [f"t0_{number}" for number in range(9)]
    for name in below:
        layers.add(name)
    for layer in (1, 2, 3):
        names = [f"t{layer}_{number}" for number in range(9)]
        for name in names:
            reads = {each: rng.choice(WINDOWS) for each in rng.sample(below, rng.choice([1, 1, 2]))}
            layers.add(name, reads, rng.choice(MODES))
        below = names
    layers.store()
    earlier = Plan.objects.create(
        warehouse=layers.warehouse, first=D1, last=D1, key=uuid.uuid4(), started_at=timezone.now()
    )
    for name in layers.tables:
        give_history(layers, name, rng, earlier)
    return layers


def give_history(layers, name, rng, earlier):
    """The records may lack partitions that have come since, and have some that were dropped."""
    table, recorded = layers.table(name), DAYS[: rng.choice([0, 4, 5, 5, 5, 5])]
    loaded_at = timezone.now() - dt.timedelta(1)
    Version.objects.bulk_create(Version(table=table, date=day, loaded_at=loaded_at) for day in recorded)
    layers.there[name] = {day for day in DAYS[: rng.choice([0, 4, 5, 5, 5, 6])] if rng.random() < 0.93}
    if recorded and not table.date_keys:
        table.loaded_through = recorded[-1]
        table.save()
        Takeover.objects.create(table=table)
        for day in recorded[rng.randrange(3) :]:
            table.checkpoints.create(warehouse=layers.warehouse, date=day, copy=f"{name}_{day}", state="kept")
    if rng.random() < 0.08:
        skip = {"skipped": True, "given_up": True, "loaded_at": None}
        left = [{"stale_in": earlier}, {"interrupted": True}] if name in layers.jobs else []
        table.versions.update_or_create(date=rng.choice(DAYS[:4]), defaults=rng.choice([skip, *left]))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_plan_equals_that_made_from_every_table(db, monkeypatch, seed):
    layers = random_layers(rng := Random(seed), monkeypatch)
    spared = 0
    for name in rng.sample(sorted(layers.jobs), 4):
        first, last = sorted(rng.choices(DAYS, k=2))
        request = PlanRequest(first, last, layers.table(name))
        if rng.random() < 0.4:
            request = PlanRequest(first, last, tables=(f"shop.{name}",), upstream=rng.random() < 0.7)

        found, asked = layers.read(request), list(layers.asked)

        everything = warehouse_state.gather(
            layers.warehouse, set(request.dates), request.table, found.taken_at
        )
        assert proposals.propose(found, request).plan == proposals.propose(everything, request).plan
        assert len(asked) == len(set(asked))
        spared += len(set(layers.asked) - set(asked))
    assert spared


def test_a_rerun_asks_further_upstream_only_for_a_missing_input(db, monkeypatch):
    layers = Layers(monkeypatch)
    layers.add("ods")
    for name, source in [("dwd", "ods"), ("dws", "dwd"), ("ads", "dws"), ("other", "ods")]:
        layers.add(name, {source: (0, 0)})
    layers.store()
    request = PlanRequest(D2, D2, layers.table("ads"))

    layers.read(request)
    assert sorted(layers.asked) == ["ads", "dws"]

    layers.there["dws"].remove(D2)
    steps = proposals.propose(layers.read(request), request).plan.steps
    assert [step.name for step in steps] == ["dws", "ads"]
    assert "dwd" in layers.asked
    assert "other" not in layers.asked


def test_a_table_that_something_else_filled_is_as_old_as_its_furthest_input(db, monkeypatch):
    layers = Layers(monkeypatch)
    layers.add("ods")
    layers.add("late")
    layers.add("dwd", {"ods": (0, 0)})
    layers.add("dim", {"late": (0, 0)}, Mode.SNAPSHOT)
    layers.add("ads", {"dwd": (0, 0), "dim": (0, 0)}, Mode.SNAPSHOT)
    layers.store()
    layers.there["late"] = set(DAYS[:2])
    request = PlanRequest(DAYS[-1], DAYS[-1], layers.table("dwd"))

    assert proposals.propose(layers.read(request), request).state.tables["shop.ads"].takeover == DAYS[1]


def test_many_tables_are_asked_about_side_by_side(monkeypatch):
    warehouse, tables = Warehouse(url="hive://h", max_queries=3), [f"t{number}" for number in range(30)]
    monkeypatch.setattr(connections, "connect", lambda _warehouse: threading.Lock())
    together, seen = threading.Barrier(3, timeout=30), set()

    def ask(session, table):
        if session not in seen:
            seen.add(session)
            together.wait()
        return table.upper()

    def refuse(_session, table):
        raise SqlError(table)

    assert connections.ask_each("own", warehouse, ask, tables) == {name: name.upper() for name in tables}
    with pytest.raises(SqlError):
        connections.ask_each("own", warehouse, refuse, tables)
