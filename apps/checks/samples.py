"""Rows that a reader waits for: a preview, the rows that fail a rule, or a breakdown."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from django.utils.text import Truncator

from apps.base import shutdown
from apps.catalog.models import Table
from apps.checks import measuring, queries, trying
from apps.checks.errands import session_for
from apps.checks.models import Result
from apps.sensitivity import guard, reads, redaction
from apps.sensitivity.policy import DataPolicy
from apps.sensitivity.rules import check_rule
from apps.warehouses.session import Session, WarehouseError, Watch
from lineage.messages import UNKNOWN, InputError, Message
from lineage.sql.relation import Ref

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
        other = Table.objects.filter(name=rule.other).first()
        dating = [Ref(table.name, result.counted["date_column"]), *measuring.dating(other)]
        check_rule(rule, table, other, policy, dating)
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


def ask(
    table: Table, policy: DataPolicy, question: Callable[[Session, Watch], T], others: Iterable[str] = ()
) -> T:
    """Fetch rows while the reader waits: they are never stored. Any failure is an `InputError` to show.

    By the time `question` is called, the policy knows the table and the `others` as the warehouse has them.
    """
    deadline = time.monotonic() + SECONDS

    def give_up(lines: list[str]) -> None:
        if time.monotonic() > deadline or shutdown.event.is_set():
            raise InputError(Message("The warehouse did not give the rows in time."))

    if not policy.sees_some(table):
        raise no_grant(table)
    if not ASKING.acquire(blocking=False):
        raise InputError(Message("Other samples are being fetched. Try again in a minute."))
    read = UNKNOWN
    try:
        with session_for(table) as session:
            read = reads.record([table.name, *others], policy, session)
            return question(session, give_up)
    except WarehouseError as error:
        reason = redaction.explain(error, policy, read, needs_grant=True)
        raise InputError(Message("The query could not run: {reason}", reason=reason)) from error
    finally:
        ASKING.release()
