"""The SQL that imports and exports send to the other system: its tables, columns and filters."""

import re
from dataclasses import replace

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import Scope, build_scope, find_all_in_scope

from lineage import periods
from lineage.commands.copies import CopiedField, Origin, Remote, remote_name, system_of, whole_table
from lineage.files import passwords
from lineage.sql import unknowns
from lineage.sql.formulas import digest, filters_in

_UNKNOWN, _DAY = "tierline_unknown", "tierline_day"

_DIALECTS = {"postgresql": "postgres", "oracle": "oracle", "sqlserver": "tsql"}
_ENCODED_DATE = re.compile(r"tierline_day_([0-9a-f]+)_")  # a placeholder, spelled so that it parses anywhere
# With these, a filter picks other rows each time.
_CHANGING = re.compile(
    r"\b(?:(?:now|curdate|curtime|rand|random|\w+_timestamp)\s*\(\s*\)|rownum\b|sysdate\b|localtime|utc_"
    r"|current_(?:date|time))|'(?:now|today|yesterday)'",
    re.IGNORECASE,
)


def read_query(address: str, sql: str) -> Remote:
    """The tables, fields and filters of an import's query. It has no tables if it cannot be read."""
    sql = re.sub(r"\\?\$CONDITIONS", "1 = 1", sql)
    where = filter_of(sql, system_of(address))
    sql = periods.PLACEHOLDER.sub(_DAY, unknowns.PATTERN.sub(_UNKNOWN, sql))
    try:
        scope = build_scope(sqlglot.parse_one(sql, read=dialect_of(system_of(address))))
        return replace(_Query(address).remote(scope), where=where) if scope else Remote([])
    except (SqlglotError, RecursionError):
        return Remote([])


def read_tables(address: str, tables: list[str], columns: list[str], where: str) -> Remote:
    remote = whole_table(address, tables, columns)
    for table in tables if where else ():
        filtered = read_query(address, f"select 1 from {table} where {where}")
        remote.conditions += filtered.conditions
        remote.filters = filtered.filters
    if len(tables) == 1:
        remote.where = filter_of(f"select 1 from t where {where.strip() or '1 = 1'}", system_of(address))
    return remote


class _Query:
    def __init__(self, address: str) -> None:
        self.address = address
        self.outputs: dict[int, list[CopiedField] | None] = {}

    def remote(self, root: Scope) -> Remote:
        tables, conditions, filters = [], [], []
        for scope in root.traverse():  # inner ones first
            tables += [self._name(each) for each in scope.sources.values() if isinstance(each, exp.Table)]
            self.outputs[id(scope.expression)] = self._fields(scope)
            conditions += [origin for each in _conditions(scope) for origin in self._origins(scope, each)]
            filters += _filters(scope)
        names = [name for name in dict.fromkeys(tables) if name]
        fields = self.outputs[id(root.expression)]
        if fields is None and not (len(tables) == 1 and _is_only_a_star(root)):
            fields = []  # no position is certain
        return Remote(names, fields, conditions, filters)

    def _name(self, table: exp.Table) -> str:
        name = ".".join(filter(None, (table.db, table.name))).replace(_DAY, periods.DATE)
        return remote_name(self.address, name.replace(_UNKNOWN, unknowns.marker("table")))

    def _fields(self, scope: Scope) -> list[CopiedField] | None:
        query = scope.expression
        if isinstance(query, exp.Union):
            left, right = (self.outputs.get(id(side.unnest())) for side in (query.left, query.right))
            if left is None or right is None:
                return None
            pairs = zip(left, right, strict=False)
            return [
                CopiedField(
                    a.name, list(dict.fromkeys(a.origins + b.origins)), digest=_joined(a.digest, b.digest)
                )
                for a, b in pairs
            ]
        if not isinstance(query, exp.Select) or query.is_star:
            return None
        if any(value.name == _UNKNOWN for value in query.selects):  # it may stand for several
            return None
        return [self._field(scope, value) for value in query.selects]

    def _field(self, scope: Scope, item: exp.Expr) -> CopiedField:
        value = item.unalias()
        inputs = [
            each.digest
            for column in find_all_in_scope(value, exp.Column)
            for each in self._column(scope, column)
        ]
        own = "" if isinstance(value, exp.Column) else value.sql(normalize=True, comments=False)
        return CopiedField(item.output_name.lower(), self._origins(scope, item), digest=_joined(own, *inputs))

    def _origins(self, scope: Scope, value: exp.Expr) -> list[Origin]:
        fields = (
            each for column in find_all_in_scope(value, exp.Column) for each in self._column(scope, column)
        )
        return list(dict.fromkeys(origin for each in fields for origin in each.origins))

    def _column(self, scope: Scope, column: exp.Column) -> list[CopiedField]:
        name = column.name.lower()
        sources = [
            source
            for alias, (_, source) in scope.selected_sources.items()
            if column.table.lower() in ("", alias.lower())
        ]
        if len(sources) != 1 or _UNKNOWN in name or _DAY in name:
            return []
        if isinstance(sources[0], exp.Table):
            return [CopiedField(name, [(table, name)])] if (table := self._name(sources[0])) else []
        fields = self.outputs.get(id(sources[0].expression)) or []
        return [each for each in fields if each.name == name]


def _joined(*parts: str) -> str:
    return digest(*parts) if any(parts) else ""


def _conditions(scope: Scope) -> list[exp.Expr]:
    """GROUP BY and HAVING are left out: with no schema, a name there may be an output's."""
    clauses = scope.expression.args
    found = [clauses.get("where"), *(join.args.get("on") for join in clauses.get("joins") or ())]
    return [each for each in found if each]


def _filters(scope: Scope) -> list[str]:
    conditions = (each.this if isinstance(each, exp.Where) else each for each in _conditions(scope))
    parts = (part for each in conditions for part in filters_in(each, _DAY) if part.find(exp.Column))
    return [part.sql(normalize=True, comments=False) for part in parts]


def _is_only_a_star(scope: Scope) -> bool:
    query = scope.expression
    plain = isinstance(query, exp.Select) and len(query.selects) == 1 and query.is_star
    return plain and all(isinstance(source, exp.Table) for source in scope.sources.values())


def dialect_of(system: str) -> str:
    return _DIALECTS.get(system, "mysql")


def parse(sql: str, system: str) -> exp.Expr | None:
    """None if it cannot be read, or holds a value that is not known."""
    if unknowns.names_in(sql) or passwords.MASK in sql:
        return None
    spelled = periods.PLACEHOLDER.sub(lambda found: f"tierline_day_{found[0].encode().hex()}_", sql)
    try:
        return sqlglot.parse_one(spelled, read=dialect_of(system))
    except (SqlglotError, RecursionError):
        return None


def has_date(node: exp.Expr) -> bool:
    return any(_ENCODED_DATE.search(each.name) for each in node.find_all(exp.Literal, exp.Identifier))


def filter_of(sql: str, system: str) -> str | None:
    """The WHERE of a query that copies one table row for row. None for any other query."""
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
    return (
        None
        if _CHANGING.search(text)
        else _ENCODED_DATE.sub(lambda found: bytes.fromhex(found[1]).decode(), text)
    )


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
