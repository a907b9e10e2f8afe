"""The translation of one HiveQL expression to a typed DuckDB value."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import reduce
from typing import Any

from sqlglot import exp

from emulator.errors import StatementError, only, unsupported
from emulator.hiveql import operators, types
from emulator.hiveql.casts import as_number, cast
from emulator.hiveql.functions import containers, patterns
from emulator.hiveql.functions.aggregates import (
    AGGREGATES,
    FALSE,
    NULL,
    TRUE,
    WINDOW_FUNCTIONS,
    Rows,
)
from emulator.hiveql.functions.registry import call, check_count
from emulator.hiveql.scope import TypedRelation, TypedScope
from emulator.hiveql.syntax import called
from emulator.hiveql.types import BOOLEAN, INT
from emulator.hiveql.values import Value, build, listed, number, repeating, text
from lineage.messages import Message

ARITHMETIC: dict[type, str] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.Mod: "%"}
ON_INTEGERS: dict[type, str] = {
    exp.IntDiv: "DIV",
    exp.BitwiseAnd: "&",
    exp.BitwiseOr: "|",
    exp.BitwiseXor: "^",
}
COMPARISONS: dict[type, str] = {
    **{exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="},
    exp.NullSafeEQ: "IS NOT DISTINCT FROM",
}


@dataclass(frozen=True)
class Expressions:
    scope: TypedScope
    subquery: Callable[[exp.Expr, TypedScope], TypedRelation]
    evaluate: Callable[[str], Any]
    windows: dict[str, exp.Window] = field(default_factory=dict)
    aliases: dict[str, Value] = field(default_factory=dict)  # the select list's, in HAVING and ORDER BY

    def value(self, node: exp.Expr) -> Value:
        kind = type(node)
        if kind in COMPARISONS:
            return operators.compare(COMPARISONS[kind], *self._sides(node))
        if kind in ARITHMETIC:
            return self._arithmetic(node)
        if kind in ON_INTEGERS:
            return operators.integer_operation(ON_INTEGERS[kind], *self._sides(node))
        if kind not in TRANSLATORS:
            raise unsupported(node)
        return TRANSLATORS[kind](self, node)

    def values(self, nodes: list[exp.Expr]) -> list[Value]:
        return [self.value(node) for node in nodes]

    def condition(self, node: exp.Expr) -> Value:
        return operators.condition(self.value(node))

    def ordering(self, node: exp.Expr) -> str:
        """One key of an ORDER BY."""
        if not isinstance(node, exp.Ordered):
            return f"{self.value(node).sql} NULLS FIRST"
        direction = "DESC" if node.args.get("desc") else "ASC"
        nulls = "FIRST" if node.args.get("nulls_first") else "LAST"
        return f"{self.value(node.this).sql} {direction} NULLS {nulls}"

    def _sides(self, node: exp.Expr) -> tuple[Value, Value]:
        return self.value(node.this), self.value(node.expression)

    def _column(self, node: exp.Column) -> Value:
        """`a.b.c` is a table's column or a column's field, and then fields."""
        first, *rest = names = [part.name.lower() for part in node.parts]
        if rest and (value := self.scope.find(first, rest[0])):
            return reduce(containers.field, rest[1:], value)
        if value := self.aliases.get(first) or self.scope.find("", first):
            return reduce(containers.field, rest, value)
        raise StatementError(Message("There is no column {name}.", name=".".join(names)))

    def _literal(self, node: exp.Literal) -> Value:
        return text(node.this) if node.is_string else number(node.this)

    def _negative(self, node: exp.Neg) -> Value:
        if isinstance(node.this, exp.Literal) and node.this.is_number:
            return number(f"-{node.this.this}")
        value = as_number(self.value(node.this))
        return build(value.type, "-$0", value)

    def _arithmetic(self, node: exp.Expr) -> Value:
        left, right = self._sides(node)
        if "decimal" in (left.type.kind, right.type.kind):
            left, right = self._folded(node.this, left), self._folded(node.expression, right)
        return operators.arithmetic(ARITHMETIC[type(node)], left, right)

    def _folded(self, node: exp.Expr, value: Value) -> Value:
        """Hive computes a constant first. Its digits then decide the scale of a quotient."""
        if value.literal is not None or not value.type.exact:
            return value
        varying = (exp.Column, exp.Star, exp.Window, exp.Query)
        if any(isinstance(part, varying) or called(part) in AGGREGATES for part in node.walk()):
            return value
        constant: int | Decimal | None = self.evaluate(value.sql)
        return replace(value, literal=constant)

    def _connective(self, node: exp.Connector) -> Value:
        parts = (self.condition(part).sql for part in node.flatten(unnest=False))
        return Value(f"({f' {node.key.upper()} '.join(parts)})", BOOLEAN)

    def _is(self, node: exp.Is) -> Value:
        if not isinstance(node.expression, exp.Null):
            raise unsupported(node)
        return _negated(node, build(BOOLEAN, "$0 IS NULL", self.value(node.this)))

    def _like(self, node: exp.Like) -> Value:
        return _negated(node, patterns.like(*self._sides(node)))

    def _between(self, node: exp.Between) -> Value:
        only(node, "this", "low", "high")
        return operators.between(*self.values([node.this, node.args["low"], node.args["high"]]))

    def _in(self, node: exp.In) -> Value:
        only(node, "this", "expressions", "query")
        value = self.value(node.this)
        if query := node.args.get("query"):
            rows = self.subquery(query, self.scope)
            if len(rows.fields) != 1:
                raise unsupported(node)
            left, right = operators.comparable(value, rows.fields[0].value)
            return Value(f"({left.sql} IN (SELECT {right.sql} FROM {rows.sql}))", BOOLEAN)
        if value.type.parts or not node.expressions:
            raise unsupported(node)
        value, *choices = operators.unified([value, *self.values(node.expressions)])
        return Value(f"({value.sql} IN ({listed(choices)}))", BOOLEAN)

    def _exists(self, node: exp.Exists) -> Value:
        return Value(f"(EXISTS (SELECT 1 FROM {self.subquery(node.this, self.scope).sql}))", BOOLEAN)

    def _case(self, node: exp.Case) -> Value:
        branches = node.args["ifs"]
        outcomes = [branch.args["true"] for branch in branches] + [node.args.get("default") or exp.Null()]
        *results, default = operators.unified(self.values(outcomes))

        def case(tests: list[Value]) -> Value:
            arms = (f"WHEN {test.sql} THEN {then.sql}" for test, then in zip(tests, results, strict=True))
            return Value(f"(CASE {' '.join(arms)} ELSE {default.sql} END)", default.type)

        if not node.this:
            return case([self.condition(branch.this) for branch in branches])
        subject, *choices = operators.unified(self.values([node.this, *(branch.this for branch in branches)]))
        # Only the CASE's operand is computed ahead, so that a branch is still computed only when chosen.
        return repeating(lambda once: case([operators.compare("=", once, each) for each in choices]))(subject)

    def _cast(self, node: exp.Cast) -> Value:
        only(node, "this", "to", "safe")
        return cast(self.value(node.this), types.from_node(node.args["to"]))

    def _bracket(self, node: exp.Bracket) -> Value:
        if len(node.expressions) != 1:
            raise unsupported(node)
        return containers.element(self.value(node.this), self.value(node.expressions[0]))

    def _dot(self, node: exp.Dot) -> Value:
        if not isinstance(node.expression, exp.Identifier):
            raise unsupported(node)
        return containers.field(self.value(node.this), node.expression.name.lower())

    def _call(self, node: exp.Anonymous) -> Value:
        name = called(node)
        if name in AGGREGATES:
            return replace(self, aliases={})._aggregate(node, AGGREGATES[name], over="")
        if name == "grouping":
            return Value(f"grouping({listed(self.values(node.expressions))})::INT", INT)
        return call(name, self.values(node.expressions))

    def _aggregate(self, node: exp.Expr, body: Callable[..., Value], over: str) -> Value:
        nodes = node.expressions
        if not over and (test := _counted_test(node)):  # rules are mostly these, and DuckDB is slow at CASE
            return build(types.BIGINT, "coalesce(count_if($0), 0)::BIGINT", self.condition(test))
        distinct = bool(nodes) and isinstance(nodes[0], exp.Distinct)
        if distinct:
            nodes = nodes[0].expressions + nodes[1:]
        arguments = [] if called(node) == "count" and nodes == [exp.Star()] else self.values(nodes)
        rows = Rows(distinct, over)
        check_count(called(node), body, arguments, rows)
        return body(rows, *arguments)

    def _window(self, node: exp.Window) -> Value:
        only(node, "this", "partition_by", "order", "spec", "over", "alias")
        body = (AGGREGATES | WINDOW_FUNCTIONS).get(called(node.this))
        if body is None or (node.alias and node.alias.lower() not in self.windows):
            raise unsupported(node)
        parts = {name: part for name, part in node.args.items() if part}
        if node.alias:
            only(named := self.windows[node.alias.lower()], "this", "partition_by", "order", "spec")
            parts = named.args | parts
        clauses = []
        if keys := parts.get("partition_by"):
            clauses.append(f"PARTITION BY {listed(self.values(keys))}")
        if order := parts.get("order"):
            clauses.append(f"ORDER BY {', '.join(map(self.ordering, order.expressions))}")
        if frame := parts.get("spec"):
            clauses.append(_frame(frame))
        return self._aggregate(node.this, body, f"OVER ({' '.join(clauses)})")


def _counted_test(node: exp.Expr) -> exp.Expr | None:
    """The test of `count(case when test then 1 end)`."""
    match node.expressions:
        case [exp.Case(this=None, args={"ifs": [only_branch]}) as case] if called(node) == "count":
            if isinstance(only_branch.args["true"], exp.Literal) and not case.args.get("default"):
                return only_branch.this
    return None


def _negated(node: exp.Expr, value: Value) -> Value:
    return build(BOOLEAN, "NOT $0", value) if node.args.get("negate") else value


def _frame(node: exp.WindowSpec) -> str:
    only(node, "kind", "start", "start_side", "end", "end_side")

    def bound(name: str) -> str:
        distance = node.args.get(name) or "CURRENT ROW"
        if isinstance(distance, exp.Expr) and not distance.is_int:
            raise unsupported(node)
        return f"{distance} {node.args.get(f'{name}_side') or ''}"

    return f"{node.args['kind']} BETWEEN {bound('start')} AND {bound('end')}"


TRANSLATORS: dict[type, Callable[[Expressions, Any], Value]] = {
    exp.Column: Expressions._column,
    exp.Literal: Expressions._literal,
    exp.Null: lambda self, node: NULL,
    exp.Boolean: lambda self, node: TRUE if node.this else FALSE,
    exp.Paren: lambda self, node: self.value(node.this),
    exp.Neg: Expressions._negative,
    exp.Not: lambda self, node: build(BOOLEAN, "NOT $0", self.condition(node.this)),
    exp.And: Expressions._connective,
    exp.Or: Expressions._connective,
    exp.Is: Expressions._is,
    exp.Like: Expressions._like,
    exp.RegexpLike: lambda self, node: patterns.rlike(*self._sides(node)),
    exp.Between: Expressions._between,
    exp.In: Expressions._in,
    exp.Exists: Expressions._exists,
    exp.Case: Expressions._case,
    exp.Cast: Expressions._cast,
    exp.TryCast: Expressions._cast,
    exp.Bracket: Expressions._bracket,
    exp.Dot: Expressions._dot,
    exp.DPipe: lambda self, node: call("concat", list(self._sides(node))),
    exp.Concat: lambda self, node: call("concat", self.values(node.expressions)),  # 'adjacent' 'literals'
    exp.CurrentDate: lambda self, node: call("current_date", []),
    exp.CurrentTimestamp: lambda self, node: call("current_timestamp", []),
    exp.Anonymous: Expressions._call,
    exp.Window: Expressions._window,
}
