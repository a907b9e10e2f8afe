"""Reads a shell script without running it, to find the SQL that it would send.

scanner, words   text -> a Program, whose statements tree-sitter parses
interpreter      follows one path through it; open dates and unknown values are `symbols`
paths            follows it again for each condition that cannot be decided
arguments        finds which argument is the date, and which values the script dispatches on
assembly         merges the paths; a call that only some of them make gets a `doubt`
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from lineage import periods
from lineage.files import Files, passwords
from lineage.messages import InputError
from lineage.model import Finding
from lineage.readers.interface import ReaderInput, ReaderOutput, Script
from lineage.readers.shell.arguments import find_usage, texts_sent, unknown_arguments
from lineage.readers.shell.assembly import assemble
from lineage.readers.shell.limits import LimitError
from lineage.readers.shell.paths import explore
from lineage.readers.shell.state import ShellReading
from lineage.readers.sql_files import is_sql
from lineage.sql import unknowns


def read(given: ReaderInput) -> ReaderOutput:
    """Reads each script with the arguments that it seems to expect."""
    files, found = given.files, ReaderOutput()
    for path in given.counted(
        [path for path in files if _is_script(path, files) and not is_sql(path, files)]
    ):
        if files.read_or_report(path, found.findings):
            found.scripts[path] = read_script(path, files, given.variables)
    return found


def read_script(
    path: str, files: Files, variables: Mapping[str, str], arguments: Sequence[str] | None = None
) -> Script:
    """`variables` is the script's environment. With no `arguments`, they are worked out from the script.

    Both may hold date placeholders.
    """
    try:
        return _read(ShellReading(files), path, variables, arguments)
    except InputError as error:
        return Script(findings=[Finding("unreadable", "warning", path, 1, error.message)])
    except LimitError as error:
        return Script(findings=[Finding("shell_limit", "warning", path, 1, error.message)])


def _is_script(path: str, files: Files) -> bool:
    if suffix := PurePosixPath(path).suffix.lower():
        return suffix in (".sh", ".bash")
    first_line = files.read_or_report(path, []).partition("\n")[0]
    return first_line.startswith("#!") and any(word.endswith(("/sh", "bash")) for word in first_line.split())


def _read(
    reading: ShellReading, path: str, variables: Mapping[str, str], arguments: Sequence[str] | None
) -> Script:
    symbols = reading.symbols
    environment = {
        name: symbols.unknown(name, "secret") if passwords.names_secret(name) else symbols.read(value)
        for name, value in variables.items()
    }
    first = unknown_arguments(symbols) if arguments is None else [symbols.read(each) for each in arguments]
    probes = explore(reading, path, environment, first)
    is_fixed = not (arguments or reading.asks_for_arguments or symbols.has_dates or probes[0].guesses)
    if is_fixed or not reading.leads:  # reading it again with arguments would add nothing
        return assemble(reading, path, [((), probes)])
    usage = find_usage(reading, probes)
    reading.probing = False

    def follow(argument_lists: list[list[str]]) -> Script:
        reading.effort = 0
        return assemble(
            reading, path, [(each, explore(reading, path, environment, each)) for each in argument_lists]
        )

    if arguments is not None:
        return follow([first])
    script = follow(usage.argument_lists(symbols.digits(usage.day)))
    if usage.date and not script.calls and usage.day.format == periods.ISO:  # it may check the date's length
        usage = replace(usage, day=periods.OpenDate(format=periods.COMPACT))
        compact = follow(usage.argument_lists(symbols.digits(usage.day)))
        script = compact if compact.calls else script
    if usage.date and _loads_the_day_before(script):
        reading.today = 1
        script = follow(usage.argument_lists(symbols.digits(usage.day.shifted(1))))
    if usage.date and _unknowns(script):
        # Some scripts set all their variables only when the date is left out, as it is every day.
        undated = follow(usage.argument_lists(""))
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


def _open_dates(script: Script) -> set[periods.OpenDate]:
    return {periods.parse(placeholder) for placeholder in periods.PLACEHOLDER.findall(_text(script))}


def _loads_the_day_before(script: Script) -> bool:
    """Whether the argument is the day on which the script runs, and not the day that it loads."""
    writes_it = re.search(r"(?i:partition)\s*\([^()]{0,200}\$\{date-1d[:}]", _text(script))
    return bool(writes_it) and all(day.days != 0 for day in _open_dates(script))
