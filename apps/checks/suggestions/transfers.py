"""The comparison to suggest for each Sqoop or DataX import and export."""

import datetime as dt
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db.models import Q, QuerySet
from sqlglot import exp

from apps.catalog.models import Table
from apps.checks.models import date_column_of
from apps.etl.models import Transfer
from apps.sensitivity import guard
from apps.warehouses.models import SourceDatabase
from apps.warehouses.sources.drivers import DRIVERS
from apps.warehouses.sources.queries import SourceTableName, source_of
from lineage import periods
from lineage.commands import remote_sql
from lineage.messages import InputError, Message
from quality.suggestions.suggested_rules import Suggestion

CHANGE_TIME = re.compile(r"updat|modif|operat|chang|edit|last|mtime", re.IGNORECASE)
ANY_DATE = dt.date(2024, 1, 31)  # the guard's answer does not depend on the date
EQUAL = {"count": {"min": 0, "max": 0}}


def suggestions(tables: QuerySet[Table]) -> dict[str, list[Suggestion]]:
    """By table name. A transfer is left out if its source has no address, since its rule could not run."""
    sources = list(SourceDatabase.objects.all())
    found = defaultdict(list)
    for transfer, table, other, where in _comparable(tables):
        if source_of(other.name, sources) and _passes_guard(where, other):
            found[table.name].append(_suggestion(transfer, other, where))
    return found


def missing_sources(tables: QuerySet[Table]) -> list[str]:
    """The source databases that have no address yet. Adding them would give more suggestions."""
    sources = list(SourceDatabase.objects.all())
    others = {other.name for _transfer, _table, other, _where in _comparable(tables)}
    return sorted({SourceTableName.of(name).source for name in others if not source_of(name, sources)})


def _comparable(tables: QuerySet[Table]) -> Iterator[tuple[Transfer, Table, Table, str]]:
    """Yields each transfer, its warehouse table, its table in the other system, and the filter there."""
    transfers = Transfer.objects.filter(Q(source__in=tables) | Q(target__in=tables))
    for transfer in transfers.select_related("source__date_column", "target__date_column"):
        table, other = transfer.target, transfer.source
        if table.outside:
            table, other = other, table
        where = transfer.where
        if column := date_column_of(table):  # the rule then counts only the rows that have the date in it
            where = f"cast({column} as date) = '{periods.DATE}'" if column == transfer.date_column else None
        if where is not None and SourceTableName.of(other.name).system in DRIVERS:
            yield transfer, table, other, where


def _passes_guard(where: str, other: Table) -> bool:
    try:
        if where:
            guard.check_source_filter(
                periods.render(where, ANY_DATE), other, SourceTableName.of(other.name).system
            )
    except InputError:
        return False
    return True


def _suggestion(transfer: Transfer, other: Table, where: str) -> Suggestion:
    place = f"{transfer.file}:{transfer.line}"
    if other == transfer.target:
        bounds, why = EQUAL, Message("The export at {place} copies these rows one for one.", place=place)
    else:
        bounds, why = _import_bounds(where, SourceTableName.of(other.name).system, place)
    written = {
        "kind": "cross_table",
        "other": other.name,
        **({"other_where": where} if where else {}),
        **bounds,
    }
    return Suggestion(Message("as many rows as {table}", table=other.name), written, why)


def _import_bounds(where: str, system: str, place: str) -> tuple[dict[str, Any], Message]:
    """The source goes on changing between the import and the check. The bounds allow for what that does."""
    condition = remote_sql.parse(where, system) if where else None
    columns = list(condition.find_all(exp.Column)) if condition else []
    names = {column.name.lower() for column in columns if not remote_sql.has_date(column)}
    if not names or not all(
        remote_sql.has_date(each.find_ancestor(exp.Predicate) or each) for each in columns
    ):
        why = Message(
            "The import at {place} copies these rows one for one. "
            "The source changes meanwhile, so this allows 1%.",
            place=place,
        )
        return {"percent": {"min": -1, "max": 1}}, why
    if len(names) > 1 or any(map(CHANGE_TIME.search, names)):
        why = Message(
            "The import at {place} copies the rows that changed on the date. "
            "A row that changes again leaves the source's count, so only missing rows fail.",
            place=place,
        )
        return {"count": {"min": 0}}, why
    return EQUAL, Message("The import at {place} copies these rows one for one.", place=place)
