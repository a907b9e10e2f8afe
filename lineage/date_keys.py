"""Which partition keys spell a table's date, and how: from the way scripts use them, or else from the DDL."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from lineage import dates
from lineage.model import Column, Table
from lineage.sql.actions import Action

_DATE_NAME = re.compile(
    r"(?:\w+_)?(?:dt|pt|ds|day|date|ymd)|(?:dt|pt|ds|date|day)_?(?:d|day|id|key|str)|\w+date"
)
_PARTS = {
    "%Y": r"(?:\w+_)?(?:year|yyyy|yr|y)",
    "%m": r"(?:\w+_)?(?:month|mm|mon|m)",
    "%d": r"(?:\w+_)?(?:day|dd|d)",
}
_WRITTEN_DATES = {dates.ISO: r"\d{4}-\d\d-\d\d", dates.COMPACT: r"(?:19|20)\d{6}"}
COMPARISON = r"\b(\w++)`?\s*+(?:[<>]?=|[<>]|between)\s*+"  # a column's name, up to the value that it meets
_COMPARED = re.compile(rf"{COMPARISON}['\"]?({dates.PATTERN.pattern})", re.I)


def infer(table: Table, used: Mapping[str, str] | None = None, usual: str = dates.ISO) -> dict[str, str]:
    """`used` holds the formats seen for its keys, and `usual` is the one to assume for a whole date."""
    keys = [column for column in table.columns if column.is_partition]
    seen = {key.name: used[key.name] for key in keys if used and key.name in used}
    for name, spelling in seen.items():
        if _is_whole(spelling):
            return {name: spelling}
    parts = {key.name: seen.get(key.name) or _part(key.name) for key in keys}
    parts = {name: spelling for name, spelling in parts.items() if re.search("%-?[Yymd]", spelling)}
    if _is_whole("".join(parts.values())):
        return parts
    for key in keys:
        if key.name not in seen and (key.type == "date" or _DATE_NAME.fullmatch(key.name)):
            return {key.name: _declared_format(key) or usual}
    return {}


def infer_all(tables: Mapping[str, Table], actions: Iterable[Action]) -> None:
    """Sets the `date_keys` not yet known. What is written into a key outweighs what it is compared with."""
    votes: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for action in actions:
        for target in action.targets:
            for key, value in target.partition.items():
                if value and (spelling := format_of(value) or written_format(value)):
                    votes[target.table][key][spelling] += 1000 if "${" in value else 10
        text = action.source.text
        for key, placeholder in _COMPARED.findall(text) if action.reads and "${date" in text else ():
            for name in action.reads:
                votes[name][key.lower()][dates.parse(placeholder).format] += 1
    used = {
        name: {
            c.name: votes[name][c.name].most_common(1)[0][0] for c in table.columns if _voted(c, votes[name])
        }
        for name, table in tables.items()
    }
    whole = Counter(spelling for keys in used.values() for spelling in keys.values() if _is_whole(spelling))
    for name, table in tables.items():
        usual = whole.most_common(1)[0][0] if whole else dates.ISO
        table.date_keys = table.date_keys or infer(table, used[name], usual)


def format_of(value: str) -> str:
    """The strftime format of a value made of open dates. Empty for any other."""
    if not dates.PATTERN.search(value) or dates.unknowns(value):
        return ""
    return dates.PATTERN.sub(lambda found: dates.parse(found[0]).format, value).replace("%F", dates.ISO)


def written_format(value: str) -> str:
    """The format of a date that is written out. The `9999` of open history is not a date."""
    formats = (spelling for spelling, shape in _WRITTEN_DATES.items() if re.fullmatch(shape, value))
    return "" if value.startswith("9999") else next(formats, "")


def _voted(column: Column, votes: Mapping[str, Counter[str]]) -> bool:
    return column.is_partition and column.name in votes


def _is_whole(spelling: str) -> bool:
    return "%F" in spelling or all(re.search(f"%-?{part}", spelling) for part in ("[Yy]", "m", "d"))


def _part(name: str) -> str:
    return next((spelling for spelling, shape in _PARTS.items() if re.fullmatch(shape, name)), "")


def _declared_format(key: Column) -> str:
    if key.type in ("int", "bigint") or "yyyymmdd" in key.comment.lower():
        return dates.COMPACT
    return dates.ISO if key.type == "date" or "yyyy-mm-dd" in key.comment.lower() else ""
