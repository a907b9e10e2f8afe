"""Functions on text."""

from emulator.errors import stop
from emulator.hiveql.functions.registry import (
    anything,
    function,
    integer,
    string,
    template,
    wrong_arguments,
)
from emulator.hiveql.types import INT, STRING, VOID, array
from emulator.hiveql.values import Value, build, number

ALL = number(str(2**31 - 1))
# Java changes these letters' case by their neighbours, or into two letters.
SPECIAL_CASE = r"[ßİŉǰΐΰΣև\x{1E96}-\x{1E9E}\x{1F50}-\x{1FFF}\x{FB00}-\x{FB17}]"
CHANGE_CASE = f"CASE WHEN regexp_matches($0, '{SPECIAL_CASE}') THEN {stop('the case of a special letter')}"
# Not `array_to_string`, a macro that repeats its argument.
REVERSED = "list_aggr(list_reverse(string_split($0, '')), 'string_agg', '')"

template("upper ucase", STRING, f"{CHANGE_CASE} ELSE upper($0) END", string)
template("lower lcase", STRING, f"{CHANGE_CASE} ELSE lower($0) END", string)
template("length char_length character_length", INT, "length($0)::INT", string)
template("trim", STRING, "trim($0, ' ')", string)
template("ltrim", STRING, "ltrim($0, ' ')", string)
template("rtrim", STRING, "rtrim($0, ' ')", string)
template("reverse", STRING, f"CASE WHEN $0 = '' THEN '' ELSE {REVERSED} END", string)
template("repeat", STRING, "repeat($0, $1)", string, integer)
template("space", STRING, "repeat(' ', $0)", integer)
template("replace", STRING, "replace($0, $1, $2)", string, string, string)
template("instr", INT, "instr($0, $1)::INT", string, string)
template("locate", INT, "instr($1, $0)::INT", string, string)
template("lpad", STRING, "lpad($0, $1::INT, nullif($2, ''))", string, integer, string)
template("rpad", STRING, "rpad($0, $1::INT, nullif($2, ''))", string, integer, string)
template("md5", STRING, "md5($0)", string)
template("sha1 sha", STRING, "sha1($0)", string)


@function("sha2", string, integer)
def sha2(value: Value, bits: Value) -> Value:
    if bits.literal not in (0, 256):
        raise wrong_arguments("sha2", [value, bits])
    return build(STRING, "sha256($0)", value)


@function("concat", string)
def concat(first: Value, *others: Value) -> Value:
    return Value(f"({' || '.join(value.sql for value in (first, *others))})", STRING)


@function("concat_ws", string, anything)
def concat_ws(separator: Value, first: Value, *others: Value) -> Value:
    """NULL arguments are skipped, but a NULL inside an array is spelt out."""
    lists = []
    for value in (first, *others):
        if value.type == array(STRING):
            lists.append(f"list_transform({value.sql}, lambda e: coalesce(e, 'null'))")
        elif value.type in (STRING, VOID):
            lists.append(f"[{string(value).sql}]")
        else:
            raise wrong_arguments("concat_ws", [separator, first, *others])
    pieces = Value(f"flatten([{', '.join(lists)}])", array(STRING))
    if separator.literal is None:
        raise wrong_arguments("concat_ws", [separator, first, *others])
    return build(STRING, "coalesce(list_aggr($0, 'string_agg', $1), '')", pieces, separator)


@function("substr substring", string, integer)
def substr(value: Value, start: Value, length: Value = ALL) -> Value:
    if isinstance(start.literal, int) and isinstance(length.literal, int) and start.literal >= 0:
        return build(STRING, f"substr($0, {max(start.literal, 1)}, {max(length.literal, 0)})", value)
    sql = """CASE WHEN $0 IS NULL OR $1 IS NULL OR $2 IS NULL THEN NULL
        WHEN $2 <= 0 OR abs($1) > length($0) THEN '' ELSE substr($0, if($1 = 0, 1, $1), $2) END"""
    return build(STRING, sql, value, start, length)
