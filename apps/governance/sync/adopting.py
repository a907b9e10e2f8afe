"""Gives the warehouse's definitions to the tables that no repository or person defines."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace

from django.db.models import F, QuerySet

from apps.base.bulk import save_all
from apps.catalog.changes import outdate
from apps.catalog.defining import define
from apps.catalog.models import Table
from apps.etl import history, importing, own_edges
from apps.etl.models import Edge, Repository
from apps.etl.reading import Code
from apps.governance.models import Stored
from apps.warehouses.models import Warehouse
from lineage import date_keys, model
from lineage.files import Files

FOLDER = "warehouse:"  # begins the file name of each view that is read from a warehouse


def follows_warehouse(row: Stored) -> bool:
    """Until an import brings its DDL, or a person changes its columns."""
    table = row.table
    if table.ddl:
        return table.file.startswith(FOLDER)
    return not table.registered or table.spec.columns == [model.Column(*each) for each in row.given]


def adopt(rows: Sequence[Stored], now: dt.datetime) -> None:
    changed = [(row, spec) for row in rows if (spec := _spec(row)) != row.table.spec or not _is_given(row)]
    if not changed:
        return
    for row, _definition in changed:
        if [each[0] for each in row.given] != [each[0] for each in row.columns]:
            row.given_at = now
        row.given, row.table.registered = row.columns, True  # which lends its columns to every import
    define([(row.table, spec) for row, spec in changed])
    save_all([row for row, _definition in changed], ["given", "given_at"])
    importing.detach_retired()
    own_edges.reattach()


def _is_given(row: Stored) -> bool:
    return row.given == row.columns and row.table.registered and not row.table.retired


def _spec(row: Stored) -> model.Table:
    spec = replace(row.table.spec, columns=row.column_specs, comment=row.comment, location=row.location)
    if row.view:
        return replace(spec, kind=Table.Kind.VIEW)
    # What an import learnt from the jobs about the date's format is surer than the partitions' names.
    keys = {column.name for column in spec.columns if column.is_partition}
    learnt = spec.date_keys if keys >= spec.date_keys.keys() else {}
    spec.date_keys = learnt or row.date_keys or ({} if row.partitions else date_keys.infer(spec))
    return replace(spec, kind=Table.Kind.TABLE, ddl="", file="", line=0)


def release(rows: Sequence[Stored]) -> None:
    """Leave these to the repository or person that now defines them."""
    for row in rows:
        if row.table.file:
            Table.objects.filter(pk=row.table_id).update(registered=False)
        edges = Edge.objects.filter(repository__origin=Repository.Origin.WAREHOUSE, target_table=row.table)
        history.keep_edges(edges)
        edges.delete()
        row.given, row.given_at = [], None
        row.save(update_fields=["given", "given_at"])
        outdate()


def read_views(warehouse: Warehouse) -> None:
    """Views that only the warehouse has get their edges by being imported as a repository."""
    rows = with_tables(Stored.objects.filter(warehouse=warehouse).exclude(view=""))
    views = {row.table.name: row for row in rows if follows_warehouse(row)}
    name = f"{FOLDER}{warehouse.name}"
    if not views and not Repository.objects.filter(name=name).exists():
        return
    files = Files.of({f"{name}/{view}.sql": row.view for view, row in views.items()})
    read = Code(name, files).read(name).repository
    for view in views.keys() & read.tables.keys():
        table = views[view].table  # the warehouse knows the types and comments, which the query does not say
        read.tables[view].columns, read.tables[view].comment = table.spec.columns, table.comment
    importing.store(read, name, warehouse, origin=Repository.Origin.WAREHOUSE)


def would_gain(tables: QuerySet[Table]) -> QuerySet[Repository]:
    """The repositories that use one of these tables, and were read before sync found its columns."""
    links = Repository.tables.through.objects.filter(
        table__in=tables, table__stored__given_at__gt=F("repository__imported_at")
    )
    return Repository.objects.filter(pk__in=links.values("repository")).exclude(
        origin=Repository.Origin.WAREHOUSE
    )


def with_tables(rows: QuerySet[Stored]) -> list[Stored]:
    return list(rows.select_related("table", "warehouse").prefetch_related("table__columns"))
