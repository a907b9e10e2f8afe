"""A range, a list or a pattern for one column, written as a rule's `must` and read back from it."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from lineage.messages import InputError, Message
from lineage.sql.literals import SINGLE_QUOTED, literal, text_of

NUMERIC = re.compile(r"(tiny|small|big)?int|integer|float|double|(decimal|numeric)(\(.*\))?", re.I)
NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
LITERAL = re.compile(rf"{SINGLE_QUOTED}|{NUMBER.pattern}", re.S)


def in_range(low: str, high: str, type_: str) -> str:
    """Either end may be empty. Ends that are not numbers, such as dates, are compared as text."""
    ends = {sign: end for sign, end in ((">=", low), ("<=", high)) if end}
    if not ends:
        raise InputError(Message("Give a lowest value, a highest value or both."))
    numbers = bool(NUMERIC.fullmatch(type_)) or all(map(NUMBER.fullmatch, ends.values()))
    must = " and ".join(f"$1 {sign} {_literal(end, numbers)}" for sign, end in ends.items())
    if low and high and (Decimal(low) > Decimal(high) if numbers else low > high):
        raise InputError(Message("The lowest value is above the highest, so nothing could pass."))
    return must


def in_list(values: Sequence[str], type_: str) -> str:
    if not values:
        raise InputError(Message("Give at least one value."))
    return f"$1 in ({', '.join(_literal(value, bool(NUMERIC.fullmatch(type_))) for value in values)})"


def matching(pattern: str) -> str:
    """The whole value must match, where `rlike` alone would accept a match anywhere in it."""
    if not pattern:
        raise InputError(Message("Give a pattern."))
    try:  # Java has escapes and named groups that Python lacks, and those are left to the warehouse
        re.compile(re.sub(r"\\Q.*?\\E|\\[pP]\{\w+\}|\\.|(?<=\()\?<\w+>", "\0", pattern, flags=re.S))
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(Message("This is not a regular expression: {reason}.", reason=error)) from None
    return f"$1 rlike {_literal(f'^(?:{pattern})$', number=False)}"


def read(must: str, type_: str) -> dict[str, Any] | None:
    """The plain form that gives exactly this `must`, if there is one: its `shape` and its fields."""
    values = [_value(found[0]) for found in LITERAL.finditer(must.replace("$1 ", "", 1))]
    try:
        if must.startswith("$1 in ") and in_list(values, type_) == must:
            typeable = all(value.splitlines() == [value.strip()] and value for value in values)
            return {"shape": "list", "values": "\n".join(values)} if typeable else None
        if must.startswith("$1 rlike ") and matching(pattern := values[0][4:-2]) == must:
            return {"shape": "pattern", "pattern": pattern} if pattern.isprintable() else None
        low = values[0] if must.startswith("$1 >= ") else ""
        high = values[-1] if "$1 <= " in must else ""
        if in_range(low, high, type_) == must and all(
            end == end.strip() and end.isprintable() for end in (low, high)
        ):
            return {"shape": "range", "low": low, "high": high}
    except (InputError, IndexError):
        pass
    return None


def _literal(value: str, number: bool) -> str:
    if not number:
        return literal(value)
    if not NUMBER.fullmatch(value):
        raise InputError(Message("{value} is not a number such as 1000 or 0.5.", value=value[:40]))
    return value


def _value(written: str) -> str:
    return text_of(written) if written.startswith("'") else written
