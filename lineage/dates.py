"""The business date, left open inside text, and the marker for a value that cannot be known.

${date}               2024-03-31
${date:%Y%m%d}        20240331     any strftime format
${date-7d}            2024-03-24   d, m and y shift by days, months and years
${date-1m}            2024-03-02   as in GNU date, "February 31" spills into March
${date.day1-1d}       2024-02-29   steps apply from the left; .day and .month set that field
${unknown:NAME}                    stays as it is; text that holds one must not be run
"""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache

ISO = "%Y-%m-%d"
COMPACT = "%Y%m%d"
DATE = "${date}"

_STEP = re.compile(r"[+-]\d{1,5}[dmy]|\.(?:day|month)\d{1,2}")
# It has no groups, so `findall` gives whole placeholders and it can stand inside a larger pattern.
PATTERN = re.compile(rf"\$\{{date(?:{_STEP.pattern})*(?::[^{{}}'\"`;\s]+)?\}}")
UNKNOWN = re.compile(r"\$\{unknown:([^{}]*)\}")


@dataclass(frozen=True, slots=True)
class OpenDate:
    """A date derived from the business date. `str` gives its placeholder."""

    steps: tuple[str, ...] = ()
    format: str = ISO

    @property
    def days(self) -> int | None:
        """The offset from the business date, or None if it depends on the calendar."""
        if all(step.endswith("d") for step in self.steps):
            return sum(int(step[:-1]) for step in self.steps)
        return None

    def shifted(self, days: int = 0, months: int = 0) -> "OpenDate":
        steps = list(self.steps)
        if months:
            steps.append(f"{months:+}m" if months % 12 else f"{months // 12:+}y")
        if steps and steps[-1].endswith("d"):
            days += int(steps.pop()[:-1])
        if days:
            steps.append(f"{days:+}d")
        return OpenDate(tuple(steps), self.format)

    def day(self, business_date: date) -> date:
        for step in self.steps:
            business_date = _take(step, business_date)
        return business_date

    def on(self, business_date: date) -> str:
        return self.day(business_date).strftime(self.format)

    def __str__(self) -> str:
        return "${date" + "".join(self.steps) + ("" if self.format == ISO else f":{self.format}") + "}"


@lru_cache(maxsize=1000)
def parse(placeholder: str) -> OpenDate:
    if not PATTERN.fullmatch(placeholder):
        raise ValueError(f"Not a date placeholder: {placeholder}")
    steps, _, date_format = placeholder[len("${date") : -1].partition(":")
    return OpenDate(tuple(_STEP.findall(steps)), date_format or ISO)


def render(text: str, business_date: date) -> str:
    return PATTERN.sub(lambda found: parse(found[0]).on(business_date), text)


def escape(text: str) -> str:
    """Respell a Hive variable that is called `date` in the user's own text. To Hive, both are the same."""
    return PATTERN.sub(lambda found: "${hivevar:" + found[0][2:], text)


def unknown(name: str) -> str:
    """The marker for a value that cannot be known."""
    return "${unknown:" + re.sub(r"[^\w.-]+", "_", name) + "}"


def unknowns(text: str) -> list[str]:
    """The names of the unknown values in the text, each once."""
    return list(dict.fromkeys(UNKNOWN.findall(text)))


def _take(step: str, start: date) -> date:
    month, day = start.month, start.day
    if step.startswith(".day"):
        day = int(step.removeprefix(".day"))
    elif step.startswith(".month"):
        month = int(step.removeprefix(".month"))
    elif step.endswith("d"):
        day += int(step[:-1])
    else:
        month += int(step[:-1]) * (12 if step.endswith("y") else 1)
    years, month = divmod(month - 1, 12)
    return date(start.year + years, month + 1, 1) + timedelta(days=day - 1)
