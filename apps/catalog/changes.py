"""The record of which tables changed, from which the sensitivity tags are brought up to date."""

from apps.base import rows
from apps.catalog.models import Change


def outdate(*tables: str) -> None:
    """Call this with any change to columns, edges or decisions. With no table named, it may be anywhere."""
    rows.insert(Change, ["table"], ((name,) for name in tables or [""]))
