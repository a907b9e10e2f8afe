import datetime as dt
import random

import pytest

from apps.alerts.models import Incident
from apps.alerts.root_causes import EFFECTS, Fault, find_roots

ODS, DWD, ADS, APART = 1, 2, 3, 4
SOURCES = {DWD: [ODS], ADS: [DWD]}


def fault(kind, table, day=1, rules=(), outage=None, hour=0):
    at = dt.datetime(2024, 3, 2, hour, tzinfo=dt.UTC)
    return Fault(
        0,
        kind,
        table,
        dt.date(2024, 3, 1) + dt.timedelta(day - 1),
        rules,
        outage,
        at,
        at,
        holds=kind == "rule",
    )


def roots(*faults, sources=SOURCES, kept=None):
    numbered = [each._replace(id=number) for number, each in enumerate(faults, 1)]
    return list(find_roots(numbered, sources, kept or {}).values())


def test_every_kind_has_its_effects():
    assert set(EFFECTS) == set(Incident.Kind.values)


@pytest.mark.parametrize(
    ("cause", "effect"),
    [
        (fault("run", ODS), fault("rule", ADS)),
        (fault("rule", ODS), fault("run", DWD)),
        (fault("late", ODS), fault("unready", ADS)),
        (fault("run", DWD), fault("rule", DWD)),
        (fault("rewound", DWD), fault("rewound", ADS, day=9)),
    ],
)
def test_an_effect_follows_its_cause_whichever_comes_first(cause, effect):
    assert roots(cause, effect) == [1, 1]
    assert roots(effect, cause) == [2, 2]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (fault("run", ODS), fault("run", APART)),
        (fault("rule", ODS), fault("run", DWD, day=2)),
        (fault("rule", ODS, rules=[1]), fault("rule", ODS, day=2, rules=[1, 2])),
        (fault("check", ODS), fault("rule", DWD)),
        (fault("rule", ODS), fault("rewound", ADS, day=9)),
        (fault("run", DWD), fault("rewound", ADS)),
        (fault("unready", ODS), fault("run", DWD)),
        (fault("schedule", ODS), fault("run", DWD)),
        (fault("rule", ODS), fault("run", DWD, outage=1)),
        (fault("run", ODS, outage=1), fault("run", ODS, day=2)),
        (fault("run", ODS, outage=1), fault("run", APART, outage=2)),
        (fault("run", ODS, outage=1), fault("run", APART, outage=1, hour=2)),
    ],
)
def test_independent_faults_stand_alone(one, other):
    assert roots(one, other) == [1, 2]


def test_a_storm_of_500_has_one_root_in_any_order():
    chance = random.Random(5)
    sources = {table: [chance.randrange(1, table)] for table in range(2, 51)}
    storm = [fault("rule", table, day, [table]) for table in range(1, 51) for day in range(1, 11)]
    for _ in range(5):
        chance.shuffle(storm)
        [root] = set(roots(*storm, sources=sources))
        assert storm[root - 1].table == ODS


def test_a_long_outage_is_one_cause():
    storm = [fault(["run", "check"][n % 2], n, outage=1, hour=n // 50) for n in range(500)]
    assert set(roots(*storm, sources={})) == {1}


def test_tables_that_feed_each_other_have_a_root():
    assert roots(fault("run", DWD), fault("run", ODS), sources={ODS: [DWD], DWD: [ODS]}) == [1, 1]


def test_a_kept_related_incident_stays_with_a_root_that_has_passed():
    assert roots(fault("rule", DWD), fault("rule", ADS), kept={1: 99}) == [99, 99]
