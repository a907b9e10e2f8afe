"""Aggregate and window functions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from emulator.hiveql import types
from emulator.hiveql.casts import as_number, convert
from emulator.hiveql.functions.registry import double, integer, wrong_arguments
from emulator.hiveql.operators import quotient
from emulator.hiveql.types import BIGINT, BOOLEAN, DOUBLE, INT, STRING, VOID, Type
from emulator.hiveql.values import Value, build, listed, number

ONE, NULL = number("1"), Value("NULL", VOID)
TRUE, FALSE = Value("true", BOOLEAN), Value("false", BOOLEAN)


@dataclass(frozen=True)
class Rows:
    """The rows that a call is about: a group's, or a window's."""

    distinct: bool = False
    over: str = ""

    def apply(self, name: str, arguments: str, type_: Type, where: str = "") -> Value:
        call = f"{name}({'DISTINCT ' * self.distinct}{arguments})"
        return Value(f"({call}{where and f' FILTER ({where})'} {self.over})::{type_.duckdb}", type_)


def count(rows: Rows, *values: Value) -> Value:
    if len(values) <= 1:
        return rows.apply("count", listed(list(values)), BIGINT)
    if not rows.distinct:
        raise wrong_arguments("count", list(values))
    present = " AND ".join(f"{value.sql} IS NOT NULL" for value in values)
    return rows.apply("count", f"row({listed(list(values))})", BIGINT, present)


def sum_(rows: Rows, value: Value) -> Value:
    if value.type == STRING:  # text that is no number still makes the sum 0, not NULL
        if rows.distinct:
            raise wrong_arguments("sum DISTINCT", [value])
        value = build(DOUBLE, "CASE WHEN $0 IS NOT NULL THEN coalesce($1, 0) END", value, double(value))
    type_ = as_number(value).type
    if type_.kind == "decimal":
        digits = min(type_.digits + 10, types.MAX_PRECISION - type_.scale)
        return rows.apply("sum", value.sql, types.decimal(digits, type_.scale))
    return (
        rows.apply("sum", value.sql, BIGINT)
        if type_.integer
        else rows.apply("sum", double(value).sql, DOUBLE)
    )


def avg(rows: Rows, value: Value) -> Value:
    if value.type.kind != "decimal":
        return build(DOUBLE, "$0 / $1", sum_(rows, double(value)), count(rows, double(value)))
    scale = min(value.type.scale + 4, types.MAX_PRECISION - value.type.digits)
    return quotient(sum_(rows, value), count(rows, value), types.decimal(value.type.digits, scale))


def extreme(name: str, rows: Rows, value: Value) -> Value:
    if value.type.parts:
        raise wrong_arguments(name, [value])
    return rows.apply(name, value.sql, value.type)


def spread(name: str, rows: Rows, value: Value) -> Value:
    """Hive gives 0 for a sample of one."""
    numbers = double(value)
    sql = "CASE WHEN $0 = 1 THEN 0 ELSE $1 END"
    return build(DOUBLE, sql, count(rows, numbers), rows.apply(name, numbers.sql, DOUBLE))


def percentile(rows: Rows, value: Value, fraction: Value) -> Value:
    if not fraction.type.numeric:
        raise wrong_arguments("percentile", [value, fraction])
    return rows.apply("quantile_cont", listed([double(integer(value)), double(fraction)]), DOUBLE)


def collect_list(rows: Rows, value: Value) -> Value:
    values = rows.apply("list", value.sql, types.array(value.type))
    return build(values.type, "coalesce(list_filter($0, lambda e: e IS NOT NULL), [])", values)


def collect_set(rows: Rows, value: Value) -> Value:
    """In order of arrival, as in Hive when one task reads all the rows. That is too slow for a long list."""
    sql = """CASE WHEN len($0) > 2000 THEN list_sort(list_distinct($0))
        ELSE list_filter($0, lambda e, i: list_position($0, e) = i) END"""
    values = collect_list(rows, value)
    return build(values.type, sql, values)


def position(name: str, type_: Type, rows: Rows) -> Value:
    return rows.apply(name, "", type_)


def ntile(rows: Rows, buckets: Value) -> Value:
    return rows.apply("ntile", integer(buckets).sql, INT)


def neighbour(name: str, rows: Rows, value: Value, distance: Value = ONE, default: Value = NULL) -> Value:
    return rows.apply(name, listed([value, integer(distance), convert(default, value.type)]), value.type)


def end(name: str, rows: Rows, value: Value, skip_nulls: Value = FALSE) -> Value:
    if skip_nulls not in (TRUE, FALSE):
        raise wrong_arguments(name, [value, skip_nulls])
    return rows.apply(name, value.sql + " IGNORE NULLS" * (skip_nulls == TRUE), value.type)


AGGREGATES: dict[str, Callable[..., Value]] = {
    "count": count,
    "sum": sum_,
    "avg": avg,
    "percentile": percentile,
    "collect_list": collect_list,
    "collect_set": collect_set,
    **{name: partial(extreme, name) for name in ("min", "max")},
    **{name: partial(spread, name) for name in ("stddev_pop", "stddev_samp", "var_pop", "var_samp")},
    **dict.fromkeys(["std", "stddev"], partial(spread, "stddev_pop")),
    "variance": partial(spread, "var_pop"),
}
WINDOW_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "ntile": ntile,
    **{name: partial(position, name, INT) for name in ("row_number", "rank", "dense_rank")},
    **{name: partial(position, name, DOUBLE) for name in ("percent_rank", "cume_dist")},
    **{name: partial(neighbour, name) for name in ("lag", "lead")},
    **{name: partial(end, name) for name in ("first_value", "last_value")},
}
