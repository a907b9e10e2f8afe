"""Records what used to be assumed: each table's warehouse, and the columns that each job expects."""

from collections import defaultdict

from django.db import migrations
from django.db.models import Count, Max, Min

from apps.base.bulk import among
from apps.etl.job_definitions import load
from apps.etl.jobs.column_order import relied_on
from lineage import model

OUTSIDE = ["source", "export"]


def record_warehouses(apps, schema_editor):
    """With several warehouses, a table that nothing has placed stays without one, for a steward to choose."""
    warehouses = list(apps.get_model("warehouses", "Warehouse").objects.values_list("pk", flat=True))
    repositories = apps.get_model("etl", "Repository").objects
    unplaced = apps.get_model("catalog", "Table").objects.filter(warehouse=None).exclude(kind__in=OUTSIDE)
    if len(warehouses) == 1:
        unplaced.update(warehouse=warehouses[0])
        repositories.filter(warehouse=None).update(warehouse=warehouses[0])
        return

    def place(pairs):
        """Pairs of a table and a warehouse. Of those for one table, the last counts."""
        tables = defaultdict(list)
        for table, warehouse in dict(pairs).items():
            tables[warehouse].append(table)
        for warehouse, keys in tables.items():
            unplaced.filter(pk__in=among(keys)).update(warehouse=warehouse)

    runs = apps.get_model("runs", "Run").objects

    def by_runs(link):
        latest = runs.filter(**{f"{link}__in": unplaced}).values(link, "plan__warehouse")
        return latest.annotate(last=Max("pk")).order_by("last").values_list(link, "plan__warehouse")

    place(by_runs("table"))
    place(by_runs("job__writes"))
    place(by_runs("job__reads"))
    synced = apps.get_model("governance", "Stored").objects.filter(missing=False)
    place(synced.values_list("table", "warehouse"))
    # The other tables of a repository are where all of its placed ones are.
    agreed = repositories.filter(warehouse=None).annotate(
        count=Count("tables__warehouse", distinct=True), found=Min("tables__warehouse")
    )
    for key, warehouse in list(agreed.filter(count=1).values_list("pk", "found")):
        repositories.filter(pk=key).update(warehouse=warehouse)
        unplaced.filter(repositories=key).update(warehouse=warehouse)


def record_columns(apps, schema_editor):
    """A job was checked against the definitions that the catalog has, where it has any."""
    orders = defaultdict(lambda: [[], []])
    columns = apps.get_model("catalog", "Column").objects.filter(retired=False).order_by("position")
    defined = columns.exclude(table__ddl="", table__registered=False)
    for table, name, is_partition in defined.values_list("table__name", "name", "is_partition"):
        orders[table][is_partition].append(name)
    jobs = apps.get_model("etl", "Job")
    starred = defaultdict(list)
    edges = apps.get_model("etl", "Edge").objects.filter(expression__contains="*")
    for job, source, target, expression in edges.values_list(
        "job", "source_table__name", "target_table__name", "expression"
    ):
        starred[job].append(model.Edge(source, "", target, "", "direct", "", 0, expression))
    for key, definition in list(jobs.objects.values_list("pk", "definition").exclude(definition={})):
        tables = relied_on(load(definition), starred[key])
        order = {table: orders[table] for table in tables if table in orders}
        jobs.objects.filter(pk=key).update(column_order=order)


class Migration(migrations.Migration):
    dependencies = [
        ("etl", "0002_job_checks_and_moves"),
        ("governance", "0001_initial"),
        ("runs", "0001_initial"),
    ]

    operations = [
        migrations.RunPython(record_warehouses, migrations.RunPython.noop),
        migrations.RunPython(record_columns, migrations.RunPython.noop),
    ]
