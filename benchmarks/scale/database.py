"""Fills an empty database. The product stores and derives whatever it can do in good time."""

import datetime as dt
from dataclasses import replace
from random import Random

from django.contrib.auth.hashers import make_password
from django.db import connection, transaction
from django.db.models import F, Value
from django.db.models.functions import Concat

from apps.accounts.models import User
from apps.accounts.permissions import Role
from apps.catalog.changes import outdate
from apps.catalog.models import Column, Table, Tag
from apps.catalog.search import update_index
from apps.etl import catalog_facts
from apps.etl.imports import storage
from apps.etl.models import Edge, Job, Repository
from apps.sensitivity import tags
from apps.sync.models import SchemaVersion, Sync, SyncedTable
from apps.warehouses.models import Warehouse
from benchmarks.scale import live
from benchmarks.scale.history import History
from benchmarks.scale.repository import AREAS, Invention, Size
from benchmarks.scale.rows import Rows
from lineage import model

USER, PASSWORD = "bench", "bench-password"
TAGS = ["core", "finance", "核心", "日报", "待下线", "对外"]


def fill(size: Size, now: dt.datetime, seed: int = 1) -> None:
    random = Random(seed)
    invention = Invention(size, random)
    with transaction.atomic():
        roles = {USER: Role.ADMIN} | {f"steward{n}": Role.STEWARD for n in range(40)}
        password = make_password(PASSWORD)
        users = [User.objects.create(username=name, password=password, roles=[roles[name]]) for name in roles]
        live.install()
        main, legacy = (Warehouse.objects.create(name=n, url="embedded://") for n in ("main", "legacy"))
        stored = storage.store(replace(invention.repository, edges=[]), "warehouse", legacy)
        Table.objects.filter(name__in=invention.run).update(warehouse=main)
        _store_edges(stored, invention.repository.edges)
        _analyze()
        catalog_facts.update_copied_columns(Table.objects.values_list("pk", flat=True))
        _curate(users, random)
        _sync(invention.repository, max(now, stored.imported_at), size.days, random)
        outdate()
        tags.refresh()
        History(main, invention.run, users, random).write(size.days, now)


def _analyze() -> None:
    """PostgreSQL does this by itself, but not within a transaction."""
    if connection.vendor == "postgresql":
        connection.cursor().execute("analyze")


def _store_edges(stored: Repository, edges: list[model.Edge]) -> None:
    tables = dict(Table.objects.values_list("name", "pk"))
    jobs = dict(Job.objects.values_list("name", "pk"))
    columns = {(t, name): pk for t, name, pk in Column.objects.order_by().values_list("table", "name", "pk")}
    rows = Rows()
    for edge in edges:
        source, target = tables[edge.source_table], tables[edge.target_table]
        rows.add(
            Edge,
            repository=stored.pk,
            job=jobs.get(edge.job),
            source_table=source,
            source_column=columns[source, edge.source_column],
            target_table=target,
            target_column=columns.get((target, edge.target_column)),
            kind=edge.kind,
            expression=edge.expression,
            copied=edge.copied,
            file=edge.file,
            line=edge.line,
        )
    rows.save()


def _curate(users: list[User], random: Random) -> None:
    """Most tables have an owner and a subject area, and some have tags and descriptions."""
    keys = list(Table.objects.exclude(kind__in=Table.OUTSIDE).values_list("pk", flat=True))
    random.shuffle(keys)
    for n, user in enumerate(users):
        area = random.choice(list(AREAS.values()))
        Table.objects.filter(pk__in=keys[n :: len(users) + 10]).update(owner=user, subject_area=area)
    described = Concat(F("comment"), Value("。口径以财务确认的为准，不含测试数据。"))
    Table.objects.filter(pk__in=keys[::3]).update(description=described)
    Column.objects.filter(table__in=keys[::10]).update(description=described)
    Tag.objects.bulk_create(Tag(table_id=k, name=name) for k in keys[::2] for name in random.sample(TAGS, 2))
    update_index(keys)


def _sync(repository: model.Repository, now: dt.datetime, days: int, random: Random) -> None:
    rows = Rows()
    dates = {
        "partitions": days,
        "oldest": now.date() - dt.timedelta(days),
        "newest": now.date() - dt.timedelta(1),
    }
    tables = Table.objects.exclude(warehouse=None).exclude(warehouse__name=live.NAME)
    for name, key, warehouse in tables.values_list("name", "pk", "warehouse"):
        table = repository.tables[name]
        columns = [[c.name, c.type, c.comment, c.is_partition] for c in table.columns]
        rows.add(SchemaVersion, table=key, seen_at=now, columns=columns)
        rows.add(
            SyncedTable,
            table=key,
            warehouse=warehouse,
            synced_at=now,
            compared_at=now,
            columns=columns,
            comment=table.comment,
            date_keys=table.date_keys,
            format="orc",
            size=int(random.lognormvariate(21, 2)),
            files=days,
            **(dates if table.date_keys else {}),
        )
    rows.save()
    times = dict.fromkeys(["created_at", "seen_at", "finished_at"], now)
    for warehouse in Warehouse.objects.exclude(name=live.NAME):
        count = warehouse.tables.count()
        Sync.objects.create(warehouse=warehouse, state=Sync.State.SUCCEEDED, done=count, total=count, **times)
