"""Predicate pushdown: how date keys pass through one SELECT, and which conditions bound them there."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TypeVar

from sqlglot import exp

from lineage import periods
from lineage.windows.bounds import Condition, condition_of
from lineage.windows.expressions import term_of
from lineage.windows.terms import Term

T = TypeVar("T")
Label = tuple[str, str]  # a column as it is written: its table, which may be empty, and its name
Columns = tuple[tuple[str, Term], ...]

_WHERE = 0  # the place of a condition; that of a join's ON is the index of the source that it joins


class Pushdown:
    """One SELECT, with its conditions and outputs indexed by the columns that they name."""

    def __init__(self, select: exp.Expr, joins: list[exp.Join], windows: list[exp.Window]) -> None:
        self._joins = joins
        self._windows = windows
        self._equals: dict[Label, list[tuple[int, Label]]] = defaultdict(list)
        self._bounds: dict[Label, list[tuple[int, exp.Expr]]] = defaultdict(list)
        self._outputs: dict[Label, list[tuple[int, exp.Expr]]] = defaultdict(list)
        where = select.args.get("where")
        for place, clause in enumerate([where and where.this, *(join.args.get("on") for join in joins)]):
            for conjunct in conjuncts(clause) if clause else ():
                self._file(place, conjunct)
        for position, item in enumerate(select.expressions):
            for label in [(item.text("table").lower(), "*")] if is_star(item) else _labels(item):
                self._outputs[label].append((position, item))

    def carry(self, index: int, alias: str, columns: Columns) -> tuple[set[Condition], Columns]:
        """The conditions that apply to the source at this index, and the outputs that carry its date keys."""
        own = {(table, name): term for name, term in columns for table in (alias, "")}
        equal = dict(own)
        for label, term in own.items():  # with `a.dt = b.dt`, a bound on one is a bound on the other
            for place, other in self._equals.get(label, ()):
                if self._restricts(place, index):
                    equal.setdefault(other, term)
        found = (
            condition_of(bound, lambda column: equal.get(_label(column)))
            for place, bound in _filed(self._bounds, equal)
            if self._restricts(place, index)
        )
        outside = {} if self._is_hidden(index) else self._project(alias, columns, own)
        return {each for each in found if each}, tuple(outside.items())

    def _file(self, place: int, conjunct: exp.Expr) -> None:
        sides = [conjunct.left, conjunct.right] if isinstance(conjunct, exp.EQ) else []
        labels = [
            _label(e) for e in sides if isinstance(e, exp.Column) and not periods.PLACEHOLDER.search(e.name)
        ]
        if len(labels) < 2:
            for label in _labels(conjunct):
                self._bounds[label].append((place, conjunct))
            return
        for one, other in (labels, labels[::-1]):
            if other[0]:
                self._equals[one].append((place, other))

    def _is_hidden(self, index: int) -> bool:
        return index > 0 and only_filters(self._joins[index - 1])

    def _restricts(self, place: int, index: int) -> bool:
        """An outer or anti join keeps the rows of its preserved side whatever its ON says."""
        if place == _WHERE:
            return not self._is_hidden(index)
        join = self._joins[place - 1]
        if place == index:
            return join.side in ("", "LEFT")
        follows = place > index and not self._is_hidden(index)
        return follows and join.kind != "ANTI" and (join.side in ("", "RIGHT") or join.kind == "SEMI")

    def _project(self, alias: str, columns: Columns, own: dict[Label, Term]) -> dict[str, Term]:
        def resolved(node: exp.Expr) -> Term | None:
            return term_of(node, lambda column: own.get(_label(column)))

        outside: dict[str, Term] = {}
        items = dict(_filed(self._outputs, [*own, (alias, "*"), ("", "*")]))
        for position, item in sorted(items.items()):
            if is_star(item):
                outside.update(() if changes_star(item) else columns)
            elif (term := resolved(item)) and term.direction:
                outside[output_name(item, position)] = term
        # A window function sees rows that a later filter drops, unless it is partitioned by what is filtered.
        for window in self._windows if outside else ():
            keys = [resolved(each) for each in window.args.get("partition_by") or ()]
            outside = {name: term for name, term in outside.items() if term in keys}
        return outside


def only_filters(join: exp.Join) -> bool:
    return join.kind in ("SEMI", "ANTI")


def is_star(node: exp.Expr) -> bool:
    return isinstance(node, exp.Star) or (isinstance(node, exp.Column) and isinstance(node.this, exp.Star))


def changes_star(node: exp.Expr) -> bool:
    return any((node if isinstance(node, exp.Star) else node.this).args.values())


def output_name(node: exp.Expr, position: int) -> str:
    return node.alias_or_name.lower() if isinstance(node, exp.Alias | exp.Column) else f"_c{position}"


def conjuncts(clause: exp.Expr) -> Iterable[exp.Expr]:
    bare = clause.unnest()
    return bare.flatten() if isinstance(bare, exp.And) else [bare]


def _filed(index: dict[Label, list[T]], labels: Iterable[Label]) -> Iterator[T]:
    return (each for label in labels for each in index.get(label, ()))


def _labels(node: exp.Expr) -> set[Label]:
    return set(map(_label, node.find_all(exp.Column)))


def _label(column: exp.Column) -> Label:
    return column.table.lower(), column.name.lower()
