"""Tables' definitions in the catalog, and the layers and shapes that are derived from them."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence

from django.db.models import QuerySet

from apps.base import bulk
from apps.base.bulk import among
from apps.catalog.changes import outdate
from apps.catalog.grants import TableMove, wider
from apps.catalog.models import Column, Layer, Table
from apps.catalog.placement import only_warehouse
from apps.catalog.search import update_index
from lineage import model
from lineage.dimensional import layers, shapes
from lineage.sensitivity.suggestions import suggest

DEFINITION = ["kind", "comment", "location", "date_keys", "ddl", "file", "line", "storage_changes"]
COLUMN = ["position", "type", "comment", "is_partition", "retired"]


def all_layers() -> dict[str, Layer]:
    """The layers by name. The default ones are created on first use."""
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
    """Give each table the layer that its name matches, unless a steward chose one. Nothing is saved."""
    known, patterns = all_layers(), layer_patterns()
    for table in tables:
        if table.outside:
            table.layer = None
        elif not table.layer_chosen:
            table.layer = known.get(layers.layer_of(table.name, patterns) or "")


def specs_of(tables: QuerySet[Table]) -> dict[str, model.Table]:
    """Each table's `spec` by its name, without the cost of a model instance for every column."""
    columns = defaultdict(list)
    stored = Column.objects.filter(table__in=tables)
    for row in stored.values_list("table", "name", "type", "comment", "is_partition"):
        columns[row[0]].append(model.Column(*row[1:]))
    found = tables.values("pk", "name", *DEFINITION)
    return {row["name"]: model.Table(columns=columns[row.pop("pk")], **row) for row in found}


def define(definitions: Sequence[tuple[Table, model.Table]], by_admin: bool = False) -> None:
    """Save each table, new or not, with the definition beside it.

    If a table's name puts it in a layer with more grants, it gets `awaits_admin`, unless `by_admin` is set.
    """
    tables, only = [table for table, _ in definitions], only_warehouse()
    for table, spec in definitions:
        for field in DEFINITION:
            setattr(table, field, getattr(spec, field))
        table.retired = False
        if table.outside:
            table.warehouse = None
        elif not table.warehouse_id:
            table.warehouse = only
    before = [table.layer_id for table in tables]
    sort_into_layers(tables)
    if not by_admin:
        moves = [
            TableMove(table, old) for table, old in zip(tables, before, strict=True) if table.layer_id != old
        ]
        for move in wider(moves):
            move.table.awaits_admin = True
    fields = [*DEFINITION, "registered", "retired", "layer", "awaits_admin", "warehouse"]
    bulk.save_by_name(Table.objects.all(), tables, fields)
    columns = {table.pk: spec.columns for table, spec in definitions}
    stores_rows = {table.pk for table in tables if table.defined and table.kind == Table.Kind.TABLE}
    _set_columns(columns, stores_rows)
    update_index(columns)
    reshape(Table.objects.filter(pk__in=among(columns)))
    outdate(*(table.name for table in tables))


def _set_columns(wanted: Mapping[int, Sequence[model.Column]], stores_rows: Container[int]) -> None:
    specs = {
        (table, spec.name): (position, spec.type, spec.comment, spec.is_partition, False)
        for table, columns in wanted.items()
        for position, spec in enumerate({spec.name: spec for spec in columns}.values())
    }
    changed, suggested, vacated = [], [], {}
    stored = Column.with_retired.filter(table__in=among(wanted)).order_by()
    for row in stored.values_list("pk", "table", "name", "table__name", *COLUMN):
        old = row[4:]
        if (new := specs.pop(row[1:3], None) or (*old[:-1], True)) != old:  # a dropped column is retired
            changed.append((*new, row[0]))
            if new[-1] and row[1] in stores_rows:
                vacated[row[1], old[0]] = row[2]
            # The data has not changed, so keep the sensitivity that the old comment or type suggested.
            if kind := suggest(row[3], model.Column(row[2], *old[1:3])):
                suggested.append((kind.value, row[0]))
    bulk.update(Column, ["suggested"], suggested)
    bulk.update(Column, COLUMN, changed)
    added = ((*place, *values, vacated.get((place[0], values[0]), "")) for place, values in specs.items())
    bulk.insert(Column, ["table", "name", *COLUMN, "renamed_from"], added)


def reshape(tables: QuerySet[Table]) -> None:
    """Derive each table's shape from its name, layer, columns and job, unless a steward chose one."""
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
