"""A small warehouse with a job of each shape, and what a clean run makes of its orders, in plain Python."""

import datetime as dt
from collections import Counter

from apps.catalog.models import Table as StoredTable
from apps.checks.rules.files import import_rules
from apps.etl.imports.storage import store
from apps.runs.models import Run
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from lineage.jobs.steps import read_step
from lineage.model import Column, Edge, Job, Mode, Read, Repository, Table, Write

D1, D2, D3, D4 = (dt.date(2024, 3, day) for day in (1, 2, 3, 4))

TABLES = {  # whether each is partitioned by date
    "ods_order": True,
    "dwd_order": True,
    "dws_so_far": True,
    "dwt_total": False,
    "ads_top": False,
    "ads_daily": False,
}
JOBS = {
    "dwd_order": (
        Mode.APPEND,
        {"ods_order": 0},
        "insert into table dwd_order partition (dt='${date}') "
        "select who, fee from ods_order where dt='${date}'",
    ),
    "dws_so_far": (
        Mode.PARTITION,
        {"dwd_order": None},
        "insert overwrite table dws_so_far partition (dt='${date}') "
        "select who, sum(fee) from dwd_order group by who",
    ),
    "dwt_total": (
        Mode.CUMULATIVE,
        {"dwd_order": 0, "dwt_total": None},
        "insert overwrite table dwt_total select who, sum(fee) from "
        "(select who, fee from dwt_total union all select who, fee from dwd_order where dt='${date}') t "
        "group by who",
    ),
    "ads_top": (
        Mode.SNAPSHOT,
        {"dwt_total": None},
        "insert overwrite table ads_top select 'most', max(fee) from dwt_total",
    ),
    "ads_daily": (
        Mode.CUMULATIVE,
        {"dwt_total": None},
        "insert into table ads_daily select '${date}', sum(fee) from dwt_total",
    ),
}
NO_DOUBLES = "{name: no doubles, kind: duplicates, columns: [who], count: {max: 0}, blocking: true}"


class Shop:
    def __init__(self, url="embedded://", database="shop", jobs=JOBS):
        field = "spark_url" if url.startswith("spark-sql:") else "url"
        self.warehouse = Warehouse.objects.create(name="main", **{field: url})
        self.database = database
        self.orders = {}
        self.tables = {name: self.define(name, dated) for name, dated in TABLES.items()}
        self.jobs = {name: self.job(name, *JOBS[name]) for name in jobs}
        self.sql(f"create database {database}", use=False)
        self.sql(self.tables["ods_order"].ddl)
        self.store()

    def define(self, name, dated):
        columns = [Column("who", "string"), Column("fee", "bigint")]
        ddl = f"create external table {name} (who string, fee bigint)"
        if dated:
            columns.append(Column("dt", "string", is_partition=True))
            ddl += " partitioned by (dt string)"
        keys = {"dt": "%Y-%m-%d"} if dated else {}
        return Table(f"{self.database}.{name}", columns=columns, date_keys=keys, ddl=ddl)

    def job(self, name, mode, reads, *statements, path=""):
        return Job(
            name,
            f"{name}.sh",
            1,
            database=self.database,
            steps=[read_step(sql, f"{name}.sh", 1) for sql in statements],
            reads=[Read(f"{self.database}.{table}", days, days) for table, days in reads.items()],
            writes=[Write(f"{self.database}.{name}", mode, path)],
        )

    def store(self):
        edges = [
            Edge(read.table, "fee", job.writes[0].table, "fee", "direct", job.file, 1, "fee", job.name)
            for job in self.jobs.values()
            for read in job.reads
        ]
        tables = {table.name: table for table in self.tables.values()}
        store(Repository(tables, list(self.jobs.values()), edges), "shop", self.warehouse)

    def add_copies(self, *names):
        """Jobs that overwrite their date with its orders, and so depend on no other."""
        for name in names:
            self.tables[name] = self.define(name, dated=True)
            self.sql(self.tables[name].ddl)
            into = f"insert overwrite table {name} partition (dt='${{date}}')"
            sql = into + " select who, fee from ods_order where dt='${date}'"
            self.jobs[name] = self.job(name, Mode.PARTITION, {"ods_order": 0}, sql)
        self.store()

    def change(self, name, *statements):
        """Give the job other SQL or, with none, its own again."""
        mode, reads, own = JOBS[name]
        self.jobs[name] = self.job(name, mode, reads, *(statements or [own]))
        self.store()

    def sql(self, *statements, use=True):
        with connect(self.warehouse) as session:
            if use:
                session.execute(f"use {self.database}")
            return [session.execute(statement) for statement in statements][-1]

    def deliver(self, date, *orders):
        self.orders[date] = orders
        rows = " union all ".join(f"select '{who}' as who, {fee} as fee" for who, fee in orders)
        self.sql(f"insert overwrite table ods_order partition (dt='{date}') select who, fee from ({rows}) t")

    def deliver_days(self, *dates):
        for date in dates:
            self.deliver(date, ("ann", date.day), ("bo", 10 * date.day))

    def rule(self, name, rule=NO_DOUBLES):
        import_rules({"rules.yaml": f"table: {self.database}.{name}\nrules:\n  - {rule}\n".encode()})

    def table(self, name):
        return StoredTable.objects.get(name=f"{self.database}.{name}")

    def latest(self, name, date):
        return Run.objects.filter(table=self.table(name), date=date, action="load").last()

    def rows(self, name):
        return sorted(self.sql(f"select * from {name}"))

    def clean(self):
        totals, tables = Counter(), {name: [] for name in TABLES}
        for date, orders in sorted(self.orders.items()):
            for who, fee in orders:
                totals[who] += fee
                tables["dwd_order"].append((who, fee, str(date)))
            tables["dws_so_far"] += [(who, fee, str(date)) for who, fee in totals.items()]
            tables["ads_daily"].append((str(date), totals.total()))
        tables |= {"dwt_total": totals.items(), "ads_top": [("most", max(totals.values()))]}
        return {name: sorted(tables[name]) for name in JOBS if name in self.jobs}

    def assert_clean(self):
        clean = self.clean()
        assert {name: self.rows(name) for name in clean} == clean
