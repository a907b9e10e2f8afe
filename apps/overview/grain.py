"""A report's grain, as its rows show it: the columns that tell one date's rows apart."""

import datetime as dt
import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from lineage.dimensional.keys import KEY
from quality.expressions.value_ranges import NUMERIC

Rows = Sequence[tuple[dt.date, Mapping[str, Any]]]
Line = dict[dt.date, float | None]

LABEL_NAME = re.compile(r"(.*_)?(id|key|sk|no|code|type|rank|place|year|month|week|days?|hour)")


def key_of(rows: Rows, types: Mapping[str, str]) -> list[str] | None:
    """Those of these columns that are needed to tell each date's rows apart. None if they cannot.

    Columns with many values are left out first, so that a series lasts from date to date.
    """
    key = [name for name, kind in types.items() if _labels(rows, name, kind)]
    if not _unique(rows, key):
        return None

    def rank(name: str) -> tuple[int, bool, bool, int]:
        """An id beside its name has as many values, and the name reads better."""
        numeric, is_id = bool(NUMERIC.fullmatch(types[name])), bool(re.search(KEY, name))
        return _count(rows, name), numeric, is_id, list(types).index(name)

    for name in sorted(key, key=rank, reverse=True):
        if _unique(rows, rest := [each for each in key if each != name]):
            key = rest
    return key


def metrics(rows: Rows, types: Mapping[str, str], key: Collection[str] | None) -> list[str]:
    """The numeric columns that can be charted. Those that may be labels come last."""
    numbers = [name for name, kind in types.items() if NUMERIC.fullmatch(kind) and name not in (key or ())]
    if key is None:
        numbers.sort(key=lambda name: _labels(rows, name, types[name]))
    return sorted(numbers, key=lambda name: bool(LABEL_NAME.fullmatch(name)))


def series(rows: Rows, key: Sequence[str], metric: str) -> dict[tuple, Line]:
    """A line for each value of the key, the highest on the latest date first. A missing row is a gap."""
    dates = sorted({date for date, _ in rows}, reverse=True)
    lines: dict[tuple, Line] = defaultdict(lambda: dict.fromkeys(dates))
    for date, row in rows:
        lines[tuple(row[name] for name in key)][date] = number(row[metric])

    def place(label: tuple) -> tuple[list[float], str]:
        return [math.inf if value is None else -value for value in lines[label].values()], str(label)

    return {label: lines[label] for label in sorted(lines, key=place)}


def disjoint(lines: Mapping[tuple, Line], key: Sequence[str], types: Mapping[str, str]) -> bool:
    """Whether nothing in the rows suggests that one of them includes another.

    A number that is no id may be a window's length. A label that holds half of every date's sum is a total.
    """
    if any(NUMERIC.fullmatch(types[name]) and not re.search(KEY, name) for name in key):
        return False
    parts = defaultdict(list)
    for label, line in lines.items():
        for part in enumerate(label):
            parts[part].append(line)
    whole = total(lines.values())
    return not any(
        all(math.isclose(2 * (value or 0), whole[date] or 0, rel_tol=1e-3) for date, value in part.items())
        for part in map(total, parts.values())
    )


def total(lines: Collection[Line]) -> Line:
    dates = next(iter(lines))
    known = {date: [value for line in lines if (value := line[date]) is not None] for date in dates}
    return {date: number(sum(values)) if values else None for date, values in known.items()}


def number(value: Any) -> float | None:
    return float(value) if value is not None and math.isfinite(float(value)) else None


def _labels(rows: Rows, name: str, kind: str) -> bool:
    """Text can label a row. A whole number can if it is named so, or if its values return each date."""
    if not NUMERIC.fullmatch(kind):
        return True
    by_date = defaultdict(set)
    for date, row in rows:
        by_date[date].add(row[name])
    returning = _count(rows, name) == max(map(len, by_date.values()), default=0)
    return "int" in kind.lower() and (returning or bool(LABEL_NAME.fullmatch(name)))


def _count(rows: Rows, name: str) -> int:
    return len({row[name] for _, row in rows})


def _unique(rows: Rows, key: Sequence[str]) -> bool:
    return len({(date, *(row[name] for name in key)) for date, row in rows}) == len(rows)
