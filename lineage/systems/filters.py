"""The filters that imports and exports send to the other system, with the date left open."""

import re

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from lineage import dates, passwords

_DIALECTS = {"postgresql": "postgres", "oracle": "oracle", "sqlserver": "tsql"}
_DAY = re.compile(r"tierline_day_([0-9a-f]+)_")  # a placeholder, spelled so that it parses anywhere
# With these, a filter picks other rows each time.
_CHANGING = re.compile(
    r"\b(?:(?:now|curdate|curtime|rand|random|\w+_timestamp)\s*\(\s*\)|rownum\b|sysdate\b|localtime|utc_"
    r"|current_(?:date|time))|'(?:now|today|yesterday)'",
    re.IGNORECASE,
)


def dialect_of(system: str) -> str:
    return _DIALECTS.get(system, "mysql")


def parse(sql: str, system: str) -> exp.Expr | None:
    """None if it cannot be read, or holds a value that is not known."""
    if dates.unknowns(sql) or passwords.MASK in sql:
        return None
    spelled = dates.PATTERN.sub(lambda found: f"tierline_day_{found[0].encode().hex()}_", sql)
    try:
        return sqlglot.parse_one(spelled, read=dialect_of(system))
    except (SqlglotError, RecursionError):
        return None


def has_date(node: exp.Expr) -> bool:
    return any(_DAY.search(each.name) for each in node.find_all(exp.Literal, exp.Identifier))


def filter_of(sql: str, system: str) -> str | None:
    """Of a query that gives one row for each row of one table that meets it. None for any other query."""
    query = parse(sql, system)
    if not isinstance(query, exp.Select) or not _has_only(query, "expressions", "from_", "where", "order"):
        return None
    if query.find(exp.AggFunc, exp.Explode, exp.Unnest, exp.GenerateSeries):
        return None
    table = query.args.get("from_")
    return _where(query, table.this, system) if table else None


def deleted_by(sql: str, table: str) -> str | None:
    """The filter of a DELETE from a table such as `mysql:shop.orders`, or none at all for a TRUNCATE."""
    system, *_database, name = re.split("[:.]", table)
    statement = parse(sql.replace("@table", name), system)  # DataX's word for the table that it writes
    if not statement or [each.name.lower() for each in statement.find_all(exp.Table)] != [name]:
        return None
    if isinstance(statement, exp.Delete) and _has_only(statement, "this", "where"):
        return _where(statement, statement.this, system)
    return "" if isinstance(statement, exp.TruncateTable) else None


def _where(statement: exp.Expr, table: exp.Expr, system: str) -> str | None:
    if not isinstance(table, exp.Table) or not _has_only(table, "this", "db", "alias", "hints"):
        return None
    if not (where := statement.args.get("where")):
        return ""
    if where.find(exp.Query, exp.Parameter, exp.Placeholder):
        return None
    for column in where.find_all(exp.Column):
        column.set("table", None)
        column.set("db", None)
    condition = _simplified(where.this.unnest())
    text = condition.sql(dialect_of(system), normalize_functions="lower", comments=False) if condition else ""
    return None if _CHANGING.search(text) else _DAY.sub(lambda found: bytes.fromhex(found[1]).decode(), text)


def _simplified(condition: exp.Expr) -> exp.Expr | None:
    """Without the `1 = 1` that scripts pad a filter with. None if nothing else is left."""
    if isinstance(condition, exp.And):
        left, right = _simplified(condition.left), _simplified(condition.right)
        return exp.And(this=left, expression=right) if left and right else left or right
    if isinstance(condition, exp.Or):
        left, right = _simplified(condition.left), _simplified(condition.right)
        return exp.Or(this=left, expression=right) if left and right else None
    return None if condition.unnest().sql() in ("1 = 1", "TRUE") else condition


def _has_only(node: exp.Expr, *parts: str) -> bool:
    return all(name in parts for name, value in node.args.items() if value)
