"""Rows in the form in which PyHive gives them: dates as text, and arrays, maps and structs as JSON."""

import json
from collections.abc import Generator
from decimal import Decimal
from typing import Any

from emulator.hiveql.casts import cast
from emulator.hiveql.scope import TypedRelation
from emulator.hiveql.types import STRING, Type
from emulator.hiveql.values import Value, build, listed
from emulator.store import Store


def fetch(store: Store, rows: TypedRelation) -> list[tuple[Any, ...]]:
    return _converted(store.run(_select(rows)), rows)


def batches(store: Store, rows: TypedRelation) -> Generator[list[tuple[Any, ...]], None, None]:
    """Each is twice the size of the last, so that a reader of very wide rows can stop early."""
    with store.interruptible() as connection:
        connection.execute(_select(rows))
        size = 1
        while found := connection.fetchmany(size):
            yield _converted(found, rows)
            size *= 2


def _select(rows: TypedRelation) -> str:
    return f"SELECT {listed([_fetched(field.value) for field in rows.fields])} FROM {rows.sql}"


def _converted(found: list[tuple[Any, ...]], rows: TypedRelation) -> list[tuple[Any, ...]]:
    types = [field.value.type for field in rows.fields]
    if not any(type_.parts or type_.scale for type_ in types):
        return found
    return [tuple(_cell(value, type_) for value, type_ in zip(row, types, strict=True)) for row in found]


def _fetched(value: Value) -> Value:
    if value.type.kind == "float":
        return build(value.type, "$0::VARCHAR::DOUBLE", value)
    return cast(value, STRING) if value.type.kind == "date" else value


def _cell(value: Any, type_: Type) -> Any:
    if value is None or not (type_.parts or type_.scale):
        return value
    return _json(value, type_) if type_.parts else Decimal(_json(value, type_))


def _json(value: Any, type_: Type) -> str:
    if value is None:
        return "null"
    match type_.kind:
        case "array":
            return f"[{','.join(_json(each, type_.parts[0]) for each in value)}]"
        case "map":
            pairs = (map(_json, pair, type_.parts) for pair in value.items())
            return "{" + ",".join(map(":".join, pairs)) + "}"
        case "struct":
            fields = zip(type_.names, value.values(), type_.parts, strict=True)
            return "{" + ",".join(f'"{name}":{_json(each, part)}' for name, each, part in fields) + "}"
        case "decimal":
            return f"{value:f}".rstrip("0").rstrip(".") if type_.scale else f"{value:f}"
        case "date" | "timestamp":
            return f'"{value}"'
    return json.dumps(value, ensure_ascii=False)
