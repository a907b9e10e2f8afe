"""A small warehouse to check, with the catalog kept beside it."""

import datetime as dt

from apps.catalog.definitions import define
from apps.catalog.models import Table
from apps.checks.measurements.table_checks import check_table
from apps.checks.rules.files import import_rules
from apps.warehouses.hive.session import HiveSession
from lineage import model


def day(number):
    return dt.date(2024, 3, 1) + dt.timedelta(number - 1)


def literal(value):
    return "null" if value is None else repr(value)


class Shop:
    dialect = "hive"

    def __init__(self, session, database):
        self.session, self.database = session, database
        self.sent, self.on_hive = [], isinstance(session, HiveSession)
        session.execute(f"create database if not exists {database}")
        session.execute(f"use {database}")

    def create(self, name, columns="id int", dated=True):
        self.session.execute(
            f"create table {name} ({columns}){' partitioned by (dt string)' if dated else ''}"
        )
        table = Table(name=f"{self.database}.{name}")
        found = self.session.columns(table.name)
        keys = {"dt": "%Y-%m-%d"} if dated else {}
        define([(table, model.Table(table.name, columns=found, date_keys=keys, ddl="create table"))])
        return table

    def load(self, name, number, rows):
        """Replace a day's rows or, with no day, the table's. A number stands for that many ids."""
        rows = [(each,) for each in range(rows)] if isinstance(rows, int) else rows
        target = f"{name} partition (dt='{day(number)}')" if number else name
        if rows:
            source = "values " + ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
        else:
            columns = [
                each.name for each in self.session.columns(self.table(name).name) if not each.is_partition
            ]
            source = f"select {', '.join(columns)} from {name} where 1 = 0"
        self.session.execute(f"insert overwrite table {target} {source}")

    def rules(self, name, *rules, head=""):
        lines = "".join(f"\n- {{{rule}}}" for rule in rules)
        import_rules({"rules.yaml": f"table: {self.database}.{name}\n{head}\nrules:{lines}".encode()})

    def table(self, name):
        return Table.objects.get(name=f"{self.database}.{name}")

    def check(self, name, number, **options):
        """Each rule's outcome and count. `sent` then has the queries that read rows."""
        self.sent = []
        results = check_table(self.table(name), day(number), self, **options)
        return {result.rule.name: (result.outcome, result.count) for result in results}

    def execute(self, sql, watch=None):
        if sql.startswith("select") and not sql.endswith("limit 0"):
            self.sent.append(sql)
        return self.session.execute(sql, watch)

    def columns(self, table):
        return self.session.columns(table)

    def in_advance(self, queries):
        return self.session.in_advance(queries)

    def is_view(self, table):
        return self.session.is_view(table)

    def describe(self, table):
        return self.session.describe(table)

    def partitions(self, table):
        return self.session.partitions(table)
