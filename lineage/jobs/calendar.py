"""What the text of a job says of when it is meant to run: fixed dates, and weeks or months."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from lineage import dates
from lineage.partitions import OPEN_YEAR
from lineage.sql.split import QUOTED, without_comments

_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_DATE_KEY = r"(?:\w+_)?(?:dt|pt|ds|day|date|ymd)"
_FIXED = re.compile(
    rf"(?<![\d.])(?:{_YEAR}([-/._])\d\d?\1\d\d?|{_YEAR}年\d\d?月\d*|\d\d?([-/.])\d\d?\2{_YEAR}"
    rf"|{_YEAR}{_MONTH}{_DAY}(?:\d\d){{0,3}}|(?<=['\"]){_YEAR}(?:[-/]{_MONTH}(?=['\"%-])|{_MONTH}(?=['\"%])))(?!\d)"
    rf"|\b(?:\w+_)?(?:year|yr|yyyy|y|month|mon|mn|ym)`?\s*=\s*['\"]?{_YEAR}{_MONTH}?(?!\d)",
    re.I,
)
_LOWER_BOUND = re.compile(r"(?<!<)>=?\s*(?:\w+\s*\(?\s*)?['\"]?$")
_PINNED = re.compile(rf"\b{_DATE_KEY}`?\s*(?:=|in\s*\()\s*['\"]?$", re.I)
_SETUP = re.compile(r"\s*(?:set|add|use|create\s+temporary\s+function)\s", re.I)
_NOTE = re.compile(rf"\bcomment\s*(?:{QUOTED})", re.I)

_OPEN = rf"['\"]?{dates.PATTERN.pattern}['\"]?"
_ROUNDED = re.compile(
    rf"\b(?:(?:substr|substring)\s*\(\s*{_OPEN}\s*,\s*[01]\s*,\s*[467]\s*\)"
    rf"|date_format\s*\(\s*(?:add_months\s*\(\s*)?{_OPEN}(?:\s*,\s*-?\d+\s*\))?\s*,\s*['\"][^'\"d]*['\"]"
    rf"|(?:trunc|last_day|next_day|weekofyear|month|year|quarter)\s*\(\s*(?:add_months\s*\(\s*)?{_OPEN})",
    re.I,
)
_LONGER = re.compile(
    r"(?<![a-z])(?:week|month|quarter|year)(?:ly)?(?![a-z])|每[周月年]|[周月年]报|[月季年]度"
)
_DAILY = re.compile(r"(?<![a-z])(?:daily|nightly|day)(?![a-z])|每[日天]|日报")


def code_of(statements: Iterable[str]) -> str:
    """The SQL that decides the rows: no comments, settings or jars."""
    codes = (without_comments(each) for each in statements)
    return "\n".join(_NOTE.sub("", code) for code in codes if not _SETUP.match(code))


def fixed_date(code: str, loose: bool, daily_script: bool = False) -> str:
    """A written-out date that stands where the date being loaded should, if there is one.

    In a loose file that takes no date, any counts. A script may start its history at one. Beside the date
    being loaded, in a loose file or elsewhere in a `daily_script`, only one that picks a day counts.
    """
    takes_date = bool(dates.PATTERN.search(code))
    if takes_date and not loose:
        return ""
    for found in _FIXED.finditer(code):
        before, year = code[max(found.start() - 60, 0) : found.start()], re.findall(_YEAR, found[0])[0]
        if not 1970 < int(year) < OPEN_YEAR:  # these stand for "never" and "still open"
            continue
        if _PINNED.search(before) if takes_date or daily_script else loose or not _LOWER_BOUND.search(before):
            return found[0].replace("'", "").replace('"', "")
    return ""


def ignores_the_day(code: str) -> bool:
    """Whether it takes the date, but only as its week, month or year."""
    days = map(dates.parse, dates.PATTERN.findall(_ROUNDED.sub("", code)))
    return bool(dates.PATTERN.search(code)) and not any(map(_tells_the_day, days))


def longer_name(paths: Iterable[str]) -> str:
    """The file whose name says weekly, monthly or the like, unless another's says daily."""
    names = {path: PurePosixPath(path).stem.lower() for path in paths}
    if any(map(_DAILY.search, names.values())):
        return ""
    return next((path for path, name in names.items() if _LONGER.search(name)), "")


def _tells_the_day(date: dates.OpenDate) -> bool:
    spelled = re.search(r"%-?[deFDjs]", date.format)
    return bool(spelled) and not any(step.startswith(".day") for step in date.steps)
