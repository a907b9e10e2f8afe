"""Compares synced tables with the catalog, and opens an incident for drift that breaks a reader."""

import datetime as dt
import re
from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from apps.alerts.incidents import open_incident, resolve_incident
from apps.alerts.models import Incident
from apps.base.bulk import save_all
from apps.base.changes import joined
from apps.catalog.definitions import lock_catalog
from apps.catalog.models import Table
from apps.etl.graph.impact import impact_of, reached_tables
from apps.etl.jobs import column_order
from apps.sync import definitions
from apps.sync.drift import Difference, compare
from apps.sync.models import SyncedTable
from apps.warehouses.address import SPARK
from lineage.messages import InputError, Message

TABLES_NAMED = 30
TABLES_A_SWEEP = 100  # a review holds the catalog's lock, so it must be short


@transaction.atomic
def review(stored: QuerySet[SyncedTable], now: dt.datetime) -> None:
    """Record each table's drift. One that sync defines takes the new columns, unless a reader would break."""
    lock_catalog()
    rows = definitions.with_tables(stored)
    following = {row.pk for row in rows if definitions.follows_warehouse(row)}
    definitions.release([row for row in rows if row.given and row.pk not in following])
    adopted = []
    for row in rows:
        found = _differences(row)
        if row.pk in following and not _breaking(found):
            if not row.missing:
                adopted.append(row)
                found = []
            elif row.given and _retire(row.table):
                found = []
        _report(row, found, now)
    definitions.adopt(adopted, now)
    save_all(rows, ["drift", "accepted", "compared_at"])


def review_changed(now: dt.datetime) -> None:
    """Review the tables whose drift an import or an edit may have ended or begun."""
    changed = SyncedTable.objects.filter(
        ~Q(drift=[]) | Q(table__repositories__imported_at__gt=F("compared_at"))
    )
    if turn := list(changed.order_by("compared_at").values_list("pk", flat=True)[:TABLES_A_SWEEP]):
        review(SyncedTable.objects.filter(pk__in=turn), now)


@transaction.atomic
def accept(table: Table, now: dt.datetime) -> None:
    """Take the warehouse's columns, even though something reads the old ones."""
    lock_catalog()
    stored = SyncedTable.objects.filter(table=table, missing=False)
    if not (rows := [row for row in definitions.with_tables(stored) if definitions.follows_warehouse(row)]):
        raise InputError(Message("{table} is not defined by the warehouse. Change its DDL.", table=table))
    definitions.adopt(rows, now)
    review(stored, now)


def recorded(row: SyncedTable) -> list[Difference]:
    return [Difference(*each) for each in row.drift]


def accepted(row: SyncedTable) -> list[Difference]:
    return [Difference(*each) for each in row.accepted]


def unaccepted(row: SyncedTable) -> list[Difference]:
    known = set(accepted(row))
    return [each for each in recorded(row) if each not in known]


def described(table: Table, differences: Sequence[Difference]) -> list[dict[str, Any]]:
    """The differences for a page, each with its sentence."""
    return [{**each._asdict(), "message": each.message(table.name)} for each in differences]


def misplaced(row: SyncedTable) -> Message | None:
    """Why a job that goes by position would mix up the table's columns. Its edges are then wrong too."""
    table = row.table
    for jobs in (table.writers, table.readers):
        for orders in jobs.filter(retired=False).values_list("column_order", flat=True):
            if (order := orders.get(table.name)) and (
                problem := column_order.mismatch(table.name, order, row.column_specs)
            ):
                return problem
    return None


def cause_of(table: int) -> str:
    return f"drift:{table}"


def _retire(table: Table) -> bool:
    unused = Table.objects.filter(pk=table.pk, repositories=None)
    return bool(unused.update(retired=True, registered=False))


def _differences(row: SyncedTable) -> list[Difference]:
    table = row.table
    if table.retired:
        return []
    if row.missing:
        # A table that was never in the warehouse breaks nothing: its DDL has not been run yet.
        is_read = table.edges_out.exists() or table.readers.exists() or table.rules.exists()
        return [Difference("missing", breaks=is_read and table.schema_versions.exists())]
    found = compare(table.spec.columns, row.column_specs, spark=row.warehouse.own_client == SPARK)
    return [
        each._replace(breaks=each.kind in ("dropped", "retyped") and _is_used(row, each.column))
        for each in found
        if table.defined or each.kind == "dropped"
    ]


def _is_used(row: SyncedTable, column: str) -> bool:
    return _is_read(row, column) or any(_names(rule.written, column) for rule in row.table.rules.all())


def _names(rule: dict[str, Any], column: str) -> bool:
    text = " ".join(str(rule.get(key, "")) for key in ("columns", "where", "must"))
    return bool(re.search(rf"\b{re.escape(column)}\b", text, re.I))


def _is_read(row: SyncedTable, column: str) -> bool:
    """SQL that was imported before the columns were known may take any of them, as `select *` does."""
    unnamed = Q(repository=None)
    if row.given_at:
        unnamed |= Q(repository__imported_at__lt=row.given_at)
    return row.table.edges_out.filter(
        Q(source_column__name=column) | (unnamed & Q(source_column=None))
    ).exists()


def _breaking(differences: Sequence[Difference]) -> list[Difference]:
    return [each for each in differences if each.breaks]


def _still_accepted(row: SyncedTable, found: list[Difference]) -> list[Difference]:
    """An acceptance lapses when its difference ends, changes, or begins to break something."""
    known = set(accepted(row))
    if not known or misplaced(row):
        return []
    return [each for each in found if each in known or each._replace(breaks=True) in known]


def _report(row: SyncedTable, found: list[Difference], now: dt.datetime) -> None:
    """Open or resolve the incident only when the drift changes, so that a dismissed one stays dismissed."""
    before, cause = _breaking(unaccepted(row)), cause_of(row.table_id)
    row.drift, row.accepted, row.compared_at = found, _still_accepted(row, found), now
    breaking = _breaking(unaccepted(row))
    if breaking == before:
        return
    if not breaking:
        resolve_incident(cause, now)
        return
    gone = [each for each in breaking if each.kind != "retyped"]
    open_incident(
        cause,
        row.table,
        timezone.localdate(now),
        (gone or breaking)[0].message(row.table.name),
        joined([_evidence(row.table, each) for each in breaking], "\n"),
        now,
        reads=(),
        kind=Incident.Kind.DRIFT,
        severity=Incident.Severity.CRITICAL if gone else Incident.Severity.WARNING,
    )


def _evidence(table: Table, difference: Difference) -> Message:
    """The change, and the tables that it reaches."""
    column = next((each for each in table.columns.all() if each.name == difference.column), None)
    names = [each.name for each in reached_tables(impact_of(table, column))]
    reach = ", ".join(names[:TABLES_NAMED]) + ("…" if names[TABLES_NAMED:] else "")
    change = difference.message(table.name)
    return Message("{change}. It reaches {tables}.", change=change, tables=reach) if reach else change
