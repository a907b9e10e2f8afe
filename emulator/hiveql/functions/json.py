"""Reading JSON text. Text that is not JSON gives NULL."""

import re

from emulator.errors import stop, unsupported
from emulator.hiveql.casts import cast
from emulator.hiveql.functions.registry import function, string
from emulator.hiveql.types import DOUBLE, STRING
from emulator.hiveql.values import Value, build, literal_text, text

PATH = re.compile(r"\$(\.?\[\d+\])?(\.[\w:-]+(\[\d+\])*)*", re.ASCII)
WITHOUT_STRINGS = r"""regexp_replace($0, '"(\\.|[^"\\])*"', '""', 'g')"""

# DuckDB accepts a trailing comma and NaN, which Hive does not. Hive accepts text after the end, and tabs.
DOCUMENT = rf"""CASE WHEN json_valid($0) THEN
        CASE WHEN NOT regexp_matches($0, ',\s*[\]}}]|(?i)[:,\[]\s*-?(nan|inf)') THEN $0
        WHEN NOT regexp_matches({WITHOUT_STRINGS}, ',\s*[\]}}]|(?i)nan|inf') THEN $0 END
    WHEN json_valid(regexp_replace(regexp_extract($0, '(?s)^.*[\]}}]'), '[\x00-\x1f]', ' ', 'g'))
    THEN {stop("JSON with control characters, or with text after its end")} END"""
# Of a repeated key DuckDB takes the first, and Hive the last.
MEMBER = """CASE WHEN contains(substr($0, instr($0, $2) + 1), $2)
    THEN json_extract($0, '$.*')[-list_position(list_reverse(json_keys($0)), $1)]
    ELSE json_extract($0, $3) END::VARCHAR"""
NOT_ARRAY = (
    f"CASE WHEN starts_with($0, '[') THEN {stop('a JSON path that names a key of an array')} ELSE $0 END"
)
# Hive prints each fraction again, as Java does, which differs for the very large and very small.
RESULT = rf"""CASE WHEN regexp_matches($0, '^-?\d+[.e]') THEN {cast(Value("$0::DOUBLE", DOUBLE), STRING).sql}
    WHEN $0[1] IN ('{{', '[') AND regexp_matches({WITHOUT_STRINGS}, '\d{{8}}\.|\b0\.000|\de')
    THEN {stop("a very large or small fraction inside a JSON value")}
    ELSE json_extract_string($0, '$') END"""


@function("get_json_object", string)
def get_json_object(value: Value, path: Value) -> Value:
    spelling = literal_text(path, "get_json_object")
    if spelling == "$" or not PATH.fullmatch(spelling):
        raise unsupported(f"get_json_object(…, '{spelling}')")
    value = document(value)
    for depth, step in enumerate(re.findall(r"\[\d+\]|[\w:-]+", spelling)):
        if step.startswith("["):
            value = build(STRING, "json_extract($0, $1)::VARCHAR", value, text(f"${step}"))
        else:
            value = _member(build(STRING, NOT_ARRAY, value) if depth else value, step)
    return build(STRING, RESULT, value)


def document(value: Value) -> Value:
    return build(STRING, DOCUMENT, string(value))


def tuple_member(document: Value, key: Value) -> Value:
    """One column of `json_tuple`."""
    name = literal_text(key, "json_tuple")
    if re.search(r'["\\*]', name):
        raise unsupported(f"json_tuple(…, '{name}')")
    return build(STRING, RESULT, _member(document, name))


def _member(value: Value, key: str) -> Value:
    return build(STRING, MEMBER, value, text(key), text(f'"{key}"'), text(f'$."{key}"'))
