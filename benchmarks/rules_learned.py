"""False alarms and catches of `learned: true`, on seeded series: `python -m benchmarks.rules_learned`.

Each series has a year of one weekday's counts. One in ten is spoilt, and as in the product, a day that
failed is not learned from. The rates leave out the first four weeks, which are not evaluated.
"""

import random
from collections import Counter
from collections.abc import Callable

from quality import learned_bounds, verdicts

WEEKS = 52
SHAPES: dict[str, Callable[[random.Random, int], float]] = {
    "Constant": lambda dice, week: 1000,
    "2% noise": lambda dice, week: dice.gauss(100_000, 2000),
    "5% noise": lambda dice, week: dice.gauss(100_000, 5000),
    "10% noise": lambda dice, week: dice.gauss(100_000, 10_000),
    "25% noise": lambda dice, week: abs(dice.gauss(100_000, 25_000)),
    "5% noise, growing 3% a week": lambda dice, week: dice.gauss(100_000, 5000) * 1.03**week,
    "About 50 rows, give or take 7": lambda dice, week: dice.gauss(50, 7),
}
FAULTS = {"a fifth lost": 0.8, "half lost": 0.5, "doubled": 2, "empty": 0}


def alarm_rates(shape: str, seeds: int) -> dict[str, float]:
    """The share of days that failed, by what was wrong with them."""
    days, alarms = Counter[str](), Counter[str]()
    for seed in range(seeds):
        dice, history = random.Random(seed), dict[int, int]()
        for week in range(WEEKS):
            fault = dice.choice(list(FAULTS)) if dice.random() < 0.1 else "sound"
            count = round(SHAPES[shape](dice, week) * FAULTS.get(fault, 1))
            earlier = {
                name: history[week - n] for name, n in learned_bounds.WEEKS.items() if week - n in history
            }
            failed = (
                verdicts.compare({"learned": learned_bounds.USUAL}, count, count, earlier)[0].outcome
                == "failed"
            )
            if not failed:
                history[week] = count
            if week >= learned_bounds.ENOUGH:
                days[fault] += 1
                alarms[fault] += failed
    return {fault: alarms[fault] / days[fault] for fault in ("sound", *FAULTS)}


if __name__ == "__main__":
    print("Series", "sound", *FAULTS, sep=" | ")
    for name in SHAPES:
        print(name, *(f"{rate:.1%}" for rate in alarm_rates(name, 100).values()), sep=" | ")
