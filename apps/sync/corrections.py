"""What to change in a repository so that it agrees with the warehouse. Tierline runs none of it."""

from collections.abc import Iterable

from django.db.models import Min, Q

from apps.etl.models import Edge
from apps.sync import reviews
from apps.sync.models import SyncedTable
from lineage.sql.literals import literal
from lineage.sql.names import quoted

PLACES_SHOWN = 10


def column_list(row: SyncedTable) -> str:
    """The warehouse's columns and partition keys as DDL. A column keeps the catalog's comment."""
    comments = {each.name: each.comment for each in row.table.columns.all()}

    def declared(keys: bool) -> Iterable[str]:
        for each in row.column_specs:
            if each.is_partition == keys:
                comment = comments.get(each.name.lower()) or each.comment
                yield f"  {quoted(each.name)} {each.type}" + (
                    f" comment {literal(comment)}" if comment else ""
                )

    columns, keys = (",\n".join(declared(keys)) for keys in (False, True))
    return f"(\n{columns}\n)" + (f"\npartitioned by (\n{keys}\n)" if keys else "")


def places_of_use(row: SyncedTable) -> list[str]:
    """The file and line of the code that reads or loads what the warehouse lacks or has retyped."""
    reading, loading = Q(source_table=row.table), Q(target_table=row.table)
    if not row.missing:
        names = [each.column for each in reviews.recorded(row) if each.kind in ("dropped", "retyped")]
        reading &= Q(source_column__name__in=names)
        loading &= Q(target_column__name__in=names)
    edges = Edge.objects.filter(reading | loading).exclude(file="").values("job", "file")
    places = edges.annotate(first=Min("line")).order_by("file", "first").values_list("file", "first")
    return [f"{file}:{line}" for file, line in places[:PLACES_SHOWN]] + (
        ["…"] if places[PLACES_SHOWN:] else []
    )
