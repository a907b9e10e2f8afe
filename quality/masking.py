"""Masks for the values that a rule's SQL or name may repeat from a sensitive column."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from lineage.messages import HIDDEN
from lineage.sql.names import unquoted
from lineage.sql.relation import Ref
from quality.expressions.conditions import TOKEN
from quality.kinds import KINDS

TEXTS = ("where", "must", "other_where", "value", "query")
SHOW_VALUES = {name for name, kind in KINDS.items() if kind.reveals_values}
_ALL_COLUMNS = re.compile(r"(select|distinct|all|[,.(])\s*\*(?!\s*\))|(?<!count)\(\s*\*", re.I)
Written = Mapping[str, Any]  # a rule as in a file, or a result's `counted`


def columns_named(rule: Written, table: str, queried: Collection[str] = ()) -> set[Ref]:
    """Each word that may be a column whose values the rule holds or adds up. A star is the whole table."""
    columns, other = rule.get("columns", []), rule.get("other", "")
    here = set().union(*(words(rule.get(key, ""), columns) for key in ("where", "must", "value")))
    there = words(rule.get("other_where", ""))
    is_filtered_join = rule.get("kind") == "references" and (here or there)
    if is_filtered_join or rule.get("kind") == "cross_sum":
        here, there = here | set(columns), there | set(rule.get("other_columns", columns))
    query = rule.get("query", "")
    in_query = words(query) | ({""} if _ALL_COLUMNS.search(query) else set())
    return {
        *(Ref(table, name) for name in here),
        *(Ref(other, name) for name in there),
        *(Ref(each, name) for each in queried for name in in_query),
    }


def sources(named: set[Ref], columns: Iterable[tuple[str, str]], table: str) -> list[Ref]:
    """Those of the `named` columns that exist.

    If none does, the whole table, since any column may be meant.
    """
    return sorted(named & {Ref(*each) for each in columns}) or [Ref(table)]


def words(sql: str, positions: list[str] | None = None) -> set[str]:
    """The words outside strings and comments, with `$1`, `$2`… replaced by the columns."""
    tokens = list(TOKEN.finditer(sql))
    places = {int(token["position"][1:]) for token in tokens if token["position"]}
    listed = {name for place, name in enumerate(positions or [], 1) if place in places}
    return listed | {unquoted(token["word"]) for token in tokens if token["word"]}


def masked_name(name: str, rule: Written) -> str:
    """The rule's name, with the literals of its SQL masked.

    A short literal is masked only as a whole word.
    """
    tokens = (token for key in TEXTS for token in TOKEN.finditer(rule.get(key, "")))
    literals = [each[0] for each in tokens if each["string"] or each[0][0].isdigit()]
    if rule.get("kind") in SHOW_VALUES:
        literals += map(str, rule.get("count", {}).values())
    values = sorted({part for each in literals for part in re.findall(r"[^\W_]+", each)}, key=len)
    patterns = [
        rf"(?<![a-z0-9]){each}(?![a-z0-9])" if len(each) < 3 and each.isascii() else each
        for each in reversed(values)
    ]
    return re.sub("|".join(patterns), HIDDEN, name, flags=re.I) if patterns else name


def masked(rule: Written) -> dict[str, Any]:
    figures = ("count", "percent") if rule.get("kind") in SHOW_VALUES else ()
    name = {"name": masked_name(rule["name"], rule)} if "name" in rule else {}
    return {**rule, **name, **dict.fromkeys(rule.keys() & {*TEXTS, "description", *figures}, HIDDEN)}
