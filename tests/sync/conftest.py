import pytest
from django.utils import timezone

from apps.catalog.models import Table
from apps.etl.imports.code import Code
from apps.etl.imports.storage import store
from apps.sync import syncs
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from lineage.files import Files


class Scene:
    def __init__(self, warehouse, session, database):
        self.warehouse, self.session, self.database = warehouse, session, database
        self.sql(f"create database {database}", f"use {database}")

    def sql(self, *statements):
        for statement in statements:
            self.session.execute(statement)

    def remake(self, table, columns):
        self.sql(f"drop table if exists {table}", f"create table {table} ({columns})")

    def sync(self, *databases):
        sync, _new = syncs.request(self.warehouse, timezone.now(), databases or [self.database])
        syncs.run(sync.pk)
        sync.refresh_from_db()
        return sync

    def imports(self, sql):
        read = Code("etl", Files.of({"load.sql": sql}), self.database).read("etl")
        store(read.repository, "etl", self.warehouse)

    def table(self, name):
        return Table.objects.get(name=f"{self.database}.{name}")

    def columns(self, name):
        return [column.name for column in self.table(name).columns.all()]

    def edges(self, name):
        edges = self.table(name).edges_in.filter(kind="direct")
        return sorted(edges.values_list("source_column__name", "target_column__name"))


@pytest.fixture
def scene(db):
    warehouse = Warehouse.objects.create(name="main", url="embedded://")
    with connect(warehouse) as session:
        yield Scene(warehouse, session, "shop")
