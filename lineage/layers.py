"""Which layer of the warehouse a table belongs to, going by its name."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import translate
from functools import lru_cache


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
_TEMPORARY = _patterns("tmp", "temp")  # these are in no layer, unless a layer asks for them
_EVERYDAY = {"app_*", "dm_*", "rpt_*"}  # `ods.app_log` is no report, so these say as little as a suffix


def layer_of(table: str, layers: Mapping[str, Iterable[str]] = DEFAULT_LAYERS) -> str | None:
    """The layer of `database.table`, or None. A table's prefix outranks its database, and that its suffix."""
    table = table.lower()
    bare = table.rpartition(".")[2]
    ranked = _surest_first(tuple((layer, tuple(patterns)) for layer, patterns in layers.items()))
    return next((layer for layer, dotted, glob in ranked if glob.match(table if dotted else bare)), None)


@lru_cache(maxsize=8)
def _surest_first(
    layers: tuple[tuple[str, tuple[str, ...]], ...],
) -> list[tuple[str | None, bool, re.Pattern[str]]]:
    pairs = [(layer, pattern) for layer, patterns in [*layers, (None, _TEMPORARY)] for pattern in patterns]
    pairs.sort(key=lambda pair: _rank(pair[1]))
    return [(layer, "." in pattern, re.compile(translate(pattern.lower()))) for layer, pattern in pairs]


def _rank(pattern: str) -> tuple[int, int]:
    """Lower is surer. Of two patterns of one kind, the longer says more."""
    table = pattern.rpartition(".")[2]
    kind = 1 if table == "*" else 2 if table.startswith("*") or pattern in _EVERYDAY else 0
    return kind, -len(pattern.replace("*", ""))
