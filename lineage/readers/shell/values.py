"""String operations that keep each character's file and line."""

import re
from collections.abc import Callable, Iterable
from datetime import date
from functools import lru_cache

from lineage.readers.shell import limits
from lineage.sql.source import Origin, Source

EMPTY = Source()
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "a": "\a", "b": "\b", "e": "\x1b", "f": "\f", "v": "\v"}
_CLASSES = {"digit": "0-9", "alpha": "A-Za-z", "alnum": "A-Za-z0-9", "space": r"\s", "blank": r" \t"}
_CLASSES |= {"upper": "A-Z", "lower": "a-z"}
_BRACKETS = r"\[[!^]?\]?(?:\[:\w+:\]|[^\]]|(?!))*+\]"


class UnknowableError(Exception):
    """The result cannot be worked out without running the script."""


class DependsOnDateError(UnknowableError):
    """The result differs from date to date. `true_on()` gives the sample runs on which it is true."""

    def __init__(self, true_on: Callable[[], frozenset[date]]) -> None:
        self.true_on = true_on


def file_source(text: str, file: str) -> Source:
    """A whole file, with an origin every so often, so that finding a line never counts far."""
    origins, line, step = [], 1, 2048
    for offset in range(0, len(text) + 1, step):
        origins.append(Origin(offset, file, line))
        line += text.count("\n", offset, offset + step)
    return Source(text, tuple(origins))


def join(parts: Iterable[Source], separator: str = "") -> Source:
    pieces = list(parts)
    if len(pieces) == 1:
        return pieces[0]
    size = origins = 0
    for piece in pieces:
        size += len(piece.text) + len(separator)
        origins += len(piece.origins)
    limits.check_pieces(origins)
    limits.check_size(size)
    if separator:
        gap = Source(separator)
        pieces = [each for piece in pieces for each in (gap, piece)][1:]
    return Source.join([piece for piece in pieces if piece.text])


def tail(value: Source, start: int) -> Source:
    return value.slice(start, len(value.text))


def chomp(value: Source) -> Source:
    return value.slice(0, len(value.text.rstrip("\n")))


def pieces(value: Source, pattern: str) -> list[Source]:
    return [value.slice(*found.span()) for found in re.finditer(pattern, value.text)]


def lines(value: Source) -> list[Source]:
    """Each with its line end."""
    return pieces(value, r".*\n|.+")


def substitute(
    value: Source,
    pattern: str | re.Pattern[str],
    replace: Callable[[re.Match[str]], str | Source],
    count: int = 0,
) -> Source:
    """Like `re.sub`. A plain replacement stands where the text that it replaces stood."""
    parts, position, size = [], 0, 0
    for number, found in enumerate(re.finditer(pattern, value.text), 1):
        new = replace(found)
        if isinstance(new, str):
            new = Source.at(new, *value.locate(found.start())) if value.origins else Source(new)
        parts += [value.slice(position, found.start()), new]
        position, size = found.end(), size + len(new.text)
        limits.check_size(size)
        limits.check_pieces(number)
        if number == count:
            break
    return join([*parts, tail(value, position)]) if parts else value


def unescape(value: Source, quotes: bool = False) -> Source:
    """Backslash escapes, as in `echo -e` or, with `quotes`, as in `$'...'` and `printf`."""

    def character(found: re.Match[str]) -> str:
        code = found[1]
        if code[0] in "x01234567":
            return chr(int(code[1:], 16) if code[0] == "x" else int(code, 8))
        return _ESCAPES.get(code, code)

    special = r"['\"]|[0-7]{1,3}" if quotes else "0[0-7]{0,3}"
    return substitute(value, rf"\\([ntrabefv\\]|x[0-9a-fA-F]{{1,2}}|{special})", character)


@lru_cache(maxsize=1000)
def glob_regex(glob: str, any_case: bool = False) -> str:
    if any_case:
        if re.search(r"\[:(?:upper|lower):\]", glob):  # these keep their case
            raise UnknowableError
        return f"(?i:{glob_regex(glob)})"
    if re.search(r"(?<!\\)[?*+@!]\(", glob):  # an extended pattern
        raise UnknowableError

    def translate(found: re.Match[str]) -> str:
        text = found[0]
        if text[0] == "[" and len(text) > 2:
            return _bracket(text.replace("[!", "[^", 1))
        return {"*": ".*", "?": "."}.get(text[0]) or re.escape(text[-1])

    return re.sub(rf"\\.|\*+|{_BRACKETS}|.", translate, glob, flags=re.DOTALL)


@lru_cache(maxsize=1000)
def posix_regex(pattern: str, extended: bool) -> str:
    def translate(found: re.Match[str]) -> str:
        text = found[0]
        if text[0] == "[":
            return _bracket(text)
        if text in (r"\<", r"\>"):
            return r"\b"
        if extended or text[-1] not in "(){}+?|":
            return text
        return text[1] if len(text) == 2 else "\\" + text

    return re.sub(rf"\\.|{_BRACKETS}|[(){{}}+?|]", translate, pattern)


@lru_cache(maxsize=1000)
def compile_regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """A script's own pattern, unless it is faulty or could backtrack for ever."""
    bare = re.sub(r"\\.|\[[^\]]*\]", "x", pattern)
    if re.search(r"[*+}|?][^(]*\)[*+{]|\)\)[*+{]", bare) or bare.count("*") + bare.count("+") > 5:
        raise UnknowableError
    try:
        return re.compile(pattern, flags)
    except (re.error, OverflowError) as error:
        raise UnknowableError from error


def _bracket(text: str) -> str:
    inside = re.sub(
        r"\[:(\w+):\]|[\[&~|]", lambda m: _CLASSES.get(m[1], "") if m[1] else "\\" + m[0], text[1:]
    )
    return "[" + inside
