import pytest

from benchmarks.rules_learned import alarm_rates
from quality import learned_bounds
from quality.verdicts import compare, judge


def held(count, weeks):
    """`weeks` is oldest first."""
    earlier = dict(zip(learned_bounds.WEEKS, reversed(weeks), strict=False))
    return compare({"learned": learned_bounds.USUAL}, count, count, earlier)


@pytest.mark.parametrize(
    ("weeks", "limits"),
    [
        ([1000] * 3, (None, None)),
        ([1000] * 4, (900, 1100)),
        ([0] * 8, (-4, 4)),
        ([-1000] * 8, (-1100, -900)),
        ([200, 400, 600, 800], (900, 1100)),
        ([1000, 1000, 1000, 0, 1000, 1000, 1000, 50_000], (900, 1100)),
    ],
)
def test_limits(weeks, limits):
    assert held(0, weeks)[0].limits == limits


def test_the_message_gives_counts():
    outcome, message = judge(held(899, [1001] * 4))
    assert (outcome, str(message)) == ("failed", "The count is 899; usual for this weekday: 901 … 1101.")
    assert judge(held(0, [1000] * 3))[0] == "not_evaluated"


def test_false_alarms_are_rare_and_faults_are_caught_on_a_growing_series():
    rates = alarm_rates("5% noise, growing 3% a week", seeds=25)
    assert rates["sound"] < 0.02
    assert min(rates["doubled"], rates["empty"]) > 0.9
