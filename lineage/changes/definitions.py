"""Changes to the DDL: tables and columns added, dropped, renamed, retyped or moved."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from typing import Any

from lineage.changes.clauses import words
from lineage.changes.model import Change, Reach
from lineage.changes.versions import RepositoryVersion, TableLoad, untouched_loads
from lineage.messages import Message
from lineage.model import Edge, Mode, Table
from lineage.sql.split import without_comments


def definition_changes(old: RepositoryVersion, new: RepositoryVersion) -> Iterator[Change]:
    added = [table for name, table in new.tables.items() if table.ddl and not old.defines(name)]
    for name, table in old.tables.items():
        if table.ddl and new.defines(name):
            yield from _Columns(old, new, name).changes()
        elif table.ddl:
            heir = next((each for each in added if new.columns(each.name) == old.columns(name)), None)
            added = [each for each in added if each is not heir]
            yield _table_gone(old, new, table, heir)
    for table in added:
        message = Message("{table} is added.", table=table.name)
        yield Change("table_added", "info", table.file, table.line, table.name, message)


def _table_gone(old: RepositoryVersion, new: RepositoryVersion, table: Table, heir: Table | None) -> Change:
    name = table.name
    users = [load for reader in new.readers(name) for load in new.loads[reader].values()]
    uses = [edge for load in users for edge in load.edges if edge.source_table == name]
    breaks = _places(
        [*new.loads.get(name, {}).values(), *{edge.job or edge.file: edge for edge in uses}.values()]
    )
    if heir:
        code, message = "table_renamed", Message("{table} is renamed to {name}.", table=name, name=heir.name)
    else:
        code, message = "table_dropped", Message("{table} is dropped.", table=name)
    place, reach = heir or table, old.reach_of_table(name)
    severity = _severity(breaks, reach)
    return Change(code, severity, place.file, place.line, name, message, reach, breaks=breaks)


def _line_of(table: Table, column: str) -> int:
    found = column and re.search(rf"[(,]\s*`?{re.escape(column)}`?\s", without_comments(table.ddl), re.I)
    return table.line + (table.ddl.count("\n", 0, found.end() - 1) if found else 0)


def _severity(breaks: list[str], reach: Reach) -> str:
    return "error" if breaks else "warning" if reach != Reach() else "info"


def _places(uses: Iterable[Edge | TableLoad]) -> list[str]:
    return [f"{file}:{line}" for file, line in sorted({(use.file, use.line) for use in uses})]


def _ends(edge: Edge) -> tuple[tuple[str, str], tuple[str, str]]:
    return (edge.source_table, edge.source_column), (edge.target_table, edge.target_column)


class _Columns:
    """The columns of a table that both versions define."""

    def __init__(self, old: RepositoryVersion, new: RepositoryVersion, table: str) -> None:
        self.old, self.new, self.table = old, new, table
        self.before, self.after = old.columns(table), new.columns(table)
        self.renamed = dict(self._renames())

    def changes(self) -> Iterator[Change]:
        yield from self._retyped()
        if self.before == self.after:
            return
        for name in self.before:
            if name not in self.after:
                yield self._gone(name)
        for name in self.after:
            if name not in self.before and name not in self.renamed.values():
                message = Message("{column} is added.", column=f"{self.table}.{name}")
                yield self._change("column_added", "info", name, message, Reach())
        yield from self._moved()

    def _renames(self) -> Iterator[tuple[str, str]]:
        """Each old and new name, where a new name has taken an old one's position."""
        for tag, a, b, c, d in SequenceMatcher(None, self.before, self.after, autojunk=False).get_opcodes():
            if tag == "replace" and b - a == d - c:
                pairs = zip(self.before[a:b], self.after[c:d], strict=True)
                yield from ((x, y) for x, y in pairs if x not in self.after and y not in self.before)

    def _retyped(self) -> Iterator[Change]:
        now = {column.name: column for column in self.new.tables[self.table].columns}
        for before in self.old.tables[self.table].columns:
            if not (after := now.get(self.renamed.get(before.name, before.name))):
                continue
            was, is_now = (c.type + (" (partition key)" if c.is_partition else "") for c in (before, after))
            if before.type and after.type and words(was) != words(is_now):
                message = Message("{column} has another type.", column=f"{self.table}.{after.name}")
                reach = self.new.reach(self.table, [after.name])
                yield self._change(
                    "column_retyped", "warning", after.name, message, reach, before=was, after=is_now
                )

    def _gone(self, name: str) -> Change:
        column, heir = f"{self.table}.{name}", self.renamed.get(name)
        breaks = _places(self._left_reading(name, heir))
        if heir:
            code, message = (
                "column_renamed",
                Message("{column} is renamed to {name}.", column=column, name=heir),
            )
        else:
            code, message = "column_dropped", Message("{column} is dropped.", column=column)
        reach = self.old.reach(self.table, [name])
        return self._change(code, _severity(breaks, reach), name, message, reach, breaks=breaks)

    def _left_reading(self, name: str, heir: str | None) -> Iterator[Edge]:
        """The column's uses in SQL that was not edited. A `select *` that still works does not count."""
        for before, after in untouched_loads(self.old, self.new, self.old.readers(self.table)):
            kept = {_ends(edge) for edge in after.edges}
            named = any(name in statement for statement in after.words)
            for edge in before.edges:
                source, target = _ends(edge)
                stays = not edge.target_column or edge.target_column in self.new.columns(edge.target_table)
                follows = not stays or ((self.table, heir), target) in kept
                if source == (self.table, name) and (named or not follows):
                    yield edge

    def _moved(self) -> Iterator[Change]:
        was = {self.renamed.get(name, name): index for index, name in enumerate(self.before)}
        keys = {column.name for column in self.new.tables[self.table].columns if column.is_partition}
        kept = [name for name in self.after if name in was and name not in keys]
        moved = [name for index, name in enumerate(self.after) if name in kept and was[name] != index]
        if not moved:
            return
        breaks = _places(self._left_counting(set(moved)))
        if breaks or kept != sorted(kept, key=was.__getitem__):
            message = Message(
                "Columns of {table} change places: {columns}. Inserts, files and exports go by position.",
                table=self.table,
                columns=", ".join(moved),
            )
            severity, reach = "error" if breaks else "warning", self.new.reach(self.table, moved)
            yield self._change("columns_moved", severity, "", message, reach, breaks=breaks)

    def _left_counting(self, moved: set[str]) -> Iterator[TableLoad]:
        """The loads that were not edited, and that fill or read the moved columns by position."""
        ends = {(self.table, name) for name in moved}
        for before, after in untouched_loads(self.old, self.new, [self.table, *self.old.readers(self.table)]):
            lost = {_ends(edge) for edge in before.edges} - {_ends(edge) for edge in after.edges}
            if any(source in ends or target in ends for source, target in lost) or self._is_blind(after):
                yield after

    def _is_blind(self, load: TableLoad) -> bool:
        """Whether the load moves files into or out of the table, and no edge says which column is which."""
        if load.table != self.table:
            return self.new.is_export(load.table) and not any(edge.target_column for edge in load.edges)
        copied = any(
            edge.target_column for each in self.new.loads[self.table].values() for edge in each.edges
        )
        return bool(load.write and (load.write.path or load.write.mode is Mode.ATTACH)) and not copied

    def _change(
        self, code: str, severity: str, column: str, message: Message, reach: Reach, **more: Any
    ) -> Change:
        table = (self.old if column and column not in self.after else self.new).tables[self.table]
        subject = f"{self.table}.{column}" if column else self.table
        return Change(code, severity, table.file, _line_of(table, column), subject, message, reach, **more)
