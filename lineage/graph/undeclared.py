"""The columns of tables that have no DDL. An insert shows where each value lands, but not under what name."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import takewhile

from lineage.graph.schema import is_named
from lineage.graph.scratch import ActionSequence
from lineage.model import Column, Edge, Table
from lineage.sql.actions import Action
from lineage.sql.relation import GAP, Field


class Positions:
    """Names the columns of a table with no DDL `_c0`, `_c1`…, unless its readers show their real names."""

    def __init__(self) -> None:
        self.aliases: dict[str, dict[str, set[str]]] = defaultdict(partial(defaultdict, set))

    def place(self, table: str, values: list[Field]) -> list[Field]:
        placed = numbered(values)
        for each, value in zip(placed, values, strict=False):
            self.aliases[table][each.name].add(value.name)
        return placed

    def add(self, other: "Positions") -> None:
        for table, positions in other.aliases.items():
            for position, aliases in positions.items():
                self.aliases[table][position] |= aliases

    def name(self, tables: dict[str, Table], actions: list[Action], used: Iterable[tuple[str, str]]) -> None:
        """Sets the tables' columns and renames the edges. `used` holds each table and column that is read."""
        read: dict[str, set[str]] = defaultdict(set)
        for table, column in used:
            read[table].add(column)
        names = {}
        for table in self.aliases.keys() & tables.keys():
            keys = [column for column in tables[table].columns if column.is_partition]
            if made := [column.name for column in tables[table].columns if column not in keys]:
                # A later CREATE … AS named them.
                names[table] = {f"_c{index}": name for index, name in enumerate(made)}
                continue
            names[table] = _borne_out(self.aliases[table], read[table] - {"", *(key.name for key in keys)})
            tables[table].columns = [*map(Column, names[table].values()), *keys]
        for action in actions:
            action.edges = [_renamed(edge, names.get(edge.target_table)) for edge in action.edges]
            action.computed = [_renamed(edge, names.get(edge.target_table)) for edge in action.computed]


def numbered(values: list[Field]) -> list[Field]:
    """The values under positional names. After a `*` of unknown width, no position is certain."""
    certain = takewhile(lambda value: value.name != GAP, values)
    return [value.renamed(f"_c{index}", value.site) for index, value in enumerate(certain)]


def add_mentioned(tables: dict[str, Table], sequences: list[ActionSequence]) -> set[str]:
    """Adds the tables that are used but never declared. Returns the names of all tables with no DDL."""
    keys: dict[str, dict[str, None]] = defaultdict(dict)
    for sequence in sequences:
        for action in sequence.actions:
            written = [target for target in action.targets if action.loads]
            used = [*(sequence.lasting(action) if action.loads else ()), *sequence.inputs(action)]
            for name in filter(is_named, used):
                if (action.targets or action.directories) and name not in tables:
                    tables[name] = Table(name, file=action.place[0], line=action.place[1])
            for target in written:
                keys[target.table].update(dict.fromkeys(target.partition))
    undeclared = {name for name, table in tables.items() if all(c.is_partition for c in table.columns)}
    for name in undeclared:
        extend(tables[name], [Column(key, is_partition=True) for key in keys[name]])
    return undeclared


def add_seen(tables: Iterable[Table], actions: list[Action]) -> None:
    """Gives the tables the columns that edges name."""
    seen: dict[str, dict[str, None]] = defaultdict(dict)
    for edge in (edge for action in actions for edge in action.edges):
        seen[edge.source_table][edge.source_column] = seen[edge.target_table][edge.target_column] = None
    for table in tables:
        extend(table, [Column(name) for name in seen[table.name] if name])


def extend(table: Table, columns: list[Column]) -> None:
    present = {column.name for column in table.columns}
    columns = [*table.columns, *(column for column in columns if column.name not in present)]
    table.columns = sorted(columns, key=lambda column: column.is_partition)


def _borne_out(aliases: dict[str, set[str]], read: set[str]) -> dict[str, str]:
    """Names a position after its alias if a reader uses that name, and no other position has it."""
    claims = Counter(alias for each in aliases.values() for alias in each)
    names = {}
    for position, each in aliases.items():
        likely = list(each & read)
        names[position] = likely[0] if len(likely) == 1 and claims[likely[0]] == 1 else position
    return names


def _renamed(edge: Edge, names: dict[str, str] | None) -> Edge:
    return replace(edge, target_column=names.get(edge.target_column, edge.target_column)) if names else edge
