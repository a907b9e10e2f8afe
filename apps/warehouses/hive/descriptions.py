"""Parsers for what Hive and Spark print about a table: `describe` and `show table extended`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import dropwhile, takewhile

from apps.warehouses.session import DiskUsage
from lineage.model import Column

# Words in the name of a storage handler, SerDe or input format. The first that is found names the format.
FORMATS = [
    "iceberg",
    "hudi",
    "hbase",
    "orc",
    "parquet",
    "avro",
    "json",
    "csv",
    "lzo",
    "sequence",
    "rcfile",
    "text",
]
_ESCAPE = re.compile(r"((?:\\u[0-9a-fA-F]{4})+)|\\(.)")


def columns(rows: Iterable[Sequence[str | None]]) -> list[Column]:
    """From `describe`. All columns come first, and the partition keys are listed again under a heading.

    Iceberg lists its transforms under another. Those are no keys: it has no partitions to add or drop.
    """
    cells = [[(cell or "").strip() for cell in row] for row in rows]
    heading, keys = "", set()
    for name, *_rest in cells:
        if name.startswith("#") and not name.startswith("# col_name"):
            heading = name
        elif heading == "# Partition Information":
            keys.add(name)
    listed = takewhile(lambda row: row[0][:1] not in ("", "#"), cells)
    return [Column(name, type_, comment, name in keys) for name, type_, comment in listed]


def usage(rows: Iterable[Sequence[str]], name: str) -> DiskUsage | None:
    """From `show table extended`, which in Hive 4 takes `_` for any character and so lists others too."""
    tables: dict[str, dict[str, str]] = {}
    facts: dict[str, str] = {}
    for key, _colon, value in ((line or "").partition(":") for line, *_rest in rows):
        if key == "tableName":
            facts = tables.setdefault(value.lower(), {})
        facts[key] = value
    figures = [tables.get(name, {}).get(key, "") for key in ("totalNumberFiles", "totalFileSize")]
    return DiskUsage(*map(int, figures)) if all(map(str.isdecimal, figures)) else None


def view_query(rows: Iterable[Sequence[str | None]]) -> str | None:
    """From `describe extended`, or None if part may be lost: Hive 2 cuts each line at its third tab."""
    lines = list(dropwhile(lambda row: not (row[0] or "").startswith("Detailed Table Information"), rows))
    # Hive ends the last line with a tab. A line that fills all three cells may have been cut,
    # so it is marked with a NUL character.
    text = "\n".join(
        "\t".join(cell for cell in row if cell is not None) + "\0" * (row[2] is not None) for row in lines
    )
    # The query is there twice, as typed and expanded, so a literal with this text in it is too.
    parts = text.split(", viewExpandedText:")
    query, found, _rest = ", viewExpandedText:".join(parts[len(parts) // 2 :]).rpartition(", tableType:")
    return query if found and len(parts) > 1 and "\0" not in query else None


def details(rows: Iterable[Sequence[str | None]]) -> dict[str, str]:
    """The facts after the columns in `describe formatted`. Hive indents a table's parameters by one cell."""
    cells = ([(cell or "").strip() for cell in row] for row in rows)
    facts: dict[str, str] = {}
    for first, second, third in dropwhile(lambda row: not row[0].startswith("# Detailed"), cells):
        facts.setdefault(first.removesuffix(":") or second, second if first else third)
    return facts


def format_of(facts: Mapping[str, str]) -> str:
    if facts.get("Provider", "hive") != "hive":
        return facts["Provider"].lower()
    keys = ["storage_handler", "SerDe Library", "Serde Library", "InputFormat"]
    return format_named(" ".join(facts[key] for key in keys if key in facts))


def format_named(classes: str) -> str:
    names = [name.rpartition(".")[2].lower() for name in classes.split()]
    return next((word for word in FORMATS if any(word in name for name in names)), "".join(names[-1:]))


def unescaped(text: str) -> str:
    """Hive writes a parameter as a Java string, and some versions escape Chinese too."""

    def plain(found: re.Match[str]) -> str:
        if found[1]:
            return bytes.fromhex(found[1].replace("\\u", "")).decode("utf-16-be", "replace")
        return {"n": "\n", "t": "\t", "r": "\r"}.get(found[2], found[2])

    return _ESCAPE.sub(plain, text)
