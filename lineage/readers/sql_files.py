"""Reads the SQL files that no script runs. Each becomes one call."""

import re
from pathlib import PurePosixPath

from lineage import periods
from lineage.files import Files, passwords
from lineage.readers import time_parameters
from lineage.readers.interface import ReaderInput, ReaderOutput, Script, used_files
from lineage.readers.sql_clock import on_schedule
from lineage.sql.source import Call, Source
from lineage.triggers import Trigger

SQL_SUFFIXES = {".sql", ".hql", ".hiveql", ".hive", ".q", ".ddl"}
_MAYBE_SQL = {".sh", ".bash", ".txt", ""}  # DDL is also saved as `create.sh` or `tables.txt`

_OPENS_AS_SQL = re.compile(
    r"(?:\s|--.*+|#(?!!).*+|(?!))*+"
    r"(?:(?:create|drop)\s+(?:external\s+)?(?:table|database|view)\s|insert\s+(?:into|overwrite)\s|use\s+\w+;)",
    re.I,
)
_RULE = re.compile(r"(?<=\n\n)[*=]{5,}(?=[ \t]*\n)")  # notes put a line of *** or === between statements
# A usage note that names the client, or syntax that Hive does not have.
_FOR_SPARK = re.compile(
    r"(?=[stc/])"  # only for speed
    r"(?:\bspark\d?-sql\b|/\*\+\s*(?:repartition|coalesce)\b|\btemp(?:orary)?\s+view\b|\bcache\s+table\b)",
    re.I,
)


def read(given: ReaderInput) -> ReaderOutput:
    files, found = given.files, ReaderOutput()
    taken = used_files(given.scripts) | given.scripts.keys()
    for path in files:
        if path not in taken and is_sql(path, files) and (text := files.read_or_report(path, found.findings)):
            found.findings += passwords.findings(path, text, (start for start, _ in passwords.find(text)))
            found.scripts[path] = Script([_call(path, text, next(iter(given.triggers.get(path, ())), None))])
    return found


def is_sql(path: str, files: Files) -> bool:
    suffix = PurePosixPath(path).suffix.lower()
    if suffix in _MAYBE_SQL:
        return bool(_OPENS_AS_SQL.match(files.read_or_report(path, [])))
    return suffix in SQL_SUFFIXES


def cleaned(text: str) -> str:
    """The text of a SQL file, with its passwords masked and its own `${date}` escaped."""
    return periods.escape(passwords.mask(text))


def client_of(text: str) -> str:
    return "spark-sql" if _FOR_SPARK.search(text) else "hive"


def _call(path: str, text: str, trigger: Trigger | None) -> Call:
    trigger = trigger or time_parameters.shown_trigger(text, path)
    sql = Source.at(_RULE.sub(";", time_parameters.in_sql(cleaned(text), trigger)), path)
    sql = on_schedule(sql, trigger) if trigger else sql
    return Call(sql, path, client_of(text), file=path, line=1, standalone=True, trigger=trigger)
