"""Text tables, as Hive's LazySimpleSerDe reads and writes them."""

import gzip
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from emulator.errors import stop, unsupported
from emulator.hiveql.casts import DAY, TIME, cast
from emulator.hiveql.types import STRING, VOID, Type
from emulator.hiveql.values import Value, build, text
from emulator.metastore import MetastoreTable

CHUNK_BYTES = 2**24
OTHER_CODECS = (".lzo", ".lzo_deflate", ".snappy", ".bz2", ".deflate", ".lz4", ".zst")


def check_readable(table: MetastoreTable, file: Path) -> None:
    if table.format != "text":
        raise unsupported(f"{file.name} ({table.format})")
    if file.suffix in OTHER_CODECS:
        raise unsupported(file.name)


def chunks(table: MetastoreTable, file: Path) -> Iterator[str]:
    """Whole lines. As in Hadoop, a byte order mark is skipped, and bytes that are not UTF-8 are replaced."""
    check_readable(table, file)
    with (gzip.open if file.suffix == ".gz" else open)(
        file, "rt", encoding="utf-8-sig", errors="replace"
    ) as lines:
        list(islice(lines, table.header_lines))
        while chunk := lines.readlines(CHUNK_BYTES):
            yield "".join(chunk).removesuffix("\n")


def parsed(table: MetastoreTable, fields: str) -> list[Value]:
    """The columns, from a line that is already split into a list."""
    return [
        _field(table, Value(f"{fields}[{n + 1}]", STRING), type_, 1)
        for n, type_ in enumerate(table.column_types)
    ]


def written(table: MetastoreTable, value: Value) -> Value:
    """The value as it would be read back from text. Hive escapes nothing, so a separator in it is refused."""
    if table.format != "text" or value.type.kind not in ("string", "varchar"):
        return value
    refusal = stop("a value with a separator or line break, in a table stored as text")
    sql = f"CASE WHEN contains($0, $1) OR contains($0, chr(10)) OR contains($0, chr(13)) THEN {refusal}"
    return build(
        value.type, f"{sql} ELSE nullif($0, $2) END", value, text(table.separators[0]), text(table.null)
    )


def _field(table: MetastoreTable, raw: Value, type_: Type, level: int) -> Value:
    value = build(STRING, "nullif($0, $1)", raw, text(table.null))
    if type_.parts:
        return _nested(table, value, type_, level)
    match type_.kind:
        case "boolean":
            return build(type_, "CASE lower($0) WHEN 'true' THEN true WHEN 'false' THEN false END", value)
        case "date" | "timestamp":
            pattern = DAY if type_.kind == "date" else f"{DAY} {TIME}"
            value = build(STRING, f"CASE WHEN regexp_full_match($0, '{pattern}') THEN $0 END", value)
    return cast(value, type_)


def _nested(table: MetastoreTable, value: Value, type_: Type, level: int) -> Value:
    if level + 2 > len(table.separators):
        raise unsupported(type_)
    items = build(
        VOID, "CASE WHEN $0 = '' THEN [] ELSE string_split($0, $1) END", value, text(table.separators[level])
    )
    item = Value(f"item{level}", STRING)
    if type_.kind == "array":
        return _each(items, item, _field(table, item, type_.parts[0], level + 1), type_)
    if type_.kind == "struct":
        fields = (
            f"f{n} := {_field(table, Value(f'{item.sql}[{n + 1}]', STRING), part, level + 1).sql}"
            for n, part in enumerate(type_.parts)
        )
        record = Value(f"CASE WHEN {item.sql} IS NOT NULL THEN struct_pack({', '.join(fields)}) END", type_)
        return build(type_, "$0[1]", _each(build(VOID, "[$0]", items), item, record, type_))
    separator = text(table.separators[level + 1])
    key = build(STRING, "split_part($0, $1, 1)", item, separator)
    rest = build(STRING, "CASE WHEN contains($0, $1) THEN substr($0, instr($0, $1) + 1) END", item, separator)
    pair = (_field(table, side, part, level + 2) for side, part in zip((key, rest), type_.parts, strict=True))
    entries = _each(items, item, build(VOID, "struct_pack(key := $0, value := $1)", *pair), VOID)
    return build(type_, "map_from_entries($0)", entries)  # which refuses a NULL or repeated key


def _each(items: Value, item: Value, result: Value, type_: Type) -> Value:
    return Value(f"list_transform({items.sql}, lambda {item.sql}: {result.sql})", type_)
