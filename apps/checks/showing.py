"""The one way by which a row's values reach a page: as rows, or quoted in a warehouse's error."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from django import template
from django.db.models import Q
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from apps.base import stopping
from apps.base.tags import say
from apps.catalog.models import Table
from apps.checks import probing, queries, trying
from apps.checks.errands import REFUSED, session_for
from apps.checks.models import Errand, Result
from apps.etl import graph
from apps.sensitivity import guard
from apps.sensitivity.policy import DataPolicy
from apps.sensitivity.redaction import COMPILING, guarded
from apps.warehouses.session import Session, Unreachable, WarehouseError, Watch
from lineage.messages import InputError, Message

register = template.Library()
T = TypeVar("T")
MAX_LENGTH = 200
SECONDS = 300
ASKING = threading.BoundedSemaphore(2)  # each question holds one of the web server's threads


@dataclass(frozen=True)
class Columns:
    """A table's columns, as one reader gets them. Only those `shown` are ever selected."""

    shown: list[str]
    sensitive: list[str]
    ungranted: list[str]

    @classmethod
    def of(cls, table: Table, names: Sequence[str], policy: DataPolicy) -> "Columns":
        if not names:
            raise InputError(Message("The warehouse has no table {table}.", table=table.name))
        if not (shown := [name for name in names if policy.sees(table, name)]):
            raise no_grant(table)
        sensitive = [name for name in names if policy.barred(table, name)]
        return cls(shown, sensitive, [name for name in names if name not in {*shown, *sensitive}])


def failing_rows(
    result: Result, policy: DataPolicy, session: Session, watch: Watch
) -> tuple[Columns, trying.Sample]:
    """Rows picked by a condition on a sensitive column would tell its value, even with it left out."""
    table, rule = result.rule.table, result.definition
    if not result.has_rows_to_show:
        raise InputError(Message("This result is not about particular rows."))
    if rule.query:
        query = queries.query(rule, table, result.date, session, guard.visible_to(policy))
        columns = Columns(list(query.names), [], [])
    else:
        probing.check_rule(rule, table, Table.objects.filter(name=rule.other).first(), policy)
        columns = Columns.of(table, [each.name for each in session.columns(table.name) or []], policy)
    return columns, trying.failing_rows(result, session, columns=columns.shown, watch=watch)


def no_grant(table: Table) -> InputError:
    return InputError(
        Message("You have no grant to see the data of {table}. Ask an admin.", table=table.name)
    )


def cells(rows: Sequence[Sequence[Any]]) -> list[list[str | None]]:
    return [
        [None if value is None else Truncator(str(value)).chars(MAX_LENGTH) for value in row] for row in rows
    ]


def ask(table: Table, user: Any, question: Callable[[Session, Watch], T], other: str = "") -> T:
    """Fetch rows while the reader waits: they are never stored. Any failure is an `InputError` to show."""
    deadline = time.monotonic() + SECONDS

    def give_up(lines: list[str]) -> None:
        if time.monotonic() > deadline or stopping.event.is_set():
            raise InputError(Message("The warehouse did not give the rows in time."))

    if not DataPolicy(user).sees_some(table):
        raise no_grant(table)
    if not ASKING.acquire(blocking=False):
        raise InputError(Message("Other samples are being fetched. Try again in a minute."))
    try:
        with session_for(table) as session:
            return question(session, give_up)
    except WarehouseError as error:
        reason = str(error) if isinstance(error, Unreachable) else words_for(str(error), table, user, other)
        raise InputError(Message("The query could not run: {reason}", reason=reason)) from error
    finally:
        ASKING.release()


@register.filter
def error_for(errand: Errand, user: Any) -> str:
    text = say(errand.error)
    return words_for(text, errand.table, user) if errand.error.template == REFUSED.template else text


@register.filter
def evidence_for(result: Result, user: Any) -> str:
    if result.query_was_edited:  # which tables it read is no longer known
        return _("The warehouse's words are hidden, since the query was edited. Check it again.")
    return words_for(result.evidence, result.rule.table, user, result.definition.other)


def words_for(text: str, table: Table, user: Any, other: str = "") -> str:
    """The warehouse's error for a query of the table. It can quote a whole row, so it needs every grant."""
    read = [table, *Table.objects.filter(Q(name=other) | Q(queried_by__table__name=table.name)).distinct()]
    read += [behind for each in read if each.kind == Table.Kind.VIEW for behind in graph.upstream(each)]
    policy = DataPolicy(user)
    closed = next((each for each in read if not each.outside and not policy.sees_ordinary(each)), None)
    if closed and not _from_compiling(text):
        note = _("The warehouse's words may quote a row of {table}. Ask an admin for a grant.")
        return note.format(table=closed.name)
    return guarded(text, table, user)


def _from_compiling(text: str) -> bool:
    return COMPILING in text[:100] and "processing row" not in text
