"""The record of which tables changed, from which the sensitivity tags are brought up to date."""

from apps.base import bulk
from apps.catalog.models import ChangedTable


def outdate(*tables: str) -> None:
    """Call this with any change to columns, edges or decisions. Naming no table means all of them."""
    bulk.insert(ChangedTable, ["table"], ((name,) for name in tables or [""]))
