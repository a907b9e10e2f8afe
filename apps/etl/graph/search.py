"""The catalog's search, as tables and columns to start a diagram from."""

from typing import NamedTuple

from django.db.models import F, Q

from apps.base.bulk import among
from apps.catalog.models import Column, Table
from apps.catalog.names import normalise
from apps.catalog.search import MetricFinder, matching_columns, narrow

BY_COLUMN = 3  # the search's rank for a table that only a column, tag or subject area matches


class Match(NamedTuple):
    table: Table
    column: Column | None = None


def matches(text: str, limit: int, find_metrics: MetricFinder) -> tuple[list[Match], int]:
    """The first `limit` tables and columns, and the number of all. `orders.` gives its columns."""
    table_keys, column_keys = _keys(normalise(text), find_metrics)
    tables = Table.objects.select_related("layer", "owner").defer("ddl").in_bulk(table_keys[:limit])
    columns = Column.objects.select_related("table__layer", "table__owner").in_bulk(column_keys[:limit])
    found = [Match(tables[key]) for key in table_keys[:limit] if key in tables]
    found += [Match(columns[key].table, columns[key]) for key in column_keys[:limit] if key in columns]
    return found, len(table_keys) + len(column_keys)


def _keys(text: str, find_metrics: MetricFinder) -> tuple[list[int], list[int]]:
    """Every table that the search finds is among the tables, or has a column among the columns."""
    if not text:
        return [], []
    if text.endswith("."):
        named = Table.objects.filter(Q(name=text[:-1]) | Q(name__endswith=f".{text[:-1]}"))
        if own := list(Column.objects.filter(table__in=named).values_list("pk", flat=True)):
            return [], own
    found = narrow(Table.objects.all(), {"q": text}, find_metrics)
    ranks = dict(found.values_list("pk", F("rank")))
    columns = list(matching_columns(text).filter(table__in=among(ranks)).values_list("pk", "table", "name"))
    wanted = text.split()[-1].rpartition(".")[2]
    columns.sort(key=lambda column: column[2] != wanted)
    with_column = {table for _, table, _ in columns}
    tables = [key for key, rank in ranks.items() if rank < BY_COLUMN or key not in with_column]
    return tables, [key for key, _, _ in columns]
