"""Partitions: their values and paths, ADD and DROP PARTITION, and MSCK REPAIR."""

import re
from dataclasses import replace
from urllib.parse import unquote

from sqlglot import exp

from emulator.errors import StatementError, unsupported
from emulator.files import normal
from emulator.hiveql.casts import cast
from emulator.hiveql.scope import TypedField
from emulator.hiveql.syntax import parse
from emulator.hiveql.types import STRING
from emulator.hiveql.values import Value, listed, text
from emulator.metastore import MetastoreTable, Partition, among
from emulator.store import Store
from lineage.messages import Message
from lineage.sql.literals import QUOTED

CLAUSE = re.compile(
    rf"partition\s*\((?P<spec>(?:{QUOTED}|[^()'\"`])*)\)\s*(?:location\s*(?P<location>{QUOTED}))?\s*,?\s*",
    re.I | re.S,
)
ESCAPED = re.compile(r"""[\x00-\x1f"#%'*/:=?\\\x7f{\[\]^]""")


def path(table: MetastoreTable, partition: Partition) -> str:
    """As `SHOW PARTITIONS` spells it."""
    values = (ESCAPED.sub(lambda found: f"%{ord(found[0]):02X}", value) for value in partition)
    return "/".join(f"{key}={value}" for key, value in zip(table.key_names, values, strict=True))


def static_values(store: Store, table: MetastoreTable, spec: list[exp.Expr]) -> Partition:
    """The values that a `PARTITION (…)` fixes. It names every key, and those without a value come last."""
    given = {(part.this if isinstance(part, exp.EQ) else part).name.lower(): part for part in spec}
    if len(spec) != len(table.keys) or set(given) != set(table.key_names):
        raise StatementError(
            Message(
                "The statement must name the partition keys of {table}: ({keys})",
                table=table.name,
                keys=", ".join(table.key_names),
            )
        )
    fixed = [key for key in table.key_names if isinstance(given[key], exp.EQ)]
    if [*fixed, *(key for key in given if key not in fixed)] != table.key_names:
        raise StatementError(Message("Dynamic partition keys come last, in the table's order."))
    return tuple(_value(store, table, n, given[key].expression) for n, key in enumerate(fixed))


def whole(store: Store, table: MetastoreTable, spec: list[exp.Expr]) -> Partition:
    partition = static_values(store, table, spec)
    if len(partition) < len(table.keys):
        raise StatementError(Message("Every partition key needs a value here."))
    return partition


def matching(store: Store, table: MetastoreTable, spec: list[exp.Expr]) -> list[Partition]:
    """The partitions that meet some comparisons on the keys."""
    if not table.partitions or not spec:
        return list(table.folders)
    keys = zip(table.key_names, table.key_types, strict=True)
    fields = [
        TypedField("", key, cast(Value(f"p[{n + 1}]", STRING), type_)) for n, (key, type_) in enumerate(keys)
    ]
    reader = store.queries().expressions(fields)
    tests = []
    for part in spec:
        if not isinstance(part, exp.Binary) or part.this.name.lower() not in table.key_names:
            raise unsupported(part)
        value = _value(store, table, table.key_names.index(part.this.name.lower()), part.expression)
        tests.append(
            reader.condition(type(part)(this=part.this.copy(), expression=exp.Literal.string(value))).sql
        )
    known = ", ".join(f"([{listed([*map(text, partition)])}])" for partition in table.partitions)
    sql = f"SELECT p FROM (VALUES {known}) AS known (p) WHERE {' AND '.join(tests)}"
    return [tuple(found) for (found,) in store.run(sql)]


def added(
    store: Store, table: MetastoreTable, partitions: list[Partition], location: str = ""
) -> MetastoreTable:
    new = {
        partition: location or f"{table.location}/{path(table, partition)}"
        for partition in partitions
        if partition not in table.folders
    }
    for partition, folder in new.items():
        if table.detached.get(partition, folder) != folder:  # its old rows are not at this location
            store.run(f"DELETE FROM {table.storage} WHERE {among([partition])}")
    detached = {partition: folder for partition, folder in table.detached.items() if partition not in new}
    return store.save(replace(table, partitions=table.partitions | new, detached=detached))


def add(store: Store, table: MetastoreTable, clauses: str, if_absent: bool) -> None:
    for spec, location in _clauses(table, clauses):
        partition = whole(store, table, spec)
        if partition in table.partitions and not if_absent:
            raise StatementError(Message("Partition already exists: {name}", name=path(table, partition)))
        table = added(store, table, [partition], location)


def drop(store: Store, table: MetastoreTable, clauses: str) -> None:
    """As in Hive, it is no error if there is none."""
    found = {each for spec, _location in _clauses(table, clauses) for each in matching(store, table, spec)}
    detached = {partition: table.partitions[partition] for partition in found} if table.external else {}
    if not table.external:
        store.empty(table, list(found))
    kept = {partition: folder for partition, folder in table.partitions.items() if partition not in found}
    store.save(replace(table, partitions=kept, detached=table.detached | detached))


def repair(store: Store, table: MetastoreTable) -> None:
    """`MSCK REPAIR TABLE`: add the partitions whose folders are in the table's."""
    root = store.files.local(table.location)
    folders = root.glob("/".join(f"{key}=?*" for key in table.key_names)) if table.keys else []
    found = [
        tuple(unquote(part.partition("=")[2]) for part in folder.relative_to(root).parts)
        for folder in folders
        if folder.is_dir()
    ]
    found += [
        each for each, folder in table.detached.items() if folder == f"{table.location}/{path(table, each)}"
    ]
    added(store, table, found)


def check_partitioned(table: MetastoreTable) -> None:
    if not table.keys:
        raise StatementError(Message("{name} is not a partitioned table.", name=table.name))


def _clauses(table: MetastoreTable, clauses: str) -> list[tuple[list[exp.Expr], str]]:
    check_partitioned(table)
    if rest := CLAUSE.sub("", clauses):
        raise unsupported(rest)
    return [
        (
            parse(f"select {found['spec']}").expressions,
            normal(parse(found["location"]).name) if found["location"] else "",
        )
        for found in CLAUSE.finditer(clauses)
    ]


def _value(store: Store, table: MetastoreTable, key: int, node: exp.Expr) -> str:
    if not isinstance(node, exp.Literal) and not node.is_number:
        raise unsupported(f"PARTITION (… = {node.sql('hive')})")
    spelling = node.name if node.is_string else node.sql()
    type_ = table.key_types[key]
    value = (
        spelling
        if type_ == STRING
        else store.queries().evaluate(cast(cast(text(spelling), type_), STRING).sql)
    )
    if not value:
        raise StatementError(
            Message(
                "“{value}” is not a value for the partition key {key}.",
                value=spelling,
                key=table.key_names[key],
            )
        )
    return value
