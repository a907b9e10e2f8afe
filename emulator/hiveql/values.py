"""A translated expression with its Hive type, and the functions that build one from others."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import wraps

from emulator.errors import unsupported
from emulator.hiveql.types import BIGINT, DOUBLE, INT, MAX_PRECISION, STRING, Type, decimal
from lineage.sql.literals import standard_literal

PLACE = re.compile(r"\$(\d)")
MAX_REPEATED = 200  # characters
MAX_ARGUMENT = 1000


@dataclass(frozen=True, slots=True)
class Value:
    sql: str  # needs no brackets inside another expression
    type: Type
    literal: str | int | Decimal | None = None  # where it is known before the statement runs


def text(value: str) -> Value:
    sql = standard_literal(value)
    return Value("(" + sql.replace("\0", "' || chr(0) || '") + ")" if "\0" in value else sql, STRING, value)


def number(spelling: str) -> Value:
    if "e" in spelling.lower():
        return Value(f"'{float(spelling)}'::DOUBLE", DOUBLE)
    if "." not in spelling and abs(whole := int(spelling)) < 2**63:
        type_ = INT if abs(whole) < 2**31 else BIGINT
        return Value(f"({whole})::{type_.duckdb}", type_, whole)
    type_ = narrowest(Decimal(spelling))
    return Value(f"'{Decimal(spelling):f}'::{type_.duckdb}", type_, Decimal(spelling))


def narrowest(value: int | Decimal) -> Type:
    """The decimal type that Hive gives a constant."""
    whole, _, fraction = f"{Decimal(value):f}".lstrip("-").partition(".")
    digits, scale = len(whole.lstrip("0")), len(fraction.rstrip("0"))
    if digits + scale > MAX_PRECISION:
        raise unsupported(value)
    return decimal(digits, scale)


def build(type_: Type, template: str, *arguments: Value) -> Value:
    """Puts the arguments in the places `$0`, `$1`…"""

    def fill(*values: Value) -> Value:
        return Value("(" + PLACE.sub(lambda place: values[int(place[1])].sql, template) + ")", type_)

    uses = Counter(int(place) for place in PLACE.findall(template))
    repeated = ((uses[n] - 1) * len(each.sql) for n, each in enumerate(arguments) if each.literal is None)
    return _named(fill, arguments) if max(repeated, default=0) > MAX_REPEATED else fill(*arguments)


def repeating(make: Callable[..., Value]) -> Callable[..., Value]:
    """Marks a function that builds more than one piece from the same argument."""

    @wraps(make)
    def guarded(*arguments: Value) -> Value:
        long = any(each.literal is None and len(each.sql) > MAX_ARGUMENT for each in arguments)
        return _named(make, arguments) if long else make(*arguments)

    return guarded


def _named(make: Callable[..., Value], arguments: Sequence[Value]) -> Value:
    """Computes each argument once and names it. Otherwise nested calls would grow exponentially."""
    varying = {n: each for n, each in enumerate(arguments) if each.literal is None}
    fields = ", ".join(f"a{n} := {each.sql}" for n, each in varying.items())
    body = make(*(Value(f"v.a{n}", each.type) if n in varying else each for n, each in enumerate(arguments)))
    return Value(f"list_transform([struct_pack({fields})], lambda v: {body.sql})[1]", body.type)


def listed(values: list[Value]) -> str:
    return ", ".join(value.sql for value in values)


def literal_text(value: Value, use: str) -> str:
    if not isinstance(value.literal, str):
        raise unsupported(f"{use}(…, <expression>)")
    return value.literal
