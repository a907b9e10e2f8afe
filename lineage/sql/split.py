"""Cuts a script into statements, without parsing it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from lineage import cache
from lineage.sql.literals import QUOTED
from lineage.sql.source import Source

# The `/*` of `/opt/lib/*.jar` opens no comment, and neither does a hint.
COMMENT = r"--[^\n]*|(?<![\w/*])/\*(?!\+).*?(?:\*/|\Z)|(?<=\w)/\*(?!\+)[^;]{0,500}?\*/"
_APOSTROPHE = r"(?<=[a-zA-Z])'(?:s|t|d|m|re|ll|ve) "  # in prose
_PIECE = re.compile(
    r"(?=[-'\"`\\/#;])"  # only for speed
    rf"(?:{_APOSTROPHE}|{QUOTED}|\\.|(?P<comment>{COMMENT})|(?P<hash>#[^\n]*)|(?P<end>;))",
    re.S,
)
_OPENING = re.compile(
    r"""^[ \t]*(?=
        (?:create|drop|alter|truncate)\s+(?:external\s+|temporary\s+)?(?:table|view|database|function)\s
        |insert\s+(?:into|overwrite)\s | load\s+data\s | msck\s | add\s+jar\s
        |use\s+\w+\s*$ | set\s+[\w.:]+\s*= | with\s+\w+\s+as\s*\( )""",
    re.I | re.M | re.X,
)


def split(source: Source) -> list[Source]:
    """The statements, without their `;` and the comments around them. `#` comments become spaces."""
    if "#" in source.text:
        source = Source(_PIECE.sub(_blank_hash, source.text), source.origins)
    return [source.slice(start, end) for start, end in _spans(source.text)]


def split_at_openings(statement: Source) -> list[Source]:
    """Cuts before each line that opens a statement: for text with prose in it, or semicolons missing."""
    code = without_comments(statement.text)
    starts = [0]
    for opening in _OPENING.finditer(code):
        if not _continues(code[starts[-1] : opening.end()], code[opening.end() : opening.end() + 4].lower()):
            starts.append(opening.end())
    cuts = pairwise([*starts, len(code)])
    return [part for start, end in cuts for part in split(statement.slice(start, end))]


def without_comments(sql: str) -> str:
    """The same text at the same offsets, with spaces where the comments were."""
    if "--" not in sql and "/*" not in sql:
        return sql
    return cache.shared(_blank_comments, sql)


@lru_cache(maxsize=4)  # several readers ask about the same statement in turn
def _blank_comments(sql: str) -> str:
    return _PIECE.sub(lambda piece: _blank(piece[0]) if piece.lastgroup == "comment" else piece[0], sql)


def _continues(before: str, word: str) -> bool:
    """Whether a line that could open a statement belongs to the one before it."""
    if word == "inse":
        # A WITH whose opening is lost stays with its insert, or its names would be taken for tables.
        head = re.match(r"(with|from)\s", before, re.I) or (
            re.match(r"select\s", before, re.I) and re.search(r"\)\s*,\s*\w+\s+as\s*\(", before, re.I)
        )
        return bool(head) and (
            before[0] in "fF" or not re.search(r"(?i)\n\s*insert\s.*\bfrom\b", before, re.S)
        )
    if word == "with":
        return bool(re.match(r"(?:insert|create)\s", before, re.I)) and not re.search(
            r"(?i)\bselect\b", before
        )
    return word.strip() == "set" and bool(re.match(r"(?:update|merge|alter)\s", before, re.I))


def _spans(text: str) -> Iterator[tuple[int, int]]:
    code = without_comments(text)
    ends = [piece.start() for piece in _PIECE.finditer(code) if piece.lastgroup == "end"]
    for before, end in pairwise([-1, *ends, len(code)]):
        if body := code[before + 1 : end].lstrip():
            start = end - len(body)
            yield start, start + len(body.rstrip())


def _blank_hash(piece: re.Match[str]) -> str:
    return _blank(piece[0]) if piece.lastgroup == "hash" else piece[0]


def _blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))
