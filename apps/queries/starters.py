"""Starter queries, which the links on a table's or a result's page put in the editor.

Each selects only the columns that its user may see.
"""

import contextlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.dialects import Dialect

from apps.catalog.models import Table
from apps.checks import visibility
from apps.checks.measurements.scans import TableScanner
from apps.checks.models import Result, date_column_of
from apps.checks.results import samples
from apps.queries.engines import QueryEngine, find_engine
from apps.queries.lifecycle import PAGE_SECONDS
from apps.sensitivity.policy import DataPolicy
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from apps.warehouses.session import Session
from lineage import periods
from lineage.messages import InputError, Message
from lineage.model import Column
from lineage.sql.names import database_of, name_parts
from quality.expressions.value_ranges import NUMERIC
from quality.guard import Forbidden
from quality.sql.sources import partitioned

ROWS = 100
LINE = 80


@dataclass(frozen=True)
class Starter:
    engine: QueryEngine
    database: str
    sql: str


def of_table(table: Table, policy: DataPolicy) -> Starter:
    """Some rows of its newest partition."""
    warehouse = _warehouse_of(table, policy)
    with connect(warehouse, reply_seconds=PAGE_SECONDS) as session:
        columns = _runnable(table, QueryEngine(warehouse), policy, session)
        newest = _newest_partition(table, session) if any(each.is_partition for each in columns) else {}
    # A view is written in HiveQL, which Trino may be unable to read.
    engine = QueryEngine(warehouse) if table.kind == Table.Kind.VIEW else find_engine(warehouse)
    lines = [_select(table, columns, engine.dialect)]
    keys = [each for each in columns if each.name in newest]
    if picks := [_equality(key, newest[key.name], engine.dialect) for key in keys]:
        lines.append(f"where {' and '.join(picks)}")
    if date_column_of(table) in (each.name for each in columns):
        lines.append(f"order by {identifier(date_column_of(table), engine.dialect)} desc")
    return Starter(engine, database_of(table.name), "\n".join([*lines, f"limit {ROWS}"]))


def of_result(result: Result, policy: DataPolicy) -> Starter:
    """The rows that broke the rule on that date or, if it blames no particular rows, the date's rows."""
    visibility.check_shown(result, policy)
    table = result.rule.table
    engine = QueryEngine(_warehouse_of(table, policy))  # in Trino's SQL, the rule might pick other rows
    with connect(engine.warehouse, reply_seconds=PAGE_SECONDS) as session:
        if result.has_rows_to_show and result.definition.query:
            sql = periods.render(result.definition.query, result.date)
        elif result.has_rows_to_show:
            names = [each.name for each in _runnable(table, engine, policy, session)]
            sql = samples.failing_sql(result, session, names, ROWS)
        else:
            sql = _rows_of_date(result, _runnable(table, engine, policy, session), session)
        engine.check(sql, database_of(table.name), policy, session)
    return Starter(engine, database_of(table.name), _without_needless_quotes(sql))


def identifier(name: str, dialect: str) -> str:
    """Quoted only where it must be. The guard quotes every name in what it sends."""
    is_keyword = name.upper() in Dialect.get_or_raise(dialect).tokenizer_class.KEYWORDS
    is_plain = re.fullmatch(r"[a-z][a-z0-9_]*", name) and not is_keyword and name not in ("if", "transform")
    return exp.to_identifier(name, quoted=not is_plain).sql(dialect)


def _without_needless_quotes(sql: str) -> str:
    for token in reversed(Dialect.get_or_raise("hive").tokenize(sql)):
        if sql[token.start] == "`":
            sql = sql[: token.start] + identifier(token.text, "hive") + sql[token.end + 1 :]
    return sql


def _warehouse_of(table: Table, policy: DataPolicy) -> Warehouse:
    if table.outside or not (warehouse := table.find_warehouse()):
        raise InputError(Message("{table} is in no warehouse.", table=table.name))
    if not policy.sees_some(table):
        raise samples.no_grant(table)
    return warehouse


def _runnable(table: Table, engine: QueryEngine, policy: DataPolicy, session: Session) -> list[Column]:
    """The columns that the guard lets this user select. For a view, that depends on what is behind it."""
    if not (found := session.describe(table.name)):
        raise InputError(Message("The warehouse has no table {table}.", table=table.name))
    if not (columns := [each for each in found.columns if policy.sees(table, each.name)]):
        raise samples.no_grant(table)
    if not found.view:
        return columns
    return _allowed(
        columns, lambda some: engine.check(_select(table, some, engine.dialect), "", policy, session)
    )


def _allowed(columns: list[Column], check: Callable[[list[Column]], object]) -> list[Column]:
    """The columns that pass `check`, found by bisection since each check is slow.

    If none does, it raises why.
    """
    try:
        check(columns)
    except Forbidden:
        allowed = []
        for half in (columns[: len(columns) // 2], columns[len(columns) // 2 :]) if len(columns) > 1 else ():
            with contextlib.suppress(Forbidden):
                allowed += _allowed(half, check)
        if not allowed:
            raise
        return allowed
    return columns


def _select(table: Table, columns: Sequence[Column], dialect: str) -> str:
    lines = ["select"]
    for name in (identifier(each.name, dialect) for each in columns):
        if len(lines[-1]) + len(name) > LINE:
            lines.append(" " * len("select"))
        lines[-1] += f" {name},"
    name = ".".join(identifier(part, dialect) for part in name_parts(table.name))
    return "\n".join(lines).removesuffix(",") + f"\nfrom {name}"


def _newest_partition(table: Table, session: Session) -> dict[str, str]:
    """The keys that spell the latest date or, if none spell one, the last partition by name."""
    found = session.partitions(table.name)
    with contextlib.suppress(InputError):
        if listed := partitioned(table.name, table.date_keys, found, bool(table.loaded_through)).listed:
            return dict(listed[max(listed)][-1])
    named = [each for each in found if "__HIVE_DEFAULT_PARTITION__" not in each.values()]
    return named[-1] if named else {}


def _equality(key: Column, value: str, dialect: str) -> str:
    """Trino compares a key only with a value of its own type."""
    literal = exp.Literal.string(value).sql(dialect)
    if NUMERIC.fullmatch(key.type) and value.isdecimal():
        literal = value
    elif key.type == "date":
        literal = f"cast({literal} as date)"
    return f"{identifier(key.name, dialect)} = {literal}"


def _rows_of_date(result: Result, columns: list[Column], session: Session) -> str:
    table = result.rule.table
    picks = TableScanner(session).source(table, result.counted.get("date_column")).picks(result.date)
    return "\n".join(
        filter(None, [_select(table, columns, "hive"), picks and f"where {picks}", f"limit {ROWS}"])
    )
