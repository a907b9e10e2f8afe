"""The catalogs that SQL names, as `lake` in `lake.shop.orders`. They are no part of a table's stored name."""

import re
from collections.abc import Iterator

from sqlglot import exp

from lineage.sql.names import unquoted
from lineage.sql.split import without_comments

OWN_CATALOGS = frozenset({"spark_catalog", "hive", "hive_metastore"})  # the names of the metastore itself

_STRING = re.compile(r"""'(?:[^'\\]|\\.|(?!))*+'|"(?:[^"\\]|\\.|(?!))*+\"""", re.DOTALL)
_PART = r"(?:`[^`.]+`|\w+)"
_TARGET = re.compile(
    rf"\b(?:table|exists|into|overwrite|view|truncate|update|delete\s+from|rename\s+to)\s+({_PART})"
    rf"\s*\.\s*{_PART}\s*\.",
    re.IGNORECASE,
)
_TWO_DOTS = re.compile(r"\.\s*+(?:`|\w++\s*+\.)")  # every `_TARGET` has this, which is far quicker to find
_SWITCH = re.compile(
    rf"(?:use|set)\s+catalog\s+['\"]?({_PART})|use\s+(?:(?:namespace|database|schema)\s+)?({_PART})\s*\."
    rf"|set\s+spark\.sql\.defaultCatalog\s*=\s*({_PART})",
    re.IGNORECASE,
)


def in_statement(sql: str) -> Iterator[str]:
    """The catalog that it switches to, or those of the tables that it changes."""
    code = without_comments(sql)
    if switch := _SWITCH.match(code):
        yield unquoted("".join(switch.groups("")))
    if _TWO_DOTS.search(code):
        yield from map(unquoted, _TARGET.findall(_STRING.sub("''", code)))


def in_query(tree: exp.Expr) -> Iterator[str]:
    return (table.catalog.lower() for table in tree.find_all(exp.Table) if table.catalog)
