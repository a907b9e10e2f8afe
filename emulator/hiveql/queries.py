"""The translation of a HiveQL query to DuckDB's SQL."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from sqlglot import exp
from sqlglot.optimizer.scope import find_all_in_scope

from emulator.errors import StatementError, only, unsupported
from emulator.hiveql import types
from emulator.hiveql.casts import cast
from emulator.hiveql.expressions import Expressions
from emulator.hiveql.generators import GENERATORS, Columns
from emulator.hiveql.scope import TypedField, TypedRelation, TypedScope
from emulator.hiveql.syntax import called, parse
from emulator.hiveql.types import INT, STRING
from emulator.hiveql.values import Value, listed
from lineage.messages import Message
from lineage.sql.names import double_quoted

MAX_COLUMNS = 200_000  # in one statement, with each use of a view or CTE written out
ENDINGS = ("order", "sort", "cluster", "distribute", "limit", "offset", "with_")
JOINS = {
    **dict.fromkeys(["", "INNER", "CROSS"], "INNER"),
    **{f"{side}{outer}": side for side in ("LEFT", "RIGHT", "FULL") for outer in ("", " OUTER")},
    "LEFT SEMI": "SEMI",
}


@dataclass(frozen=True)
class NamedQuery:
    """A view's or a CTE's query, and the place in which its names are looked up."""

    query: exp.Expr | str
    database: str
    columns: list[str] = field(default_factory=list)
    ctes: dict[str, "NamedQuery"] = field(default_factory=dict)


@dataclass(frozen=True)
class QueryTranslator:
    database: str
    lookup: Callable[[str], TypedRelation | NamedQuery]  # by `database.table`
    evaluate: Callable[[str], Any]
    ctes: dict[str, NamedQuery] = field(default_factory=dict)
    numbers: Iterator[int] = field(default_factory=count)

    def query(self, node: exp.Expr, outer: TypedScope | None = None) -> TypedRelation:
        inner = self.with_ctes(node)
        if isinstance(node, exp.Select):
            return inner._select(node, outer)
        if isinstance(node, exp.SetOperation):
            return inner._combined(node, outer)
        if isinstance(node, exp.Subquery):
            only(node, "this", "alias", "joins", "laterals", "with_")
            return inner.query(node.this, outer)
        if isinstance(node, exp.Values):
            return self._values(node)
        raise unsupported(node)

    def with_ctes(self, node: exp.Expr) -> "QueryTranslator":
        ctes = self.ctes
        if clause := node.args.get("with_"):
            only(clause, "expressions")
            for cte in clause.expressions:
                columns = [column.lower() for column in cte.alias_column_names]
                ctes = ctes | {cte.alias.lower(): NamedQuery(cte.this, self.database, columns, ctes)}
        return replace(self, ctes=ctes)

    def expressions(self, fields: list[TypedField], outer: TypedScope | None = None) -> Expressions:
        return Expressions(TypedScope(fields, outer), self.query, self.evaluate)

    def _project(
        self, columns: Columns, clauses: str, source: str = "", start: str = "SELECT"
    ) -> TypedRelation:
        fields, items = [], []
        for label, value in columns:
            if (number := next(self.numbers)) > MAX_COLUMNS:
                raise StatementError(Message("The statement is too large for the embedded warehouse."))
            fields.append(TypedField(source, label, Value(double_quoted(f"{label}#{number}"), value.type)))
            items.append(f"{value.sql} AS {fields[-1].value.sql}")
        return TypedRelation(f"({start} {', '.join(items)} {clauses})", fields)

    def _select(self, node: exp.Select, outer: TypedScope | None) -> TypedRelation:
        parts = ("expressions", "from_", "joins", "laterals", "where", "group", "having", "windows")
        only(node, *parts, "distinct", "hint", *ENDINGS)
        source = self._from(node, outer)
        windows = {window.name.lower(): window for window in node.args.get("windows") or []}
        reader = replace(self.expressions(source.fields, outer), windows=windows)
        clauses = [f"FROM {source.sql}"]
        if where := node.args.get("where"):
            clauses.append(f"WHERE {reader.condition(where.this).sql}")
        keys, grouping = _grouping(node.args.get("group"), reader)
        grouping_id = {"grouping__id": Value(f"grouping({listed(keys)})::INT", INT)} if keys else {}
        columns = _select_list(node.expressions, replace(reader, aliases=grouping_id))
        aliases = grouping_id | dict(columns)
        # In HAVING, a name is a grouping key before it is an alias.
        grouped = {field.name for field in source.fields if field.value in keys}
        having = replace(reader, aliases={alias: aliases[alias] for alias in aliases.keys() - grouped})
        _check_having(node)
        conditions = [having.condition(node.args["having"].this).sql] if node.args.get("having") else []
        if grouping:  # Hive has no grand total for no rows
            clauses.append(grouping)
            conditions += ["count(*) > 0"] * (grouping != f"GROUP BY {listed(keys)}")
        if conditions:
            clauses.append(f"HAVING {' AND '.join(conditions)}")
        clauses.append(_ending(node, replace(reader, aliases=aliases)))
        if distinct := node.args.get("distinct"):
            only(distinct)
        return self._project(columns, " ".join(clauses), start="SELECT DISTINCT" if distinct else "SELECT")

    def _combined(self, node: exp.SetOperation, outer: TypedScope | None) -> TypedRelation:
        only(node, "this", "expression", "distinct", *ENDINGS)
        # A chain of one operator, such as UNION ALL, is translated flat, so that a long one does not nest.
        branches, first = [node.expression], node.this
        while type(first) is type(node) and first.args.get("distinct") == node.args.get("distinct"):
            only(first, "this", "expression", "distinct")
            branches.append(first.expression)
            first = first.this
        operator = node.key.upper() + ("" if node.args.get("distinct") else " ALL")
        rows = self._stacked([self.query(branch, outer) for branch in [first, *branches[::-1]]], operator)
        columns = [(field.name, field.value) for field in rows.fields]
        return self._project(columns, f"FROM {rows.sql} {_ending(node, self.expressions(rows.fields))}")

    def _stacked(self, branches: list[TypedRelation], operator: str) -> TypedRelation:
        if len({len(branch.fields) for branch in branches}) > 1:
            raise StatementError(
                Message("The sides of {operator} differ in their number of columns.", operator=operator)
            )
        columns = zip(*(branch.fields for branch in branches), strict=True)
        wanted = [types.common(*(field.value.type for field in column)) for column in columns]
        selects = []
        for branch in branches:
            pairs = zip(branch.fields, wanted, strict=True)
            converted = [(field.name, cast(field.value, type_)) for field, type_ in pairs]
            selects.append(self._project(converted, f"FROM {branch.sql}"))
        return TypedRelation(f"({f' {operator} '.join(select.sql for select in selects)})", selects[0].fields)

    def _values(self, node: exp.Values) -> TypedRelation:
        """The rows of `INSERT … VALUES`, which Hive holds as text until it converts them."""
        only(node, "expressions")
        reader = self.expressions([])
        rows = [[_cell(cell, reader) for cell in row.expressions] for row in node.expressions]
        labels = [f"col{n}" for n in range(len(rows[0]))]
        source = f"FROM (VALUES {', '.join(f'({listed(row)})' for row in rows)})"
        return self._project([(label, Value(f"{label}::VARCHAR", STRING)) for label in labels], source)

    def _from(self, node: exp.Select, outer: TypedScope | None) -> TypedRelation:
        if not node.args.get("from_"):
            return TypedRelation("(SELECT 1)", [])
        first = node.args["from_"].this
        joins = [*(first.args.get("joins") or ()), *(node.args.get("joins") or ())]
        holders = first, *(join.this for join in joins), node
        laterals = [each for holder in holders for each in holder.args.get("laterals") or ()]
        if joins and laterals:  # as Hive does
            raise unsupported("JOIN … LATERAL VIEW")
        result = self._source(first)
        for lateral in laterals:
            result = self._lateral(result, lateral)
        for join in joins:
            result = self._join(result, self._source(join.this), join, outer)
        return result

    def _join(
        self, left: TypedRelation, right: TypedRelation, node: exp.Join, outer: TypedScope | None
    ) -> TypedRelation:
        only(node, "this", "side", "kind", "on")
        spelling = f"{node.side} {node.kind}".strip()
        if spelling not in JOINS or node.this.args.get("joins"):
            raise unsupported(f"{spelling} JOIN")
        fields = left.fields + right.fields
        on = self.expressions(fields, outer).condition(node.args.get("on") or exp.true())
        sql = f"{left.sql} {JOINS[spelling]} JOIN {right.sql} ON {on.sql}"
        return TypedRelation(sql, left.fields if JOINS[spelling] == "SEMI" else fields)

    def _source(self, node: exp.Expr) -> TypedRelation:
        if node.alias_column_names:
            raise unsupported(node.args["alias"])
        if isinstance(node, exp.Subquery):
            rows = self.query(node)
        elif isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            only(node, "this", "db", "alias", "joins", "laterals")
            rows = self._table(node)
        else:
            raise unsupported(node)
        return TypedRelation(
            rows.sql, [replace(field, source=node.alias_or_name.lower()) for field in rows.fields]
        )

    def _table(self, node: exp.Table) -> TypedRelation:
        found = None if node.db else self.ctes.get(node.name.lower())
        source = found or self.lookup(f"{node.db or self.database}.{node.name}".lower())
        if isinstance(source, TypedRelation):
            return self._project([(field.name, field.value) for field in source.fields], f"FROM {source.sql}")
        query = parse(source.query).expression if isinstance(source.query, str) else source.query
        rows = replace(self, database=source.database, ctes=source.ctes).query(query)
        return TypedRelation(rows.sql, renamed(rows.fields, source.columns))

    def _lateral(self, source: TypedRelation, node: exp.Lateral) -> TypedRelation:
        only(node, "this", "view", "outer", "alias")
        columns = _generated(node.this, self.expressions(source.fields), bool(node.args.get("outer")))
        added = self._project(columns, f"FROM {source.sql}", node.alias.lower(), start="SELECT *,")
        names = [column.lower() for column in node.alias_column_names]
        return TypedRelation(added.sql, source.fields + renamed(added.fields, names))


def renamed(fields: list[TypedField], names: list[str]) -> list[TypedField]:
    if not names:
        return fields
    if len(names) != len(fields):
        raise StatementError(
            Message("There are {names} names for {columns} columns.", names=len(names), columns=len(fields))
        )
    return [replace(field, name=new) for field, new in zip(fields, names, strict=True)]


def _cell(node: exp.Expr, reader: Expressions) -> Value:
    if isinstance(node, exp.Literal) or (isinstance(node, exp.Neg) and node.this.is_number):
        return reader.value(node if node.is_string else exp.Literal.string(node.sql()))
    if isinstance(node, exp.Boolean | exp.Null):
        return cast(reader.value(node), STRING)
    raise unsupported(f"VALUES ({node.sql('hive')})")


def _generated(node: exp.Expr, reader: Expressions, outer: bool) -> Columns:
    if called(node) not in GENERATORS:
        raise unsupported(node)
    return GENERATORS[called(node)](reader.values(node.expressions), outer)


def _select_list(nodes: list[exp.Expr], reader: Expressions) -> Columns:
    columns: Columns = []
    for node in nodes:
        inner = node.this if isinstance(node, exp.Alias | exp.Aliases) else node
        if isinstance(node, exp.Star) or (isinstance(node, exp.Column) and node.is_star):
            only(node if isinstance(node, exp.Star) else node.this)
            columns += [(field.name, field.value) for field in reader.scope.star(node.text("table").lower())]
        elif called(inner) in GENERATORS and len(nodes) == 1:
            fields = [TypedField("", *column) for column in _generated(inner, reader, outer=False)]
            names = (
                [node.alias]
                if node.alias
                else [alias.name for alias in node.args.get("expressions", []) if node is not inner]
            )
            columns += [(field.name.lower(), field.value) for field in renamed(fields, names)]
        else:
            named = isinstance(node, exp.Alias | exp.Column | exp.Dot)
            columns.append(
                (node.alias_or_name.lower() if named else f"_c{len(columns)}", reader.value(inner))
            )
    return columns


def _check_having(node: exp.Select) -> None:
    """Hive without its cost-based optimiser rejects a DISTINCT aggregate that is not also selected."""
    if having := node.args.get("having"):
        selected = [each for column in node.expressions for each in column.find_all(exp.Distinct)]
        for each in find_all_in_scope(having, exp.Distinct):
            if each not in selected:
                raise unsupported(f"HAVING …({each.sql('hive')})")


def _grouping(node: exp.Group | None, reader: Expressions) -> tuple[list[Value], str]:
    """The keys, and the clause."""
    if node is None:
        return [], ""
    only(node, "expressions", "grouping_sets", "rollup", "cube")
    sets = [*node.args.get("grouping_sets", []), *node.args.get("rollup", []), *node.args.get("cube", [])]
    sets += [key for key in node.expressions if isinstance(key, exp.Rollup | exp.Cube | exp.GroupingSets)]
    keys = reader.values([key for key in node.expressions if key not in sets])
    if not sets:
        return keys, f"GROUP BY {listed(keys)}"
    if len(sets) > 1 or (keys and sets[0].expressions and not isinstance(sets[0], exp.GroupingSets)):
        raise unsupported(node)
    if isinstance(sets[0], exp.GroupingSets):
        members = (
            each.expressions if isinstance(each, exp.Tuple) else [each] for each in sets[0].expressions
        )
        return keys, f"GROUP BY GROUPING SETS ({', '.join(f'({listed(reader.values(m))})' for m in members)})"
    keys = keys or reader.values(sets[0].expressions)
    return keys, f"GROUP BY {sets[0].key.upper()} ({listed(keys)})"


def _ending(node: exp.Expr, reader: Expressions) -> str:
    """There is one reducer, so SORT BY and CLUSTER BY order everything, and DISTRIBUTE BY does nothing."""
    clauses = []
    if order := node.args.get("order") or node.args.get("sort") or node.args.get("cluster"):
        if any(isinstance(key, exp.Ordered) and key.this.is_int for key in order.expressions):
            raise unsupported(order)  # Hive takes it for a position or a constant, by version and plan
        keys = map(reader.ordering, order.expressions)
        clauses.append(f"ORDER BY {', '.join(keys)}")
    for word in ("limit", "offset"):
        if clause := node.args.get(word):
            only(clause, "expression")
            if not clause.expression.is_int:
                raise unsupported(clause)
            clauses.append(f"{word} {clause.expression.to_py()}")
    return " ".join(clauses)
