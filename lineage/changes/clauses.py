"""The words and clauses of SQL, without layout, comments, letter case or optional keywords."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lineage.model import Statement
from lineage.sql.literals import STRING
from lineage.sql.names import unquoted
from lineage.sql.split import without_comments

_TOKEN = re.compile(
    rf"(?P<comment>comment\s*(?:{STRING}))|{STRING}|\$\{{[^{{}}]*\}}|`[^`]*`|\w+|<>|!=|==|\S", re.S | re.I
)
_OPTIONAL = {"as", "inner"}
_SYNONYMS = {"<>": "!=", "==": "="}
_SIDES = {"left", "right", "full"}
_JOINS = _SIDES | {"cross", "semi", "anti", "join"}
_SETS = {"union", "except", "intersect", "distinct"}
_ROWS = _JOINS | _SETS | {"from", "lateral", "on", "where", "group", "having", "qualify", "limit"}
_VALUES = {"select", "insert", "with", "order", "sort", "distribute", "cluster"}


@dataclass(slots=True)
class Clause:
    words: list[str]
    file: str
    line: int
    text: str = ""  # as it was written, on one line


def words(sql: str) -> list[str]:
    return [word for word, _ in _tokens(without_comments(sql))]


def row_clauses(statements: Iterable[Statement]) -> Iterator[Clause]:
    """The parts that decide which rows arrive, in subqueries too."""
    for statement in statements:
        sql = without_comments(statement.sql)
        line, counted = statement.line, 0
        for tokens in _clauses(sql):
            start, end = tokens[0][1].start(), tokens[-1][1].end()
            line, counted = line + sql.count("\n", counted, start), start
            yield Clause([word for word, _ in tokens], statement.file, line, " ".join(sql[start:end].split()))


def _tokens(sql: str) -> Iterator[tuple[str, re.Match[str]]]:
    last = ""
    for match in _TOKEN.finditer(sql):
        word = match[0]
        if match["comment"]:
            continue
        if word[0] in "'\"":
            word = f"'{word[1:-1]}'"
        elif word[0] != "$":
            word = _SYNONYMS.get(word, unquoted(word))
        if word not in _OPTIONAL and not (word == "outer" and last in _SIDES):
            yield word, match
        last = word


def _clauses(sql: str) -> list[list[tuple[str, re.Match[str]]]]:
    clauses: list[list[tuple[str, re.Match[str]]]] = []
    wanted = [False]  # at each depth of brackets, whether the clause in hand decides rows
    queries = [True]  # and whether the brackets hold a query, and not a function's arguments
    last = ""
    for word, match in _tokens(sql):
        if word == "(":
            wanted.append(wanted[-1])
            queries.append(False)
        elif word == ")" and len(wanted) > 1:
            del wanted[-1], queries[-1]
        elif word == "select":
            wanted[-1], queries[-1] = False, True
        elif queries[-1] and last != "." and (word in _ROWS or word in _VALUES):
            wanted[-1] = word in _ROWS
            if wanted[-1] and not (word in _JOINS and last in _JOINS):
                clauses.append([])
        if wanted[-1]:
            clauses[-1].append((word, match))
            wanted[-1] = not (word == "distinct" and last == "select")  # the select list follows
        last = word
    return clauses
