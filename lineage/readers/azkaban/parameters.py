"""A node's command lines, with each `${name}` filled in from its value, or else by what its name suggests."""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import count, takewhile

from lineage import periods
from lineage.files import passwords
from lineage.readers.azkaban.flows import Setting, Settings, Task
from lineage.sql import unknowns

PARAMETER = re.compile(r"\$\{([\w.-]+)\}")

_DAY_BEFORE = re.compile(r"pre[_.]?(?:date|dt|day)|yesterday", re.I)
_THE_DATE = re.compile(
    rf"(?:(?:do|biz|run|cur|etl|data)[_.]?)?(?:date|dt|day)|pt|ds|{_DAY_BEFORE.pattern}", re.I
)
_DEFAULT = re.compile(r"\d{4}-?\d\d-?\d\d|yyyy-?MM-?dd|")  # a default that each run overrides
_STEP = re.compile(r"\.(?:(plus|minus)(Day|Week)s\((\d{1,4})\))")
# Azkaban evaluates `$(…)` as JEXL, in which Joda's DateTime is the way to get a date.
_CLOCK = re.compile(
    rf"""\$\(\s*new\(["']org\.joda\.time\.(?:DateTime|LocalDate)["']\)(?P<steps>(?:{_STEP.pattern})*)"""
    r"""\.toString\(["'](?P<format>(?:yyyy|MM|dd|[-/_])+)["']\)\s*\)"""
    r"|\$\{azkaban\.flow\.start\.year\}(?P<gap>[-/]?)\$\{azkaban\.flow\.start\.month\}(?P=gap)"
    r"\$\{azkaban\.flow\.start\.day\}"
)

MAX_LENGTH = 100_000  # of a command
MAX_PARAMETERS = 1_000  # filled into one command


class Parameters:
    def __init__(self, tasks: list[Task], variables: Mapping[str, str]) -> None:
        self.variables = variables
        self.used: dict[str, set[str]] = defaultdict(set)  # the date-like names in each flow
        offsets: set[int | None] = set()
        for task in tasks:
            for setting in task.settings.values():
                offsets.update(_clock(found).days for found in _CLOCK.finditer(setting.value))
                self.used[task.node.flow].update(
                    filter(_THE_DATE.fullmatch, PARAMETER.findall(setting.value))
                )
        # A job's date is the day before it runs, except in a project that only ever takes today.
        self.today = 0 if 0 in offsets and -1 not in offsets else 1

    def with_dates(self, text: str) -> str:
        return _CLOCK.sub(lambda found: _in_full(_clock(found).shifted(self.today)), text)

    def value(self, name: str, task: Task, command: str) -> str:
        """What `${name}` becomes in one of the task's commands."""
        if passwords.names_secret(name):
            return passwords.MASK
        if name in self.variables:
            return periods.PLACEHOLDER.sub(
                lambda found: _in_full(periods.parse(found[0])), self.variables[name]
            )
        value = _written(name, task.settings)
        if self._is_open(name, task.settings):
            if not self._is_the_date(name, task, PARAMETER.findall(command)):
                return unknowns.marker(name)
            return _in_full(periods.OpenDate(format=periods.COMPACT if len(value) == 8 else periods.ISO))
        value = self.with_dates(value)
        return value if name in task.settings and not re.search(r"\$\(|`", value) else unknowns.marker(name)

    def _is_open(self, name: str, settings: Settings) -> bool:
        is_date = _THE_DATE.fullmatch(name) and name not in self.variables
        return bool(is_date and _DEFAULT.fullmatch(_written(name, settings)))

    def _is_the_date(self, name: str, task: Task, beside: Collection[str]) -> bool:
        """Whether the parameter is the job's date.

        Next to another date parameter, it is only if they have the same default, or if the other is the day
        before, as `pre_dt` is.
        """
        if _DAY_BEFORE.fullmatch(name):
            rivals = self.used[task.node.flow]
        else:
            rivals = {n for n in beside if self._is_open(n, task.settings) and not _DAY_BEFORE.fullmatch(n)}
        own = _written(name, task.settings).replace("-", "")
        return all(
            own.isdigit() and own == _written(n, task.settings).replace("-", "") for n in rivals - {name}
        )


def is_given_at_start(name: str, settings: Settings) -> bool:
    """Whether the files leave the parameter to whoever starts the flow, and it is not a second date."""
    return name not in settings and not _THE_DATE.fullmatch(name)


def _in_full(date: periods.OpenDate) -> str:
    """The placeholder with its format written out, so that it is not taken for a parameter `${date}`."""
    return f"${{date{''.join(date.steps)}:{date.format}}}"


def _written(name: str, settings: Settings) -> str:
    return settings[name].value if name in settings else ""


def _clock(found: re.Match[str]) -> periods.OpenDate:
    """The date, in days from the day on which the flow runs."""
    days = sum(
        int(count) * (7 if unit == "Week" else 1) * (1 if sign == "plus" else -1)
        for sign, unit, count in _STEP.findall(found["steps"] or "")
    )
    spelling = found["format"] or found["gap"].join(["yyyy", "MM", "dd"])
    spelling = spelling.replace("yyyy", "%Y").replace("MM", "%m").replace("dd", "%d")
    return periods.OpenDate(format=spelling).shifted(days)


def command_lines(task: Task, parameters: Parameters) -> Iterator[tuple[list[str], int]]:
    """The words and the line of `command`, `command.1` and so on, or of a Hive job's script."""
    settings = task.settings
    numbered = takewhile(settings.__contains__, (f"command.{number}" for number in count(1)))
    written = [settings[key] for key in ("command", *numbered) if key in settings]
    if script := settings.get("hive.script"):
        written.append(Setting(f"hive -f {script.value}", script.line))
    for command in written:
        try:
            yield shlex.split(passwords.mask(_filled(command.value, task, parameters))), command.line
        except ValueError:  # a quote that is never closed
            continue


def _filled(written: str, task: Task, parameters: Parameters) -> str:
    command = parameters.with_dates(written)
    for _ in range(MAX_PARAMETERS):
        if len(command) > MAX_LENGTH:
            break
        if not (found := PARAMETER.search(command)):
            return periods.PLACEHOLDER.sub(lambda date: str(periods.parse(date[0])), command)
        value = parameters.value(found[1], task, written)
        command = command[: found.start()] + value + command[found.end() :]
    return ""  # the parameters refer to each other without end, which Azkaban refuses too
