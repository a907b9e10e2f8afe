"""The digest of a value, which is the same in every process. Neither `pickle` nor `repr` gives that."""

import marshal
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from hashlib import sha256
from operator import attrgetter
from typing import Any

Seen = dict[int, int]  # a number for each mutable object, by its `id`
_ATOMS = frozenset({str, int, bool, bytes, float, type(None)})


def fingerprint(value: object) -> bytes:
    """It covers every field, and which mutable objects are the same one. Other types raise TypeError."""
    # Later versions of marshal's format also show which strings are shared.
    return sha256(marshal.dumps(_plain([value], {}), 2)).digest()


def _plain(values: Any, seen: Seen) -> list:
    return [each if type(each) in _ATOMS else _form(type(each))(each, seen) for each in values]  # type: ignore[arg-type]


@cache
def _form(kind: type) -> Callable[[Any, Seen], object]:
    """How to turn a value of this type into lists and tuples of atoms."""
    name = kind.__qualname__
    if issubclass(kind, Enum):
        return lambda value, seen: (name, value._name_)
    if issubclass(kind, list | tuple):
        return _plain
    if issubclass(kind, set | frozenset):
        return lambda value, seen: ("set", sorted(_plain(value, seen), key=repr) if value else [])
    if issubclass(kind, dict):
        return lambda value, seen: ("dict", _plain(value.items(), seen) if value else [])
    if not is_dataclass(kind):
        raise TypeError(name)
    parts = attrgetter("__class__.__qualname__", *(each.name for each in fields(kind)))

    def mutable(value: object, seen: Seen) -> object:
        if id(value) in seen:
            return "same", seen[id(value)]
        seen[id(value)] = len(seen)
        return tuple(_plain(parts(value), seen))

    by_value = kind.__hash__ not in (None, object.__hash__)
    return (lambda value, seen: tuple(_plain(parts(value), seen))) if by_value else mutable
