"""Mathematical functions."""

from functools import partial

from emulator.hiveql import types
from emulator.hiveql.casts import as_number, cast
from emulator.hiveql.functions.registry import (
    double,
    function,
    integer,
    template,
    wrong_arguments,
)
from emulator.hiveql.operators import arithmetic, unified
from emulator.hiveql.types import BIGINT, DOUBLE, FLOAT, INT
from emulator.hiveql.values import Value, build, listed, number, repeating

ZERO = number("0")

template("sqrt", DOUBLE, "CASE WHEN $0 >= 0 THEN sqrt($0) END", double)
template("ln", DOUBLE, "CASE WHEN $0 > 0 THEN ln($0) END", double)
template("exp", DOUBLE, "exp($0)", double)
template("pow power", DOUBLE, "pow($0, $1)", double, double)


@function("abs", as_number)
def abs_(value: Value) -> Value:
    type_ = (
        DOUBLE if value.type == FLOAT else types.common(value.type, INT) if value.type.integer else value.type
    )
    return build(type_, "abs($0)", cast(value, type_))


@function("pmod", as_number)
@repeating
def pmod(value: Value, divisor: Value) -> Value:
    if not (value.type.integer and divisor.type.integer):
        raise wrong_arguments("pmod", [value, divisor])
    return arithmetic("%", arithmetic("+", arithmetic("%", value, divisor), divisor), divisor)


@function("round", as_number, integer)
def round_(value: Value, places: Value = ZERO) -> Value:
    scale, type_ = places.literal, value.type
    if not isinstance(scale, int) or scale > 18 or type_ == FLOAT or (scale < 0 and not type_.integer):
        raise wrong_arguments("round", [value, places])
    if type_.integer:
        return build(type_, f"round($0, {scale})", value)
    if type_.exact:
        return cast(value, types.decimal(type_.digits + (scale < type_.scale), scale))
    # Hive rounds the digits that a double prints as: 2.675 becomes 2.68.
    return build(
        DOUBLE, f"coalesce(TRY_CAST($0::VARCHAR AS DECIMAL(38, {scale}))::VARCHAR::DOUBLE, $0)", value
    )


def _whole(direction: str, value: Value) -> Value:
    if value.type.kind == "decimal":
        type_ = types.decimal(value.type.digits + 1, 0)
        return build(type_, f"{direction}($0)::{type_.duckdb}", value)
    return build(BIGINT, f"{direction}($0)::BIGINT", cast(value, DOUBLE))


def _extreme(name: str, first: Value, second: Value, *others: Value) -> Value:
    values = [first, second, *others]
    kinds = {"number" if value.type.numeric else value.type.kind for value in values} - {"void"}
    if len(kinds) > 1 or any(value.type.parts for value in values):
        raise wrong_arguments(name, values)
    values = unified(values)
    pick = "list_max" if name == "greatest" else "list_min"
    sql = f"CASE WHEN list_count($0) = {len(values)} THEN {pick}($0) END"
    return build(values[0].type, sql, Value(f"[{listed(values)}]", types.array(values[0].type)))


function("floor", as_number)(partial(_whole, "floor"))
function("ceil ceiling", as_number)(partial(_whole, "ceil"))
function("greatest")(partial(_extreme, "greatest"))
function("least")(partial(_extreme, "least"))
