"""How a value is computed from tables' columns, through every subquery, CTE and scratch table."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import NamedTuple

from sqlglot import exp

from lineage import periods
from lineage.sql import paths
from lineage.sql.parse import WRITTEN
from lineage.sql.paths import Path

MAX_STEPS = 12
MAX_PATHS = 50  # from one column. Past either limit, the value counts as a function of the whole column

_HANDS_ON = (exp.Max, exp.Min, exp.FirstValue, exp.LastValue, exp.IgnoreNulls, exp.Window)
_TAKES_APART = (exp.JSONExtractScalar, exp.Bracket)
_CHOOSES = (exp.Coalesce, exp.If, exp.Case)
_HASHES = (exp.MD5, exp.SHA, exp.SHA2)
_KNOWN = {*_HANDS_ON, *_TAKES_APART, *_CHOOSES, *_HASHES, exp.Cast, exp.Trim, exp.RegexpSplit}


def digest(*words: str) -> str:
    return blake2b(repr(words).encode(), digest_size=10).hexdigest()


class Formula(NamedTuple):
    digest: str  # of the syntax tree. Layout, comments, letter case and aliases do not change it
    paths: dict[tuple[str, str], frozenset[Path]]  # for each table and column, the parts that it takes
    # Digests of the conditions that pick its rows: `v` may be a town where `k = 1` and a phone where `k = 2`.
    filters: frozenset[str] = frozenset()
    hashed: bool = False  # a hash, which reveals nothing whichever rows it is computed from

    @classmethod
    def of(cls, column: tuple[str, str]) -> "Formula":
        return cls(digest(*column), {column: frozenset([()])})

    @property
    def fingerprint(self) -> str:
        """A digest of how the value is computed, and from which rows."""
        return digest(self.digest, *sorted(self.filters)) if self.filters else self.digest

    def filtered(self, filters: Iterable[str]) -> "Formula":
        return self if self.hashed else self._replace(filters=self.filters.union(filters))

    def member(self, name: str) -> "Formula":
        own, steps = digest(self.digest, name), paths.key(name)
        return self.call(own) if steps is None else self.extended(own, steps)

    def output(self, position: int) -> "Formula":
        """One of a table function's results."""
        return self.call(digest(self.digest, str(position)))

    def extended(self, own: str, steps: Path) -> "Formula":
        found = {ref: {path + steps for path in held} for ref, held in self.paths.items()}
        return Formula(own, _bounded(own, found), self.filters, self.hashed)

    def call(self, own: str, kind: str = "") -> "Formula":
        """The result of a function of this value."""
        kind = kind or (paths.MIX if len(self.paths) > 1 else paths.FUNCTION)
        found = {ref: {_called(path, kind, own) for path in held} for ref, held in self.paths.items()}
        return Formula(own, _bounded(own, found), self.filters, self.hashed)


CONSTANT = Formula("", {})


def any_of(formulas: Iterable[Formula], own: str = "") -> Formula:
    """A value that is one of these, as in a union."""
    distinct = {each.fingerprint: each for each in formulas}
    if len(distinct) == 1 and not own:
        return distinct.popitem()[1]
    found: dict[tuple[str, str], set[Path]] = {}
    for each in distinct.values():
        for ref, held in each.paths.items():
            found.setdefault(ref, set()).update(held)
    own = own or digest(*sorted({each.digest for each in distinct.values()}))
    filters = frozenset().union(*(each.filters for each in distinct.values()))
    hashed = {each.hashed for each in distinct.values() if each.paths} == {True}
    return Formula(own, _bounded(own, found), filters, hashed)


def filters_in(condition: exp.Expr, date: str = periods.DATE[:-1]) -> Iterator[exp.Expr]:
    """The parts of a condition that AND joins, but for those that only pick dates."""
    whole = condition.unnest()
    for part in whole.flatten() if isinstance(whole, exp.And) else [whole]:
        if {date in each.name for each in part.find_all(exp.Literal)} != {True}:
            yield part


def _called(path: Path, kind: str, own: str) -> Path:
    """A call's digest covers the calls inside it, so the outermost one stands for them all."""
    if path and path[-1][0] in paths.CALLS:
        inner = path[-1][0]
        weakest = next((each for each in (paths.TEST, paths.MIX) if each in (kind, inner)), kind)
        return (*path[:-1], weakest + own)
    return (*path, kind + own)


def _bounded(own: str, found: dict[tuple[str, str], set[Path]]) -> dict[tuple[str, str], frozenset[Path]]:
    for ref, held in found.items():
        if len(held) > MAX_PATHS or max(map(len, held)) > MAX_STEPS:
            found[ref] = {(paths.FUNCTION + own,)}
    return {ref: frozenset(held) for ref, held in found.items()}


class Expression:
    """Reads one expression. `inputs` has the formulas of its columns and subqueries, by their nodes' ids."""

    def __init__(self, inputs: dict[int, Formula]) -> None:
        self.inputs = inputs
        self.unread = dict(inputs)

    def formula(self, node: exp.Expr) -> Formula:
        found = self._read(node)
        # The columns of a named window are outside the expression's own tree.
        return _chosen(node.key, [found], list(self.unread.values())) if self.unread else found

    def filters(self, condition: exp.Expr) -> set[str]:
        return {self._read(part).fingerprint for part in filters_in(condition)}

    def outputs(self, node: exp.Expr, count: int) -> list[Formula]:
        """The formula of each result of a table function."""
        whole = self.formula(node)
        is_json = isinstance(node, exp.Anonymous) and node.name.lower() == "json_tuple"
        if not is_json or len(node.expressions) != count + 1:
            return [whole.output(position) for position in range(count)]
        line, *keys = node.expressions
        value = self._read(line)
        tests = [self._read(key) for key in keys if not key.is_string]
        found = [value.member(key.name) if key.is_string else whole.output(at) for at, key in enumerate(keys)]
        return [_chosen(node.name.lower(), [each], tests) for each in found] if tests else found

    def _read(self, node: exp.Expr) -> Formula:
        while isinstance(node, exp.Paren):
            node = node.this
        if id(node) in self.inputs:
            self.unread.pop(id(node), None)
            return self.inputs[id(node)]
        if isinstance(node, _TAKES_APART) and (part := self._part(node)):
            return part
        if values := _values(node):
            tests = [self._read(each) for each in _tests(node, values)]
            return _chosen(" ".join(_words(node)), [self._read(each) for each in values], tests)
        return self._call(node)

    def _part(self, node: exp.Expr) -> Formula | None:
        """What a constant path or subscript takes out of a value."""
        if isinstance(node, exp.JSONExtractScalar):
            if not node.expression or (text := node.expression.meta.get(WRITTEN)) is None:
                return None
            value = self._read(node.this)
            return value.extended(digest(value.digest, text), paths.of_json(text))
        if len(node.expressions) != 1 or not isinstance(index := node.expressions[0], exp.Literal):
            return None
        if node.args.get("offset") and not index.is_string:  # `element_at` counts from 1, or from the end
            return None
        value = self._read(node.this)
        is_split = all(path and path[-1][0] == paths.SPLIT for held in value.paths.values() for path in held)
        if is_split and index.name.isdecimal():
            return value.extended(digest(value.digest, index.name), (f"{paths.PIECE}{int(index.name)}",))
        return value.member(index.name)

    def _call(self, root: exp.Expr) -> Formula:
        """Any other function or operator. It is a loop, as a chain of `+` or OR can be very long."""
        words: list[str] = []
        arguments, pending = [], [root]
        while pending:
            node = pending.pop()
            if node is not root and (id(node) in self.inputs or type(node) in _KNOWN):
                arguments.append(argument := self._read(node))
                words.append(argument.digest)
            else:
                words += () if isinstance(node, exp.Paren) else _words(node)
                pending += _children(node)
        own = digest(*words)
        found = any_of(arguments, own).call(own, paths.SPLIT if isinstance(root, exp.RegexpSplit) else "")
        return found._replace(filters=frozenset(), hashed=True) if isinstance(root, _HASHES) else found


def _chosen(label: str, values: Sequence[Formula], tests: Sequence[Formula]) -> Formula:
    own = digest(label, *(each.digest for each in (*values, *tests)))
    return any_of([*values, any_of(tests, own).call(own, paths.TEST)], own)


def _values(node: exp.Expr) -> list[exp.Expr]:
    """The arguments that the function may return unchanged, as COALESCE and IF do."""
    found: list[exp.Expr | None] = []
    if isinstance(node, exp.Coalesce):
        found = [node.this, *node.expressions]
    elif isinstance(node, exp.If):
        found = [node.args.get("true"), node.args.get("false")]
    elif isinstance(node, exp.Case):
        found = [*node.args["ifs"], node.args.get("default")]
    elif isinstance(node, exp.Cast):  # a cast to a struct renames its fields
        found = [] if node.args["to"].args.get("nested") else [node.this]
    elif isinstance(node, (*_HANDS_ON, exp.Trim)) and not node.args.get("expressions"):
        found = [node.this]
    return [each for each in found if isinstance(each, exp.Expr)]


def _tests(node: exp.Expr, values: list[exp.Expr]) -> list[exp.Expr]:
    taken = set(map(id, values))
    return [child for child in _children(node) if id(child) not in taken]


def _arguments(node: exp.Expr) -> Iterator[tuple[str, object]]:
    for name, value in sorted(node.args.items()):
        for each in value if isinstance(value, list) else [value]:
            if each is not None and each is not False:
                yield name, each


def _children(node: exp.Expr) -> Iterator[exp.Expr]:
    return (each for _name, each in _arguments(node) if isinstance(each, exp.Expr))


def _words(node: exp.Expr) -> list[str]:
    """What the node itself says, without its children."""
    exact = isinstance(node, exp.Literal | exp.JSONPathPart)
    words = [node.key]
    for name, each in _arguments(node):
        text = "" if isinstance(each, exp.Expr) else str(each)
        words += [] if name == "quoted" else [f"{name}={text if exact else text.lower()}"]
    return words
