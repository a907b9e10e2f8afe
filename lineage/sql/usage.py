"""Every column that a query uses anywhere.

Lineage follows only what reaches a table, and picks the likeliest meaning of a name. This resolver skips no
clause, counts every column that Hive or Spark could take a name for, and stops at the first doubt.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NoReturn

from sqlglot import exp

from lineage.messages import InputError, Message
from lineage.sql.columns import Resolver
from lineage.sql.excerpts import Excerpts
from lineage.sql.relation import Field, Ref, Relation
from lineage.sql.scope import VIRTUAL_NAMES, Scope
from lineage.sql.source import Source

STARRED = "starred"  # in the `meta` of a star: the alias and name of each column, where they have both
_VIRTUAL = (VIRTUAL_NAMES - {"grouping__id"}) | {  # which only says what GROUP BY grouped by
    *("row__offset__inside__block", "raw__data__size", "row__is__deleted", "_metadata"),
    *("file__path", "row__position", "partition__hash", "partition__spec__id"),
}
_CLAUSES = ("group", "having", "order", "sort", "distribute", "cluster")
_GENERATORS = {"explode", "inline", "json_tuple", "parse_url_tuple", "posexplode", "stack"}


class ColumnUsage(Resolver):
    """Collects the columns that one query uses. Make a new one for each query."""

    def __init__(self, table: Callable[[exp.Table], Relation]) -> None:
        # As in Spark, a CTE sees only those before it. No server then takes one of them for a table.
        super().__init__(Excerpts(Source(), []), table, _refuse, "spark-sql")
        self.used: set[Ref] = set()
        self._view: exp.Expr | None = None
        self._seen: set[int] = set()

    def of_query(self, query: exp.Expr) -> tuple[list[str], set[Ref]]:
        """The names of its outputs, and what it uses. A table is there by itself too, with no column."""
        return [each.name for each in self._whole(query).fields], self.used

    def of_view(self, query: exp.Expr) -> Relation:
        """A view's columns. What feeds only one of them is that field's source; the rest are conditions."""
        self._view = query if _has_independent_outputs(query) else None
        fields = [Field(each.name, each.sources, formula=each.formula) for each in self._whole(query).fields]
        return Relation(fields, dict.fromkeys(self.used))

    def _whole(self, query: exp.Expr) -> Relation:
        names = [cte.alias.lower() for cte in query.find_all(exp.CTE)]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise InputError(Message("Two CTEs are called {name}. Rename one.", name=twice))
        relation = self.query(query)
        for node in query.find_all(exp.Column, exp.Table, exp.Star):
            if id(node) not in self._seen and id(node.parent) not in self._seen:
                raise InputError(Message("It is not clear what {name} stands for here.", name=node.sql()))
        return relation

    def query(self, node: exp.Expr | None, outer: Scope | None = None) -> Relation:
        relation = super().query(node, outer)
        if isinstance(node, exp.SetOperation | exp.Subquery):
            around = Scope()
            around.add("", relation)
            for name in _CLAUSES:
                self._condition(node.args.get(name), around)
        return relation

    def _declare(self, node: exp.Expr) -> None:
        super()._declare(node)
        for cte in self.ctes.declared.values() if node.args.get("with_") else ():
            self._resolved(cte)

    def _named(self, table: exp.Table) -> Relation:
        self._seen.add(id(table))
        relation = super()._named(table)
        self.used.update(relation.conditions)
        return relation

    def _select(self, select: exp.Select, scope: Scope) -> Relation:
        relation = super()._select(select, scope)
        scope.outputs, scope.outputs_first = {}, False
        for window in select.args.get("windows") or ():
            self._condition(window, scope)
        scope.outputs = relation.by_name
        for name in _CLAUSES:
            scope.outputs_first = name != "group"
            self._condition(select.args.get(name), scope)
        self.windows = {}  # another SELECT may give its windows the same names
        return relation

    def _item(self, item: exp.Expr, scope: Scope, position: int, alone: bool) -> list[Field]:
        if item.parent is not self._view:
            return super()._item(item, scope, position, alone=False)
        elsewhere, self.used = self.used, set()
        fields = super()._item(item, scope, position, alone=False)
        own, self.used = dict.fromkeys(() if _is_star(item) else self.used), elsewhere
        return [replace(each, sources=each.sources | own) for each in fields]

    def _expand(self, item: exp.Expr, scope: Scope) -> list[Field] | None:
        if not _is_star(item):
            return None
        self._seen.add(id(item))
        parts = [part.name.lower() for part in item.parts[:-1]] if isinstance(item, exp.Column) else []
        fields = scope.star(*parts) if len(parts) < 2 else None
        if fields is None or (parts and parts[0] not in dict(scope.relations)):
            raise InputError(Message("It is not clear what {name} stands for here.", name=item.sql()))
        starred = [(alias, each) for alias, each in scope.relations if parts in ([], [alias])]
        self._use(each for _, relation in starred for each in relation.fields)  # also namesakes of USING's
        self._use(meanings(parts, scope) if parts else ())
        if not scope.shared and all(alias for alias, _ in starred):
            item.meta[STARRED] = [(alias, each.name) for alias, one in starred for each in one.fields]
        return fields

    def _join(self, source: exp.Expr, scope: Scope) -> None:
        super()._join(source, scope)
        self._check_aliases(scope)

    def _lateral(self, lateral: exp.Lateral, scope: Scope, start: int = 0) -> None:
        super()._lateral(lateral, scope, start)
        self._check_aliases(scope)

    def _check_aliases(self, scope: Scope) -> None:
        *earlier, last = [alias for alias, _ in scope.relations]
        if last and last in earlier:
            raise InputError(Message("Two tables are called {name}. Give each its own alias.", name=last))

    def _column(self, column: exp.Column, scope: Scope) -> Field:
        self._seen.add(id(column))
        parts = [part.name.lower() for part in column.parts]
        if virtual := _VIRTUAL.intersection(parts):
            raise InputError(Message("{name} is a virtual column, which cannot be used.", name=min(virtual)))
        found = super()._column(column, scope)
        names_output = _is_sort_key(column) and scope.outputs_first and found is scope.outputs.get(parts[0])
        self._use([found, *(() if names_output else meanings(dotted(column), scope))])
        if len(scope.relations) > 2 and isinstance(column.find_ancestor(exp.Join, exp.Select), exp.Join):
            self._use(meanings(dotted(column), scope.outer))  # commas and brackets hide tables from an ON
        return found

    def _share(self, name: str, join: exp.Join, left: Scope, right: Scope, scope: Scope) -> Field:
        self._seen.update(map(id, join.args.get("using") or ()))
        self._use(meanings([name], scope))
        return super()._share(name, join, left, right, scope)

    def _use(self, fields: Iterable[Field]) -> None:
        for each in fields:
            self.used.update(each.sources)


def dotted(column: exp.Column) -> list[str]:
    """The parts of the name that it begins. To a server, `(t).a` is `t.a`."""
    parts = [part.name.lower() for part in column.parts]
    node: exp.Expr = column
    while isinstance(node.parent, exp.Paren | exp.Dot) and node.arg_key == "this":
        node = node.parent
        parts += [node.name.lower()] if isinstance(node, exp.Dot) else []
    return parts


def meanings(parts: list[str], scope: Scope | None) -> Iterator[Field]:
    """Every column that the name could stand for, out to the first query that plainly has it."""
    while scope:
        plain = False
        for alias, relation in scope.relations:
            names = {after for before, after in pairwise(parts[:4]) if before == alias}
            yield from (each for each in relation.fields if each.name == parts[0] or each.name in names)
            plain |= parts[-1] in relation.by_name and parts[:-1] in ([], [alias])
        scope = None if plain else scope.outer


def _is_sort_key(column: exp.Column) -> bool:
    """Whether the column is in the ORDER BY of a query, and not of a window."""
    order = column.parent.parent if isinstance(column.parent, exp.Ordered) else None
    return order is not None and order.arg_key == "order" and isinstance(order.parent, exp.Query)


def _is_star(item: exp.Expr) -> bool:
    """To sqlglot, a subquery that selects `*` is one too."""
    return isinstance(item, exp.Star | exp.Column) and item.is_star


def _has_independent_outputs(query: exp.Expr) -> bool:
    """Whether no output decides which rows there are, unless a clause names it."""
    if not isinstance(query, exp.Select) or query.args.get("distinct"):
        return False
    clauses = filter(None, map(query.args.get, _CLAUSES))
    by_position = any(key.is_int for clause in clauses for key in clause.find_all(exp.Literal))
    calls = (call for item in query.expressions for call in item.find_all(exp.Anonymous))
    return not by_position and not any(call.name in _GENERATORS for call in calls)


def _refuse(code: str, message: Message, offset: int) -> NoReturn:
    raise InputError(message)
