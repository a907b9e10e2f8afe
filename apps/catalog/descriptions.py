"""Inherited descriptions: a column that is a plain copy shows its source's. Nothing is stored."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from django.db.models import QuerySet

from apps.catalog.models import Column

MAX_HOPS = 50
_FIELDS = "pk", "copy_of", "table__name", "name", "type", "is_partition", "comment", "description"


class ColumnText(NamedTuple):
    """A column's name, type and description. The data dictionary has too many for a model instance each."""

    key: int
    copy_of: int | None
    table: str
    name: str
    type: str
    is_partition: bool
    comment: str
    description: str

    def __str__(self) -> str:
        return f"{self.table}.{self.name}"

    @property
    def meaning(self) -> str:
        return self.description or self.comment


def inherit(columns: QuerySet[Column]) -> list[tuple[ColumnText, ColumnText | None]]:
    """Each column, with the one whose description it inherits. It costs a query for each hop."""
    known = _fetch(columns)
    entries, last = list(known.values()), known
    for _hop in range(MAX_HOPS):
        wanted = {each.copy_of for each in last.values() if each.copy_of and each.copy_of not in known}
        last = _fetch(Column.objects.filter(pk__in=wanted).order_by())
        if not last:
            break
        known |= last
    return [(entry, _origin(entry, list(islice(_sources(entry, known), MAX_HOPS)))) for entry in entries]


def _fetch(columns: QuerySet[Column]) -> dict[int, ColumnText]:
    return {row[0]: ColumnText(*row) for row in columns.values_list(*_FIELDS)}


def _sources(entry: ColumnText, known: Mapping[int, ColumnText]) -> Iterator[ColumnText]:
    seen = {entry.key}
    while (key := entry.copy_of) and key in known and key not in seen:
        seen.add(key)
        yield (entry := known[key])


def _origin(entry: ColumnText, sources: list[ColumnText]) -> ColumnText | None:
    """The nearest source with a description or else, for a column with no comment, the nearest with one."""
    if entry.description:
        return None
    described = [each for each in sources if each.description]
    commented = [each for each in sources if each.comment and not entry.comment]
    return next(iter(described or commented), None)
