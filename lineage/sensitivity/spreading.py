"""From suggestions and stewards' decisions to every column that is sensitive, each with its reason."""

import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

from lineage.model import Edge
from lineage.sql.relation import Ref

_PARSERS = r"\w*json\w*|regexp_extract\w*|split\w*|str_to_map|parse_url\w*|xpath\w*"
_CALL = re.compile(r"(\w+)\s*\(")
_KEEP_WHOLE = {
    *(
        "nvl",
        "coalesce",
        "if",
        "ifnull",
        "nullif",
        "cast",
        "trim",
        "ltrim",
        "rtrim",
        "lower",
        "upper",
        "concat",
    ),
    *(
        "concat_ws",
        "replace",
        "regexp_replace",
        "min",
        "max",
        "first_value",
        "last_value",
        "lag",
        "lead",
        "over",
    ),
    *(
        "collect_set",
        "collect_list",
        "array",
        "map",
        "struct",
        "named_struct",
        "to_json",
        "base64",
        "explode",
    ),
    *("substr", "substring", "length", "when", "then", "else", "and", "or", "not", "in", "varchar"),
}


class Verdict(StrEnum):
    SENSITIVE = "sensitive"
    DISMISSED = "dismissed"  # ends a guess, but not what a known edge brings
    MASKED = "masked"


class Reason(StrEnum):
    CONFIRMED = "confirmed"
    SUGGESTED = "suggested"
    DERIVED = "derived"
    ORIGIN = "origin"  # a sensitive column was made from it
    UNTRACED = "untraced"  # it is loaded from a table with a sensitive column, and nobody knows how


class Tag(NamedTuple):
    reason: Reason
    through: Ref | None = None  # the next column on its path
    raw: bool = False  # it holds other things too, as a line of JSON does


Fetch = Callable[[Collection[Ref]], Iterable[Edge]]


def spread(
    suggested: Iterable[Ref],
    decisions: Mapping[Ref, Verdict],
    leaving: Fetch,
    arriving: Fetch,
    untraced: Mapping[str, Iterable[Ref]],
) -> dict[Ref, Tag]:
    """`leaving` and `arriving` give the edges at some columns, so that the graph is never loaded whole.

    `untraced` has, for a table, the columns elsewhere that any of its own may reach.
    """
    guessed = [ref for ref in suggested if decisions.get(ref) != Verdict.DISMISSED]
    confirmed = [ref for ref, verdict in decisions.items() if verdict == Verdict.SENSITIVE]
    spreader = _Spreader(decisions, _Edges(leaving, _source), _Edges(arriving, _target), untraced)
    spreader.forwards((ref, Tag(Reason.CONFIRMED)) for ref in confirmed)
    spreader.forwards((ref, Tag(Reason.SUGGESTED)) for ref in guessed)
    spreader.forwards(list(spreader.origins([*confirmed, *guessed])))
    return spreader.tags


class _Edges:
    def __init__(self, fetch: Fetch, end: Callable[[Edge], Ref]) -> None:
        self.fetch, self.end = fetch, end
        self.known: dict[Ref, list[Edge]] = {}

    def at(self, ref: Ref, pending: Iterable[tuple[Ref, object]]) -> list[Edge]:
        """The edges that carry its values. Those of the `pending` columns are fetched along with them."""
        if ref not in self.known:
            wanted = {ref, *(each for each, _ in pending if each not in self.known)}
            self.known |= {each: [] for each in wanted}
            for edge in self.fetch(wanted):
                if edge.target_column and not edge.counted:
                    self.known[self.end(edge)].append(edge)
        return self.known[ref]


class _Spreader:
    def __init__(
        self,
        decisions: Mapping[Ref, Verdict],
        out: _Edges,
        into: _Edges,
        untraced: Mapping[str, Iterable[Ref]],
    ) -> None:
        self.decisions, self.out, self.into, self.untraced = decisions, out, into, untraced
        self.tags: dict[Ref, Tag] = {}

    def forwards(self, seeds: Iterable[tuple[Ref, Tag]]) -> None:
        """Breadth first, so that each path is a shortest one."""
        pending, tables = deque(seeds), set()
        while pending:
            ref, tag = pending.popleft()
            held = self.tags.get(ref)
            if held and not held.through and tag.reason == Reason.DERIVED and tag.through != ref:
                self.tags[ref] = held._replace(through=tag.through)  # its own reason stands, with a path
            if self._cleared(ref, tag) or (held and (tag.raw or not held.raw)):
                continue
            self.tags[ref] = tag
            onward = [edge for edge in self.out.at(ref, pending) if not tag.raw or _is_whole(edge)]
            pending += ((_target(edge), Tag(Reason.DERIVED, ref, tag.raw)) for edge in onward)
            if ref.table not in tables:
                tables.add(ref.table)
                pending += ((each, Tag(Reason.UNTRACED, ref)) for each in self.untraced.get(ref.table, ()))

    def origins(self, refs: list[Ref]) -> Iterator[tuple[Ref, Tag]]:
        """The columns upstream that must hold these values, although nothing else says so."""
        pending, seen = deque((ref, False) for ref in refs), set(refs)
        while pending:
            ref, raw = pending.popleft()
            edges = self.into.at(ref, pending)
            explained = {_place(edge) for edge in edges if self._accounts_for(_source(edge), ref)}
            for edge in edges:
                source = _source(edge)
                if source in seen or (_place(edge) in explained and not _is_parsed(edge)):
                    continue
                alone = all(each is edge or _place(each) != _place(edge) for each in edges)
                tag = Tag(Reason.ORIGIN, ref, raw or not (alone and _is_whole(edge)))
                if not self._cleared(source, tag):
                    seen.add(source)
                    pending.append((source, tag.raw))
                    yield source, tag

    def _accounts_for(self, source: Ref, ref: Ref) -> bool:
        tag = self.tags.get(source)
        return bool(tag and source != ref and tag.through != ref) or source in self.decisions

    def _cleared(self, ref: Ref, tag: Tag) -> bool:
        verdict = self.decisions.get(ref)
        return verdict == Verdict.MASKED or (verdict == Verdict.DISMISSED and tag.reason != Reason.DERIVED)


def _source(edge: Edge) -> Ref:
    return Ref(edge.source_table, edge.source_column)


def _target(edge: Edge) -> Ref:
    return Ref(edge.target_table, edge.target_column)


def _place(edge: Edge) -> tuple[str, int]:
    """Edges from one expression share it."""
    return edge.file, edge.line


def _is_parsed(edge: Edge) -> bool:
    """Whether the expression plainly takes a part out of the source."""
    name = rf"\b{re.escape(edge.source_column)}\b`?"
    pattern = rf"(?:{_PARSERS})\s*\(\s*[\w.`]*?{name}|{name}\s*[.\[]"
    return bool(re.search(pattern, edge.expression, re.I))


def _is_whole(edge: Edge) -> bool:
    """Whether the target may get all that the source holds. A function not listed is taken for a parser."""
    return set(_CALL.findall(edge.expression.lower())) <= _KEEP_WHOLE and not _is_parsed(edge)
