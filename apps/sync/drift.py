"""How a table in the warehouse differs from its definition in the catalog."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lineage.messages import Message
from lineage.model import Column
from lineage.sql.literals import STRING
from lineage.sql.names import unquoted

SYNONYMS = {
    **{"integer": "int", "long": "bigint", "short": "smallint", "byte": "tinyint"},
    **{"real": "float", "numeric": "decimal", "dec": "decimal"},
}
_FIELD_COMMENT = re.compile(rf"\scomment\s*(?:{STRING})", re.DOTALL)


class Difference(NamedTuple):
    kind: str  # missing, dropped, retyped, added, key or order
    column: str = ""
    expected: str = ""
    found: str = ""
    breaks: bool = False  # something reads what was dropped or retyped

    def message(self, table: str) -> Message:
        name = f"{table}.{self.column}"
        match self.kind:
            case "missing":
                return Message("{table} is not in the warehouse", table=table)
            case "dropped":
                return Message("{column} is not in the warehouse", column=name)
            case "retyped":
                return Message(
                    "{column} is {found} in the warehouse, not {expected}",
                    column=name,
                    found=self.found,
                    expected=self.expected,
                )
            case "added":
                return Message("{column} ({found}) is only in the warehouse", column=name, found=self.found)
            case "key":
                return Message("{column} is a partition key on one side only", column=name)
        return Message("The columns of {table} are in another order in the warehouse", table=table)


def compare(expected: Sequence[Column], found: Sequence[Column], spark: bool = False) -> Iterator[Difference]:
    ours, theirs = ({column.name.lower(): column for column in side} for side in (expected, found))
    for name, column in ours.items():
        if not (other := theirs.get(name)):
            yield Difference("dropped", name, column.type)
        elif column.type and canonical(column.type, spark) != canonical(other.type, spark):
            yield Difference("retyped", name, column.type, other.type)
        elif column.is_partition != other.is_partition:
            yield Difference("key", name)
    yield from (Difference("added", name, "", each.type) for name, each in theirs.items() if name not in ours)
    our_order, their_order = (
        [name for name in side if name in ours and name in theirs] for side in (ours, theirs)
    )
    if our_order != their_order:
        yield Difference("order", "", ", ".join(our_order), ", ".join(their_order))


def canonical(type_: str, spark: bool = False) -> str:
    """One spelling for each type. Spark before 3.1 calls `char` and `varchar` `string`."""
    text = _FIELD_COMMENT.sub("", unquoted(type_))
    text = re.sub(r"\bdouble\s+precision\b", "double", text)
    text = re.sub(r"(?<=[<,])\s*(\w+)\s+(?=[a-z])", r"\1:", text)  # Spark needs no colon after a field
    text = re.sub(r"\s", "", text)
    text = re.sub(r"\b\w+\b(?!:)", lambda word: SYNONYMS.get(word[0], word[0]), text)
    text = re.sub(r"\bdecimal\b(?![(:])", "decimal(10)", text)
    text = re.sub(r"\bdecimal\((\d+)\)", r"decimal(\1,0)", text)
    return re.sub(r"\b(?:var)?char\(\d+\)", "string", text) if spark else text
