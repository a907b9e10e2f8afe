"""A warehouse as the world outside Tierline sees it: data is delivered, and scripts are run by hand."""

import itertools
from collections import Counter
from pathlib import Path
from random import Random

from django.utils import timezone

from apps.catalog.models import Table
from apps.etl.imports.storage import store
from apps.etl.jobs import active
from apps.etl.models import Job
from apps.runs.models import Version
from apps.warehouses.connections import connect
from apps.warehouses.embedded import put_file
from apps.warehouses.models import Warehouse
from lineage.files import Files
from lineage.repository import read_files
from tests.runs.proof.repositories import SHAPES, SOURCES, TODAY, fill


class Site:
    def __init__(self, repository, name, url="embedded://"):
        self.repository = repository
        # The tests' Hive runs MapReduce in its own process, where queries that overlap mix up their inputs.
        self.warehouse = Warehouse.objects.create(name=name, url=url, max_queries=1)
        self._deliveries = itertools.count()
        self.left_out = None  # the script that the last import lacked

    def __enter__(self):
        self.session = connect(self.warehouse)
        database = self.repository.database
        self.run(f"create database {database}", f"use {database}", *self.repository.ddl)
        for table, shape in self.repository.shapes.items():
            if shape == "constant":
                self._load(table, "", b"ann\x017\ndee\x013\n")
        return self

    def __exit__(self, *exception):
        self.session.close()

    def run(self, *statements):
        for statement in statements:
            self.session.execute(statement)

    def import_repository(self, without=None):
        files = {name: text for name, text in self.repository.files().items() if name != f"{without}.sh"}
        store(read_files(Files.of(files)), "etl", self.warehouse)
        self.left_out = without
        for job in Job.objects.filter(active=False, retired=False):
            if "may not be a daily job" in str(job.spec.why_inactive):  # it takes only the date's month
                active.choose(job, timezone.now())

    def has_marks(self):
        return Version.objects.stale().exists() or Version.objects.filter(interrupted=True).exists()

    def table(self, name):
        return Table.objects.get(name=f"{self.repository.database}.{name}")

    def deliver_all(self, date, wrong=(), missing=()):
        for table, shape in self.repository.shapes.items():
            if (table, date) not in missing:
                self.deliver(table, date, shape in SOURCES and (table, date) in wrong)

    def deliver(self, table, date, wrong=False):
        """The table's external input, if it has one."""
        shape, rng = self.repository.shapes[table], Random(f"{table} {date} {wrong}")
        people = rng.sample(["ann", "bo", "cy", "eve" if wrong else "dee"], rng.randint(2, 3))
        content = "".join(f"{who}\x01{rng.randrange(1000)}\n" for who in people).encode()
        if shape == "outside":
            self._load(table, fill(TODAY, date), content)
        elif shape == "shared":
            self._load(table, f"partition (dt='{date}', kind='theirs')", content)
        elif shape == "kinds":
            self._load(table, f"partition (kind='theirs_{date}')", content)
        elif shape in SOURCES and shape != "constant":
            self._put(f"{table}/{date}/rows", content)

    def spoil(self, table, date):
        partition = fill(SHAPES[self.repository.shapes[table]].garbage, date)
        self.run(f"insert into table {table} {partition} select 'garbage', 600")

    def rows(self):
        return {
            table: Counter(self.session.execute(f"select * from {table}"))
            for table in self.repository.tables
            if self.session.columns(f"{self.repository.database}.{table}")  # a script may make it
        }

    def _load(self, table, partition, content):
        path = self._put(f"loose/{next(self._deliveries)}", content)
        self.run(f"load data inpath '{path}' overwrite into table {table} {partition}")

    def _put(self, name, content):
        path = Path(self.repository.inbox, name)
        if self.warehouse.embedded:
            put_file(self.warehouse, str(path), content)
        else:  # the tests' Hive keeps its files on this disk
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return path


def clean_rows(repository, dates):
    """Each table after a clean run, made without the importer, the planner or the executor."""
    with Site(repository, "clean") as site:
        for date in dates:
            site.deliver_all(date)
            site.run(*repository.statements(date))
        rows = site.rows()
    site.warehouse.delete()
    return rows
