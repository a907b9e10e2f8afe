"""Learned bounds: the count to expect, from the same weekday of earlier weeks.

It uses only medians, so one odd day changes the forecast little.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations
from statistics import median

from quality.numbers import Number

WEEKS = {f"learned_{back}": back for back in range(1, 9)}  # the baselines, and how many weeks back each is
ENOUGH = 4
USUAL = {"min": -4, "max": 4}
LEAST_SHARE = Fraction(1, 40)  # the least spread, as a share of the expected count; a flat series may move
MOST_SHARE = Fraction(1, 6)  # the most that uncertainty may widen the spread, so that an empty day fails


@dataclass(frozen=True)
class Forecast:
    expected: Fraction
    spread: Fraction


def forecast(earlier: Mapping[str, Number], least: int = 1) -> Forecast | None:
    """A Theil-Sen line through the weeks, and the typical gap between two weeks, apart from growth.

    The spread is never under `least`: a count cannot move by less than 1, but a ratio can.
    """
    weeks = [(back, Fraction(earlier[name])) for name, back in WEEKS.items() if name in earlier]
    if len(weeks) < ENOUGH:
        return None
    growth = median((late - early) / (far - near) for (near, late), (far, early) in combinations(weeks, 2))
    levels = [count + growth * back for back, count in weeks]
    expected = median(levels)
    gap = median(abs(first - second) for first, second in combinations(levels, 2))
    doubt = 1 + Fraction(4, len(weeks) - 2)  # a line fits a few points better than it foretells the next
    widened = min(gap * doubt, abs(expected) * MOST_SHARE)
    return Forecast(expected, max(gap, widened, abs(expected) * LEAST_SHARE, Fraction(least)))
