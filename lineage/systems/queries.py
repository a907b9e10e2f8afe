"""The query that an import sends to the other system. No schema is known there."""

import re
from dataclasses import replace

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import Scope, build_scope, find_all_in_scope

from lineage import dates
from lineage.sql.formulas import digest, filters_in
from lineage.systems.copies import Field, Origin, Remote, remote_name, system_of, whole_table
from lineage.systems.filters import dialect_of, filter_of

_UNKNOWN, _DAY = "tierline_unknown", "tierline_day"


def read_query(address: str, sql: str) -> Remote:
    """Has no tables if the query cannot be read."""
    sql = re.sub(r"\\?\$CONDITIONS", "1 = 1", sql)
    where = filter_of(sql, system_of(address))
    sql = dates.PATTERN.sub(_DAY, dates.UNKNOWN.sub(_UNKNOWN, sql))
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
        self.outputs: dict[int, list[Field] | None] = {}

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
        name = ".".join(filter(None, (table.db, table.name))).replace(_DAY, dates.DATE)
        return remote_name(self.address, name.replace(_UNKNOWN, dates.unknown("table")))

    def _fields(self, scope: Scope) -> list[Field] | None:
        query = scope.expression
        if isinstance(query, exp.Union):
            left, right = (self.outputs.get(id(side.unnest())) for side in (query.left, query.right))
            if left is None or right is None:
                return None
            pairs = zip(left, right, strict=False)
            return [
                Field(a.name, list(dict.fromkeys(a.origins + b.origins)), digest=_joined(a.digest, b.digest))
                for a, b in pairs
            ]
        if not isinstance(query, exp.Select) or query.is_star:
            return None
        if any(value.name == _UNKNOWN for value in query.selects):  # it may stand for several
            return None
        return [self._field(scope, value) for value in query.selects]

    def _field(self, scope: Scope, item: exp.Expr) -> Field:
        value = item.unalias()
        inputs = [
            each.digest
            for column in find_all_in_scope(value, exp.Column)
            for each in self._column(scope, column)
        ]
        own = "" if isinstance(value, exp.Column) else value.sql(normalize=True, comments=False)
        return Field(item.output_name.lower(), self._origins(scope, item), digest=_joined(own, *inputs))

    def _origins(self, scope: Scope, value: exp.Expr) -> list[Origin]:
        fields = (
            each for column in find_all_in_scope(value, exp.Column) for each in self._column(scope, column)
        )
        return list(dict.fromkeys(origin for each in fields for origin in each.origins))

    def _column(self, scope: Scope, column: exp.Column) -> list[Field]:
        name = column.name.lower()
        sources = [
            source
            for alias, (_, source) in scope.selected_sources.items()
            if column.table.lower() in ("", alias.lower())
        ]
        if len(sources) != 1 or _UNKNOWN in name or _DAY in name:
            return []
        if isinstance(sources[0], exp.Table):
            return [Field(name, [(table, name)])] if (table := self._name(sources[0])) else []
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
