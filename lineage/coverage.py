"""Which files load tables, and which of those were read in full.

Whether a file loads is judged from its text alone, so that one which no reader understood is still counted.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import PurePosixPath

from lineage import cache
from lineage.files import CODE, Files
from lineage.messages import InputError, Message
from lineage.model import Coverage, Finding, Repository
from lineage.readers.sql_files import SQL_SUFFIXES
from lineage.sql.actions import Action
from lineage.sql.other_databases import hive_statements
from lineage.sql.source import Source
from lineage.sql.split import split, without_comments

# The findings that leave a file's lineage incomplete. A file counts under the first that it has.
CAUSES = {
    "read_failed": Message("Tierline failed on it"),
    "unreadable_file": Message("The file cannot be read"),
    "unreadable": Message("A file that it uses cannot be read"),
    "python_syntax": Message("Its Python does not parse"),
    "shell_syntax": Message("Its shell does not parse"),
    "shell_limit": Message("It is past a limit"),
    "parse_error": Message("Its SQL does not parse"),
    "missing_file": Message("A SQL file is missing"),
    "unresolved": Message("A variable is not known"),
    "shell_unread": Message("Some of its SQL cannot be found"),
    "transfer_unread": Message("The tables of a copy are not known"),
    "dbt_unread": Message("A dbt model has no SQL that can be read"),
    "dataframe_unread": Message("DataFrame code computes its columns"),
    "spark_job": Message("What a Spark program does is not known"),
    "not_read": Message("No reader reaches its load"),
    "column_count": Message("The number of values is wrong"),
    "unknown_column": Message("A column is not known"),
    "ambiguous_column": Message("A column is ambiguous"),
    "missing_ddl": Message("A table has no DDL"),
}
_NOT_CODE = re.compile(
    r"\.(?:md|markdown|rst|adoc|tex|html?|rtf|pdf|docx?|svg|drawio|pot?|log|out|csv|tsv|diff|patch|css|map|min\.js)$"
    r"|(?:^|/)(?:readme|changelog|changes|news|todo|notes?)(?:\.\w+)?$|(?:^|/)(?:src/test|\.ipynb_checkpoints)/"
    r"|(?:^|/)(?:target/(?:run/|compiled/|\w+\.json$)|dbt_packages/|manifest\.json$)",  # dbt's output
    re.I,
)
_COMMENT = re.compile(
    r"^[ \t]*+(?:#|--(?![a-z])|--\w+\s+(?:into|overwrite|table|data)\b|//).*|[ \t](?:#|--|//)[ \t].*"
    r"|(?<![\w/*'\"])/\*(?s:.*?)(?:\*/|\Z)|<!--(?s:.*?)(?:-->|\Z)",
    re.I | re.M,
)
# Every match of `_LOAD` has one of these. Most files have none, which is quick to see.
_CLUES = [
    re.compile(clue)
    for clue in (
        r"insert\s+[io]",
        "inpath",
        r"table\s+\S+\s+(?:as|add|stored|not|row|using|partitioned)\b",
        "msck",
        r"merge\s",
        "hdfswriter",
        "sqoop",
        "hcatstorer",
        "saveastable",
    )
]
_CLUES += map(re.compile, (r"\.insertinto", r"\.writeto"))
_LOAD = re.compile(
    # Only Hive and Spark say these.
    r"\b(?P<hive>insert\s+overwrite\s+(?:table\s+\S|[\w.`${}]+\s+(?:partition|select))"
    r"|insert\s+into\s+(?:table\s+(?![(v])\S|\S+\s+partition\s*\()|load\s+data\s+(?:local\s+)?inpath"
    r"|msck\s+repair\s+table\s+\S|alter\s+table\s+\S+\s+add\s+(?:if\s+not\s+exists\s+)?partition\s*\(\s*\S+\s*=)"
    r"|\b(?P<sql>insert\s+into\s+[^\s(]+\s*(?:\([^()]{0,5000}\)\s*)?\(?\s*(?:select|with)\b"
    r"|insert\s+into\s+[\w.]*[\"']\s*\+[^;]{0,300}?\bselect\b"  # a program puts in the table's name
    r"|create\s+table\s+(?:if\s+not\s+exists\s+)?\S+\s+(?:(?:stored|row|using|partitioned)\s[^;]{0,300}?)?"
    r"\bas\s+\(?\s*(?:select|with)\b"
    r"|merge\s+into\s+\S+\s[^;]{0,100}?\busing\b)"
    r"|(?P<program>\.(?:insertinto|saveastable|writeto(?=\(\s*[sf]?[\"']))\s*\(|\"hdfswriter\""
    r"|\bhcatstorer\s*\(|\bsaveastable\(\s*\w+\s*,"  # Pig and SparkR
    r"|\bsqoop(?:[\s-]+job\s[^\n]{0,200}?)?[\s-]+import(?:-all-tables)?[\s\\]+-)"
)
_DBT_MODEL = re.compile(r"\{\{-?\s*(?:config|ref|source)\s*\(")
_WAREHOUSE = re.compile(r"hive|spark|beeline|impala")
_OTHER_DATABASE = re.compile(r"mysql|postgres|psql|oracle|sqlite|clickhouse|flink|sqlserver|doris|bigquery")


def label(cause: str) -> Message:
    return CAUSES.get(cause) or Message("Part of it cannot be followed")


def summary(coverage: Coverage) -> Message:
    return Message(
        "Files that load tables: {files}. Read in full: {read}.",
        files=coverage.files,
        read=coverage.read_in_full,
    )


def as_lines(coverage: Coverage, translate: Callable[[str], str]) -> Iterator[str]:
    yield summary(coverage).say(translate)
    for cause, paths in coverage.causes.items():
        yield f"  {label(cause).say(translate)} [{cause}]: {len(paths)}"
        yield from (f"    {path}" for path in paths)


def measure(files: Files, actions: list[Action], repository: Repository) -> Coverage:
    """Also adds a finding for each file with a load that nothing has read, if no other finding says why."""
    lines = _lines_read(actions)
    loading = {action.place[0] for action in actions if action.loads}
    reached = {*lines, *(edge.file for edge in repository.edges), *(job.file for job in repository.jobs)}
    reached.update(transfer.file for transfer in repository.imports)
    reached.update(path for job in repository.jobs if job.imports for path in job.files)
    causes: dict[str, set[str]] = defaultdict(set)
    for finding in repository.findings:
        if finding.code in CAUSES or finding.code.endswith(("_unread", "_syntax", "_limit")):
            causes[finding.file].add(finding.code)
    ranks = {code: rank for rank, code in enumerate(CAUSES)}
    unread = ranks["not_read"]
    found = cache.each(_all_loads, files, [(path,) for path in files], files)
    for path, loads in zip(files, found, strict=True):
        if loads or ("unreadable_file" in causes[path] and path.lower().endswith(CODE)):
            loading.add(path)
        missed = [
            line
            for line, is_sql in loads
            if (line not in lines.get(path, ()) if is_sql else path not in reached)
        ]
        if missed and all(ranks.get(code, 0) > unread for code in causes[path]):
            message = Message(
                "This seems to load a table, but Tierline does not read this kind of file, or found nothing "
                "that runs this line. Its lineage is missing: add its caller, or add its edges by hand."
            )
            repository.findings.append(Finding("not_read", "info", path, missed[0], message))
            causes[path].add("not_read")
    rest: dict[str, list[str]] = defaultdict(list)
    for path in sorted(each for each in loading if causes[each]):
        rest[min(causes[path], key=lambda code: (ranks.get(code, unread - 0.5), code))].append(path)
    ordered = dict(sorted(rest.items(), key=lambda each: (-len(each[1]), each[0])))
    return Coverage(len(loading), len(loading) - sum(map(len, rest.values())), ordered)


def _lines_read(actions: Iterable[Action]) -> dict[str, set[int]]:
    lines: dict[str, set[int]] = defaultdict(set)
    for source in (action.source for action in actions):
        ends = pairwise([*(origin.offset for origin in source.origins), len(source.text)])
        for (_, file, line), (start, end) in zip(source.origins, ends, strict=True):
            lines[file].update(range(line, line + source.text.count("\n", start, end) + 1))
    return lines


def _all_loads(files: Files, path: str) -> list[tuple[int, bool]]:
    return list(_loads(path, files))


def _loads(path: str, files: Files) -> Iterator[tuple[int, bool]]:
    """The line of each thing that looks like a load, and whether it is SQL that is written out there."""
    text = _text(path, files)
    lower, suffix = text.lower(), PurePosixPath(path).suffix.lower()
    if suffix == ".sql" and "models" in path.split("/") and _DBT_MODEL.search(lower):
        yield 1, False
        return
    if not any(clue.search(lower) for clue in _CLUES):
        return
    if suffix in SQL_SUFFIXES:
        for statement in hive_statements(split(Source.at(text, path)), path):
            if found := _LOAD.search(without_comments(statement.text).lower()):
                yield statement.locate(found.start())[1], True
        return
    code = re.sub(r"\\[nrt]", "  ", _COMMENT.sub(_blank, lower))
    for_warehouse = _WAREHOUSE.search(code) and not _OTHER_DATABASE.search(f"{path.lower()} {code}")
    line, at = 1, 0
    for found in _LOAD.finditer(code):
        line, at = line + code.count("\n", at, found.start()), found.start()
        if for_warehouse or not found["sql"]:
            # In JSON, a reader may place all of a text at the line where its task begins.
            yield 1 if suffix == ".ipynb" else line, not found["program"] and suffix != ".json"


def _text(path: str, files: Files) -> str:
    """Empty for documents, data and binary files. Of a notebook, only the code."""
    with suppress(InputError, ValueError, LookupError, TypeError, RecursionError):
        head = b"" if _NOT_CODE.search(path) else files.head(path, 512)
        if not head or (b"\0" in head and not head.startswith((b"\xff\xfe", b"\xfe\xff"))):
            return ""
        text = files.read(path)
        if not path.lower().endswith(".ipynb"):
            return text
        cells = json.loads(text)["cells"]
        return "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    return ""


def _blank(comment: re.Match[str]) -> str:
    return re.sub(r".", " ", comment[0])
