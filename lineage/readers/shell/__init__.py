"""Reads a shell script without running it, to find the SQL that it would send.

scanner, words   text -> a Program, whose statements tree-sitter parses
interpreter      follows one path through it; open dates and unknown values are `symbols`
paths            follows it again for each condition that cannot be decided
arguments        finds which argument is the date, and which values the script dispatches on
printed_sql      takes the output of a script that prints its SQL for a call
assembly         merges the paths; a call that only some of them make gets a `doubt`
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from lineage import cache, periods
from lineage.files import Files, passwords
from lineage.messages import InputError
from lineage.model import Finding, Period
from lineage.readers.interface import ReaderInput, ReaderOutput, Script
from lineage.readers.shell import printed_sql
from lineage.readers.shell.arguments import find_usage, named_arguments, texts_sent, unknown_arguments
from lineage.readers.shell.assembly import Launch, assemble, assemble_with_launches
from lineage.readers.shell.limits import LimitError
from lineage.readers.shell.paths import Run, explore, run_script
from lineage.readers.shell.reading import ShellReading
from lineage.readers.shell.templates import with_symbols
from lineage.readers.sql_files import is_sql
from lineage.sql import unknowns
from lineage.sql.source import Call, Source
from lineage.sql.variables import Variables
from lineage.triggers import Trigger

__all__ = ["Launch", "environment_of", "read", "read_command_line", "read_script"]

# A partition whose hour is not fixed, or that depends on the time of day.
_HOUR_FOLDER = re.compile(rf"/(?:{periods.KEY_NAMES['hour']})=\$\{{", re.IGNORECASE)
_HOUR_PARTITION = re.compile(
    r"\b(?:into|overwrite|add)\s[^;()]{0,300}?\bpartition\s*\([^()]{0,300}?"
    rf"(?:\b{periods.KEY_NAMES['hour']}`?\s*=\s*['\"]?[^,'\"()]{{0,20}}\$\{{"
    r"|\$\{unknown:time\})",
    re.IGNORECASE,
)
_HOUR_KEY = re.compile(r"(?i:partition)\s*\([^()]{0,300}%-?H")


def read(given: ReaderInput) -> ReaderOutput:
    """Reads each script with the arguments that it seems to expect."""
    files, found = given.files, ReaderOutput()
    listed = [path for path in files if _is_script(path, files) and not is_sql(path, files)]
    texts = {path: text for path in listed if (text := files.read_or_report(path, found.findings))}
    tasks = [(path, dict(given.variables), None, None) for path in texts]
    for path, script in zip(
        given.counted(list(texts)), cache.each(_script, files, tasks, texts), strict=True
    ):
        found.scripts[path] = script
        if not (script.calls or script.commands) and printed_sql.LOAD.search(texts[path]):
            printing = _read_safely(ShellReading(files), path, given.variables, None, printed_sql.run)
            if printing.calls:  # with no invocation, since running the script would load nothing
                found.scripts[path] = replace(printing, invocations=[])
    return found


def read_script(
    path: str,
    files: Files,
    variables: Mapping[str, str],
    arguments: Sequence[str] | None = None,
    trigger: Trigger | None = None,
) -> Script:
    """`variables` is the script's environment. With no `arguments`, they are worked out from the script.

    Both may hold date placeholders. With no `trigger`, a script that writes one hour's partition is hourly.
    """
    return cache.call(_script, files, path, dict(variables), arguments, trigger)


def _script(
    files: Files,
    path: str,
    variables: Mapping[str, str],
    arguments: Sequence[str] | None,
    trigger: Trigger | None,
) -> Script:
    script = _read_safely(ShellReading(files, trigger), path, variables, arguments)
    copies = (each for each in script.commands if any(map(_HOUR_FOLDER.search, each.words)))
    if not (trigger or script.calls) and (copy := next(copies, None)):
        trigger = Trigger("", copy.file, copy.line, Period.HOUR)
        return _read_safely(ShellReading(files, trigger), path, variables, arguments)
    if trigger or not (hourly := [call for call in script.calls if _HOUR_PARTITION.search(_filled(call))]):
        return script
    trigger = Trigger("", hourly[0].file, hourly[0].line, Period.HOUR)
    return _with_hourly_arms(script, _read_safely(ShellReading(files, trigger), path, variables, arguments))


def read_command_line(
    command: str | Source,
    file: str,
    line: int,
    files: Files,
    variables: Mapping[str, str],
    trigger: Trigger | None,
) -> tuple[Script, list[Launch]]:
    """What a scheduler's shell command does itself, and the repository's scripts that it starts.

    A `Source` has its placeholders in full, as `${date}` there is the shell's, and may have unknown values.
    """
    reading = ShellReading(files, trigger, follows_scripts=False, leads=True, probing=False, today=1)
    try:
        if isinstance(command, str):
            reading.texts[file] = Source.at(reading.symbols.read(command), file, line)
        else:
            reading.texts[file] = with_symbols(command, reading.symbols)
        paths = explore(reading, file, environment_of(reading, variables), [])
        return assemble_with_launches(reading, file, [((), paths)])
    except LimitError as error:
        return Script(findings=[Finding("shell_limit", "warning", file, line, error.message)]), []


def _filled(call: Call) -> str:
    return Variables(call.variables, {}).fill(call.sql).text


def _with_hourly_arms(daily: Script, hourly: Script) -> Script:
    """The hourly reading, except for the arms of a `case` that take no hour."""

    def arm(arguments: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(re.sub(r"(?:--\S+ )?\S*\$\{\S*", "", " ".join(arguments)).split())

    arms = {arm(call.arguments) for call in hourly.calls if _HOUR_KEY.search(_filled(call))}
    if not arms:
        return daily
    return replace(
        hourly,
        calls=[c for c in hourly.calls if arm(c.arguments) in arms]
        + [c for c in daily.calls if arm(c.arguments) not in arms],
        invocations=[each for each in hourly.invocations if arm(each.arguments) in arms]
        + [each for each in daily.invocations if arm(each.arguments) not in arms],
        commands=[c for c in hourly.commands if arm(c.arguments) in arms]
        + [c for c in daily.commands if arm(c.arguments) not in arms],
    )


def environment_of(reading: ShellReading, variables: Mapping[str, str]) -> dict[str, str]:
    symbols = reading.symbols
    return {
        name: symbols.unknown(name, "secret") if passwords.names_secret(name) else symbols.read(value)
        for name, value in variables.items()
    }


def _read_safely(
    reading: ShellReading,
    path: str,
    variables: Mapping[str, str],
    arguments: Sequence[str] | None,
    run: Run = run_script,
) -> Script:
    try:
        return _read(reading, path, variables, arguments, run)
    except InputError as error:
        return Script(findings=[Finding("unreadable", "warning", path, 1, error.message)])
    except LimitError as error:
        return Script(findings=[Finding("shell_limit", "warning", path, 1, error.message)])


def _is_script(path: str, files: Files) -> bool:
    if suffix := PurePosixPath(path).suffix.lower():
        return suffix in (".sh", ".bash")
    first_line = files.text(path).partition("\n")[0]
    return first_line.startswith("#!") and any(word.endswith(("/sh", "bash")) for word in first_line.split())


def _read(
    reading: ShellReading, path: str, variables: Mapping[str, str], arguments: Sequence[str] | None, run: Run
) -> Script:
    symbols, environment = reading.symbols, environment_of(reading, variables)
    first = unknown_arguments(symbols) if arguments is None else [symbols.read(each) for each in arguments]
    probes = explore(reading, path, environment, first, run)
    is_fixed = not (arguments or reading.asks_for_arguments or symbols.has_dates or probes[0].guesses)
    if is_fixed or not reading.leads:  # reading it again with arguments would add nothing
        return assemble(reading, path, [((), probes)])
    usage = find_usage(reading, probes)
    reading.probing = False

    def follow(argument_lists: list[list[str]]) -> Script:
        reading.effort = 0
        given = {
            symbols.unknown(name, "argument"): value
            for name, value in environment.items()
            if name.startswith("argument")
        }
        argument_lists = [[given.get(argument, argument) for argument in each] for each in argument_lists]
        return assemble(
            reading, path, [(each, explore(reading, path, environment, each, run)) for each in argument_lists]
        )

    def with_date(day: periods.OpenDate) -> Script:
        return follow(usage.argument_lists(symbols.digits(day), symbols.digits(replace(day, format="%H"))))

    if arguments is not None:
        return follow([first])
    script = with_date(usage.day)
    for named in named_arguments(reading) if _troubles(script) else ():
        script = min(script, follow([named]), key=_troubles)
    if usage.date and not script.calls and usage.day.format == periods.ISO:  # it may check the date's length
        usage = replace(usage, day=periods.OpenDate(format=periods.COMPACT))
        compact = with_date(usage.day)
        script = compact if compact.calls else script
    if usage.date and not reading.hourly and (_loads_the_day_before(script) or _loads_last_month(script)):
        reading.today = 1
        script = with_date(usage.day.shifted(1))
    if usage.date and _unknowns(script):
        # Some scripts set all their variables only when the date is left out, as it is every day.
        undated = follow(usage.argument_lists("", ""))
        if (
            _open_dates(undated)
            and len(undated.calls) >= len(script.calls)
            and _unknowns(undated) < _unknowns(script)
        ):
            return undated
    if not script.calls and texts_sent(probes):
        # The script rejected those arguments. Use the first reading, which still gives lineage.
        return assemble(reading, path, [((), probes)])
    return script


def _text(script: Script) -> str:
    return " ".join(text for call in script.calls for text in (call.sql.text, *call.variables.values()))


def _unknowns(script: Script) -> int:
    return len(unknowns.names_in(_text(script)))


def _troubles(script: Script) -> float:
    """How much stands in the way of running its calls."""
    return _unknowns(script) + sum(bool(call.doubt) for call in script.calls) if script.calls else math.inf


def _loads_last_month(script: Script) -> bool:
    """Whether a script that runs on the 1st counts a month back, so that it expects that day as its date."""
    firsts = all(call.trigger and call.trigger.ends_month for call in script.calls)
    days = _open_dates(script)
    return firsts and bool(days) and all({"-1m", "-1d"} & set(day.steps) for day in days)


def _open_dates(script: Script) -> set[periods.OpenDate]:
    return {periods.parse(placeholder) for placeholder in periods.PLACEHOLDER.findall(_text(script))}


def _loads_the_day_before(script: Script) -> bool:
    """Whether the argument is the day on which the script runs, and not the day that it loads."""
    writes_it = re.search(r"(?i:partition)\s*\([^()]{0,200}\$\{date-1d[:}]", _text(script))
    return bool(writes_it) and all(day.days != 0 for day in _open_dates(script))
