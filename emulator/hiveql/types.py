"""Hive's types, and its rules for mixing them."""

from dataclasses import dataclass
from functools import cache, reduce

from sqlglot import exp

from emulator.errors import StatementError, unsupported
from lineage.messages import Message

MAX_PRECISION = 38
INTEGER_DIGITS = {"tinyint": 3, "smallint": 5, "int": 10, "bigint": 19}
NUMBERS = [*INTEGER_DIGITS, "decimal", "float", "double"]  # each widens to those after it


@dataclass(frozen=True)
class Type:
    kind: str
    precision: int = 0  # of a decimal, or the length of a varchar
    scale: int = 0
    parts: tuple["Type", ...] = ()  # an array's element, a map's key and value, a struct's fields
    names: tuple[str, ...] = ()

    @property
    def integer(self) -> bool:
        return self.kind in INTEGER_DIGITS

    @property
    def exact(self) -> bool:
        return self.integer or self.kind == "decimal"

    @property
    def numeric(self) -> bool:
        return self.kind in NUMBERS

    @property
    def digits(self) -> int:
        """How many stand before the decimal point."""
        return INTEGER_DIGITS.get(self.kind, self.precision - self.scale)

    @property
    def duckdb(self) -> str:
        parts = [part.duckdb for part in self.parts]
        match self.kind:
            case "array":
                return f"{parts[0]}[]"
            case "map":
                return f"MAP({', '.join(parts)})"
            case "struct":
                return f"STRUCT({', '.join(f'f{n} {part}' for n, part in enumerate(parts))})"
            case "string" | "varchar" | "void":
                return "VARCHAR"
        return str(self).upper()

    def __str__(self) -> str:
        if self.kind == "decimal":
            return f"decimal({self.precision},{self.scale})"
        if self.kind == "varchar":
            return f"varchar({self.precision})"
        if self.kind == "struct":
            fields = (f"{name}:{part}" for name, part in zip(self.names, self.parts, strict=True))
            return f"struct<{','.join(fields)}>"
        return f"{self.kind}<{','.join(map(str, self.parts))}>" if self.parts else self.kind


VOID, BOOLEAN, STRING, DATE, TIMESTAMP = map(Type, ["void", "boolean", "string", "date", "timestamp"])
INT, BIGINT, FLOAT, DOUBLE = map(Type, ["int", "bigint", "float", "double"])


def array(element: Type) -> Type:
    return Type("array", parts=(element,))


def decimal(digits: int, scale: int) -> Type:
    """The type of a result. Past 38 digits Hive gives up decimal places, but keeps six."""
    scale = min(scale, max(MAX_PRECISION - digits, 6))
    return Type("decimal", min(max(digits + scale, 1), MAX_PRECISION), scale)


def from_node(node: exp.DataType) -> Type:
    kind = node.this.name.lower()
    inner = node.expressions
    match kind:
        case "text":
            return STRING
        case "decimal":
            precision, scale = [int(size.name) for size in inner] + [10, 0][len(inner) :]
            if scale <= precision and 0 < precision <= MAX_PRECISION:
                return Type(kind, precision, scale)
        case "varchar" if inner:
            return Type(kind, int(inner[0].name))
        case "array" | "map" if inner:
            return Type(kind, parts=tuple(map(_nested, inner)))
        case "struct" if inner:
            names = tuple(field.name.lower() for field in inner)
            return Type(kind, parts=tuple(_nested(field.args["kind"]) for field in inner), names=names)
        case _ if kind in (*NUMBERS, "boolean", "date", "timestamp") and not inner:
            return Type(kind)
    raise unsupported(node)


def _nested(node: exp.DataType) -> Type:
    if (part := from_node(node)).kind == "varchar":
        raise unsupported(node.parent)
    return part


def common(*types: Type) -> Type:
    """The type of an expression that may give any of these, as `CASE` does."""
    return reduce(_common, types, VOID)


@cache
def _common(a: Type, b: Type) -> Type:
    if a == b or VOID in (a, b):
        return b if a == VOID else a
    if a.numeric and b.numeric:
        wider = max(a, b, key=lambda type_: NUMBERS.index(type_.kind))
        if wider.kind != "decimal":
            return wider
        digits = max(a.digits, b.digits)
        return decimal(digits, min(max(a.scale, b.scale), MAX_PRECISION - digits))
    if {a, b} == {DATE, TIMESTAMP}:
        return TIMESTAMP
    if STRING in (a, b) and all(each.numeric or each in (STRING, DATE, TIMESTAMP) for each in (a, b)):
        return STRING
    raise mismatch(a, b)


def mismatch(a: Type, b: Type) -> StatementError:
    return StatementError(Message("The types {one} and {other} do not go together.", one=a, other=b))
