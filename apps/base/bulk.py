"""Reading and writing many rows in few queries."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TypeVar

from django.db import connection, models
from django.db.models.expressions import RawSQL

T = TypeVar("T")


def among(keys: Iterable[int]) -> RawSQL:
    """For `__in`, with any number of keys. As one value, they cost Django and the planner nothing each."""
    listed = ",".join(f"{key:d}" for key in keys)
    if connection.vendor == "sqlite":
        return RawSQL("select value from json_each(%s)", [f"[{listed}]"])
    return RawSQL("select unnest(%s::bigint[])", [f"{{{listed}}}"])


def batches(items: Iterable[T], size: int = 5000) -> Iterator[list[T]]:
    """By default, few enough to be the values of one query on SQLite."""
    listed = list(items)
    return (listed[start : start + size] for start in range(0, len(listed), size))


def save_all(rows: Sequence[models.Model], fields: Sequence[str]) -> None:
    """Insert the new rows, and write only `fields` of the others. Far quicker than `bulk_update`."""
    if rows:
        type(rows[0])._base_manager.bulk_create(
            rows, batch_size=1000, update_conflicts=True, unique_fields=["pk"], update_fields=fields
        )


def unreferenced(rows: models.QuerySet, ignoring: Collection[type[models.Model]]) -> models.QuerySet:
    """The rows that nothing points at, in whichever app, apart from the models to ignore."""
    for relation in rows.model._meta.get_fields(include_hidden=True):
        if not isinstance(relation, models.ManyToOneRel) or relation.related_model in ignoring:
            continue
        pointing = relation.field.model._base_manager.filter(**{relation.field.name: models.OuterRef("pk")})
        rows = rows.exclude(models.Exists(pointing))
    return rows
