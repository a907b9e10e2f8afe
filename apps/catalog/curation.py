"""What stewards say about tables: owner, subject area, description, tags and shape."""

from collections.abc import Collection
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from apps.accounts.models import User
from apps.base.bulk import among
from apps.catalog.definitions import reshape
from apps.catalog.models import Table, Tag
from apps.catalog.search import update_index


@transaction.atomic
def curate(
    tables: QuerySet[Table], add_tags: Collection[str] = (), remove_tags: Collection[str] = (), **fields: Any
) -> None:
    """`fields` are any of owner, subject_area, description, tags and shape. An empty shape is derived."""
    if "tags" in fields:
        add_tags = fields.pop("tags")
        remove_tags = {*Tag.objects.filter(table__in=tables).values_list("name", flat=True)} - {*add_tags}
    if "shape" in fields:
        shape = fields.pop("shape")
        fields |= {"shape_chosen": bool(shape), "shape": shape or Table.Shape.OTHER, "shape_reason": None}
    keys = list(tables.values_list("pk", flat=True))  # the first change may alter what `tables` matches
    tables = Table.objects.filter(pk__in=among(keys))
    tables.update(**fields)
    Tag.objects.filter(table__in=tables, name__in=remove_tags).delete()
    tags = [Tag(table_id=key, name=name) for key in keys for name in add_tags]
    Tag.objects.bulk_create(tags, batch_size=1000, ignore_conflicts=True)
    if "shape" in fields:
        reshape(tables)
    if add_tags or remove_tags or fields.keys() & {"description", "subject_area"}:
        update_index(keys)


def owners() -> QuerySet[User]:
    return User.objects.filter(pk__in=Table.objects.values("owner")).order_by("username")


def subject_areas() -> list[str]:
    named = Table.objects.exclude(subject_area="").order_by("subject_area")
    return list(named.values_list("subject_area", flat=True).distinct())
