"""A node's command lines, with each `${name}` filled in from its value, or else by what its name suggests."""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import count, takewhile

from lineage import periods
from lineage.files import passwords
from lineage.readers.azkaban.flows import Settings, Task
from lineage.readers.properties import Setting
from lineage.sql import unknowns
from lineage.triggers import Trigger

PARAMETER = re.compile(r"\$\{([\w.-]+)\}")

_DAY_BEFORE = re.compile(r"pre[_.]?(?:date|dt|day)|yesterday", re.I)
_THE_DATE = re.compile(
    rf"(?:(?:do|biz|run|cur|etl|data)[_.]?)?(?:date|dt|day)|pt|ds|{_DAY_BEFORE.pattern}", re.I
)
_DEFAULT = re.compile(r"\d{4}-?\d\d-?\d\d|yyyy-?MM-?dd|")  # a default that each run overrides
_STEP = re.compile(r"\.(?:(plus|minus)(Hour|Day|Week|Month)s\((\d{1,4})\))")
_HOURS_IN = {"Hour": 1, "Day": 24, "Week": 168}
_FIELDS = {"yyyy": "%Y", "MM": "%m", "dd": "%d", "HH": "%H"}
_START = {"year": "%Y", "month": "%m", "day": "%d", "hour": "%H"}
_START_FIELD = rf"\$\{{azkaban\.flow\.start\.({'|'.join(_START)})\}}"
# Azkaban evaluates `$(…)` as JEXL, in which Joda's DateTime is the way to get a date.
_CLOCK = re.compile(
    rf"""\$\(\s*new\(["']org\.joda\.time\.(?:DateTime|LocalDate)["']\)(?P<steps>(?:{_STEP.pattern})*)"""
    r"""\.toString\(["'](?P<format>(?:yyyy|MM|dd|HH|[-/_])+)["']\)\s*\)"""
    rf"|{_START_FIELD}(?:[-/]?{_START_FIELD})*"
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
                dates = (_clock(found, periods.OpenDate()) for found in _CLOCK.finditer(setting.value))
                offsets.update(date.days for date in dates if date)
                self.used[task.node.flow].update(
                    filter(_THE_DATE.fullmatch, PARAMETER.findall(setting.value))
                )
        # A job's date is the day before it runs, except in a project that only ever takes today.
        self.today = 0 if 0 in offsets and -1 not in offsets else 1

    def with_dates(self, text: str, trigger: Trigger | None) -> str:
        now = periods.OpenDate().shifted(self.today)
        if trigger and trigger.times:
            now = trigger.now.shifted(hours=(trigger.seconds or 0) // 3600)

        def written(found: re.Match[str]) -> str:
            unscheduled_hours = "Hours" in found[0] and not (trigger and trigger.times)
            if unscheduled_hours or not (date := _clock(found, now)):
                return found[0]
            if not (trigger and trigger.hourly) and date.hours is not None and "%H" not in date.format:
                date = periods.OpenDate(format=date.format).shifted(date.hours // 24)
            return _in_full(date)

        return _CLOCK.sub(written, text)

    def value(self, name: str, task: Task, command: str, with_passwords: bool) -> str:
        """What `${name}` becomes in one of the task's commands."""
        if passwords.names_secret(name):
            real = self.variables.get(name) or _written(name, task.settings)
            return real if real and with_passwords else passwords.MASK
        if name in self.variables:
            return periods.PLACEHOLDER.sub(
                lambda found: _in_full(periods.parse(found[0])), self.variables[name]
            )
        value = _written(name, task.settings)
        if self._is_open(name, task.settings):
            if not self._is_the_date(name, task, PARAMETER.findall(command)):
                return unknowns.marker(name)
            return _in_full(periods.OpenDate(format=periods.COMPACT if len(value) == 8 else periods.ISO))
        value = self.with_dates(value, task.trigger)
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


def _clock(found: re.Match[str], now: periods.OpenDate) -> periods.OpenDate | None:
    """The date that it gives when the flow starts at `now`."""
    spelling = re.sub(_START_FIELD, lambda field: _START[field[1]], found["format"] or found[0])
    spelling = re.sub("|".join(_FIELDS), lambda field: _FIELDS[field[0]], spelling)
    steps = _STEP.findall(found["steps"] or "")
    for position, (sign, unit, written) in enumerate(steps, 1):
        count = int(written) * (1 if sign == "plus" else -1)
        if unit != "Month":
            now = now.shifted(hours=count * _HOURS_IN[unit])
        elif "%d" in spelling or position < len(steps):
            return None  # Joda stops at the end of a shorter month, and a placeholder runs on
        else:
            now = periods.OpenDate((*now.steps, ".day1")).shifted(months=count)
    return periods.OpenDate(now.steps, spelling)


def command_lines(task: Task, parameters: Parameters) -> Iterator[tuple[list[str], list[str], int]]:
    """The words and the line of `command`, `command.1` and so on, or of a Hive job's script.

    The words come twice: with their passwords masked, and as they are written.
    """
    settings = task.settings
    numbered = takewhile(settings.__contains__, (f"command.{number}" for number in count(1)))
    written = [settings[key] for key in ("command", *numbered) if key in settings]
    if script := settings.get("hive.script"):
        options = (
            f"--{space} {shlex.quote(f'{name}={value}')}"
            for space in ("hivevar", "hiveconf")
            for name, value in _under(space, settings).items()
        )
        written.append(Setting(" ".join(["hive -f", script.value, *options]), script.line))
    for command in written:
        text = _filled(command.value, task, parameters)
        real = _filled(command.value, task, parameters, with_passwords=True)
        masked = passwords.mask(text)
        # A parameter's password is filled in only where it would be recognised as one again.
        real = real if real == text or passwords.mask(real) == masked else text
        try:
            words = shlex.split(masked)
            yield words, words if real == masked else shlex.split(real), command.line
        except ValueError:  # a quote that is never closed
            continue


def environment(task: Task, parameters: Parameters) -> tuple[tuple[str, str], ...]:
    """The variables that the task's `env.*` settings give its commands."""
    return tuple(
        (name, passwords.MASK if passwords.names_secret(name) else _filled(value, task, parameters))
        for name, value in _under("env", task.settings).items()
    )


def _under(space: str, settings: Settings) -> dict[str, str]:
    return {
        key.partition(".")[2]: each.value for key, each in settings.items() if key.startswith(f"{space}.")
    }


def _filled(written: str, task: Task, parameters: Parameters, with_passwords: bool = False) -> str:
    command = parameters.with_dates(written, task.trigger)
    for _ in range(MAX_PARAMETERS):
        if len(command) > MAX_LENGTH:
            break
        if not (found := PARAMETER.search(command)):
            return periods.PLACEHOLDER.sub(lambda date: str(periods.parse(date[0])), command)
        value = parameters.value(found[1], task, written, with_passwords)
        command = command[: found.start()] + value + command[found.end() :]
    return ""  # the parameters refer to each other without end, which Azkaban refuses too
