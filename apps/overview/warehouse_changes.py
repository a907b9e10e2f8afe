"""Renaming and removing a warehouse, which many apps refer to. Neither touches what the warehouse holds."""

import datetime as dt
from collections.abc import Iterator
from typing import NamedTuple

from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse

from apps.accounts.models import AuditEntry
from apps.alerts import incidents
from apps.alerts.models import Incident
from apps.base import work
from apps.base.bulk import among
from apps.catalog import placement
from apps.catalog.changes import outdate
from apps.catalog.definitions import lock_catalog
from apps.catalog.models import Grant, Table
from apps.diffs.models import Sandbox
from apps.etl.models import Import, Repository
from apps.queries.models import Query
from apps.runs.locks import locked
from apps.runs.models import Backup, Checkpoint, OpenSession, Run, Version
from apps.runs.versions import rewound
from apps.sync import definitions
from apps.sync.snapshots import tables_of
from apps.warehouses.models import Warehouse
from lineage.messages import InputError, Message
from lineage.sql.names import database_of

NAMED_PAGES = ["sync:sync", "runs:schedule", "runs:warehouse_test", "runs:missing_tables"]


class Obstacle(NamedTuple):
    reason: Message  # with what to do about it
    address: str  # where that is done


@transaction.atomic
def rename(old: str, name: str) -> None:
    lock_catalog()
    if not (warehouse := Warehouse.objects.filter(name=old).first()):
        raise InputError(Message("There is no warehouse named {name}.", name=old))
    warehouse.name, warehouse.folder = name, warehouse.lasting_name
    warehouse.save(update_fields=["name", "folder"])
    definitions.rename_views(warehouse, old)
    for page in NAMED_PAGES:
        AuditEntry.objects.filter(link=reverse(page, args=[old])).update(link=reverse(page, args=[name]))


def obstacles(warehouse: Warehouse) -> list[Obstacle]:
    """Why it cannot be removed now."""
    return [*_code_on(warehouse), *_work_on(warehouse), *_only_copies(warehouse)]


def _code_on(warehouse: Warehouse) -> Iterator[Obstacle]:
    """With no warehouse of their own, these tables would be loaded on whichever one is left."""
    repositories = Repository.objects.exclude(origin=Repository.Origin.WAREHOUSE)
    for each in repositories.filter(tables__in=tables_of(warehouse)).distinct():
        reason = Message(
            "{name} has tables on it. Move them to another warehouse, by importing again or editing each "
            "table with “Move from”. Or remove that repository, or retire that job.",
            name=each,
        )
        yield Obstacle(reason, reverse("etl:import_zip"))
    unfinished = [*work.UNFINISHED, Import.State.READY, Import.State.PENDING]
    for row in Import.objects.filter(Q(warehouse=warehouse) | Q(move_from=warehouse), state__in=unfinished):
        reason = Message("Import {number} names it. Confirm or discard that import.", number=row.pk)
        yield Obstacle(reason, row.get_absolute_url())


def _work_on(warehouse: Warehouse) -> Iterator[Obstacle]:
    runs = Run.objects.filter(plan__warehouse=warehouse)
    for plan in warehouse.plans.filter(pk__in=runs.unfinished().values("plan")):
        reason = Message("Plan {number} has not ended. Wait for it, or cancel it.", number=plan.pk)
        yield Obstacle(reason, plan.get_absolute_url())
    sessions = OpenSession.objects.values("attempt__run")
    for run in runs.filter(pk__in=sessions).exclude(state=Run.State.RUNNING):
        reason = Message(
            "A query of run {number} may still be running. Confirm that it ended.", number=run.pk
        )
        yield Obstacle(reason, run.get_absolute_url())
    queries = Query.objects.filter(warehouse=warehouse)
    background: list[QuerySet] = [warehouse.syncs.all(), warehouse.tests.all(), queries]
    diffs = Sandbox.objects.filter(warehouse=warehouse, diff__state__in=work.UNFINISHED)
    if diffs.exists() or any(each.filter(state__in=work.UNFINISHED).exists() for each in background):
        yield Obstacle(Message("A sync, test, query or data diff is using it. Try again once that ends."), "")


def _only_copies(warehouse: Warehouse) -> Iterator[Obstacle]:
    """Rows that are still in the warehouse, but that nobody could find without Tierline's records."""
    if count := warehouse.backups.filter(state__in=[Backup.State.NEEDED, Backup.State.KEPT]).count():
        reason = Message(
            "It has backups ({count}), which may be the only copy of their rows. "
            "Let them be restored, or drop them.",
            count=count,
        )
        yield Obstacle(reason, reverse("runs:checkpoints") + "#backups")
    here = tables_of(warehouse)
    unfinished = Q(pk__in=rewound.behind()) | Q(loaded_through=None)
    for table in here.filter(unfinished, checkpoints__state=Checkpoint.State.KEPT).distinct():
        reason = Message(
            "{table} is rewound or partly written, and only a checkpoint has its latest rows. "
            "Rerun it, or take it over as it is.",
            table=table,
        )
        yield Obstacle(reason, table.get_absolute_url())
    marks = Version.objects.filter(stale_in__warehouse=warehouse).exclude(table__in=here)
    for table in Table.objects.filter(pk__in=marks.values("table")).exclude(kind__in=Table.OUTSIDE):
        reason = Message("One of its plans left {table} stale. Rerun that table.", table=table)
        yield Obstacle(reason, table.get_absolute_url())


def forgotten(warehouse: Warehouse) -> dict[str, int]:
    """How many of each thing its removal takes out of Tierline."""
    return {
        "tables": tables_of(warehouse).filter(retired=False).count(),
        "plans": warehouse.plans.count(),
        "runs": Run.objects.filter(plan__warehouse=warehouse).count(),
        "checkpoints": warehouse.checkpoints.count(),
        "queries": Query.objects.filter(warehouse=warehouse).count(),
        "grants": Grant.objects.filter(table__in=tables_of(warehouse)).count(),
        "incidents": _open_incidents(warehouse).count(),
    }


def databases_left(warehouse: Warehouse) -> list[str]:
    """The databases in which Tierline has copies that it would otherwise have dropped in time."""
    copies = [
        each.exclude(copy="").values_list("copy", flat=True)
        for each in (warehouse.checkpoints, warehouse.backups)
    ]
    sandboxes = Sandbox.objects.filter(warehouse=warehouse).values_list("database", flat=True)
    return sorted({*sandboxes, *(database_of(name) for each in copies for name in each)})


@transaction.atomic
def remove(warehouse: Warehouse, now: dt.datetime) -> None:
    """Its tables are retired, and keep their descriptions, rules and sensitivity tags."""
    lock_catalog()
    with locked(warehouse):
        if found := obstacles(warehouse):
            raise InputError(found[0].reason)
        tables = Table.objects.filter(pk__in=among(tables_of(warehouse).values_list("pk", flat=True)))
        with incidents.in_turn():
            for incident in _open_incidents(warehouse):
                incidents.close(incident, Message("Resolved: its warehouse was removed"), now)
        placement.moving.send(Table, tables=tables, old=warehouse, new=None)
        Version.objects.filter(stale_in__warehouse=warehouse).delete()  # those left are of its exports
        definitions.forget_views(warehouse)
        Grant.objects.filter(table__in=tables).delete()  # or they would open another warehouse's namesakes
        tables.update(retired=True, registered=False, loaded_through=None)
        warehouse.delete()
        outdate()


def _open_incidents(warehouse: Warehouse) -> QuerySet[Incident]:
    of_tables = Q(warehouse=None, table__in=tables_of(warehouse))
    return Incident.objects.unresolved().filter(Q(warehouse=warehouse) | Q(outage=warehouse) | of_tables)
