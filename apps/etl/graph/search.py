"""The search for a table or column to start a diagram from."""

from collections.abc import Sequence

from django.db.models import Count, Q
from django.db.models.functions import Length

from apps.catalog.models import Column, Layer, Table
from apps.catalog.search import says, with_column

MOST = 8


def find_tables(text: str) -> list[Table]:
    tables = Table.objects.filter(Q(name__icontains=text) | Q(comment__icontains=text), retired=False)
    return list(tables.select_related("layer", "owner").order_by(Length("name"), "name")[:MOST])


def find_columns(text: str) -> list[Column]:
    """Shortest name first. `order.fee` looks for `fee` in tables named like `order`."""
    table, _, name = text.lower().rpartition(".")
    retired = Table.objects.filter(retired=True)
    columns = Column.objects.filter(says(name), table__in=with_column(name)).exclude(table__in=retired)
    if table:
        exact = Table.objects.filter(name=table)
        columns = columns.filter(table__in=exact or Table.objects.filter(name__icontains=table))
    keys = list(columns.order_by(Length("name"), "pk").values_list("pk", flat=True)[:MOST])
    found = Column.objects.select_related("table__layer", "table__owner").in_bulk(keys)
    return [found[key] for key in keys]


def starting_points() -> list[tuple[Layer | None, Sequence[Table]]]:
    """The tables of each layer that the most jobs read."""
    current = Table.objects.filter(retired=False).only("name", "comment")
    tables = current.annotate(jobs=Count("readers")).order_by("-jobs", "name")
    layers = [*Layer.objects.all(), None]
    return [(layer, best) for layer in layers if (best := list(tables.filter(layer=layer)[:MOST]))]
