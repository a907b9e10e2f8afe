"""The dispatch of a statement to the code that runs it, and SET, SHOW and DESCRIBE."""

import re
from typing import Any

from sqlglot import exp

from emulator import ddl, partitions, results, writes
from emulator.errors import StatementError, only, unsupported
from emulator.hiveql.syntax import parse
from emulator.store import Store
from lineage.messages import Message
from lineage.sql.names import qualify, unquoted
from lineage.sql.split import without_comments

Rows = list[tuple[Any, ...]]

# The statements that sqlglot does not parse.
TABLE = r"(?P<table>[\w`.]+)"
SET = re.compile(r"set\s+(?P<key>[^\s=]+)\s*=(?P<value>.*)", re.I | re.S)
SHOW = re.compile(rf"show\s+(?P<what>databases|tables|partitions)(?:\s+(?:in\s+|from\s+)?{TABLE})?", re.I)
ALTER_PARTITIONS = re.compile(
    rf"alter\s+table\s+{TABLE}\s+(?P<verb>add|drop)\s+(?P<lenient>if\s+(?:not\s+)?exists\s+)?"
    r"(?P<clauses>partition\b.*?)(?:\s+purge)?",
    re.I | re.S,
)
DESCRIBE = re.compile(rf"describe\s+formatted\s+{TABLE}(?:\s+partition\s*\((?P<spec>.*)\))?", re.I | re.S)
REPAIR = re.compile(rf"msck\s+repair\s+table\s+{TABLE}", re.I)
ANALYZE = re.compile(rf"analyze\s+table\s+{TABLE}.*\scompute\s+statistics\b.*", re.I | re.S)

VARIABLE = re.compile(r"\$\{(?:hiveconf:([^}$ ]+)|(?:hivevar:)?([^}$ ]+))\}")
# Settings that would change an answer, with the values that are followed here.
FIXED_SETTINGS = {
    "hive.groupby.position.alias": "false",
    "hive.groupby.orderby.position.alias": "false",
    "hive.exec.default.partition.name": "__hive_default_partition__",
    "hive.local.time.zone": "utc",
    "hive.lazysimple.extended_boolean_literal": "false",
    "hive.variable.substitute": "true",
    "textinputformat.record.delimiter": r"\n",
}


def execute(store: Store, sql: str) -> Rows:
    sql = VARIABLE.sub(lambda found: store.settings.get(found[1] or f"hivevar:{found[2]}", found[0]), sql)
    code = without_comments(sql).strip()
    if found := SET.fullmatch(code):
        _set(store, found["key"].removeprefix("hiveconf:"), found["value"].strip())
    elif found := SHOW.fullmatch(code):
        return _show(store, found["what"].lower(), found["table"] or "")
    elif found := DESCRIBE.fullmatch(code):
        return _describe(store, found["table"], found["spec"])
    elif found := ANALYZE.fullmatch(code):
        store.table(qualify(found["table"], store.database))
    elif found := ALTER_PARTITIONS.fullmatch(code) or REPAIR.fullmatch(code):
        with store.transaction():
            _change_partitions(store, found)
    elif isinstance(node := parse(sql), exp.Query):
        return results.fetch(store, store.queries().query(node))
    elif isinstance(node, exp.Use):
        only(node, "this")
        store.check_database(node.this.name.lower())
        store.database = node.this.name.lower()
    else:
        with store.transaction():
            _change(store, node, sql)
    return []


def _change(store: Store, node: exp.Expr, sql: str) -> None:
    match node:
        case exp.Insert():
            writes.insert(store, node)
        case exp.MultitableInserts():
            writes.insert_from(store, node)
        case exp.LoadData():
            writes.load(store, node)
        case exp.TruncateTable():
            writes.truncate(store, node)
        case exp.Create():
            ddl.create(store, node, sql)
        case exp.Drop():
            ddl.drop(store, node)
        case exp.Alter():
            ddl.alter(store, node)
        case _:
            raise unsupported(" ".join(without_comments(sql).split()[:3]))


def _change_partitions(store: Store, found: re.Match[str]) -> None:
    table = store.table(qualify(found["table"], store.database))
    if found.re is REPAIR:
        partitions.repair(store, table)
    elif found["verb"].lower() == "add":
        partitions.add(store, table, found["clauses"], if_absent=bool(found["lenient"]))
    else:
        partitions.drop(store, table, found["clauses"])


def _set(store: Store, key: str, value: str) -> None:
    if FIXED_SETTINGS.get(key, value.lower()) != value.lower():
        raise unsupported(f"SET {key}={value}")
    store.settings[key] = value


def _describe(store: Store, name: str, spec: str | None) -> Rows:
    """The part of Hive's answer that says what kind of table it is, and where its files are."""
    table = store.table(qualify(name, store.database))
    location = table.location
    if spec:
        partition = partitions.whole(store, table, parse(f"select {spec}").expressions)
        if partition not in table.partitions:
            raise StatementError(Message("Partition not found in {name}.", name=table.name))
        location = table.partitions[partition]
    kind = "VIRTUAL_VIEW" if table.view else "EXTERNAL_TABLE" if table.external else "MANAGED_TABLE"
    return [("# Detailed Information", "", ""), ("Location:", location, ""), ("Table Type:", kind, "")]


def _show(store: Store, what: str, name: str) -> Rows:
    if what == "partitions":
        table = store.table(qualify(name, store.database))
        partitions.check_partitioned(table)
        return sorted((partitions.path(table, partition),) for partition in table.partitions)
    names = [each.partition(".") for each in sorted(store.entries | store.temporary) if each[0] != "/"]
    if what == "databases":
        return [(database,) for database, dot, _table in names if not dot]
    store.check_database(wanted := unquoted(name) or store.database)
    return [(table,) for database, dot, table in names if dot and database == wanted]
