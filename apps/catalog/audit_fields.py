"""Tables and layers as the audit log compares them, before and after an edit."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet

from apps.base.changes import Fields, Withheld, compare
from apps.catalog.models import Layer, Table
from lineage.messages import Message

OWNER, AREA, SHAPE = Message("Owner"), Message("Subject area"), Message("Shape")
NAME, DESCRIPTION, TAGS = Message("Name"), Message("Description"), Message("Tags")
LAYER = Message("Layer")


def curated_fields(tables: QuerySet[Table]) -> dict[str, Fields]:
    """The fields that stewards edit, for each table by its name."""
    by_table: dict[str, Any] = {}
    rows = tables.order_by("name", "tags__name").values_list(
        "name", "owner__username", "subject_area", "description", "shape", "shape_chosen", "tags__name"
    )
    for name, owner, area, description, shape, chosen, tag in rows:
        shape_label = Table.Shape(shape).label if chosen else Message("Derive it")
        fields: Fields = {OWNER: owner, AREA: area, DESCRIPTION: description, SHAPE: shape_label, TAGS: []}
        by_table.setdefault(name, fields)[TAGS].extend([tag] if tag else [])
    return by_table


def table_fields(name: str) -> Fields:
    """All that a table's forms can change. It is empty if there is no such table."""
    found = Table.objects.filter(name=name)
    if not (table := found.select_related("layer", "warehouse").first()):
        return {}
    by_name = Message("{layer}, by its name", layer=table.layer or Message("No layer"))
    fields = {
        **curated_fields(found)[name],
        LAYER: table.layer if table.layer_chosen else by_name,
        Message("Warehouse"): table.warehouse,
        Message("DDL"): Withheld(table.ddl),
    }
    for column in table.columns.all():
        declared = f"{column.name} {column.type}".strip()
        key = Message("{column}, a partition key", column=declared)
        fields[Message("Column {name}", name=column.name)] = key if column.is_partition else declared
        fields[Message("Description of {name}", name=column.name)] = column.description
    return fields


def layer_fields() -> dict[int, Fields]:
    return {
        layer.pk: {
            NAME: layer.name,
            Message("position"): layer.position,
            Message("Patterns"): layer.patterns,
            Message("days kept"): Message("For ever")
            if layer.retention_days is None
            else layer.retention_days,
        }
        for layer in Layer.objects.all()
    }


def compare_layers(before: dict[int, Fields], after: dict[int, Fields]) -> list[Message]:
    changes = [
        Message("Deleted the layer {name}", name=before[key][NAME]) for key in before if key not in after
    ]
    for key, fields in after.items():
        changes += [
            Message("{change} ({names})", change=change, names=fields[NAME])
            for change in compare(before.get(key, {}), fields)
        ]
    return changes


def layer_moves(moved: list[tuple[Table, Layer | None]]) -> list[Message]:
    """`moved` has each table with the layer that it left."""
    before = {table.name: {LAYER: old} for table, old in moved}
    return compare_many(before, {table.name: {LAYER: table.layer} for table, _old in moved})


def compare_many(before: Mapping[str, Fields], after: Mapping[str, Fields]) -> list[Message]:
    """Each different change once, with the tables that had it."""
    tables = defaultdict(list)
    for name, fields in after.items():
        for change in compare(before[name], fields):
            tables[change].append(name)
    return [
        Message("{change} ({names})", change=change, names=", ".join(names))
        for change, names in tables.items()
    ]
