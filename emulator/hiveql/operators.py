"""Arithmetic and comparison, with Hive's result types."""

from decimal import Decimal

from emulator.errors import unsupported
from emulator.hiveql import types
from emulator.hiveql.casts import as_number, cast, convert
from emulator.hiveql.types import BIGINT, BOOLEAN, DATE, DOUBLE, STRING, TIMESTAMP, VOID, Type
from emulator.hiveql.values import Value, build, narrowest, repeating

MAX_FAST_PRECISION = 18  # DuckDB keeps such a decimal in 64 bits, and does not widen a product by itself


def arithmetic(operator: str, left: Value, right: Value) -> Value:
    left, right = as_number(left), as_number(right)
    type_ = types.common(left.type, right.type)
    if type_.kind == "decimal":
        return _decimal_arithmetic(operator, _as_decimal(left), _as_decimal(right))
    if operator == "/":
        type_ = DOUBLE
    divisor = "nullif($1, 0)" if operator in "/%" else "$1"
    return build(type_, f"$0 {operator} {divisor}", cast(left, type_), cast(right, type_))


def integer_operation(operator: str, left: Value, right: Value) -> Value:
    if not (left.type.integer and right.type.integer):
        raise unsupported(f"{left.type} {operator} {right.type}")
    template = {"DIV": "$0 // nullif($1, 0)", "^": "xor($0, $1)"}.get(operator, f"$0 {operator} $1")
    type_ = BIGINT if operator == "DIV" else types.common(left.type, right.type)
    return build(type_, template, cast(left, type_), cast(right, type_))


def quotient(dividend: Value, divisor: Value, type_: Type) -> Value:
    """DuckDB divides decimals as doubles. This divides whole numbers, to one more digit, and rounds."""
    scale = type_.scale + 1
    shift = scale - dividend.type.scale + divisor.type.scale
    whole = "replace({}::VARCHAR, '.', '')::HUGEINT".format
    up, down = 10 ** max(shift, 0), 10 ** max(-shift, 0)
    digits = f"{whole('$0')} * {up} // nullif({whole('$1')} * {down}, 0)"
    unit = f"'{Decimal(10) ** -scale:f}'::DECIMAL(38, {scale})"
    return build(type_, f"TRY_CAST(({digits})::DECIMAL(38, 0) * {unit} AS {type_.duckdb})", dividend, divisor)


def _as_decimal(value: Value) -> Value:
    if isinstance(value.literal, int | Decimal):
        return cast(value, narrowest(value.literal))
    return cast(value, types.decimal(value.type.digits, value.type.scale))


def _decimal_arithmetic(operator: str, left: Value, right: Value) -> Value:
    a, b = left.type, right.type
    if operator == "/":
        return quotient(left, right, types.decimal(a.digits + b.scale, max(6, a.scale + b.precision + 1)))
    if operator == "*":
        type_ = types.decimal(a.digits + b.digits + 1, a.scale + b.scale)
    elif operator == "%":
        type_ = types.decimal(min(a.digits, b.digits), max(a.scale, b.scale))
    else:
        type_ = types.decimal(max(a.digits, b.digits) + 1, max(a.scale, b.scale))
    first = f"$0::DECIMAL(38, {a.scale})" if type_.precision > MAX_FAST_PRECISION else "$0"
    second = "nullif($1, 0)" if operator == "%" else "$1"
    return build(type_, f"TRY_CAST({first} {operator} {second} AS {type_.duckdb})", left, right)


def compare(operator: str, left: Value, right: Value) -> Value:
    return build(BOOLEAN, f"$0 {operator} $1", *comparable(left, right))


@repeating
def between(value: Value, low: Value, high: Value) -> Value:
    return build(BOOLEAN, "$0 AND $1", compare(">=", value, low), compare("<=", value, high))


def comparable(left: Value, right: Value) -> tuple[Value, Value]:
    a, b = left.type, right.type
    if a.parts or b.parts:
        raise unsupported(f"{a} = {b}")
    other = b if a == STRING else a
    if STRING in (a, b) and other.numeric:
        type_ = DOUBLE
    elif STRING in (a, b) and other in (DATE, TIMESTAMP):
        type_ = other
    else:
        type_ = types.common(a, b)
    return convert(left, type_), convert(right, type_)


def unified(values: list[Value]) -> list[Value]:
    type_ = types.common(*(value.type for value in values))
    return [convert(value, type_) for value in values]


def condition(value: Value) -> Value:
    if value.type not in (BOOLEAN, VOID):
        raise types.mismatch(value.type, BOOLEAN)
    return cast(value, BOOLEAN)
