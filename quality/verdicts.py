"""Verdicts: whether a count is within a rule's bounds, in exact arithmetic."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from lineage.messages import Message
from quality import learned_bounds
from quality.numbers import WIDE, Number
from quality.rules import BOUNDS, CHANGES


@dataclass(frozen=True)
class BoundComparison:
    """One bound, and the value that is compared with it. A rise from 0 is infinite."""

    name: str
    bound: Mapping[str, float]
    count: Number | None  # None is a metric's NULL
    value: Fraction | float | None = None
    earlier: Number | None = None
    # The value is (count - origin) / step. `step` is None if the value cannot be computed.
    origin: Fraction = Fraction(0)
    step: Fraction | None = None

    @property
    def limits(self) -> tuple[Fraction | None, Fraction | None]:
        """The least and the greatest count that this bound accepts. None is no limit."""
        if self.step is None:
            return None, None
        ends = {end: self.origin + self.step * number for end, number in self._ends.items()}
        low, high = ends.get("min"), ends.get("max")
        return (low, high) if self.step >= 0 else (high, low)

    @property
    def outcome(self) -> str:
        if self.value is None:
            return "failed" if self.count is None and "min" in self.bound else "not_evaluated"
        return "passed" if self._accepts(self.value) else "failed"

    @property
    def shown(self) -> str:
        """The value, with as many decimals as it takes to see which side of the bound, and of 0, it is on."""
        if self.count is None:
            return "NULL"
        if self.value is None:
            return ""
        if self.name in ("count", "learned"):
            return _decimal(Fraction(self.count))
        if isinstance(self.value, float):
            return "+∞%" if self.value > 0 else "-∞%"
        roundings = (round(self.value, digits) for digits in range(2, 20))
        telling = (each for each in roundings if each and self._accepts(each) == self._accepts(self.value))
        near = next(telling, self.value)
        sign = "+" if self.name in CHANGES and near > 0 else ""
        return f"{sign}{_decimal(near)}%"

    @property
    def acceptable(self) -> str:
        ends = {end: _decimal(number) + "%" * (self.name != "count") for end, number in self._ends.items()}
        if self.name == "learned":
            ends = self._learned_ends
        if not ends:
            return ""
        if len(ends) == 1:
            return f"≥ {ends['min']}" if "min" in ends else f"≤ {ends['max']}"
        return ends["min"] if ends["min"] == ends["max"] else f"{ends['min']} … {ends['max']}"

    @property
    def _learned_ends(self) -> dict[str, str]:
        """Rounded inwards, so that a count that failed is never shown inside them."""
        if self.count is None or self.step is None:
            return {}
        (low, high), count = self.limits, Fraction(self.count)
        for scale in (10**digits for digits in range(WIDE.prec)):
            rounded = {"min": low and math.ceil(low * scale), "max": high and math.floor(high * scale)}
            ends = {end: Fraction(number, scale) for end, number in rounded.items() if number is not None}
            fine = self.step >= 1 or self.step * scale >= 10 or (not self.step and ends.get("min") == low)
            if fine and (
                self.outcome == "failed" or ends.get("min", count) <= count <= ends.get("max", count)
            ):
                break
        return {end: _decimal(number) for end, number in ends.items()}

    @property
    def _ends(self) -> dict[str, Fraction]:
        # Through `str`, 0.3 is three tenths and not the float just below it.
        return {end: Fraction(str(number)) for end, number in self.bound.items()}

    def _accepts(self, value: Fraction | float) -> bool:
        return self._ends.get("min", value) <= value <= self._ends.get("max", value)


def compare(
    bounds: Mapping[str, Mapping[str, float]],
    count: Number | None,
    rows: int,
    earlier: Mapping[str, Number],
    other_sum: Number | None = None,
    least_spread: int = 1,
    kind: str = "",
) -> list[BoundComparison]:
    """`earlier` has the baselines' known counts. A difference of sums is a percentage of `other_sum`."""
    if count is None:
        return [BoundComparison(name, bounds[name], None) for name in BOUNDS if name in bounds]
    scales = {"count": (Fraction(0), Fraction(1))}
    # With no rows, any count but 0 is an infinite percentage, which breaks the bound on that side.
    endless = count and ("min" if count < 0 else "max") in bounds.get("percent", {})
    if other_sum is not None or rows or endless:
        scales["percent"] = Fraction(0), abs(Fraction(rows if other_sum is None else other_sum)) / 100
    for name in earlier.keys() & CHANGES:
        origin = Fraction(earlier[name])
        # From -100 to -200, a profit has fallen, but a difference between two tables has grown.
        scales[name] = origin, (abs(origin) if kind == "metric" else origin) / 100
    if forecast := learned_bounds.forecast(earlier, least_spread):
        scales["learned"] = forecast.expected, forecast.spread
    return [
        BoundComparison(
            name, bounds[name], count, _steps(count, *scales[name]), earlier.get(name), *scales[name]
        )
        if name in scales
        else BoundComparison(name, bounds[name], count)
        for name in BOUNDS
        if name in bounds
    ]


def limits(comparisons: list[BoundComparison]) -> tuple[Fraction | None, Fraction | None]:
    """The least and the greatest count that all the bounds accept."""
    pairs = [each.limits for each in comparisons]
    lows, highs = (
        [low for low, _ in pairs if low is not None],
        [high for _, high in pairs if high is not None],
    )
    return max(lows, default=None), min(highs, default=None)


def judge(comparisons: list[BoundComparison], kind: str = "", sparse: bool = False) -> tuple[str, Message]:
    """The outcome, and a sentence on the bound that decided it. A weekly or monthly table is `sparse`."""
    deciding = min(comparisons, key=lambda each: ["failed", "not_evaluated", "passed"].index(each.outcome))
    if sparse and deciding.count is not None and deciding.name in (*CHANGES, "learned"):
        return deciding.outcome, _explain_by_period(deciding)
    return deciding.outcome, (_explain_metric if kind == "metric" else _explain)(deciding, kind)


def _steps(count: Number, origin: Fraction, step: Fraction) -> Fraction | float:
    distance = Fraction(count) - origin
    if step:
        return distance / step
    return math.copysign(math.inf, distance) if distance else Fraction(0)


def _decimal(number: Fraction) -> str:
    return f"{WIDE.divide(number.numerator, number.denominator):f}"


def _explain_by_period(comparison: BoundComparison) -> Message:
    facts = {"value": comparison.shown, "bound": comparison.acceptable}
    match comparison.name, comparison.value:
        case "learned", None:
            return Message("Fewer than {count} earlier periods to learn from.", count=learned_bounds.ENOUGH)
        case "learned", _:
            return Message("It is {value}; usual for earlier periods: {bound}.", **facts)
        case _, None:
            return Message("There is no count for the period before.")
    return Message("It changed by {value} from the period before; acceptable: {bound}.", **facts)


def _explain_metric(comparison: BoundComparison, kind: str) -> Message:
    facts = {"value": comparison.shown, "bound": comparison.acceptable}
    if comparison.count is None:
        return Message("The value is NULL, as when there are no rows.")
    match comparison.name if comparison.value is not None else "":
        case "count":
            return Message("The value is {value}; acceptable: {bound}.", **facts)
        case "learned":
            return Message("The value is {value}; usual for this weekday: {bound}.", **facts)
        case "day_over_day":
            return Message("The value changed by {value} from the day before; acceptable: {bound}.", **facts)
        case "week_over_week":
            return Message("The value changed by {value} from the week before; acceptable: {bound}.", **facts)
    return _explain(comparison, kind)


def _explain(comparison: BoundComparison, kind: str) -> Message:
    facts = {"value": comparison.shown, "bound": comparison.acceptable}
    match comparison.name, comparison.value:
        case "count", _ if kind == "cross_sum":
            return Message("The sums differ by {value}; acceptable: {bound}.", **facts)
        case "percent", _ if kind == "cross_sum":
            return Message("The sums differ by {value} of the other table's; acceptable: {bound}.", **facts)
        case "percent", float() if kind == "cross_table":
            return Message(
                "There are no rows here, and {count} in the other table.", count=-(comparison.count or 0)
            )
        case "learned", None:
            return Message("Fewer than {weeks} earlier weeks to learn from.", weeks=learned_bounds.ENOUGH)
        case "learned", _:
            return Message("The count is {value}; usual for this weekday: {bound}.", **facts)
        case "count", _:
            return Message("The count is {value}; acceptable: {bound}.", **facts)
        case "percent", None:
            return Message("There are no rows to take a percentage of.")
        case "percent", _:
            return Message("The count is {value} of the rows; acceptable: {bound}.", **facts)
        case "day_over_day", None:
            return Message("There is no count for the day before.")
        case "day_over_day", _:
            return Message("The count changed by {value} from the day before; acceptable: {bound}.", **facts)
        case _, None:
            return Message("There is no count for the week before.")
    return Message("The count changed by {value} from the week before; acceptable: {bound}.", **facts)
