"""Which layer of the warehouse a table belongs to, going by its name."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import translate
from functools import lru_cache
from itertools import product

from lineage.sql.names import short_name


def _patterns(*words: str) -> tuple[str, ...]:
    shapes = ("{}_*", "*_{}", "{}.*", "{}_*.*", "*_{}.*")
    return tuple(shape.format(word) for word in words for shape in shapes)


# In the order data flows. A pattern with a dot is matched on `database.table`, any other on the table alone.
DEFAULT_LAYERS: dict[str, tuple[str, ...]] = {
    "ODS": _patterns("ods"),
    "DIM": _patterns("dim"),
    "DWD": _patterns("dwd"),
    "DWS": _patterns("dws", "dwm", "dwb"),
    "DWT": _patterns("dwt"),
    "ADS": _patterns("ads", "app", "rpt", "dm", "dwa"),
}
_TEMPORARY = _patterns("tmp", "temp")  # these are in no layer, unless a layer lists the same pattern
_EVERYDAY = {"app_*", "dm_*", "rpt_*"}  # ranked as low as suffixes: `ods.app_log` is no report


def layer_of(table: str, layers: Mapping[str, Iterable[str]] = DEFAULT_LAYERS) -> str | None:
    """The layer of `database.table`, or None. A table's prefix outranks its database, and that its suffix."""
    table = table.lower()
    bare = short_name(table)
    ranked = _surest_first(tuple((layer, tuple(patterns)) for layer, patterns in layers.items()))
    return next((layer for layer, dotted, glob in ranked if glob.match(table if dotted else bare)), None)


def possible_moves(
    before: Mapping[str, Iterable[str]], after: Mapping[str, Iterable[str]]
) -> set[tuple[str | None, str | None]]:
    """The (old, new) layers between which changing the patterns could move a table. It may give more."""
    old, new = (
        {pair: place for place, pair in enumerate(dict.fromkeys([*_ranked(layers.items()), (None, "*")]))}
        for layers in (before, after)
    )
    return {
        (loser[0], winner[0])
        for loser, winner in product(old, new)
        if old[loser] < old.get(winner, len(old))
        and new[winner] < new.get(loser, len(new))
        and loser[0] != winner[0]
        and _may_overlap(loser[1], winner[1])
    }


def _may_overlap(one: str, other: str) -> bool:
    """Two patterns match no name in common if they begin or end differently."""
    if ("." in one) != ("." in other):
        return True
    (start, end), (other_start, other_end) = (
        (parts[0], parts[-1]) for parts in (re.split(r"[*?\[\]]", each.lower()) for each in (one, other))
    )
    return (start.startswith(other_start) or other_start.startswith(start)) and (
        end.endswith(other_end) or other_end.endswith(end)
    )


@lru_cache(maxsize=8)
def _surest_first(
    layers: tuple[tuple[str, tuple[str, ...]], ...],
) -> list[tuple[str | None, bool, re.Pattern[str]]]:
    return [(layer, "." in each, re.compile(translate(each.lower()))) for layer, each in _ranked(layers)]


def _ranked(layers: Iterable[tuple[str, Iterable[str]]]) -> list[tuple[str | None, str]]:
    pairs = [(layer, pattern) for layer, patterns in [*layers, (None, _TEMPORARY)] for pattern in patterns]
    return sorted(pairs, key=lambda pair: _rank(pair[1]))


def _rank(pattern: str) -> tuple[int, int]:
    """A lower rank wins: a table's prefix, then its database, then its suffix; then the longer pattern."""
    table = short_name(pattern)
    kind = 1 if table == "*" else 2 if table.startswith("*") or pattern in _EVERYDAY else 0
    return kind, -len(pattern.replace("*", ""))
