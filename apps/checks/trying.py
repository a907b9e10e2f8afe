"""Looking without storing: what a rule would say before it is saved, and the rows behind a result."""

import datetime as dt
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from apps.catalog.models import Table
from apps.checks import measuring, queries, readiness
from apps.checks.models import Result, Rule
from apps.checks.recording import judge, stored_baselines
from apps.checks.scanning import Scanner
from apps.warehouses.session import Session, Watch
from lineage.messages import InputError, Message
from quality.scans import Scan

MAX_SAMPLE = 100


@dataclass(frozen=True)
class Sample:
    columns: list[str]
    rows: list[tuple[Any, ...]]
    sql: str


def trial(rule: Rule, dates: Iterable[dt.date], session: Session, watch: Watch | None = None) -> list[Result]:
    """The results that the rule would get, oldest first, from one scan. See `editing.draft`."""
    scanner = Scanner(session, watch)
    requests = _requests(rule, sorted(set(dates)), scanner)
    scanner.run()
    results = {asked.date: measuring.result_of(asked, scanner) for asked in requests}
    for date, result in results.items():
        days = rule.definition.baselines(date)
        tried = {name: results[day] for name, day in days.items() if day in results and results[day].rows}
        result.counted = rule.counted
        judge(result, stored_baselines(rule, date) | tried)
    return list(results.values())


def sql_of(rule: Rule, date: dt.date, session: Session | None = None) -> str:
    """What checking this rule alone would send. Without a session, it goes by what the catalog knows."""
    scanner = Scanner(session)
    asked = measuring.request(rule, date, scanner)
    if isinstance(asked, Result):
        raise InputError(asked.message)
    return ";\n\n".join(scanner.statements())


def failing_rows(
    result: Result, session: Session, limit: int = 20, columns: Sequence[str] = (), watch: Watch | None = None
) -> Sample:
    """Some of the rows that the result counted, as they are now. The caller decides who may see them."""
    names, sql = _sample(result, session, columns, limit)
    return Sample(names, session.execute(sql, watch), sql)


def failing_sql(result: Result, session: Session, columns: Sequence[str] = (), limit: int = 20) -> str:
    return _sample(result, session, columns, limit)[1]


def _sample(result: Result, session: Session, columns: Sequence[str], limit: int) -> tuple[list[str], str]:
    """The names of its outputs, and its SQL."""
    if not result.has_rows_to_show:
        raise InputError(Message("This result is not about particular rows."))
    rule, table, scanner = result.definition, result.rule.table, Scanner(session)
    limit = max(0, min(limit, MAX_SAMPLE))
    if rule.query:
        return _query_sample(result, scanner, limit)
    other = Table.objects.filter(name=rule.other).first() if rule.other else table
    if not other:
        raise InputError(Message("{table} is no longer in the catalog.", table=rule.other))
    source, other_source = scanner.source(table, result.counted["date_column"]), scanner.source(other)
    for each, found in [(table, source), (other, other_source)]:
        if not found.dated and (reason := readiness.stands_elsewhere(each, result.date)):
            raise InputError(reason)
    shown = list(columns or scanner.types(source))
    scan = Scan(source, [(scanner.own_tally(rule, source, other_source), result.date)])
    return shown, scan.sample(shown, limit)


def _query_sample(result: Result, scanner: Scanner, limit: int) -> tuple[list[str], str]:
    query = queries.query(result.definition, result.rule.table, result.date, scanner.session)
    for table in queries.tables_of(query):
        undated = table.kind != Table.Kind.VIEW and not scanner.source(table).dated
        if undated and (reason := readiness.stands_elsewhere(table, result.date)):
            raise InputError(reason)
    return list(query.names), f"{query.wrapped('*')} limit {limit}"


def _requests(rule: Rule, dates: list[dt.date], scanner: Scanner) -> list[measuring.Request | Result]:
    """A table with no dates of its own is measured for only one of them: the latest that it may stand at."""
    requests: list[measuring.Request | Result] = []
    reason = None
    for date in reversed(dates):
        asked = measuring.unmeasured(rule, date, reason) if reason else measuring.request(rule, date, scanner)
        if isinstance(asked, measuring.Request) and not asked.source.dated:
            reason = readiness.standing(rule.table, date)
        elif isinstance(asked, measuring.Request) and asked.by_month:
            reason = Message("A table that is partitioned by month is tried on one date only.")
        requests.insert(0, asked)
    return requests
