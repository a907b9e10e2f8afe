"""Keeps each table's derived shape in step with its name, layer, columns and job."""

from collections import defaultdict

from django.db.models import QuerySet

from apps.base.bulk import among
from apps.catalog.models import Column, Table
from lineage import shapes


def reshape(tables: QuerySet[Table]) -> None:
    """A shape that a steward chose stays."""
    derived = tables.filter(shape_chosen=False).exclude(kind__in=Table.OUTSIDE).order_by()
    columns = defaultdict(list)
    for key, name in (
        Column.objects.filter(table__in=derived).order_by("table", "position").values_list("table", "name")
    ):
        columns[key].append(name)
    changed = defaultdict(list)
    for table in derived.select_related("layer").defer("ddl"):
        layer = table.layer.name if table.layer else ""
        found = shapes.shape_of(table.name, layer, table.comment, columns[table.pk], table.loading)
        if found != (table.shape, table.shape_reason):
            changed[found].append(table.pk)
    for (shape, reason), keys in changed.items():
        Table.objects.filter(pk__in=among(keys), shape_chosen=False).update(shape=shape, shape_reason=reason)
