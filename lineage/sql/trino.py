"""Every column that a query uses, where Trino's rules for names differ from Hive's.

A name that Trino does not find in a query is looked for in the query around it. So no query may be taken to
have a column that Trino would not give it.
"""

from dataclasses import replace
from itertools import zip_longest

from sqlglot import exp

from lineage.messages import InputError, Message
from lineage.sql.relation import Field, Ref, Relation, either
from lineage.sql.scope import Scope
from lineage.sql.usage import ColumnUsage, dotted, meanings

Aliased = list[tuple[str, Relation]]  # of a FROM, each with its alias


class TrinoUsage(ColumnUsage):
    def of_query(self, query: exp.Expr) -> tuple[list[str], set[Ref]]:
        names, used = super().of_query(query)
        return [name or f"_col{place}" for place, name in enumerate(names)], used

    def query(self, node: exp.Expr | None, outer: Scope | None = None) -> Relation:
        if not isinstance(node, exp.Values):
            return super().query(node, outer)
        sources = self._gather(node, Scope(outer))
        # One value can be a row, which gives a column for each of its fields.
        width = len(node.alias_column_names or node.expressions[0].expressions)
        return Relation([Field("", sources) for _ in range(width)])

    def _item(self, item: exp.Expr, scope: Scope, position: int, alone: bool) -> list[Field]:
        fields = super()._item(item, scope, position, alone)
        while isinstance(item, exp.Paren):
            item = item.this
        is_named = isinstance(item, exp.Alias | exp.Column | exp.Star)
        return fields if is_named else [replace(each, name="") for each in fields]

    def _expand(self, item: exp.Expr, scope: Scope) -> list[Field] | None:
        if isinstance(item, exp.Star) and isinstance(item.parent, exp.Dot):
            raise InputError(Message("Name the fields of a row in place of *."))
        return super()._expand(item, scope)

    def _column(self, column: exp.Column, scope: Scope) -> Field:
        parts = dotted(column)
        if parts[0] not in _parameters(column):
            return super()._column(column, scope)
        self._seen.add(id(column))
        self._use(meanings(parts, scope) if len(parts) > 1 else ())  # a table may have the parameter's name
        return Field(parts[-1], {})

    def _join(self, source: exp.Expr, scope: Scope) -> None:
        self._add(self._source(source, scope), scope)

    def _source(self, source: exp.Expr, left: Scope) -> Aliased:
        """Only UNNEST and LATERAL see what is to their left."""
        own = Scope(left.outer)
        if isinstance(source, exp.Unnest):
            if not source.alias_column_names:
                raise InputError(Message("Name the columns of an UNNEST, as in: unnest(items) as t(item)"))
            sources = self._gather(source, left)
            fields = [Field(name.lower(), sources) for name in source.alias_column_names]
            return [(source.alias.lower(), Relation(fields))]
        if isinstance(source, exp.Lateral):
            own.outer = left
            super()._lateral(source, own)
        else:
            super()._join(source, own)
        return own.relations

    def _extend(self, node: exp.Expr, scope: Scope, start: int = 0) -> None:
        """A comma binds less tightly than JOIN: in `a, b join c on …`, the condition does not see `a`."""
        joins, chain = node.args.get("joins") or [], scope
        for join, following in zip_longest(joins, joins[1:]):
            is_last = not following or is_comma(following)
            if is_comma(join) and not is_last:
                chain = Scope(scope.outer)
            right = self._source(join.this, chain)
            if keys := join.args.get("using"):
                right = self._merge(keys, chain, right)
            self._add(right, chain)
            self._condition(join.args.get("on"), chain)
            if is_last and chain is not scope:
                self._add(chain.relations, scope)
                chain = scope

    def _merge(self, keys: list[exp.Expr], left: Scope, right: Aliased) -> Aliased:
        """Empties `left`. The columns of USING come first, and are no longer any table's, even in `t.*`."""
        self._seen.update(map(id, keys))
        sides = [Scope(None, left.relations), Scope(None, right)]
        shared = []
        for key in keys:
            name = key.name.lower()
            shared.append(either(*(self._find([name], side, key) for side in sides)))
            self._use(each for side in sides for each in meanings([name], side))
        names = {each.name for each in shared}
        rest = [
            (alias, replace(relation, fields=[each for each in relation.fields if each.name not in names]))
            for alias, relation in (*left.relations, *right)
        ]
        left.hide(0)
        return [("", Relation(shared)), *rest]

    def _add(self, sources: Aliased, scope: Scope) -> None:
        for alias, relation in sources:
            scope.add(alias, relation)
            self._check_aliases(scope)


def is_comma(join: exp.Expr) -> bool:
    return not any(value for name, value in join.args.items() if name != "this")


def _parameters(column: exp.Column) -> set[str]:
    """The parameter names of the lambdas around the column."""
    names = set()
    around = column.find_ancestor(exp.Lambda, exp.Select)
    while isinstance(around, exp.Lambda):
        names |= {each.name.lower() for each in around.expressions}
        around = around.find_ancestor(exp.Lambda, exp.Select)
    return names
