"""Finds every SQL client session in a repository: those that scripts start, and SQL files on their own."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import groupby
from pathlib import PurePosixPath

from lineage import periods
from lineage.files import Files, passwords
from lineage.model import Finding
from lineage.readers.interface import Script
from lineage.readers.shell import read_script
from lineage.sql import unknowns
from lineage.sql.source import Call, Source

SQL_SUFFIXES = {".sql", ".hql", ".hiveql", ".hive", ".q", ".ddl"}
SCRIPT_SUFFIXES = {".sh", ".bash"}
MAX_SOURCED = 20  # files in one session

_SOURCE = re.compile(r"(?:^|;)[ \t]*(source[ \t]+(?P<path>[^\s;]*[./][^\s;]*))[ \t]*;", re.I | re.M)
_OPENS_AS_SQL = re.compile(
    r"(?:\s|--.*+|#(?!!).*+)*+"
    r"(?:(?:create|drop)\s+(?:external\s+)?(?:table|database|view)\s|insert\s+(?:into|overwrite)\s|use\s+\w+;)",
    re.I,
)
_RULE = re.compile(r"(?<=\n\n)[*=]{5,}(?=[ \t]*\n)")  # notes are ruled off, where a script has semicolons
# A usage note that names the client, or syntax that Hive does not have.
_FOR_SPARK = re.compile(
    r"\bspark\d?-sql\b|/\*\+\s*(?:repartition|coalesce)\b|\btemp(?:orary)?\s+view\b|\bcache\s+table\b", re.I
)


def read_scripts(
    files: Files,
    variables: Mapping[str, str],
    findings: list[Finding],
    counted: Callable[[list[str]], Iterable[str]] = iter,
) -> dict[str, Script]:
    """Each script, with the arguments that it seems to expect. `counted` shows progress."""
    scripts: dict[str, Script] = {}
    for path in counted([path for path in files if _is_script(path, files) and not _is_sql(path, files)]):
        if files.read_or_report(path, findings):
            scripts[path] = read_script(path, files, variables)
    return scripts


def find_calls(scripts: Mapping[str, Script], files: Files, findings: list[Finding]) -> list[list[Call]]:
    """One list for each way to run a script, in the order that its calls happen."""
    used = {path for name, script in scripts.items() for path in script.used - {name}}
    reached = {_identity(call) for name in scripts.keys() - used for call in scripts[name].calls}
    sequences = []
    for path, script in scripts.items():
        # A script's caller knows its arguments. Read alone, it only adds the calls that no caller reaches.
        calls = [call for call in script.calls if path not in used or _identity(call) not in reached]
        if calls or path not in used:
            findings += script.findings
        ordered = sorted(calls, key=lambda call: call.arguments)
        sequences += [list(group) for _, group in groupby(ordered, key=lambda call: call.arguments)]
    for path in files:
        if (
            path not in used
            and path not in scripts
            and _is_sql(path, files)
            and (text := files.read_or_report(path, findings))
        ):
            sequences.append([_standalone(path, text, findings)])
    sourced: set[str] = set()
    for call in (call for sequence in sequences for call in sequence):
        call.sql = _with_sourced(call.sql, files, sourced, findings)
    return [calls for calls in sequences if not (calls[0].standalone and calls[0].script in sourced)]


def _with_sourced(sql: Source, files: Files, sourced: set[str], findings: list[Finding]) -> Source:
    """The text with the file of each `source FILE;` in its place. What is not found is an unknown value."""
    for _ in range(MAX_SOURCED):
        if "source" not in sql.text.lower() or not (command := _SOURCE.search(sql.text)):
            break
        file, line = sql.locate(command.start("path"))
        path = files.find(command["path"], file)
        if path and path != file and (text := files.read_or_report(path, findings)):
            sourced.add(path)
            inner = Source.at(f"{_cleaned(text)}\n", path)
        else:
            inner = Source.at(unknowns.marker(command["path"]), file, line)
        sql = Source.join([sql.slice(0, command.start(1)), inner, sql.slice(command.end(1), len(sql.text))])
    return sql


def _cleaned(text: str) -> str:
    return periods.escape(passwords.mask(text))


def _standalone(path: str, text: str, findings: list[Finding]) -> Call:
    findings += passwords.findings(path, text, (start for start, _ in passwords.find(text)))
    client = "spark-sql" if _FOR_SPARK.search(text) else "hive"
    return Call(
        Source.at(_RULE.sub(";", _cleaned(text)), path), path, client, file=path, line=1, standalone=True
    )


def _identity(call: Call) -> tuple[str, int, str]:
    return call.file, call.line, call.sql.locate(0)[0] if call.sql.origins else ""


def _is_sql(path: str, files: Files) -> bool:
    """DDL is also saved as `create.sh` or `tables.txt`."""
    if _suffix(path) in {*SCRIPT_SUFFIXES, ".txt", ""}:
        return bool(_OPENS_AS_SQL.match(files.read_or_report(path, [])))
    return _suffix(path) in SQL_SUFFIXES


def _is_script(path: str, files: Files) -> bool:
    if _suffix(path):
        return _suffix(path) in SCRIPT_SUFFIXES
    first_line = files.read_or_report(path, []).partition("\n")[0]
    return first_line.startswith("#!") and any(word.endswith(("/sh", "bash")) for word in first_line.split())


def _suffix(path: str) -> str:
    return PurePosixPath(path).suffix.lower()
