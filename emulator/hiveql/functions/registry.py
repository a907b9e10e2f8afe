"""Functions by name, each with the way in which its arguments are converted."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass

from emulator.errors import unsupported
from emulator.hiveql.casts import as_number, cast, convert
from emulator.hiveql.types import BIGINT, DOUBLE, STRING, VOID, Type
from emulator.hiveql.values import Value, build

Parameter = Callable[[Value], Value]
Body = Callable[..., Value]


@dataclass(frozen=True)
class Function:
    body: Body
    parameters: tuple[Parameter, ...]  # the last serves for any further arguments


FUNCTIONS: dict[str, Function] = {}


def function(names: str, *parameters: Parameter) -> Callable[[Body], Body]:
    def register(body: Body) -> Body:
        FUNCTIONS.update(dict.fromkeys(names.split(), Function(body, parameters or (anything,))))
        return body

    return register


def template(names: str, type_: Type, sql: str, *parameters: Parameter) -> None:
    """A function that is one piece of SQL."""

    def body(*arguments: Value) -> Value:
        if len(arguments) != len(parameters):
            raise wrong_arguments(names.split()[0], list(arguments))
        return build(type_, sql, *arguments)

    function(names, *parameters)(body)


def call(name: str, arguments: list[Value]) -> Value:
    if name not in FUNCTIONS:
        raise unsupported(f"{name}()")
    body, parameters = FUNCTIONS[name].body, FUNCTIONS[name].parameters
    check_count(name, body, arguments)
    return body(*(parameters[min(n, len(parameters) - 1)](value) for n, value in enumerate(arguments)))


def check_count(name: str, body: Body, arguments: list[Value], *leading: object) -> None:
    try:
        inspect.signature(body).bind(*leading, *arguments)
    except TypeError:
        raise wrong_arguments(name, arguments) from None


def wrong_arguments(name: str, arguments: list[Value]) -> Exception:
    return unsupported(f"{name}({', '.join(str(value.type) for value in arguments)})")


def anything(value: Value) -> Value:
    return value


def string(value: Value) -> Value:
    return convert(value, STRING)


def double(value: Value) -> Value:
    return cast(as_number(value), DOUBLE)


def integer(value: Value) -> Value:
    if not value.type.integer and value.type != VOID:
        raise unsupported(f"{value.type} → int")
    return value if value.type.integer else cast(value, BIGINT)
