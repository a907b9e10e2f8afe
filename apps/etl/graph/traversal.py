"""Traversal of the stored edges, upstream or downstream, with one query for each hop."""

from collections.abc import Collection
from enum import Enum
from typing import Any, NamedTuple

from apps.base.bulk import among, select
from apps.catalog.models import Column, Table
from lineage.graph.traversal import distances

# This jumps through the index from one neighbour to the next. DISTINCT would read every edge between them.
_NEIGHBOURS = """
    with recursive pairs (near, far) as (
        select id, (select min({far}_table_id) from etl_edge where {near}_table_id = t.id {only})
        from catalog_table t where id in ({keys})
        union all
        select near, (
            select min({far}_table_id) from etl_edge
            where {near}_table_id = near and {far}_table_id > far {only}
        )
        from pairs where far is not null
    )
    select near, far from pairs where far is not null
"""
_USES = "select distinct {far}_table_id, {far}_column_id from etl_edge where {near}_column_id in ({keys})"
_CROSSINGS = """
    select id, {near}_column_id, {far}_column_id, {far}_table_id from etl_edge
    where {near}_column_id in ({keys})
"""


class Direction(Enum):
    """The end of an edge that a walk enters by, and the end that it leaves by."""

    UPSTREAM = ("target", "source")
    DOWNSTREAM = ("source", "target")

    def __init__(self, near: str, far: str) -> None:
        self.near, self.far = near, far


class Crossing(NamedTuple):
    """An edge on a column's path."""

    hop: int
    edge: int
    table: int  # at its far end
    direction: Direction
    column: int | None = None  # at its far end


def downstream(table: Table) -> list[Table]:
    """Every other table that this one reaches, nearest first. Plans use it, so no observed edge counts."""
    return list(reach(table, Direction.DOWNSTREAM, observed=False))


def upstream(table: Table) -> list[Table]:
    """Every other table that reaches this one, nearest first. Plans use it, so no observed edge counts."""
    return list(reach(table, Direction.UPSTREAM, observed=False))


def reach(table: Table, direction: Direction, observed: bool = True) -> dict[Table, int]:
    """The other tables in that direction, nearest first, each with its distance."""
    hops = table_hops(table, direction, observed=observed)
    del hops[table.pk]
    tables = Table.objects.select_related("layer", "owner").defer("ddl").in_bulk(hops).values()
    return {other: hops[other.pk] for other in sorted(tables, key=lambda t: (hops[t.pk], t.name))}


def table_hops(
    table: Table,
    direction: Direction,
    hops: int | None = None,
    width: int | None = None,
    observed: bool = True,
) -> dict[int, int]:
    return distances(
        [table.pk], lambda tables: [far for _, far in neighbours(tables, direction, observed)], hops, width
    )


def neighbours(tables: Collection[int], direction: Direction, observed: bool = True) -> list[tuple[int, int]]:
    """A pair of keys for each of the tables and each table one hop from it, in a stable order."""
    return sorted(_rows(_NEIGHBOURS, tables, direction, 2, "" if observed else "and observed_in = ''"))


def uses(columns: Collection[int]) -> list[tuple[int, int | None]]:
    """The table and column at the far end of each edge from these columns."""
    return _rows(_USES, columns, Direction.DOWNSTREAM, 2)


def column_path(column: Column, direction: Direction) -> list[Crossing]:
    """The edges that carry a column's values, nearest first.

    Downstream, that includes the indirect edges of each column on the way, but nothing beyond them.
    """
    crossed = []

    def step(columns: Collection[int]) -> list[int]:
        rows = _rows(_CROSSINGS, columns, direction, 4)
        crossed.extend(rows)
        return [far for _, _, far, _ in rows if far]

    hops = distances([column.pk], step)
    return [Crossing(hops[near] + 1, edge, table, direction, far) for edge, near, far, table in crossed]


def _rows(query: str, keys: Collection[int], direction: Direction, width: int, only: str = "") -> list[Any]:
    if not keys:
        return []
    listed = among(keys)
    sql = query.format(near=direction.near, far=direction.far, keys=listed.sql, only=only)
    return select(sql, listed.params, width)
