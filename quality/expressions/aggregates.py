"""A metric's `value`: one expression of aggregates. Like a condition, it is sent token for token."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from sqlglot import exp

from lineage.messages import InputError, Message
from lineage.sql.names import unquoted
from lineage.sql.parse import parse
from quality.expressions import conditions

# Each of these skips the rows in which its first argument is NULL, which `narrowed` relies on.
_NAMES = """
    avg collect_set corr count covar_pop covar_samp max min percentile percentile_approx
    stddev stddev_pop stddev_samp sum var_pop var_samp variance
"""
AGGREGATES = frozenset(_NAMES.split())


@dataclass(frozen=True)
class AggregateCall:
    name: str
    distinct: bool
    first: str
    rest: str  # any further arguments, with their commas

    def narrowed(self, condition: str) -> str:
        first = f"case when {condition} then {'1' if self.first == '*' else self.first} end"
        return f"{self.name}({'distinct ' * self.distinct}{first}{self.rest})"


def to_sql(text: str) -> str:
    """The expression in brackets, without its comments."""
    sql = conditions.spelled(text, ())
    conditions.check_calls(text, AGGREGATES | {"distinct"})
    return sql


def narrowed(sql: str, condition: str) -> str:
    """The expression over only the rows that meet the condition, so that it can share a scan with others."""
    if not condition:
        return sql
    return "".join(
        part.narrowed(condition) if isinstance(part, AggregateCall) else part for part in _parts(sql)
    )


def check(text: str, types: Mapping[str, str] | None = None) -> None:
    """Refuse what is not one figure for all the rows. `types` has the table's columns, where known."""
    sql = conditions.spelled(text, ())
    tree, parts = parse(sql), list(_parts(sql))
    if tree.find(exp.Query, exp.Table, exp.Window, exp.Alias) or isinstance(tree, exp.Tuple):
        raise InputError(Message("A metric is one expression, with no subquery, window or alias."))
    to_sql(text)
    calls = [part for part in parts if isinstance(part, AggregateCall)]
    around = parse("".join("0" if isinstance(part, AggregateCall) else part for part in parts))
    nested = any(isinstance(part, AggregateCall) for call in calls for part in _parts(call.first + call.rest))
    if not calls or nested or not all(call.first for call in calls) or around.find(exp.Column, exp.Star):
        raise InputError(Message("In a metric, every column is inside one aggregate, as in: sum(amount)"))
    for column in tree.find_all(exp.Column):
        conditions.check_column(column.parts[0].name.lower(), types)


@lru_cache(maxsize=1000)
def is_total(text: str) -> bool:
    """Whether it is a plain count or sum, and not an average or a ratio."""
    match [
        part
        for part in _parts(conditions.spelled(text, ()))
        if isinstance(part, AggregateCall) or part not in "() "
    ]:
        case [AggregateCall(name="count" | "sum")]:
            return True
    return False


def has_distinct(sql: str) -> bool:
    return any(isinstance(part, AggregateCall) and part.distinct for part in _parts(sql))


def _parts(sql: str) -> Iterator["AggregateCall | str"]:
    """The outermost aggregate calls, and the tokens between them."""
    tokens = [token for _, token in conditions.tokens(sql)]
    at = 0
    while at < len(tokens):
        name, opening = unquoted(tokens[at]), _next_token(tokens, at)
        if name in AGGREGATES and tokens[opening : opening + 1] == ["("]:
            call, at = _call(name, tokens, opening)
            yield call
        else:
            yield tokens[at]
        at += 1


def _next_token(tokens: list[str], at: int) -> int:
    return next((place for place in range(at + 1, len(tokens)) if not tokens[place].isspace()), len(tokens))


def _call(name: str, tokens: list[str], opening: int) -> tuple[AggregateCall, int]:
    """The call, and where its closing bracket is."""
    start = _next_token(tokens, opening)
    quantifier = tokens[start].lower()
    start += quantifier in ("distinct", "all")
    depth, ends, at = 1, [], start - 1
    while depth:
        at += 1
        if depth == 1 and tokens[at] in (",", ")"):
            ends.append(at)
        depth += (tokens[at] == "(") - (tokens[at] == ")")
    first, rest = "".join(tokens[start : ends[0]]).strip(), "".join(tokens[ends[0] : at])
    return AggregateCall(name, quantifier == "distinct", first, rest), at
