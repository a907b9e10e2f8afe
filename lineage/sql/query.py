"""A statement's query. Its syntax tree is too large to keep, so it is parsed again when a step needs it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlglot import exp

from lineage import cache, periods
from lineage.sql import catalogs
from lineage.sql.excerpts import Excerpts
from lineage.sql.parse import parse_tokens, tokenize
from lineage.sql.source import Source


@dataclass(unsafe_hash=True)
class Query:
    """Its fields hold what every statement is asked, so that asking needs no tree."""

    source: Source
    client: str
    catalogs: frozenset[str] = frozenset()
    dates: tuple[tuple[int, int], ...] = ()  # each output that is just a date: its select's width, its index

    @classmethod
    def read(cls, source: Source, client: str) -> "Query":
        """Raises SqlParseError."""
        query = cls(source, client)
        query.catalogs, query.dates = frozenset(catalogs.in_query(query.tree)), _dates(query.tree)
        return query

    @property
    def tree(self) -> exp.Expr:
        return self._parsed[0]

    @property
    def excerpts(self) -> Excerpts:
        return self._parsed[1]

    @cached_property
    def _parsed(self) -> tuple[exp.Expr, Excerpts]:
        return cache.shared(_parse, self.source, self.client)

    def __reduce__(self) -> tuple[Any, ...]:
        return Query, (self.source, self.client, self.catalogs, self.dates)


def _parse(source: Source, client: str) -> tuple[exp.Expr, Excerpts]:
    tokens = tokenize(source.text, client)
    return parse_tokens(tokens, source.text, client), Excerpts(source, tokens)


def _dates(tree: exp.Expr) -> tuple[tuple[int, int], ...]:
    """Of an insert's select, or of each branch of its union."""
    found, pending = [], [tree.expression]
    while pending:
        query = pending.pop()
        if isinstance(query, exp.SetOperation):
            pending += query.this, query.expression
        elif isinstance(query, exp.Select):
            for index, item in enumerate(query.expressions):
                if item.unalias().is_string and periods.PLACEHOLDER.fullmatch(item.unalias().name):
                    found.append((len(query.expressions), index))
    return tuple(found)
