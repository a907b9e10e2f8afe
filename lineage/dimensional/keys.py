"""Which of a fact table's columns name a dimension, going by names alone."""

import re

from lineage.sql.names import short_name

KEY = r"(^|_)(id|key|sk|code|no)$"  # also used as a regex in database queries
CALENDARS = {"date", "calendar", "day", "time"}

_PREFIXES = re.compile(r"^((dwd|dw|dim|dimension|d|t|base|pub)_)+")
_SUFFIXES = re.compile(r"(_(info|dim|his|hist|history|zip|zipper|chain|scd2?|full|df|d|view|v))+$")


def subject(table: str) -> str:
    """The entity that a dimension describes: `user` for `shop.dwd_dim_user_info_his`."""
    return _SUFFIXES.sub("", _PREFIXES.sub("", short_name(table)))


def keys_of(table: str, first_column: str) -> set[str]:
    """The names under which facts would hold this dimension's key."""
    about = subject(table)
    nouns = {about, about.removesuffix("s"), re.sub("ies$", "y", about)}
    names = {f"{noun}_{ending}" for noun in nouns for ending in ("id", "key", "sk", "code")}
    if "_" in first_column and re.search(KEY, first_column):
        names.add(first_column)
    return names | {"uid"} if "user" in nouns else names


def endings(column: str) -> list[str]:
    """The name's suffixes, longest first, so that `buyer_user_id` can match the key `user_id`."""
    words = column.split("_")
    return ["_".join(words[start:]) for start in range(len(words))]
