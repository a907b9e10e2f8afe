"""Joins each copy to the warehouse's tables, and gives its edges."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from lineage.commands.copies import CopiedField, Copy, Local
from lineage.commands.folders import Folders
from lineage.commands.mysql_tables import MySqlTables
from lineage.commands.row_counts import CountComparisons
from lineage.commands.transfer_commands import TransferCommand
from lineage.graph.databases import Databases
from lineage.graph.undeclared import extend
from lineage.messages import Message
from lineage.model import Column, Edge, Finding, Repository, ScriptCommand, Table, Transfer
from lineage.sql import unknowns
from lineage.sql.names import qualify, short_name

Link = tuple[str, str, str, str]  # a source table and column, and a target table and column


@dataclass(slots=True)
class TableCopy:
    command: ScriptCommand
    copy: Copy
    table: str
    staged: bool  # the files wait for a LOAD DATA
    place_of: Callable[..., tuple[str, int]]  # as in `TransferCommand`


def join(
    commands: list[TransferCommand], folders: Folders, names: Databases, findings: list[Finding]
) -> list[TableCopy]:
    joined = []
    for transfer, copy in ((each, copy) for each in commands for copy in each.copies):
        command, local = transfer.command, copy.local
        own = _by_name(local, names) if local.table else folders.of_copy(copy)
        staged = [table for table in folders.loaded_from(local.path) if copy.inward and table not in own]
        joined += [
            TableCopy(command, copy, table, table in staged, transfer.place_of) for table in own + staged
        ]
        if copy.remote.tables and folders.exported(copy):
            continue
        if not (local.table or local.path):
            message = Message("This command names no folder or Hive table, so what it copies is not known.")
        elif not own + staged:
            message = Message("No table is known for {place}.", place=local.table or local.path)
        elif not copy.remote.tables:
            message = Message(
                "The other system's table cannot be told, so {table} has no edge to it.",
                table=(own + staged)[0],
            )
        else:
            continue
        findings.append(Finding("transfer_unread", "info", command.file, command.line, message))
    return joined


def name_fields(joined: list[TableCopy], tables: dict[str, Table], mysql: MySqlTables) -> None:
    for each in joined:
        local, table = each.copy.local, tables.get(each.table)
        if local.by_name or (local.creates and not (table and table.ddl)):
            mysql.name_fields(each.copy, None)
        elif table:
            mysql.name_fields(each.copy, len(local.fields or in_files(table)))


def declare(joined: list[TableCopy], tables: dict[str, Table]) -> None:
    """Adds the warehouse tables that have no DDL. One that an import creates has that import's columns."""
    for each in sorted(joined, key=lambda each: not each.copy.local.creates):
        local, names = each.copy.local, [field.name for field in each.copy.remote.fields or ()]
        columns = [Column(name) for name in dict.fromkeys(names)] if local.creates and all(names) else []
        columns += [Column(local.partition, is_partition=True)] if local.partition else []
        tables.setdefault(
            each.table, Table(each.table, columns=columns, file=each.command.file, line=each.command.line)
        )


def add_transfers(joined: list[TableCopy], repository: Repository) -> None:
    edges: dict[Link, Edge] = {}
    digests: dict[Link, set[str]] = defaultdict(set)
    transfers: dict[Transfer, bool] = {}
    columns: dict[str, dict[str, None]] = defaultdict(dict)
    comparisons = CountComparisons(repository, [(each.table, each.copy) for each in joined])
    for each in joined:
        command, inward, table = each.command, each.copy.inward, repository.tables[each.table]
        comparison = comparisons.of(table, each.copy)
        for name in each.copy.remote.tables:
            kind = "source" if inward else "export"
            outside = Table(name, kind, file=command.file, line=command.line)
            outside = repository.tables.setdefault(name, outside)
            outside.location = outside.location or each.copy.remote.server
            source, target = (name, table.name) if inward else (table.name, name)
            transfer = Transfer(source, target, command.command, command.file, command.line, *comparison)
            transfers[transfer] = inward
        links = (
            _imported(each.copy, table) if inward else ((link, "") for link in _exported(each.copy, table))
        )
        for link, digest in links:
            digests[link].add(digest)
            if link not in edges:
                other, column = link[:2] if inward else link[2:]
                place = each.place_of(column, re.split("[:.]", other)[-1])
                edges[link] = Edge(*link, "direct" if link[3] else "indirect", *place)
            columns[link[0]][link[1]] = columns[link[2]][link[3]] = None
    for name, used in columns.items():
        if not (table := repository.tables[name]).ddl:
            extend(table, [Column(column) for column in used if column])
    repository.edges += (replace(edge, digest=edge_digest(digests[link])) for link, edge in edges.items())
    repository.imports = [transfer for transfer, inward in transfers.items() if inward]
    repository.exports = [transfer for transfer, inward in transfers.items() if not inward]


def edge_digest(fields: set[str]) -> str:
    """Joins the digests of an edge's fields. A field that is a plain copy has an empty digest."""
    return " ".join(sorted(each or "copy" for each in fields)) if any(fields) else ""


def _by_name(local: Local, names: Databases) -> list[str]:
    """The table that a copy names. With no database, it is the only one so named, or the default's."""
    written = qualify(local.table, "")
    if unknowns.names_in(short_name(written)):
        return []
    homes = names.defined.get(short_name(written), ())
    name = names.full_name(written, next(iter(homes)) if len(homes) == 1 else names.default)
    return [] if "${" in name else [name]


def in_files(table: Table) -> list[str]:
    """The columns in the order of the table's files. With no DDL, that order is not known."""
    return [column.name for column in table.columns if table.ddl and not column.is_partition]


def _imported(copy: Copy, table: Table) -> Iterator[tuple[Link, str]]:
    """The links of an import, each with the fingerprint of its field."""
    remote, local = copy.remote, copy.local
    by_name = local.by_name or (local.creates and not table.ddl)
    fields = remote.fields
    if fields is None:
        names = [column.name for column in table.columns if by_name and not column.is_partition]
        named = (name for name in names if not re.fullmatch(r"_c\d+", name))
        fields = [CopiedField(name, [(source, name) for source in remote.tables]) for name in named]
    if by_name:
        declared = {column.name for column in table.columns}
        targets = [field.name if field.name in declared or not table.ddl else "" for field in fields]
    else:
        targets = [field.name for field in local.fields] if local.table and local.fields else in_files(table)
    yield from (((source, column, table.name, ""), "") for source, column in remote.conditions)
    reached = set()
    for field, target in zip(fields, targets, strict=False):
        for source, column in field.origins if target else ():
            reached.add(source)
            yield (source, column, table.name, target), remote.fingerprint(field)
    yield from (((source, "", table.name, ""), "") for source in remote.tables if source not in reached)


def _exported(copy: Copy, table: Table) -> Iterator[Link]:
    """A column whose name in the other system is not known points at the table there."""
    sources = _read_columns(copy, table)
    targets = [field.name for field in copy.remote.fields or ()] or [""] * len(sources)
    pairs = [(source, target) for source, target in zip(sources, targets, strict=False) if source]
    for name in copy.remote.tables:
        yield from ((table.name, source, name, target) for source, target in pairs or [("", "")])


def _read_columns(copy: Copy, table: Table) -> list[str]:
    local, declared = copy.local, [column.name for column in table.columns]
    if local.by_name:
        names = [field.name for field in copy.remote.fields] if copy.remote.fields else declared
        return [name if name in declared or not table.ddl else "" for name in names]
    stored = in_files(table)
    if local.fields is None:
        return stored
    positions: dict[int | None, str] = dict(enumerate(stored))
    return [field.name or positions.get(field.index, "") for field in local.fields]
