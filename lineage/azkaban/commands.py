"""The command lines of a node, with its parameters filled in."""

import shlex
from collections.abc import Iterator
from itertools import count, takewhile

from lineage import dates, passwords
from lineage.azkaban.flows import Setting, Task
from lineage.azkaban.parameters import PARAMETER, Parameters

MAX_LENGTH = 100_000  # of a command
MAX_PARAMETERS = 1_000  # filled into one command


def commands(task: Task, parameters: Parameters) -> Iterator[tuple[list[str], int]]:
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
            return dates.PATTERN.sub(lambda date: str(dates.parse(date[0])), command)
        value = parameters.value(found[1], task, written)
        command = command[: found.start()] + value + command[found.end() :]
    return ""  # the parameters refer to each other without end, which Azkaban refuses too
