"""Sqoop's command line."""

import posixpath
import re
from collections.abc import Sequence
from itertools import pairwise

from lineage.commands.copies import Copy, Local, bare, picks_a_period, server_of
from lineage.commands.remote_sql import read_query, read_tables

_PROGRAM = re.compile(
    r"sqoop(?:-(?:import(?:-all-tables)?|export|job))?|\$\{unknown:sqoop\w*\}", re.IGNORECASE
)
_OPTION = re.compile(r"--?([\w-]+)(?:=(.*))?", re.DOTALL)


def is_sqoop(words: Sequence[str]) -> bool:
    return bool(_PROGRAM.fullmatch(posixpath.basename(words[0])))


def file_options(text: str) -> list[str]:
    """The words of an options file, which has one on each line."""
    lines = map(str.strip, text.replace("\\\n", "").split("\n"))
    return [re.sub(r"^(['\"])(.*)\1$", r"\2", line) for line in lines if line and not line.startswith("#")]


def with_options(words: Sequence[str], text: str) -> list[str]:
    """The command with the words of all its options files, whose `text` this is, in place of their names."""
    places = [at for at, word in enumerate(words[:-1]) if word == "--options-file"]
    rest = [word for at, word in enumerate(words) if at not in places and at - 1 not in places]
    return [*rest[: places[0]], *file_options(text), *rest[places[0] :]]


def read_command(words: Sequence[str]) -> list[Copy]:
    """Empty for the tools that copy nothing, such as `eval`. A saved job counts where it is created."""
    tools = [posixpath.basename(words[0]).removeprefix("sqoop-"), *words[1:]]
    tool = next((word for word in tools if word in ("import", "export", "import-all-tables")), None)
    if tool is None:
        return []
    options = _options(words)
    address, table = options.get("connect", ""), options.get("table", "")
    if table and (schema := options.get("schema")):
        table = f"{schema}.{table}"
    if tool == "import" and (query := options.get("query") or options.get("e")):
        remote = read_query(address, query)
    else:
        columns = [column for column in options.get("columns", "").split(",") if column]
        remote = read_tables(address, [table], columns, options.get("where", ""))
    if tool == "export" or options.keys() & {"incremental", "merge-key", "boundary-query"}:
        remote.where = None
    remote.server = server_of(address)
    remote.upsert_key = [bare(column) for column in options.get("update-key", "").split(",") if column]
    remote.upserts = remote.key_is_known = bool(remote.upsert_key)
    remote.one_period = picks_a_period(
        " ".join(options.get(key, "") for key in ("query", "e", "where", "table"))
    )
    remote.updates_only = bool(remote.upsert_key) and options.get("update-mode") != "allowinsert"
    return [Copy(remote, local_side(words), inward=tool != "export")]


def _options(words: Sequence[str]) -> dict[str, str]:
    options = {}
    for word, following in pairwise([*words, ""]):
        if found := _OPTION.fullmatch(word.strip()):
            options[found[1]] = following.strip() if found[2] is None else found[2]
    return options


def local_side(words: Sequence[str]) -> Local:
    options = _options(words)
    table, value = options.get("table", ""), options.get("hive-partition-value", "")
    if name := options.get("hcatalog-table"):
        name = _qualified(options.get("hcatalog-database", ""), name)
        creates = "create-hcatalog-table" in options or "drop-and-create-hcatalog-table" in options
        value = options.get("hcatalog-partition-values", value)
        appends = "drop-and-create-hcatalog-table" not in options
        return Local(name, by_name=True, creates=creates, partition_value=value, appends=appends)
    if "hive-import" in options:
        name = _qualified(options.get("hive-database", ""), options.get("hive-table", table))
        key, appends = options.get("hive-partition-key", "").lower(), "hive-overwrite" not in options
        return Local(name, creates=True, partition=key, partition_value=value, appends=appends)
    # These write elsewhere first, and move only the data files.
    unmarked = options.keys() & {"append", "incremental", "as-parquetfile"}
    marked = not unmarked and not any("marksuccessfuljobs=false" in word for word in words)
    folder = options.get("warehouse-dir")
    path = f"{folder}/{table}" if folder else options.get("target-dir") or options.get("export-dir", "")
    return Local(path=path, marked=marked, appends="append" in options)


def _qualified(database: str, table: str) -> str:
    return f"{database}.{table}" if database and "." not in table else table
