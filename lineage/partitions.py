"""Between a date and the partition that holds it. `date_keys` is as in `lineage.model.Table`."""

import datetime as dt
from collections.abc import Mapping, Sequence

from lineage.sql.literals import literal
from lineage.sql.names import quoted

FORMATS = ["%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%Y_%m_%d"]
OPEN_YEAR = 2099  # from here on, as in 2999-12-31 or 9999-12-31, a date only says "still open"
PARTS = {"%Y": ("year", "yyyy", "y"), "%m": ("month", "mm", "m"), "%d": ("day", "dd", "d")}


def values_for(date_keys: Mapping[str, str], date: dt.date) -> dict[str, str]:
    return {key: date.strftime(spelling) for key, spelling in date_keys.items()}


def spec(date_keys: Mapping[str, str], date: dt.date) -> str:
    """What goes inside `partition (...)`."""
    return ", ".join(_equalities(values_for(date_keys, date)))


def predicate(date_keys: Mapping[str, str], date: dt.date) -> str:
    """The condition that picks the date's rows."""
    return matching(values_for(date_keys, date))


def matching(values: Mapping[str, str]) -> str:
    return " and ".join(_equalities(values))


def date_of(date_keys: Mapping[str, str], values: Mapping[str, str]) -> dt.date | None:
    """The partition's date. Open-ended markers such as 9999-12-31, and Hive's NULL partition, have none."""
    try:
        text = " ".join(values[key] for key in date_keys)
        date = dt.datetime.strptime(text, " ".join(date_keys.values())).date()  # noqa: DTZ007
    except (KeyError, ValueError):
        return None
    # strptime is lenient: it reads 202411 as 1 January, and gives 1900 when no key spells the year.
    written = values_for(date_keys, date)
    exact = all(values[key].lstrip("0") == written[key].lstrip("0") for key in date_keys)
    return date if exact and 1900 < date.year < OPEN_YEAR else None


def find_date_keys(partitions: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """The keys that spell a date in these partitions, judged by their values; empty if none do."""
    keys = list(partitions[0]) if partitions else []
    candidates = [{key: spelling} for key in keys for spelling in FORMATS]
    parts = {key: spelling for spelling, names in PARTS.items() for key in keys if key in names}
    if sorted(parts.values()) == sorted(PARTS):
        candidates.append(parts)
    return next((found for found in candidates if any(date_of(found, each) for each in partitions)), {})


def _equalities(values: Mapping[str, str]) -> list[str]:
    return [f"{quoted(key)} = {literal(value)}" for key, value in values.items()]
