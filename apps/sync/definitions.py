"""Definitions that come from the warehouse, for the tables that no repository or person defines."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace

from django.db.models import F, QuerySet

from apps.base.bulk import save_all
from apps.catalog.changes import outdate
from apps.catalog.definitions import define
from apps.catalog.models import Table
from apps.etl.graph import former_edges, manual_edges
from apps.etl.imports import storage
from apps.etl.imports.code import Code
from apps.etl.jobs import written_code
from apps.etl.models import Edge, Repository
from apps.sync.models import SyncedTable
from apps.warehouses.models import Warehouse
from lineage import model, periods
from lineage.files import Files

FOLDER = "warehouse:"  # begins the file name of each view that is read from a warehouse


def follows_warehouse(row: SyncedTable) -> bool:
    """Whether sync defines the table. It does until an import brings DDL, or a person edits its columns."""
    table = row.table
    if table.ddl:
        return table.file.startswith(FOLDER)
    return not table.registered or table.spec.columns == [model.Column(*each) for each in row.given]


def adopt(rows: Sequence[SyncedTable], now: dt.datetime) -> None:
    """Write these tables' definitions in the warehouse to the catalog."""
    changed = [(row, spec) for row in rows if (spec := _spec(row)) != row.table.spec or not _is_given(row)]
    if not changed:
        return
    altered = []
    for row, _definition in changed:
        if [each[0] for each in row.given] != [each[0] for each in row.columns]:
            row.given_at = now
            altered.append(row.table.name)
        row.given, row.table.registered = row.columns, True  # every import sees a registered table's columns
    define([(row.table, spec) for row, spec in changed])
    save_all([row for row, _definition in changed], ["given", "given_at"])
    storage.detach_retired()
    manual_edges.reattach()
    storage.store_read_again(written_code.read_users_of(altered, {}))


def _is_given(row: SyncedTable) -> bool:
    return row.given == row.columns and row.table.registered and not row.table.retired


def _spec(row: SyncedTable) -> model.Table:
    spec = replace(row.table.spec, columns=row.column_specs, comment=row.comment, location=row.location)
    if row.view:
        return replace(spec, kind=Table.Kind.VIEW)
    # The date format that an import learnt from the jobs is more reliable than the partitions' names.
    keys = {column.name for column in spec.columns if column.is_partition}
    learnt = spec.date_keys if keys >= spec.date_keys.keys() else {}
    spec.date_keys = learnt or row.date_keys or ({} if row.partitions else periods.infer_date_keys(spec))
    return replace(spec, kind=Table.Kind.TABLE, ddl="", file="", line=0)


def release(rows: Sequence[SyncedTable]) -> None:
    """Stop defining these tables from the warehouse, because a repository or a person now does."""
    for row in rows:
        if row.table.file:
            Table.objects.filter(pk=row.table_id).update(registered=False)
        edges = Edge.objects.filter(repository__origin=Repository.Origin.WAREHOUSE, target_table=row.table)
        former_edges.keep_edges(edges)
        edges.delete()
        row.given, row.given_at = [], None
        row.save(update_fields=["given", "given_at"])
        outdate()


def read_views(warehouse: Warehouse) -> None:
    """Views that only the warehouse has get their edges by being imported as a repository."""
    rows = with_tables(SyncedTable.objects.filter(warehouse=warehouse).exclude(view=""))
    views = {row.table.name: row for row in rows if follows_warehouse(row)}
    name = f"{FOLDER}{warehouse.name}"
    if not views and not Repository.objects.filter(name=name).exists():
        return
    files = Files.of({f"{name}/{view}.sql": row.view for view, row in views.items()})
    read = Code(name, files).read(name).repository
    for view in views.keys() & read.tables.keys():
        table = views[view].table  # the warehouse knows the types and comments, which the query does not say
        read.tables[view].columns, read.tables[view].comment = table.spec.columns, table.comment
    storage.store(read, name, warehouse, origin=Repository.Origin.WAREHOUSE)


def rename_views(warehouse: Warehouse, old: str) -> None:
    """The repository of its views, and their files, are named after the warehouse."""
    name = f"{FOLDER}{warehouse.name}"
    storage.check_name(name, Repository.Origin.WAREHOUSE)
    if Repository.objects.filter(name=f"{FOLDER}{old}", origin=Repository.Origin.WAREHOUSE).update(name=name):
        read_views(warehouse)


def forget_views(warehouse: Warehouse) -> None:
    for stored in warehouse.repositories.filter(origin=Repository.Origin.WAREHOUSE):
        storage.store(model.Repository(), stored.name, origin=stored.origin)
        stored.delete()


def would_gain(tables: QuerySet[Table]) -> QuerySet[Repository]:
    """The repositories that use one of these tables, and were read before sync found its columns."""
    links = Repository.tables.through.objects.filter(
        table__in=tables, table__synced__given_at__gt=F("repository__imported_at")
    )
    return Repository.objects.filter(pk__in=links.values("repository")).exclude(
        origin=Repository.Origin.WAREHOUSE
    )


def with_tables(rows: QuerySet[SyncedTable]) -> list[SyncedTable]:
    return list(rows.select_related("table", "warehouse").prefetch_related("table__columns"))
