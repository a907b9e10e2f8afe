"""Scans of the warehouse. The rules of a table share a few statements, unless one of them breaks its own."""

import contextlib
import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from django.utils import timezone

from apps.catalog.models import Table
from apps.checks.models import date_column_of
from apps.checks.rules.tables import types_of
from apps.sensitivity.policy import DataPolicy
from apps.warehouses.connections import connect
from apps.warehouses.session import Session, SqlError, WarehouseError, Watch
from apps.warehouses.sources import queries as source_queries
from lineage.messages import InputError, Message
from quality.guard.queries import CheckedQuery
from quality.numbers import Number, measured
from quality.rules import RuleDefinition
from quality.sql import date_columns, measures
from quality.sql.measures import Measure
from quality.sql.scans import IGNORE_STATISTICS, Cell, Scan
from quality.sql.sources import ScanSource, partitioned

ALL_ROWS = Measure()
FEW_RULES = 3  # for no more than these, another statement costs more than it saves


@dataclass
class Answer:
    sql: str
    numbers: dict[Cell, Any] = field(default_factory=dict)  # as the warehouse gave them
    error: WarehouseError | InputError | None = None
    may_quote_rows: bool = False  # the error came while rows were being read, whatever its kind

    def number(self, measure: Measure, date: dt.date) -> Number:
        if (number := self.value(measure, date)) is None:
            raise InputError(Message("A value or its sum has more than 20 digits before the point."))
        return number

    def value(self, measure: Measure, date: dt.date) -> Number | None:
        """None is NULL.

        The error does not quote a value that is not a number, since it may be a row's text.
        """
        given = self.numbers[measure, date]
        if (number := measured(given)) is None and given is not None:
            raise InputError(Message("The metric's value is not a number."))
        return number


class TableScanner:
    """Collects the measures that rules `want`. Then `run` sends the statements, and fills `answers`.

    Without a session it uses the catalog's columns, and can only list its `statements`.
    """

    def __init__(self, session: Session | None, watch: Watch | None = None) -> None:
        self._session, self._watch = session, watch
        self.policy = DataPolicy(None)  # shared, so that each view's definition is fetched only once
        self._tables: dict[str, Table] = {}
        self._sources: dict[tuple[str, str], ScanSource] = {}
        self._types: dict[str, dict[str, str]] = {}
        self._unreadable: dict[ScanSource, bool] = {}
        self._wanted: dict[ScanSource, dict[int, list[Cell]]] = defaultdict(lambda: defaultdict(list))
        self._apart: dict[tuple[int, dt.date], tuple[str, Callable[[], Answer]]] = {}
        # By rule id, and then by the scanned table's name or, for a statement of the rule's own, by its date.
        self.answers: dict[int, dict[str | dt.date, Answer]] = defaultdict(dict)

    @property
    def session(self) -> Session | None:
        return self._session

    def source(self, table: Table, date_column: str | None = None) -> ScanSource:
        column = date_column_of(table) if date_column is None else date_column
        if (table.name, column) not in self._sources:
            self._tables[table.name] = table
            zone = timezone.get_default_timezone()
            found = (
                ScanSource(table.name, date_column=column, zone=zone) if column else self._partitioned(table)
            )
            self._sources[table.name, column] = found
        return self._sources[table.name, column]

    def types(self, source: ScanSource) -> dict[str, str]:
        name = source.table
        if name not in self._types and self._session:
            self._types[name] = {column.name: column.type for column in self._session.columns(name) or []}
        return self._types[name] if self._session else dict(types_of(self._tables[name]) or {})

    def own_measure(self, rule: RuleDefinition, source: ScanSource, other: ScanSource) -> Measure:
        if rule.kind != "references":
            return measures.own_measure(rule)
        return measures.own_measure(rule, measures.lookup(rule, other, self.types(source), self.types(other)))

    def want(self, rule: int, source: ScanSource, measure: Measure, dates: Iterable[dt.date]) -> None:
        self._wanted[source][rule] += [(measure, date) for date in dates]

    def want_query(self, rule: int, date: dt.date, query: CheckedQuery) -> None:
        """How many rows a query returns."""
        sql = query.wrapped("count(1)")
        ask = partial(self._count_rows, sql, date)
        self._apart[rule, date] = sql, lambda: _isolate([rule], ask)[rule]

    def want_outside(self, rule: int, date: dt.date, table: str, where: str, summed: str) -> None:
        """The rows or the sum of another system's table. The filter has passed the guard."""
        sql = source_queries.statement(table, date, where, summed)
        self._apart[rule, date] = sql, partial(_ask_source, sql, table, date, where, summed)

    def statements(self) -> list[str]:
        scans = [Scan(source, self._cells(source, rules)).sql for source, rules in self._groups()]
        return [sql for sql, _ in self._apart.values()] + scans

    def run(self) -> None:
        for (rule, date), (_, ask) in self._apart.items():
            if not any(answer.error for answer in self.answers[rule].values()):
                self.answers[rule][date] = ask()
        if not (groups := list(self._groups())):
            return
        assert self._session
        scans = [Scan(source, self._cells(source, rules)).sql for source, rules in groups]
        with self._session.in_advance(scans) if len(scans) > 1 else contextlib.nullcontext():
            for source, rules in groups:
                for rule, answer in _isolate(rules, partial(self._ask, source)).items():
                    self.answers[rule][source.table] = answer

    def check_date_column(self, source: ScanSource, hourly: bool) -> None:
        """Call it when a date has no rows.

        It raises if the cause may be that the date column is unreadable.
        """
        assert self._session
        if source not in self._unreadable:
            sql = date_columns.unreadable(source.sql, source.date_column, hourly)
            self._session.execute(IGNORE_STATISTICS)
            self._unreadable[source] = bool(self._session.execute(sql, self._watch)[0][0])
        if self._unreadable[source] and hourly:
            message = Message(
                "No row has this hour, and {table}.{column} has values with no hour. Use a column of times.",
                table=source.table,
                column=source.date_column,
            )
            raise InputError(message)
        if self._unreadable[source]:
            message = Message(
                "No row has this date, and {table}.{column} has values that are not dates. "
                "Use a column of dates such as 2024-03-01 or 20240301, or of epoch times.",
                table=source.table,
                column=source.date_column,
            )
            raise InputError(message)

    def _partitioned(self, table: Table) -> ScanSource:
        found = self._session.partitions(table.name) if self._session else []
        return partitioned(table.name, table.date_keys, found, loaded=bool(table.loaded_through))

    def _groups(self) -> Iterator[tuple[ScanSource, list[int]]]:
        """The rules that share each statement. A rule's numbers stay together, so they are of the same rows.

        A cluster shuffles every aggregate of a statement once for each `distinct` in it, and every column
        that it reads for a join. So rules that need either are kept apart from the rest.
        """
        for source, wanted in self._wanted.items():
            groups: dict[tuple[bool, bool], list[int]] = defaultdict(list)
            for rule, cells in wanted.items():
                joins = any(measure.missing_from for measure, _ in cells)
                groups[joins, any(measure.distinct for measure, _ in cells)].append(rule)
            if len(groups) > 1 and len(wanted) > FEW_RULES and self._on_cluster(source):
                yield from ((source, groups[key]) for key in sorted(groups, reverse=True))
            else:
                yield source, list(wanted)

    def _on_cluster(self, source: ScanSource) -> bool:
        warehouse = self._tables[source.table].find_warehouse()
        return bool(warehouse and not warehouse.embedded)

    def _cells(self, source: ScanSource, rules: Iterable[int]) -> list[Cell]:
        return [cell for rule in rules for cell in self._wanted[source][rule]]

    def _ask(self, source: ScanSource, asking: Iterable[int], suffix: str = "") -> Answer:
        assert self._session
        cells = self._cells(source, asking)
        scan = Scan(source, cells)
        answer = Answer(scan.sql)
        try:
            self._session.execute(IGNORE_STATISTICS)
            answer.numbers = scan.read(self._session.execute(answer.sql + suffix, self._watch))
            if not suffix and (empty := [cell for cell in cells if cell not in answer.numbers]):
                metrics = list(dict.fromkeys(measure for measure, _ in empty))
                [row] = self._session.execute(scan.of_no_rows(metrics), self._watch)
                answer.numbers |= {cell: row[metrics.index(cell[0])] for cell in empty}
        except WarehouseError as error:
            answer.error = error
        return answer

    def _count_rows(self, sql: str, date: dt.date, asking: Iterable[int], suffix: str = "") -> Answer:
        assert self._session
        try:
            self._session.execute(IGNORE_STATISTICS)
            rows = self._session.execute(sql + suffix, self._watch)
        except WarehouseError as error:
            return Answer(sql, error=error)
        return Answer(sql, {(ALL_ROWS, date): rows[0][0] if rows else 0})


def session_for(table: Table) -> contextlib.AbstractContextManager[Session]:
    if not (warehouse := table.find_warehouse()):
        raise InputError(Message("{table} is in no warehouse.", table=table.name))
    return connect(warehouse)


def _ask_source(sql: str, table: str, date: dt.date, where: str, summed: str) -> Answer:
    try:
        found = source_queries.measure(table, date, where, summed)
    except WarehouseError as error:
        return Answer(sql, error=error)
    return Answer(found.sql, {(ALL_ROWS, date): found.number})


def _isolate(rules: list[int], ask: Callable[..., Answer]) -> dict[int, Answer]:
    """Run one statement for all the rules.

    If it fails, find the broken ones with as few scans as possible.
    """
    together = ask(rules)
    if not isinstance(together.error, SqlError):
        return dict.fromkeys(rules, together)
    # `limit 0` only compiles: it costs no scan, and only an `ExecutionError` of it can quote a row.
    refused = {rule: answer for rule in rules if (answer := ask([rule], " limit 0")).error}
    if refused:
        rest = [rule for rule in rules if rule not in refused]
        return refused | (_isolate(rest, ask) if rest else {})
    if len(rules) == 1:
        return {rules[0]: replace(together, may_quote_rows=True)}
    half = len(rules) // 2
    return _isolate(rules[:half], ask) | _isolate(rules[half:], ask)
