"""Samples of rows, such as those that fail a rule.

They are fetched while the reader waits, and never stored.
"""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from django.utils.text import Truncator

from apps.base import shutdown
from apps.catalog.models import Table
from apps.checks.measurements import counts, periods, readiness
from apps.checks.measurements.scans import TableScanner, session_for
from apps.checks.models import Result
from apps.checks.rules import user_sql
from apps.sensitivity import guard, reads, redaction
from apps.sensitivity.policy import DataPolicy
from apps.sensitivity.rules import check_rule
from apps.warehouses.session import Session, WarehouseError, Watch
from lineage.messages import UNKNOWN, InputError, Message
from lineage.sql.relation import Ref
from quality.sql.scans import Scan

T = TypeVar("T")
MAX_LENGTH = 200
SECONDS = 300
ASKING = threading.BoundedSemaphore(2)  # each fetch blocks one of the web server's threads

MAX_SAMPLE = 100


@dataclass(frozen=True)
class Sample:
    columns: list[str]
    rows: list[tuple[Any, ...]]
    sql: str


@dataclass(frozen=True)
class SampleColumns:
    """A table's columns, as one reader gets them. Only those `shown` are ever selected."""

    shown: list[str]
    sensitive: list[str]
    ungranted: list[str]
    unknown: Sequence[str] = ()  # the catalog lacks them, so they may be sensitive

    @classmethod
    def of(cls, table: Table, names: Sequence[str], policy: DataPolicy) -> "SampleColumns":
        if not names:
            raise InputError(Message("The warehouse has no table {table}.", table=table.name))
        if not (shown := [name for name in names if policy.sees(table, name)]):
            raise no_grant(table)
        barred, known = [name for name in names if policy.barred(table, name)], policy.known(table)
        return cls(
            shown,
            sensitive=[name for name in barred if name in known],
            ungranted=[name for name in names if name not in {*shown, *barred}],
            unknown=[name for name in barred if name not in known],
        )


def fetch_now(
    table: Table, policy: DataPolicy, question: Callable[[Session, Watch], T], others: Iterable[str] = ()
) -> T:
    """Call `question` with a session, under a time limit. Any failure is raised as an `InputError` to show.

    Before the call, the policy learns the table and the `others` from the warehouse, with what their views
    read.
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


def failing_rows_for_reader(
    result: Result, policy: DataPolicy, session: Session, watch: Watch
) -> tuple[SampleColumns, Sample]:
    """Refuses a rule that filters on a sensitive column, since the rows picked would reveal its values."""
    table, rule = result.rule.table, result.definition
    if not result.has_rows_to_show:
        raise InputError(Message("This result is not about particular rows."))
    if rule.query:
        query = user_sql.query(rule, table, result.date, session, guard.visible_to(policy))
        columns = SampleColumns(list(query.names), [], [])
    else:
        other = Table.objects.filter(name=rule.other).first()
        dating = [Ref(table.name, result.counted["date_column"]), *counts.dating(other)]
        check_rule(rule, table, other, policy, dating)
        columns = SampleColumns.of(table, [each.name for each in session.columns(table.name) or []], policy)
    return columns, failing_rows(result, session, columns=columns.shown, watch=watch)


def no_grant(table: Table) -> InputError:
    return InputError(
        Message("You have no grant to see the data of {table}. Ask an admin.", table=table.name)
    )


def cells(rows: Sequence[Sequence[Any]]) -> list[list[str | None]]:
    return [
        [None if value is None else Truncator(str(value)).chars(MAX_LENGTH) for value in row] for row in rows
    ]


def failing_rows(
    result: Result, session: Session, limit: int = 20, columns: Sequence[str] = (), watch: Watch | None = None
) -> Sample:
    """Some of the rows that the result counted, as they are now. The caller decides who may see them."""
    names, sql = _sample(result, session, columns, limit)
    return Sample(names, session.execute(sql, watch), sql)


def failing_sql(result: Result, session: Session, columns: Sequence[str] = (), limit: int = 20) -> str:
    return _sample(result, session, columns, limit)[1]


def _sample(result: Result, session: Session, columns: Sequence[str], limit: int) -> tuple[list[str], str]:
    """The sample's column names, and its SQL."""
    if not result.has_rows_to_show:
        raise InputError(Message("This result is not about particular rows."))
    rule, table, scanner = result.definition, result.rule.table, TableScanner(session)
    limit = max(0, min(limit, MAX_SAMPLE))
    if rule.query:
        return _query_sample(result, scanner, limit)
    other = Table.objects.filter(name=rule.other).first() if rule.other else table
    if not other:
        raise InputError(Message("{table} is no longer in the catalog.", table=rule.other))
    source, other_source = scanner.source(table, result.counted["date_column"]), scanner.source(other)
    if other == result.rule.other:
        source, other_source = periods.matched(result.rule, source, other_source)
    for each, found in [(table, source), (other, other_source)]:
        if not found.dated and (reason := readiness.why_not_at_date(each, result.date)):
            raise InputError(reason)
    shown = list(columns or scanner.types(source))
    scan = Scan(source, [(scanner.own_measure(rule, source, other_source), result.date)])
    return shown, scan.sample(shown, limit)


def _query_sample(result: Result, scanner: TableScanner, limit: int) -> tuple[list[str], str]:
    query = user_sql.query(result.definition, result.rule.table, result.date, scanner.session)
    for table in user_sql.tables_of(query):
        undated = table.kind != Table.Kind.VIEW and not scanner.source(table).dated
        if undated and (reason := readiness.why_not_at_date(table, result.date)):
            raise InputError(reason)
    return list(query.names), f"{query.wrapped('*')} limit {limit}"
