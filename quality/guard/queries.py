"""One SELECT, with all that it reads."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from sqlglot import exp

from lineage.messages import InputError, Message
from lineage.model import Column
from lineage.source import Source
from lineage.sql.relation import Field, Ref, Relation
from lineage.sql.split import split
from lineage.sql.usage import STARRED, columns_used, view_relation
from quality.aggregates import AGGREGATES
from quality.guard import Refused, statements
from quality.guard.writer import write

MAX_VIEW_DEPTH = 10
MAX_VIEW_LENGTH = 200_000  # Hive spells out every star
COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.In, exp.Between)


class Definition(NamedTuple):
    columns: list[Column]
    view: str = ""  # the script that would create it, if it is a view


Lookup = Callable[[str], Definition]  # by `database.table`; raises `Refused` for one that may not be read
Policy = Callable[[Ref], None]  # raises `Forbidden`; a `Ref` with no column asks about the table itself


@dataclass(frozen=True)
class Query:
    sql: str  # what to send
    names: list[str]  # of its outputs
    tables: set[str]  # views, and what is behind them, too
    columns: set[Ref]
    _tree: exp.Query = field(repr=False, compare=False)

    @property
    def is_one_total(self) -> bool:
        """Whether it gives one row whatever the tables hold, as `select count(*) from t` does."""
        tree = self._tree.unnest()
        if not isinstance(tree, exp.Select) or tree.args.get("group") or tree.args.get("having"):
            return False
        return any(
            call.name in AGGREGATES and call.parent_select is tree and not call.find_ancestor(exp.Window)
            for item in tree.expressions
            for call in item.find_all(exp.Anonymous)
        )

    def literals_compared_with(self, column: Ref) -> set[str]:
        """Only where the table's column and the literal stand bare, as in `o.dt = '2024-03-01'`."""
        tables = [each for each in self._tree.find_all(exp.Table) if _name(each) == column.table]
        return {
            literal.name
            for node in self._tree.find_all(exp.Column)
            if node.name.lower() == column.column and isinstance(node.parent, COMPARISONS)
            for table in tables
            if table.parent_select is node.parent_select
            and node.table.lower() in ("", table.alias_or_name.lower())
            for literal in node.parent.iter_expressions()
            if isinstance(literal, exp.Literal)
        }

    def wrapped(self, items: str) -> str:
        """`select items from (the query)`. Hive takes no WITH in a subquery, nor two outputs of one name."""
        tree = self._tree.copy()
        ctes = f"{write(tree.args['with_'].pop())} " if tree.args.get("with_") else ""
        first = tree.unnest()
        while isinstance(first, exp.SetOperation):
            first = first.this.unnest()
        repeated = [place for place, name in enumerate(self.names) if name in self.names[:place]]
        if repeated:
            first.set("expressions", [each for item in first.expressions for each in _spelled_out(item)])
        if repeated and first.is_star:
            name = self.names[repeated[0]]
            raise Refused(
                Message("Two columns are called {name}. List the columns in place of *.", name=name)
            )
        for place in repeated:
            item = first.expressions[place]
            item.replace(exp.alias_(item.unalias(), f"tierline_{place}"))
        return f"{ctes}select {items} from ({write(tree)}) tierline_query"


def check(sql: str, database: str, lookup: Lookup, policy: Policy) -> Query:
    """`database` has the tables that are named without one."""
    tree = statements.select(sql)
    write(tree)  # the resolver then meets only allowed syntax
    try:
        names, used = columns_used(tree, partial(_Tables(lookup).relation, database))
    except InputError as error:
        raise Refused(error.message) from None
    except RecursionError:
        raise Refused(Message("The SQL is nested too deeply to read.")) from None
    for ref in sorted(used):
        policy(ref)
    return Query(write(tree), names, {ref.table for ref in used}, {ref for ref in used if ref.column}, tree)


def _name(table: exp.Table) -> str:
    return ".".join(part.name.lower() for part in table.parts)


def _spelled_out(item: exp.Expr) -> list[exp.Expr]:
    return [exp.column(name, alias) for alias, name in item.meta.get(STARRED, ())] or [item]


class _Tables:
    def __init__(self, lookup: Lookup) -> None:
        self._lookup = lookup
        self._known: dict[str, Relation] = {}
        self._depth = 0

    def relation(self, database: str, node: exp.Table) -> Relation:
        """It also qualifies the node, so that the server reads the table that was checked."""
        if not node.db:
            if not database:
                raise Refused(Message("Name the database of {table}.", table=node.name))
            node.set("db", exp.to_identifier(database))
        name = _name(node)
        if name not in self._known:
            found = self._lookup(name)
            self._known[name] = (
                self._view(name, found) if found.view else Relation.of_table(name, found.columns)
            )
        return self._known[name]

    def _view(self, name: str, found: Definition) -> Relation:
        if self._depth == MAX_VIEW_DEPTH:
            raise Refused(Message("The SQL is nested too deeply to read."))
        self._depth += 1
        try:
            database, query = _view_query(name, found.view)
            inner = view_relation(query, partial(self.relation, database))
            if len(inner.fields) != len(found.columns):
                raise Refused(Message("Its columns differ from those of its query. Create it again."))
        except InputError as error:
            reason = Message("The view {view} cannot be checked. {reason}", view=name, reason=error.message)
            raise Refused(reason) from None
        self._depth -= 1
        fields = []
        for column, placed in zip(found.columns, inner.fields, strict=True):
            namesake = inner.by_name.get(column.name, placed)  # Spark may match by name, and Hive by place
            fields.append(
                Field(column.name, {Ref(name, column.name): None} | placed.sources | namesake.sources)
            )
        return Relation(fields, {Ref(name): None} | inner.conditions, name)


def _view_query(name: str, script: str) -> tuple[str, exp.Expr]:
    """The database that the view's query was typed in, and the query."""
    *before, create = (
        statements.parse(each.text, max_length=MAX_VIEW_LENGTH) for each in split(Source.at(script, name))
    )
    if not isinstance(create, exp.Create) or not isinstance(create.expression, exp.Query):
        raise Refused(Message("A query must be one SELECT."))
    write(create.expression)
    return before[-1].this.name.lower() if before else name.partition(".")[0], create.expression
