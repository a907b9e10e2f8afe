"""Tells the catalog what only jobs and edges show: how tables are written, and which columns are copies."""

from collections import defaultdict
from collections.abc import Collection

from django.db.models import Count, F, Min, Q

from apps.base.bulk import among, batches, save_all
from apps.catalog.models import Column, Table
from apps.catalog.shaping import reshape
from apps.etl.graph import Direction, neighbours
from apps.etl.models import Edge, Job, Transfer
from lineage import shapes


def note_loading() -> None:
    commands = defaultdict(list)
    for table, command in Transfer.objects.values_list("target__name", "command"):
        commands[table].append(command)
    whole = {table for table, each in commands.items() if all(map(shapes.copies_whole, each))}
    specs = (job.spec for job in Job.objects.filter(active=True))
    loading = {write.table: shapes.loading_of(job, write, whole) for job in specs for write in job.writes}
    changed = defaultdict(list)
    for key, name, old in Table.objects.values_list("pk", "name", "loading"):
        if (new := loading.get(name, "")) != old:
            changed[new].append(key)
    for new, keys in changed.items():
        Table.objects.filter(pk__in=among(keys)).update(loading=new)
        reshape(Table.objects.filter(pk__in=among(keys)))


def note_copies(tables: Collection[int]) -> None:
    """For these tables and their readers, which lose an edge when a column goes."""
    readers = {far for _, far in neighbours(tables, Direction.DOWNSTREAM)}
    for batch in batches({*tables, *readers}):
        _note_copies(batch)


def _note_copies(tables: list[int]) -> None:
    """A column is a copy if every job hands on the same source. Its own earlier rows do not count."""
    copies = dict(
        Edge.objects.filter(target_table__in=tables, target_column__isnull=False, repository__isnull=False)
        .exclude(source_column=F("target_column"), copied=True)
        .values("target_column")
        .annotate(sources=Count("source_column", distinct=True), computed=Count("pk", filter=Q(copied=False)))
        .filter(sources=1, computed=0)
        .values_list("target_column", Min("source_column"))
    )
    fields = "pk", "table", "name", "position", "copy_of"
    stored = Column.with_retired.filter(table__in=tables).order_by()
    changed = [
        Column(pk=key, table_id=table, name=name, position=position, copy_of_id=copies.get(key))
        for key, table, name, position, old in stored.values_list(*fields)
        if old != copies.get(key)
    ]
    save_all(changed, ["copy_of"])
