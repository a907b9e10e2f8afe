"""Functions that make rows, for `LATERAL VIEW`."""

from collections.abc import Callable

from emulator.hiveql.functions import json
from emulator.hiveql.functions.registry import wrong_arguments
from emulator.hiveql.types import INT, Type
from emulator.hiveql.values import Value, build

Columns = list[tuple[str, Value]]


def explode(arguments: list[Value], outer: bool) -> Columns:
    if len(arguments) != 1 or arguments[0].type.kind not in ("array", "map"):
        raise wrong_arguments("explode", arguments)
    (value,) = arguments
    if value.type.kind == "array":
        return [("col", _unnested("$0", value, value.type.parts[0], outer))]
    keys, values = value.type.parts
    return [
        ("key", _unnested("map_keys($0)", value, keys, outer)),
        ("value", _unnested("map_values($0)", value, values, outer)),
    ]


def posexplode(arguments: list[Value], outer: bool) -> Columns:
    if len(arguments) != 1 or arguments[0].type.kind != "array":
        raise wrong_arguments("posexplode", arguments)
    ((_, element),) = explode(arguments, outer)
    return [("pos", _unnested("range(len($0))::INT[]", arguments[0], INT, outer)), ("val", element)]


def json_tuple(arguments: list[Value], outer: bool) -> Columns:
    if len(arguments) < 2:
        raise wrong_arguments("json_tuple", arguments)
    document = json.document(arguments[0])
    return [(f"c{n}", json.tuple_member(document, key)) for n, key in enumerate(arguments[1:])]


def _unnested(template: str, container: Value, type_: Type, outer: bool) -> Value:
    elements = build(type_, template, container)
    if outer:
        elements = build(type_, "CASE WHEN len($0) > 0 THEN $0 ELSE [NULL] END", elements)
    return Value(f"unnest({elements.sql})", type_)


GENERATORS: dict[str, Callable[[list[Value], bool], Columns]] = {
    "explode": explode,
    "posexplode": posexplode,
    "json_tuple": json_tuple,
}
