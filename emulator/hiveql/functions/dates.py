"""Dates and times, as a Hive server whose clock is in UTC computes them."""

import re

from emulator.errors import stop, unsupported
from emulator.hiveql.casts import cast, leading_date
from emulator.hiveql.functions.registry import (
    anything,
    function,
    integer,
    string,
    template,
    wrong_arguments,
)
from emulator.hiveql.types import BIGINT, DATE, DOUBLE, INT, STRING, TIMESTAMP
from emulator.hiveql.values import Value, build, literal_text, repeating, text

NOW = Value("make_timestamp(epoch_ms(now()) * 1000)", TIMESTAMP)
DEFAULT_FORMAT = text("yyyy-MM-dd HH:mm:ss")
FORMAT_PIECE = re.compile(r"'[^']+'|([a-zA-Z])\1*|.", re.S)
NUMBER_FIELDS = {"yyyy": "%Y", "MM": "%m", "dd": "%d", "HH": "%H", "mm": "%M", "ss": "%S"}
FIELDS = NUMBER_FIELDS | {
    **{"yy": "%y", "M": "%-m", "d": "%-d", "H": "%-H", "hh": "%I", "SSS": "%g", "a": "%p", "u": "%u"},
    **{"E": "%a", "EEE": "%a", "EEEE": "%A", "MMM": "%b", "MMMM": "%B"},
}
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
ZONE_HOURS = {"UTC": 0, "GMT": 0} | {f"GMT{hours:+}": hours for hours in range(-12, 15)}


@repeating
def moment(value: Value) -> Value:
    """A whole timestamp if the text is one, or else the date at its start."""
    if value.type != STRING:
        return cast(value, TIMESTAMP)
    return build(TIMESTAMP, "coalesce($0, $1::TIMESTAMP)", cast(value, TIMESTAMP), leading_date(value))


def clock(value: Value) -> Value:
    """The time of day. Text needs to hold one."""
    if value.type != STRING:
        return cast(value, TIMESTAMP)
    sql = rf"""CASE WHEN regexp_matches($0, '^(\d+-\d+-\d+ )?([01]?\d|2[0-3]):[0-5]?\d:[0-5]?\d(\D|$)')
        THEN regexp_extract($0, '\d+:\d+:\d+')::TIME
        WHEN regexp_matches($0, '^\s*(\d+-\d+-\d+ +)?\d+:\d+:\d') THEN {stop("a time out of range")} END"""
    return build(TIMESTAMP, sql, value)


template("current_date", DATE, f"{NOW.sql}::DATE")
template("current_timestamp", TIMESTAMP, NOW.sql)
template("to_date", DATE, "$0", leading_date)
template("date_add", DATE, "$0 + $1::INT", leading_date, integer)
template("date_sub", DATE, "$0 - $1::INT", leading_date, integer)
template("datediff", INT, "($0 - $1)::INT", leading_date, leading_date)
template("last_day", STRING, "last_day($0)::VARCHAR", leading_date)
template("year", INT, "year($0)::INT", leading_date)
template("quarter", INT, "quarter($0)::INT", leading_date)
template("month", INT, "month($0)::INT", leading_date)
template("day dayofmonth", INT, "day($0)::INT", leading_date)
template("weekofyear", INT, "weekofyear($0)::INT", leading_date)
template("dayofweek", INT, "dayofweek($0)::INT + 1", leading_date)
template("hour", INT, "hour($0)::INT", clock)
template("minute", INT, "minute($0)::INT", clock)
template("second", INT, "second($0)::INT", clock)
template(
    "add_months",
    STRING,
    "if($0 = last_day($0), last_day($0 + to_months($1::INT)), ($0 + to_months($1::INT))::DATE)::VARCHAR",
    leading_date,
    integer,
)
template(
    "months_between",
    DOUBLE,
    """round(datediff('month', $1, $0) + CASE
        WHEN day($0) = day($1) OR $0::DATE = last_day($0) AND $1::DATE = last_day($1) THEN 0
        ELSE (floor(epoch($0 - date_trunc('month', $0))) - floor(epoch($1 - date_trunc('month', $1))))
            / (31 * 86400) END, 8)""",
    moment,
    moment,
)


@function("next_day", leading_date, string)
def next_day(date: Value, weekday: Value) -> Value:
    spelling = literal_text(weekday, "next_day").lower()
    wanted = next((n + 1 for n, day in enumerate(WEEKDAYS) if spelling in (day, day[:2], day[:3])), "NULL")
    return build(STRING, f"($0 + (({wanted} - isodow($0) + 6) % 7 + 1)::INT)::VARCHAR", date)


@function("trunc", leading_date, string)
def trunc(date: Value, unit: Value) -> Value:
    spelling = literal_text(unit, "trunc")
    if spelling not in ("MM", "MON", "MONTH", "YY", "YYYY", "YEAR"):
        raise unsupported(f"trunc(…, '{spelling}')")
    return build(STRING, f"strftime($0, '{'%Y-%m-01' if spelling[0] == 'M' else '%Y-01-01'}')", date)


@function("date_format", anything, string)
def date_format(value: Value, pattern: Value) -> Value:
    spelling = _strftime(literal_text(pattern, "date_format"), FIELDS)
    needs_time = re.search("%-?[HIMSgp]", spelling)
    return build(
        STRING, "strftime($0, $1)", moment(value) if needs_time else leading_date(value), text(spelling)
    )


@function("from_unixtime", integer, string)
def from_unixtime(seconds: Value, pattern: Value = DEFAULT_FORMAT) -> Value:
    return date_format(build(TIMESTAMP, "epoch_ms($0::BIGINT * 1000)", seconds), pattern)


@function("unix_timestamp to_unix_timestamp", anything, string)
def unix_timestamp(value: Value = NOW, pattern: Value = DEFAULT_FORMAT) -> Value:
    if value.type.numeric:
        raise wrong_arguments("unix_timestamp", [value])
    if value.type == STRING:
        value = _parse(value, literal_text(pattern, "unix_timestamp"))
    return cast(cast(value, TIMESTAMP), BIGINT)


@function("from_utc_timestamp", anything, string)
def from_utc_timestamp(value: Value, zone: Value) -> Value:
    return _shifted(value, zone, "+")


@function("to_utc_timestamp", anything, string)
def to_utc_timestamp(value: Value, zone: Value) -> Value:
    return _shifted(value, zone, "-")


def _shifted(value: Value, zone: Value, sign: str) -> Value:
    name = literal_text(zone, "from_utc_timestamp")
    value = cast(value, TIMESTAMP)
    if name in ("Asia/Shanghai", "PRC"):  # China last had summer time in 1991
        sql = f"if(year($0) < 1992, {stop('a time in China before 1992')}, $0 {sign} to_hours(8))"
        return build(TIMESTAMP, sql, value)
    if name not in ZONE_HOURS:
        raise unsupported(f"TIME ZONE '{name}'")
    return build(TIMESTAMP, f"$0 {sign} to_hours({ZONE_HOURS[name]})", value)


def _parse(value: Value, pattern: str) -> Value:
    """Java reads a time from the start of the text. What it makes of a malformed one is refused."""
    spelling = _strftime(pattern, NUMBER_FIELDS)
    pieces = re.findall("%.|.", spelling)
    widths = {field: len(letters) for letters, field in NUMBER_FIELDS.items()}
    exact = "".join(rf"\d{{{widths[p]}}}" if p in widths else re.escape(p[-1]) for p in pieces)
    loose = "".join(r"\s*-?\d+" if p in widths else re.escape(p[-1]) for p in pieces)
    sql = f"""coalesce(try_strptime(regexp_extract($0, $1, 1), $2),
        CASE WHEN regexp_matches($0, $3) THEN {stop("unix_timestamp of a malformed time")} END)"""
    return build(TIMESTAMP, sql, value, text(rf"^({exact})(\D|$)"), text(spelling), text(f"^{loose}"))


def _strftime(pattern: str, fields: dict[str, str]) -> str:
    def spell(match: re.Match[str]) -> str:
        if (match[1] and match[0] not in fields) or match[0] == "'":
            raise unsupported(f"{match[0]} ('{pattern}')")
        return fields[match[0]] if match[1] else match[0].strip("'").replace("%", "%%")

    return FORMAT_PIECE.sub(spell, pattern)
