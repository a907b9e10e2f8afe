"""Hive's conversions. Text that does not convert becomes NULL."""

import datetime as dt
import re

from emulator.errors import stop, unsupported
from emulator.hiveql.types import (
    BIGINT,
    BOOLEAN,
    DATE,
    DOUBLE,
    STRING,
    TIMESTAMP,
    VOID,
    Type,
)
from emulator.hiveql.values import Value, build, repeating

NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
DAY = r"\d{4}-(0?[1-9]|1[0-2])-(0?[1-9]|[12]\d|3[01])"
TIME = r"\d+:\d+:\d+(\.\d+)?"

# Java's spelling: plain from 0.001 to 10,000,000, otherwise as 1.0E7.
FLOATING_TEXT = r"""CASE WHEN $0 = 0 OR abs($0) >= 0.001 AND abs($0) < 1e7 THEN $0::VARCHAR
    WHEN isnan($0) THEN 'NaN' WHEN isinf($0) THEN replace($0::VARCHAR, 'inf', 'Infinity')
    ELSE if($0 < 0, '-', '')
        || regexp_replace(regexp_replace(trim(regexp_replace($0::VARCHAR, 'e.*|\D', '', 'g'), '0'),
            '^.', '\0.'), '\.$', '.0')
        || 'E' || split_part(printf('%.14e', $0), 'e', 2)::INT END"""
DECIMAL_TEXT = r"regexp_replace(rtrim(rtrim($0::VARCHAR, '0'), '.'), '^(-?)(\.|$)', '\10\2')"

# Java's calendar is lenient: 30 February is a day in March. Before 1583 it is also Julian.
CALENDAR = f"""CASE WHEN $0.y::INT < 1583 THEN {stop("a date before 1583")}
    ELSE (make_date($0.y::INT, 1, 1) + to_months($0.m::INT - 1))::DATE + ($0.d::INT - 1) END"""


def cast(value: Value, target: Type) -> Value:
    """As `CAST` converts, and as `INSERT` does."""
    source = value.type
    if source == target:
        return value
    if source == VOID:
        return build(target, f"TRY_CAST($0 AS {target.duckdb})", value)
    if target.kind == "varchar":
        return build(target, f"left($0, {target.precision})", cast(value, STRING))
    if not source.parts and not target.parts:
        if source == STRING:
            return _parsed(value, target)
        if template := _template(source, target):
            return build(target, template, value)
    raise unsupported(f"CAST({source} AS {target})")


def convert(value: Value, target: Type) -> Value:
    """As a function converts its argument, which spells a boolean in lower case."""
    if (value.type, target) == (BOOLEAN, STRING):
        return build(STRING, "$0::VARCHAR", value)
    return cast(value, target)


def leading_date(value: Value) -> Value:
    """As date functions read their argument: they take a date from the start of any text."""
    if value.type != STRING:
        return cast(value, DATE)
    if isinstance(value.literal, str) and _is_plain_date(value.literal):
        return build(DATE, "$0::DATE", value)
    return _date_in(value)


@repeating
def _date_in(value: Value) -> Value:
    parts = r"""CASE WHEN regexp_matches($0, '^[ \t]*\d+-\d+-\d')
        THEN regexp_extract($0, '(\d+)-(\d+)-(\d+)', ['y', 'm', 'd']) END"""
    lenient = build(DATE, CALENDAR, build(VOID, parts, value))
    usual = r"CASE WHEN regexp_matches($0, '^[2-9]\d{3}-\d\d-\d\d($| )') THEN TRY_CAST($0[:10] AS DATE) END"
    return build(DATE, "coalesce($0, $1)", build(DATE, usual, value), lenient)


def _is_plain_date(text: str) -> bool:
    try:
        return bool(re.fullmatch(DAY, text)) and dt.date.fromisoformat(text).year >= 1583
    except ValueError:
        return False


def _template(source: Type, target: Type) -> str | None:
    to = target.duckdb
    if target == STRING:
        return _text_template(source)
    if source.numeric and target.numeric:
        return _number_template(source, target)
    if source.numeric and target == BOOLEAN:
        return "$0 <> 0"
    if (source == BOOLEAN and target.numeric) or {source, target} == {DATE, TIMESTAMP}:
        return f"$0::{to}"
    if source == TIMESTAMP and target == BIGINT:
        return "floor(epoch($0))::BIGINT"
    if source.integer and target == TIMESTAMP:
        return "epoch_ms($0::BIGINT)"
    return None


def _text_template(source: Type) -> str:
    if source.kind in ("float", "double"):
        return FLOATING_TEXT
    if source == BOOLEAN:
        return "upper($0::VARCHAR)"
    return DECIMAL_TEXT if source.scale else "$0::VARCHAR"


def _number_template(source: Type, target: Type) -> str:
    to = target.duckdb
    if target.integer:  # out of range is an error here, where Hive would wrap around
        return f"$0::{to}" if source.integer else f"trunc($0)::{to}"
    if target.exact:  # Hive rounds the digits that a double prints as, not its binary value
        return (
            f"TRY_CAST($0 AS {to})" if source.exact else f"TRY_CAST({_wide('$0::VARCHAR', target)} AS {to})"
        )
    return f"$0::VARCHAR::{to}" if source.scale > 6 else f"$0::{to}"


def _wide(text: str, target: Type) -> str:
    """DuckDB counts the digits of 12345e-3 before it applies the exponent."""
    return f"TRY_CAST({text} AS DECIMAL(38, {target.scale}))"


def _parsed(value: Value, target: Type) -> Value:
    to = target.duckdb
    if target == BOOLEAN:
        return build(target, "$0 <> ''", value)
    if target in (DATE, TIMESTAMP):
        return _parsed_time(value, target)
    if target.integer:
        pattern, digits = r"[+-]?(\d+\.?\d*|\.\d*)", r"regexp_replace($0, '^([+-]?)(\d*).*', '\10\2')"
    elif target.exact:
        pattern, digits = f" *{NUMBER} *", _wide("$0", target)
    else:
        pattern, digits = (
            rf"\s*({NUMBER}[dDfF]?|[+-]?(NaN|Infinity))\s*",
            r"regexp_replace($0, '[dDfF]?\s*$', '')",
        )
    template = f"CASE WHEN regexp_full_match($0, '{pattern}') THEN TRY_CAST({digits} AS {to}) END"
    return build(target, template, value)


def _parsed_time(value: Value, target: Type) -> Value:
    if isinstance(value.literal, str) and _is_plain_date(value.literal):
        return build(target, f"$0::{target.duckdb}", value)
    return _whole_date(value) if target == DATE else _timestamp(value)


def _whole_date(value: Value) -> Value:
    day = f"CASE WHEN regexp_full_match($0, ' *{DAY}( {TIME})? *') THEN $0 END"
    return _date_in(build(STRING, day, value))


@repeating
def _timestamp(value: Value) -> Value:
    time = rf"""CASE WHEN regexp_matches($1, '\.\d{{6}}0*[1-9]') THEN {stop("a timestamp with nanoseconds")}
        ELSE $0 + coalesce(nullif(regexp_extract($1, '{TIME}'), '')::INTERVAL, INTERVAL 0 DAY) END"""
    return build(TIMESTAMP, time, _whole_date(value), value)


def as_number(value: Value) -> Value:
    """Text in arithmetic is a double."""
    if value.type in (STRING, VOID):
        return cast(value, DOUBLE)
    if not value.type.numeric:
        raise unsupported(f"CAST({value.type} AS double)")
    return value
