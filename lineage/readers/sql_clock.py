"""The scheduler's clock in a call's SQL: `current_date` is the day on which it fires."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from lineage import periods
from lineage.sql.literals import QUOTED
from lineage.sql.source import Source
from lineage.sql.split import COMMENT
from lineage.triggers import Trigger

_TODAY = r"current_date\b(?:\s*\(\s*\))?|curdate\s*\(\s*\)"
_DAY = rf"cast\('(?P<day>{periods.PLACEHOLDER.pattern})' as date\)"
# A view or a column's default outlasts the run, so it keeps the real clock.
_KEPT = (
    rf"{QUOTED}|{COMMENT}|\bdefault\s+current_\w+"
    rf"|\b(?:create\s+(?:or\s+replace\s+)?(?:materialized\s+)?|alter\s+)view\s(?:{QUOTED}|{COMMENT}|[^;]|(?!))*+"
)
_CLOCK = re.compile(
    rf"{_KEPT}|(?<![\w.${{:])(?:(?P<today>{_TODAY})|(?P<epoch>unix_timestamp\s*\(\s*\))"
    r"|(?P<now>current_timestamp\b(?:\s*\(\s*\))?|now\s*\(\s*\)))",
    re.I | re.S,
)
# These are worked out, so that a dynamic partition is seen to be the job's own date.
_SHIFTED = re.compile(rf"\bdate_(?P<way>add|sub)\s*\(\s*{_DAY}\s*,\s*(?P<days>-?\d{{1,4}})\s*\)", re.I)
_MONTHS_AWAY = re.compile(
    r"\badd_months\s*\(\s*cast\('\$\{date\+1d\}' as date\)\s*,\s*(-?\d{1,3})\s*\)", re.I
)
_FORMATTED = re.compile(
    rf"\b(?i:date_format)\s*\(\s*{_DAY}\s*,\s*['\"](?P<format>(?:yyyy|MM|dd|[-/])+)['\"]\s*\)"
)


def on_schedule(sql: Source, trigger: Trigger) -> Source:
    if trigger.times and trigger.seconds is not None:
        readings = (found for found in _CLOCK.finditer(sql.text) if found.lastgroup)
        sql = _replaced(sql, readings, lambda found: _reading(found, trigger))
        sql = _replaced(sql, _SHIFTED.finditer(sql.text), _shifted)
        if trigger.ends_month and not trigger.outer and 0 <= trigger.seconds < 86400:
            sql = _replaced(sql, _MONTHS_AWAY.finditer(sql.text), _months_away)
        sql = _replaced(sql, _FORMATTED.finditer(sql.text), _formatted)
    return _replaced(sql, periods.PLACEHOLDER.finditer(sql.text), lambda found: trigger.simplified(found[0]))


def _replaced(sql: Source, matches: Iterable[re.Match[str]], new: Callable[[re.Match[str]], str]) -> Source:
    parts, position = [], 0
    for found in matches:
        if (text := new(found)) != found[0]:
            parts += [sql.slice(position, found.start()), Source.at(text, *sql.locate(found.start()))]
            position = found.end()
    return Source.join([*parts, sql.slice(position, len(sql.text))]) if parts else sql


def _reading(found: re.Match[str], trigger: Trigger) -> str:
    # The script's other dates count from its own trigger's period, until they are simplified.
    clock = trigger.outer or trigger
    hours, seconds = divmod(clock.seconds or 0, 3600)
    now = clock.now.shifted(hours=hours) if clock.hourly else clock.now.shifted(hours // 24)
    hour = str(replace(now, format="%H")) if clock.hourly else f"{hours % 24:02}"
    stamp = f"'{now} {hour}:{seconds // 60:02}:{seconds % 60:02}'"
    if found["today"]:
        return f"cast('{now}' as date)"
    return f"cast({stamp} as timestamp)" if found["now"] else f"unix_timestamp({stamp})"


def _shifted(found: re.Match[str]) -> str:
    days = int(found["days"]) * (1 if found["way"].lower() == "add" else -1)
    return f"cast('{periods.parse(found['day']).shifted(days)}' as date)"


def _months_away(found: re.Match[str]) -> str:
    """Only from the 1st do Hive and a placeholder count months alike."""
    return f"cast('{periods.OpenDate().shifted(1).shifted(months=int(found[1]))}' as date)"


def _formatted(found: re.Match[str]) -> str:
    spelling = found["format"].replace("yyyy", "%Y").replace("MM", "%m").replace("dd", "%d")
    return f"'{replace(periods.parse(found['day']), format=spelling)}'"
