"""Learned bounds over stored results and earlier partitions."""

import pytest

from apps.checks.models import Result, Rule
from apps.checks.rules.trials import trial
from tests.checks.shop import day


@pytest.fixture
def shop(shop):
    shop.create("t")
    shop.rules("t", "name: r, kind: row_count, learned: true")
    for number in (1, 8, 15, 22):
        shop.load("t", number, 40)
        shop.load("t", number + 1, 10)
    return shop


def test_each_weekday_has_its_own_bounds_from_the_first_check(shop):
    shop.load("t", 29, 10)
    shop.load("t", 30, 10)
    assert shop.check("t", 22) == {"r": ("not_evaluated", 40)}
    assert (shop.check("t", 29), shop.check("t", 30)) == ({"r": ("failed", 10)}, {"r": ("passed", 10)})
    assert len(shop.sent) == 1
    assert Result.objects.get(date=day(29)).limits == (36, 44)


def test_days_that_failed_teach_nothing_until_they_are_repaired(shop):
    bad = [29, 36, 43, 50]
    for number in bad:
        shop.load("t", number, 10)
    assert {each.outcome for each in trial(Rule.objects.get(), map(day, bad), shop)} == {"failed"}
    for number in bad:
        assert shop.check("t", number) == {"r": ("failed", 10)}
    shop.load("t", 29, 41)
    shop.check("t", 29)
    last = Result.objects.current().get(date=day(50))
    assert (last.outcome, sorted(last.earlier.values())) == ("failed", [40, 40, 40, 40, 41])
