"""A table's definition, as the emulator's metastore stores it."""

import json
import re
from dataclasses import dataclass, field
from functools import cache, cached_property

from sqlglot import exp

from emulator.hiveql import types
from emulator.hiveql.casts import cast
from emulator.hiveql.scope import TypedField, TypedRelation
from emulator.hiveql.types import STRING, Type
from emulator.hiveql.values import Value, text

DEFAULT_PARTITION = "__HIVE_DEFAULT_PARTITION__"
Partition = tuple[str, ...]  # the keys' values; empty for the whole of a table without keys


@dataclass(frozen=True)
class MetastoreTable:
    """In DuckDB a row has its partition keys `k0`… as text, the `file` it came from, and columns `c0`…"""

    name: str
    columns: list[list[str]]  # name, type, comment
    keys: list[list[str]] = field(default_factory=list)
    comment: str = ""
    storage: str = ""  # the DuckDB table
    view: str = ""  # a view's CREATE statement
    view_database: str = ""
    external: bool = False
    temporary: bool = False
    location: str = ""
    format: str = "text"
    separators: str = "\1\2\3\4\5\6\7\10"  # between fields, then at each level of nesting
    null: str = r"\N"
    header_lines: int = 0
    partitions: dict[Partition, str] = field(default_factory=dict)  # with their locations
    # Dropped from an external table. Like files in Hive, their rows come back if they are added again.
    detached: dict[Partition, str] = field(default_factory=dict)
    files: dict[str, list[int]] = field(default_factory=dict)  # those read in, with their size and time

    @cached_property
    def column_types(self) -> list[Type]:
        return [_type(spelling) for _name, spelling, _comment in self.columns]

    @cached_property
    def key_types(self) -> list[Type]:
        return [_type(spelling) for _name, spelling, _comment in self.keys]

    @property
    def key_names(self) -> list[str]:
        return [name for name, _type, _comment in self.keys]

    @property
    def text_settings(self) -> tuple[str, str, int]:
        return self.separators, self.null, self.header_lines

    @property
    def folders(self) -> dict[Partition, str]:
        return self.partitions if self.keys else {(): self.location}

    @cached_property
    def relation(self) -> TypedRelation:
        values = [Value(f"c{n}", _read_as(type_)) for n, type_ in enumerate(self.column_types)]
        values += [cast(Value(f"k{n}", STRING), _read_as(type_)) for n, type_ in enumerate(self.key_types)]
        names = [name for name, _type, _comment in self.columns + self.keys]
        rows = f"(SELECT * FROM {self.storage} WHERE NOT {among(list(self.detached))})"
        fields = [TypedField("", name, value) for name, value in zip(names, values, strict=True)]
        return TypedRelation(rows if self.detached else self.storage, fields)

    def dumps(self) -> str:
        state = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return json.dumps(state | {name: list(state[name].items()) for name in ("partitions", "detached")})

    @classmethod
    def loads(cls, dumped: str) -> "MetastoreTable":
        state = json.loads(dumped)
        for name in ("partitions", "detached"):
            state[name] = {tuple(partition): location for partition, location in state[name]}
        return cls(**state)


def among(partitions: list[Partition]) -> str:
    """The condition that a stored row is in one of these partitions."""
    if len(partitions) == 1:
        tests = [f"k{n} = {text(value).sql}" for n, value in enumerate(partitions[0])]
        return f"({' AND '.join(tests) or 'true'})"
    if not partitions:
        return "false"
    keys = ", ".join(f"k{n}" for n in range(len(partitions[0])))
    rows = ", ".join(f"({', '.join(text(value).sql for value in partition)})" for partition in partitions)
    return f"(({keys}) IN (VALUES {rows}))"


@cache
def _type(spelling: str) -> Type:
    quoted = re.sub(r"([^<>,:]+):", r"`\1`:", spelling)
    node: exp.Create = exp.maybe_parse(
        f"create table t (c {quoted})", dialect="hive"
    )  # elsewhere varchar loses its length
    return types.from_node(node.this.expressions[0].args["kind"])


def _read_as(type_: Type) -> Type:
    return STRING if type_.kind == "varchar" else type_
