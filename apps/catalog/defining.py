"""Writes tables' definitions into the catalog, around what people have said about them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from apps.base.bulk import batches, save_all
from apps.catalog.models import Column, Layer, Table
from apps.catalog.search import note_words
from apps.catalog.sensitivity.marks import outdate
from apps.catalog.shaping import reshape
from lineage import layers, model

DEFINITION = ["kind", "comment", "location", "date_keys", "ddl", "file", "line"]
TABLES_A_QUERY = 500


def all_layers() -> dict[str, Layer]:
    """By name. The usual ones are made when first needed."""
    if not Layer.objects.exists():
        usual = [
            Layer(name=name, position=position, patterns=" ".join(patterns))
            for position, (name, patterns) in enumerate(layers.DEFAULT_LAYERS.items(), start=1)
        ]
        Layer.objects.bulk_create(usual, ignore_conflicts=True)
    return {layer.name: layer for layer in Layer.objects.all()}


def lock_catalog() -> None:
    """Until this transaction ends, others that take this lock wait."""
    all_layers()
    list(Layer.objects.select_for_update(no_key=True).order_by("pk"))


def layer_patterns() -> dict[str, list[str]]:
    return {name: layer.patterns.split() for name, layer in all_layers().items()}


def sort_into_layers(tables: Sequence[Table]) -> None:
    """Give each the layer that its name says, unless a steward chose one. Nothing is saved."""
    known, patterns = all_layers(), layer_patterns()
    for table in tables:
        if table.outside:
            table.layer = None
        elif not table.layer_chosen:
            table.layer = known.get(layers.layer_of(table.name, patterns) or "")


def define(definitions: Sequence[tuple[Table, model.Table]]) -> None:
    """Save each table, new or not, with the definition beside it."""
    tables = [table for table, _ in definitions]
    for table, spec in definitions:
        for field in DEFINITION:
            setattr(table, field, getattr(spec, field))
        table.retired = False
        if table.outside:
            table.warehouse = None
    sort_into_layers(tables)
    save_all(tables, [*DEFINITION, "registered", "retired", "layer", "warehouse"])
    for batch in batches(definitions, TABLES_A_QUERY):
        columns = {table.pk: spec.columns for table, spec in batch}
        _set_columns(columns)
        note_words(columns)
        reshape(Table.objects.filter(pk__in=columns))
    outdate(*(table.name for table in tables))


def _set_columns(wanted: Mapping[int, Sequence[model.Column]]) -> None:
    stored: dict[int, dict[str, Column]] = defaultdict(dict)
    for column in Column.with_retired.filter(table__in=wanted):
        stored[column.table_id][column.name] = column
    changed = [row for pk, specs in wanted.items() for row in _changed_columns(pk, stored[pk], specs)]
    save_all(changed, ["position", "type", "comment", "is_partition", "retired"])


def _changed_columns(table: int, stored: dict[str, Column], specs: Sequence[model.Column]) -> list[Column]:
    changed = []
    for position, spec in enumerate({spec.name: spec for spec in specs}.values()):
        old = stored.pop(spec.name, None)
        if not old or old.retired or (old.position, old.spec) != (position, spec):
            changed.append(
                Column(
                    pk=old.pk if old else None,
                    table_id=table,
                    position=position,
                    name=spec.name,
                    type=spec.type,
                    comment=spec.comment,
                    is_partition=spec.is_partition,
                )
            )
    for gone in stored.values():
        if not gone.retired:
            gone.retired = True
            changed.append(gone)
    return changed
