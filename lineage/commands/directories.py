"""Edges through the files that an insert leaves in a directory, to the tables and exports that take them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from lineage.commands.copies import Copy
from lineage.commands.folders import Folders
from lineage.commands.transfer_commands import TransferCommand
from lineage.commands.transfers import in_files
from lineage.graph.undeclared import extend
from lineage.model import Column, Edge, Repository, ScriptCommand, Table, Transfer
from lineage.sql.actions import OutputDirectory


def add_directories(folders: Folders, commands: list[TransferCommand], repository: Repository) -> None:
    edges: list[Edge] = []
    for directory in folders.directories:
        for name in sorted(folders.takers(directory.path, directory.local) & repository.tables.keys()):
            edges += _landing(directory, name, dict(enumerate(in_files(repository.tables[name]))))
    for transfer in commands:
        for copy in transfer.copies:
            for directory in folders.exported(copy):
                edges += _export(directory, copy, transfer.command, repository)
    repository.edges += dict.fromkeys(edges)
    repository.exports = list(dict.fromkeys(repository.exports))


def _export(
    directory: OutputDirectory, copy: Copy, command: ScriptCommand, repository: Repository
) -> Iterator[Edge]:
    names = [field.name for field in copy.remote.fields or ()]
    places = range(len(names)) if copy.local.fields is None else [each.index for each in copy.local.fields]
    columns = {place: name for place, name in zip(places, names, strict=False) if place is not None}
    sources = dict.fromkeys(edge.source_table for edge in directory.edges)
    for name in copy.remote.tables:
        export = repository.tables.setdefault(
            name, Table(name, "export", file=command.file, line=command.line)
        )
        extend(export, [Column(column) for column in dict.fromkeys(columns.values()) if column])
        repository.exports += (
            Transfer(each, name, command.command, command.file, command.line) for each in sources
        )
        yield from _landing(directory, name, columns)


def _landing(directory: OutputDirectory, table: str, columns: Mapping[int, str]) -> Iterator[Edge]:
    """The directory's edges, pointed at a table's columns, or at the whole table if those are unknown."""
    names = {f"_c{place}": name for place, name in columns.items()}
    for edge in directory.edges:
        column = names.get(edge.target_column, "")
        if column or not (edge.target_column and columns):
            yield replace(
                edge, target_table=table, target_column=column, kind="direct" if column else "indirect"
            )
