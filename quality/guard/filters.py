"""A filter on a MySQL or PostgreSQL table: one condition over its columns, in that dialect."""

from typing import NamedTuple

from sqlglot import exp

from lineage.messages import Message
from quality.guard import Refused, statements
from quality.guard.writer import write

_DIALECTS = {"mysql": "mysql", "postgresql": "postgres"}
_NO_CONDITION = (exp.Literal, exp.Tuple, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Neg)


class Filter(NamedTuple):
    sql: str  # in brackets
    columns: set[str]


def source_filter(text: str, dialect: str) -> Filter:
    tree = statements.parse(text, _DIALECTS[dialect])
    if tree.find(exp.Query, exp.Table, exp.Window, exp.Star, exp.Alias) or isinstance(tree, _NO_CONDITION):
        raise Refused(Message("A condition must be true or false, as in: amount >= 0"))
    # To PostgreSQL, `orders.f` can be a call of any function on the whole row.
    if dotted := tree.find(exp.Dot) or next((each for each in tree.find_all(exp.Column) if each.table), None):
        raise Refused(Message("Write {name} without its table's name.", name=dotted.name))
    columns = {column.name.lower() for column in tree.find_all(exp.Column)}
    return Filter(f"({write(tree, _DIALECTS[dialect])})", columns)
