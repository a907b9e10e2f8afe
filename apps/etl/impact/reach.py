"""Walks the stored edges for all that a table or column reaches."""

from collections import defaultdict
from dataclasses import dataclass, field

from django.db.models import Q

from apps.catalog.models import Column, Table
from apps.etl import graph
from apps.etl.models import Edge
from lineage.graph.traversal import End, spread


@dataclass
class Impact:
    """Tables and columns are given by their keys, and the subject is not among them."""

    table: Table
    column: Column | None
    hops: dict[int, int] = field(default_factory=dict)  # every table reached, nearest first
    direct: dict[int, set[int]] = field(default_factory=dict)  # each table's columns computed from it
    rows: set[int] = field(default_factory=set)  # tables whose rows it decides, and so all their columns
    blind: dict[int, set[int]] = field(default_factory=dict)  # as `blind_readers` gives

    def kind(self, table: int) -> str:
        return "direct" if table in self.direct else "indirect"

    def passes_rows(self, source: int, target: int) -> bool:
        """Whether the impact crosses between two joined tables by way of no one column."""
        holds = source in self.direct or source == self.table.pk
        return source in self.rows or (holds and target in self.blind.get(source, ()))


def impact_of(table: Table, column: Column | None = None) -> Impact:
    """The queries grow with the depth of the graph, and not with its tables."""
    impact = Impact(table, column, blind=blind_readers())
    subject = [column.pk] if column else [None, *table.columns.values_list("pk", flat=True)]
    exports = set(Table.objects.filter(kind="export").order_by().values_list("pk", flat=True))

    def uses(columns: list[End[int]]) -> list[End[int]]:
        ends = graph.uses([key for _, key in columns if key])
        ends += [(reader, None) for source in dict(columns) for reader in impact.blind.get(source, ())]
        for export in exports.intersection(dict(ends)):  # it takes the values, even into unknown columns
            impact.direct.setdefault(export, set())
        return ends

    def readers(tables: list[int]) -> list[int]:
        return [far for _, far in graph.neighbours(tables, graph.Direction.DOWNSTREAM)]

    for (reached, key), hop in spread([(table.pk, key) for key in subject], uses, readers).items():
        if not hop:
            continue
        impact.hops.setdefault(reached, hop)
        if key:
            impact.direct.setdefault(reached, set()).add(key)
        else:
            impact.rows.add(reached)
    return impact


def blind_readers() -> dict[int, set[int]]:
    """For each table, the readers that take columns of it without saying which. Any column reaches those.

    Between tables whose columns are known, SQL that names no column only counts rows.
    """
    # Columns given by a person or a sync do not count: the SQL may have been read before they were known.
    undefined = Q(source_table__ddl="") | Q(target_table__ddl="")
    edges = Edge.objects.filter(undefined | Q(repository=None), source_column=None)
    readers = defaultdict(set)
    for source, target in edges.values_list("source_table", "target_table"):
        readers[source].add(target)
    return readers
