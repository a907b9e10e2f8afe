"""The names that an expression can use."""

from collections import defaultdict
from dataclasses import dataclass

from emulator.errors import StatementError
from emulator.hiveql.values import Value
from lineage.messages import Message


@dataclass(frozen=True, slots=True)
class TypedField:
    source: str  # the table's name or alias
    name: str
    value: Value


@dataclass(frozen=True)
class TypedRelation:
    """Rows to select from. No two fields in a statement share a name in the SQL, so it needs no aliases."""

    sql: str
    fields: list[TypedField]


class TypedScope:
    def __init__(self, fields: list[TypedField], outer: "TypedScope | None" = None) -> None:
        self.fields = fields
        self.outer = outer
        self.named: dict[str, list[TypedField]] = defaultdict(list)
        for field in fields:
            self.named[field.name].append(field)

    def find(self, source: str, name: str) -> Value | None:
        found = [field for field in self.named.get(name, []) if source in ("", field.source)]
        if len(found) > 1:
            raise StatementError(Message("The column {name} is ambiguous.", name=name))
        if found:
            return found[0].value
        return self.outer.find(source, name) if self.outer else None

    def star(self, source: str) -> list[TypedField]:
        fields = [field for field in self.fields if source in ("", field.source)]
        if not fields:
            raise StatementError(Message("There is no table for {star}", star=f"{source}.*".lstrip(".")))
        return fields
