"""`LIKE`, and Java's regular expressions on DuckDB's RE2, which itself refuses what it lacks."""

import re

from emulator.errors import stop, unsupported
from emulator.hiveql.functions.registry import function, integer, string
from emulator.hiveql.types import BOOLEAN, STRING, Type, array
from emulator.hiveql.values import Value, build, literal_text, number, text

LINE_ENDS = r"\n\r\x{85}\x{2028}\x{2029}"
PIECE = re.compile(r"\\u[0-9a-fA-F]{4}|\\[pP]\{\w+\}|\\.|\(\?[a-zA-Z-]+[:)]|\[\^?\]?|&&|.", re.S)
SAME_ESCAPES = "dDwWStnrfxA"
FIRST_GROUP = number("1")
COMMA, COLON = text(","), text(":")


def to_re2(pattern: str, line_end: str = "$") -> str:
    pieces, in_class = [], False
    for piece in PIECE.findall(pattern):
        if piece[0] == "\\":
            piece = _escape(piece, in_class)
        elif in_class:
            if piece[0] == "[" or piece == "&&":  # Java's unions and intersections of classes
                raise unsupported(f"/{pattern}/")
            in_class = piece != "]"
        elif piece[0] == "[":
            in_class = not piece.endswith("]") or len(piece) > 1
        elif piece.startswith("(?") and piece[2:-1] != "i":
            raise unsupported(f"/{piece}/")
        else:
            piece = {".": f"[^{LINE_ENDS}]", "$": line_end}.get(piece, piece)
        pieces.append(piece)
    return "".join(pieces)


def _escape(piece: str, in_class: bool) -> str:
    letter = piece[1:2]
    if letter == "u":
        return rf"\x{{{piece[2:]}}}"
    if letter == "s":
        return r"\s\x0B" if in_class else r"[\s\x0B]"
    if letter.isascii() and letter.isalnum() and letter not in SAME_ESCAPES:
        raise unsupported(f"/{piece}/")
    return piece if letter.isascii() else letter


def _subject(value: Value, pattern: str) -> Value:
    """Java's `$` also matches before a last line break, which RE2 cannot do without consuming it."""
    if "$" not in PIECE.findall(pattern):
        return value
    refusal = stop("$ in a pattern, on text that ends with a line break")
    return build(STRING, f"CASE WHEN regexp_matches($0, '[{LINE_ENDS}]$') THEN {refusal} ELSE $0 END", value)


def _never_empty(pattern: str) -> None:
    """After an empty match the two engines go on from different places."""
    try:
        empty = re.fullmatch(pattern, "")
    except re.error:
        raise unsupported(f"/{pattern}/") from None
    if empty and pattern not in ("^", "$", "^$"):
        raise unsupported(f"/{pattern}/")


def rlike(value: Value, pattern: Value) -> Value:
    java = literal_text(pattern, "rlike")
    if not java:
        return build(BOOLEAN, "length($0) < 0", string(value))
    re2 = to_re2(java, line_end=r"(?:\r\n?|[\n\x{85}\x{2028}\x{2029}])?$")
    return build(BOOLEAN, "regexp_matches($0, $1)", string(value), text(re2))


def like(value: Value, pattern: Value) -> Value:
    value, pattern = string(value), string(pattern)
    if not isinstance(pattern.literal, str):
        sql = rf"""CASE WHEN contains($1, '\') OR regexp_matches($0, '[{LINE_ENDS}]')
            THEN {stop("a computed LIKE pattern with a backslash or line break")} ELSE $0 LIKE $1 END"""
        return build(BOOLEAN, sql, value, pattern)
    if re.fullmatch(r"%?[^%_\\]*%?", pattern.literal):
        return build(BOOLEAN, "$0 LIKE $1", value, pattern)
    # Hive runs any other pattern as a regular expression, in which a wildcard stops at a line break.
    pieces = re.findall(r"\\[%_]|.", pattern.literal, re.S)
    simple = not {"%", "_"} & set(pieces[1:-1]) and "_" not in pieces
    one = "(?s:.)" if simple else f"[^{LINE_ENDS}]"
    re2 = "".join({"%": f"{one}*", "_": one}.get(piece, rf"\x{{{ord(piece[-1]):x}}}") for piece in pieces)
    return build(BOOLEAN, "regexp_full_match($0, $1)", value, text(re2))


@function("regexp_replace", string)
def regexp_replace(value: Value, pattern: Value, replacement: Value) -> Value:
    java, new = literal_text(pattern, "regexp_replace"), literal_text(replacement, "regexp_replace")
    if new:
        _never_empty(java)
    if re.search(r"\$(\D|\d\d|$)", re.sub(r"\\.", "", new)):
        raise unsupported(f"regexp_replace(…, '{new}')")
    new = re.sub(r"\$(\d)|\\(.)", lambda m: f"\\{m[1]}" if m[1] else m[2].replace("\\", "\\\\"), new)
    sql = "regexp_replace($0, $1, $2, 'g')"
    return build(STRING, sql, _subject(value, java), text(to_re2(java)), text(new))


@function("regexp_extract", string, string, integer)
def regexp_extract(value: Value, pattern: Value, group: Value = FIRST_GROUP) -> Value:
    java = literal_text(pattern, "regexp_extract")
    groups = PIECE.findall(java.replace("(?:", "")).count("(")
    if not isinstance(group.literal, int) or not 0 <= group.literal <= groups:
        raise unsupported(f"regexp_extract(…, '{java}', {group.literal})")
    sql = f"regexp_extract($0, $1, {group.literal})"
    if group.literal and re.search(r"\)[?*{]|\|", java):  # Hive gives NULL for a group that took no part
        refusal = stop("regexp_extract of an optional group that is empty")
        sql = f"CASE WHEN {sql} = '' AND regexp_matches($0, $1) THEN {refusal} ELSE {sql} END"
    return build(STRING, sql, _subject(value, java), text(to_re2(java)))


@function("split", string)
def split(value: Value, pattern: Value) -> Value:
    java = literal_text(pattern, "split")
    if not java:
        return build(
            array(STRING),
            "CASE WHEN $0 = '' THEN [''] ELSE string_split($0 , '') || if($0 IS NULL, NULL, ['']) END",
            value,
        )
    if {"^", "$"} & set(PIECE.findall(java)):
        raise unsupported(f"split(…, '{java}')")
    _never_empty(java)
    return build(array(STRING), "string_split_regex($0, $1)", value, text(to_re2(java)))


@function("str_to_map", string)
def str_to_map(value: Value, between: Value = COMMA, within: Value = COLON) -> Value:
    java = literal_text(within, "str_to_map")
    _never_empty(java)
    entry = """struct_pack(key := string_split_regex(e, $1)[1],
        value := CASE WHEN regexp_matches(e, $1) THEN regexp_replace(e, $2, '') END)"""
    re2 = to_re2(java)
    entries = build(
        STRING,
        f"list_transform($0, lambda e: {entry})",
        split(value, between),
        text(re2),
        text(f"^(?s:.*?)(?:{re2})"),
    )
    return map_of(entries, Type("map", parts=(STRING, STRING)), empty_if_null=True)


def map_of(entries: Value, type_: Type, empty_if_null: bool = False) -> Value:
    """A repeated key keeps its first place and its last value."""
    sql = """map_from_entries(list_transform(
        list_filter($0, lambda e, i: list_position(list_transform($0, lambda k: k.key), e.key) = i),
        lambda e: list_filter($0, lambda k: k.key = e.key)[-1]))"""
    return build(type_, f"coalesce({sql}, MAP {{}})" if empty_if_null else sql, entries)
