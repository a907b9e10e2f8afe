"""DataX's command line and job files."""

import json
import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import Any

from lineage import periods
from lineage.commands.copies import (
    CopiedField,
    Copy,
    Local,
    Remote,
    bare,
    picks_a_period,
    server_of,
    system_of,
)
from lineage.commands.remote_sql import deleted_by, read_query, read_tables
from lineage.files import Files
from lineage.messages import InputError
from lineage.sql import unknowns

_HEAD_BYTES = 2048
_MAX_RANGE = 10_000
_RANGE = re.compile(r"([\w.`]+)\[(\d{1,9})-(\d{1,9})\](.*)")
_JOB = re.compile(rb'"job"\s*:\s*\{')
_PARAMETER = re.compile(rf"{unknowns.PATTERN.pattern}|\$\{{(?P<braced>\w+)\}}|\$(?P<plain>\w+)")
# DataX allows comments, bare variables and trailing commas. Strings are matched first, to skip them.
_LOOSE = re.compile(r'("(?:[^"\\]|\\.|(?!))*+")|(\$\{[^{}]*\})|//[^\n]*|,(?=\s*[\]}])', re.DOTALL)

Json = dict[str, Any]


def is_datax(words: Sequence[str]) -> bool:
    return any("datax" in posixpath.basename(word).lower() for word in words[:3]) and bool(job_file(words))


def job_file(words: Sequence[str]) -> str:
    runs = re.search(r"python|datax|unknown", posixpath.basename(words[0]), re.IGNORECASE)
    return next((word for word in words[1:] if runs and word.lower().endswith(".json")), "")


def is_job(path: str, files: Files) -> bool:
    """Whether the file is a DataX job. Only its first bytes are read, as there may be much other JSON."""
    try:
        head = files.head(path, _HEAD_BYTES) if path.lower().endswith(".json") else b""
    except InputError:
        return False
    return bool(_JOB.search(head.replace(b"\0", b"")))  # UTF-16 too


def parameters(words: Sequence[str]) -> dict[str, str]:
    pairs = re.findall(r"""-D(\w+)=(?:'([^']*)'|"([^"]*)"|(\S*))""", " ".join(words))
    return {name: "".join(values) for name, *values in pairs}


def read_job(text: str, values: Mapping[str, str]) -> list[list[Copy]] | None:
    """The copies of each entry of `content`, or None if the text is no DataX job.

    Copies that do not touch the warehouse are left out.
    """

    def value(found: re.Match[str]) -> str:
        name = found["braced"] or found["plain"]
        if not name or (name not in values and periods.PLACEHOLDER.fullmatch(found[0])):
            return found[0]
        return values.get(name, unknowns.marker(name))

    strict = _LOOSE.sub(lambda m: m[1] or (f'"{m[2]}"' if m[2] else ""), _PARAMETER.sub(value, text))
    try:
        contents = _listed(json.loads(strict, strict=False)["job"]["content"])
        return [_copies(content["reader"], content["writer"]) for content in contents]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):  # any other shape
        return None


def _copies(reader: Json, writer: Json) -> list[Copy]:
    read, written = _locals(reader), _locals(writer)
    if bool(read) == bool(written):
        return []
    remotes = _remotes(writer if read else reader)
    for remote in remotes:
        remote.one_period = not read and picks_a_period(str(reader["parameter"]))
        if read:
            _note_writing(remote, writer["parameter"])
        if len(remotes) * len(read or written) > 1:  # each has only a part of the rows
            remote.where, remote.upsert_key = None, []
    return [Copy(remote, local, inward=not read) for local in read or written for remote in remotes]


def _note_writing(remote: Remote, settings: Json) -> None:
    """What an export deletes first, and whether it replaces rows that have the same key."""
    before = remote.before = _listed(settings.get("preSql"))
    remote.where = None
    if len(before) == len(remote.tables) == 1:
        remote.where = deleted_by(before[0], remote.tables[0])
    if str(settings.get("writeMode")).lower().startswith(("replace", "update")):
        remote.upserts = True
        remote.upsert_key = [field.name for field in remote.fields or ()]


def _locals(plugin: Json) -> list[Local]:
    settings = plugin["parameter"]
    columns = _listed(settings.get("column"))
    fields = None if not columns or "*" in columns else [_field(column) for column in columns]
    if plugin["name"].startswith("hdfs"):
        appends = settings.get("writeMode") == "append"
        return [Local(path=path, fields=fields, appends=appends) for path in _listed(settings["path"])]
    return [
        Local(table, fields=fields, appends=True)
        for address, connection in _connections(settings)
        if system_of(address) == "hive2" or plugin["name"].startswith("hive")
        for table in _listed(connection.get("table"))
    ]


def _field(column: Json | str) -> CopiedField:
    if isinstance(column, str):
        return CopiedField(bare(column))
    index = str(column.get("index"))
    return CopiedField(index=int(index)) if index.isdecimal() else CopiedField()


def _remotes(plugin: Json) -> list[Remote]:
    settings = plugin["parameter"]
    columns = [
        each if isinstance(each, str) else each.get("name", "") for each in _listed(settings.get("column"))
    ]
    system = re.sub(r"\W|(?:reader|writer)$", "", plugin["name"])
    remotes: list[Remote] = []
    for address, connection in _connections(settings):
        server, first = server_of(address), len(remotes)
        if system_of(address) == "jdbc":
            address = f"jdbc:{system}://host/{settings.get('dbName') or settings.get('database') or ''}"
        if queries := _listed(connection.get("querySql")):
            remotes += [read_query(address, query) for query in queries]
        else:
            tables = connection.get("table") or connection.get("collectionName") or connection.get("index")
            remotes.append(
                read_tables(address, _expanded(_listed(tables)), columns, settings.get("where") or "")
            )
        for remote in remotes[first:]:
            remote.server = server
    return remotes


def _expanded(tables: list[str]) -> list[str]:
    """`orders_[00-03]` is four tables, and a comma also separates them."""
    names: list[str] = []
    for table in (each.strip() for listed in tables for each in listed.split(",")):
        found = _RANGE.fullmatch(table)
        low, high = sorted(found.group(2, 3), key=int) if found else ("", "")
        if found and len(names) + int(high) - int(low) < _MAX_RANGE:
            names += (f"{found[1]}{n:0{len(low)}}{found[4]}" for n in range(int(low), int(high) + 1))
        else:
            names.append(table)
    return names


def _connections(settings: Json) -> list[tuple[str, Json]]:
    connections = _listed(settings.get("connection")) or [settings]
    return [(next(iter(_listed(each.get("jdbcUrl"))), ""), each) for each in connections]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []
