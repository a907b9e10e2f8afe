"""Choices among values, and arrays, maps and structs."""

from emulator.errors import StatementError, stop
from emulator.hiveql import types
from emulator.hiveql.casts import cast
from emulator.hiveql.functions.patterns import map_of
from emulator.hiveql.functions.registry import (
    anything,
    function,
    integer,
    template,
    wrong_arguments,
)
from emulator.hiveql.operators import compare, condition, unified
from emulator.hiveql.types import BOOLEAN, INT, STRING, VOID, Type
from emulator.hiveql.values import Value, build, listed, literal_text, repeating
from lineage.messages import Message

template("isnull", BOOLEAN, "$0 IS NULL", anything)
template("isnotnull", BOOLEAN, "$0 IS NOT NULL", anything)


@function("if", condition, anything)
def if_(test: Value, then: Value, otherwise: Value) -> Value:
    then, otherwise = unified([then, otherwise])
    return build(then.type, "CASE WHEN $0 THEN $1 ELSE $2 END", test, then, otherwise)


@function("coalesce")
def coalesce(first: Value, *others: Value) -> Value:
    values = unified([first, *others])
    return Value(f"coalesce({listed(values)})", values[0].type)


@function("nvl")
def nvl(value: Value, default: Value) -> Value:
    return coalesce(value, default)


@function("nullif")
@repeating
def nullif(value: Value, other: Value) -> Value:
    return build(value.type, "CASE WHEN $0 THEN NULL ELSE $1 END", compare("=", value, other), value)


@function("array")
def array(*elements: Value) -> Value:
    values = _typed(list(elements))
    type_ = types.array(values[0].type if values else STRING)
    return Value(f"[{listed(values)}]::{type_.duckdb}", type_)


@function("map")
def map_(*arguments: Value) -> Value:
    if len(arguments) % 2:
        raise wrong_arguments("map", list(arguments))
    if not arguments:
        return Value("MAP {}::MAP(VARCHAR, VARCHAR)", Type("map", parts=(STRING, STRING)))
    keys, values = _typed(list(arguments[::2])), _typed(list(arguments[1::2]))
    pairs = [
        build(VOID, f"struct_pack(key := coalesce($0, {stop('a NULL key in a map')}), value := $1)", *pair)
        for pair in zip(keys, values, strict=True)
    ]
    return map_of(Value(f"[{listed(pairs)}]", VOID), Type("map", parts=(keys[0].type, values[0].type)))


@function("struct")
def struct(first: Value, *others: Value) -> Value:
    return _struct([f"col{n + 1}" for n in range(len(others) + 1)], [first, *others])


@function("named_struct")
def named_struct(*arguments: Value) -> Value:
    if not arguments or len(arguments) % 2:
        raise wrong_arguments("named_struct", list(arguments))
    names = [literal_text(name, "named_struct").lower() for name in arguments[::2]]
    return _struct(names, list(arguments[1::2]))


@function("size")
def size(value: Value) -> Value:
    if value.type.kind not in ("array", "map", "void"):
        raise wrong_arguments("size", [value])
    count = {"array": "len($0)", "map": "cardinality($0)", "void": "$0::INT"}[value.type.kind]
    return build(INT, f"coalesce({count}::INT, -1)", value)


@function("array_contains")
def array_contains(values: Value, value: Value) -> Value:
    if values.type != types.array(value.type):
        raise wrong_arguments("array_contains", [values, value])
    return build(BOOLEAN, "coalesce(list_contains($0, $1), false)", values, value)


@function("sort_array")
def sort_array(values: Value) -> Value:
    if _parts("sort_array", values, "array")[0].parts:
        raise wrong_arguments("sort_array", [values])
    return build(values.type, "list_sort($0, 'ASC', 'NULLS FIRST')", values)


@function("map_keys")
def map_keys(value: Value) -> Value:
    return build(types.array(_parts("map_keys", value, "map")[0]), "coalesce(map_keys($0), [])", value)


@function("map_values")
def map_values(value: Value) -> Value:
    return build(types.array(_parts("map_values", value, "map")[1]), "coalesce(map_values($0), [])", value)


def element(container: Value, index: Value) -> Value:
    if container.type.kind == "map":
        key, value = container.type.parts
        if types.common(key, index.type) != key:
            raise types.mismatch(key, index.type)
        return build(value, "map_extract_value($0, $1)", container, cast(index, key))
    (type_,) = _parts("[]", container, "array")
    return build(type_, "list_extract($0, CASE WHEN $1 >= 0 THEN $1 + 1 END)", container, integer(index))


def field(value: Value, name: str) -> Value:
    if value.type.kind == "array":  # the field of each element
        each = field(Value("e", value.type.parts[0]), name)
        return build(types.array(each.type), f"list_transform($0, lambda e: {each.sql})", value)
    if name not in value.type.names:
        raise StatementError(Message("There is no field {name} in {type}.", name=name, type=value.type))
    place = value.type.names.index(name)
    return build(value.type.parts[place], f"struct_extract($0, 'f{place}')", value)


def _struct(names: list[str], values: list[Value]) -> Value:
    fields = ", ".join(f"f{n} := {value.sql}" for n, value in enumerate(values))
    type_ = Type("struct", parts=tuple(value.type for value in values), names=tuple(names))
    return Value(f"struct_pack({fields})", type_)


def _typed(values: list[Value]) -> list[Value]:
    """A container of nothing but NULLs holds strings."""
    return [cast(value, STRING) if value.type == VOID else value for value in unified(values)]


def _parts(name: str, value: Value, kind: str) -> tuple[Type, ...]:
    if value.type.kind != kind:
        raise wrong_arguments(name, [value])
    return value.type.parts
