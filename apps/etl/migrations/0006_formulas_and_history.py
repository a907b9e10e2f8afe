"""Traces the stored jobs and views again, for their edges' formulas. An edge that is not found gets none."""

import json
import shlex
from collections import defaultdict
from contextlib import suppress
from functools import cache

from django.db import migrations, models

from apps.base import bulk
from apps.etl.imports.code import Code
from lineage import model
from lineage.repository import read_files
from lineage.commands.copies import CopiedField
from lineage.commands.sqoop import read_command
from lineage.commands.transfers import edge_digest


def record_formulas(apps, schema_editor):
    Edge, Table = apps.get_model("etl", "Edge"), apps.get_model("catalog", "Table")
    ends = "source_table__name", "source_column__name", "target_table__name", "target_column__name"
    stored = defaultdict(dict)  # by job, or else by the target's name
    for key, job, *names in Edge.objects.exclude(repository=None).exclude(target_column=None).values_list("pk", "job", *ends):
        stored[job or names[2]][key] = tuple(names)
    known = {name: model.Table(name, kind) for name, kind in Table.objects.values_list("name", "kind")}
    columns = apps.get_model("catalog", "Column").objects.filter(retired=False).order_by("position")
    for table, *column in columns.values_list("table__name", "name", "type", "comment", "is_partition"):
        known[table].columns.append(model.Column(*column))

    def trace(owner, statements, database):
        code = Code.typed("job.sql", "\n;\n".join(statements), database, {})
        found = defaultdict(list)
        for edge in read_files(code.files, database, code.variables, known=known).edges:
            found[edge.source_table, edge.source_column, edge.target_table, edge.target_column].append(edge)
        for key, names in stored[owner].items():
            if edges := found[names]:
                digests = sorted({digest for edge in edges for digest in edge.digest.split()})
                yield " ".join(digests), json.dumps(sorted({path for edge in edges for path in edge.paths})), key

    changed = []
    for key, job in apps.get_model("etl", "Job").objects.values_list("pk", "definition").iterator():
        if key in stored and job:
            client = ["-- spark-sql"] if job["client"] == "spark-sql" else []
            changed += trace(key, [*(each["sql"] for each in job["statements"]), *client], job["database"])
    for name, ddl in Table.objects.filter(kind="view").values_list("name", "ddl"):
        if name in stored:
            changed += trace(name, [ddl], name.partition(".")[0])
    bulk.update(Edge, ["digest", "paths"], changed)


def record_queries(apps, schema_editor):
    """Sqoop's are in the stored commands. DataX's are in files, which were not stored.

    No code has the digest "unknown", so a decision behind such an edge lapses at the next import.
    """
    edges = apps.get_model("etl", "Edge").objects.filter(job=None).exclude(target_column=None).exclude(repository=None)
    commands = defaultdict(list)
    imports = apps.get_model("etl", "Transfer").objects.filter(source__kind="source")
    for source, target, command in imports.values_list("source__name", "target__name", "command"):
        commands[source, target].append(command)
    changed = []
    ends = "source_table__name", "source_column__name", "target_table__name"
    for key, table, column, target in edges.filter(source_table__kind="source").values_list("pk", *ends):
        found = {each for command in commands[table, target] for each in fingerprints(command, table, column)}
        changed.append((edge_digest(found), key))
    bulk.update(edges.model, ["digest"], changed)


def fingerprints(command, table, column):
    remote = sqoop_remote(command)
    if not remote or table not in remote.tables:
        return ["unknown"]
    fields = [CopiedField()] if remote.fields is None else [each for each in remote.fields if (table, column) in each.origins]
    return map(remote.fingerprint, fields)


@cache
def sqoop_remote(command):
    with suppress(ValueError):
        if "sqoop" in command.partition(" ")[0] and "--options-file" not in command:
            return next((copy.remote for copy in read_command(shlex.split(command))), None)
    return None


class Migration(migrations.Migration):

    dependencies = [
        ('etl', '0005_transfer_filters'),
    ]

    operations = [
        migrations.CreateModel(
            name='FormerColumn',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('table', models.CharField(max_length=400)),
                ('name', models.CharField(max_length=400)),
                ('suggested', models.CharField(max_length=10)),
            ],
        ),
        migrations.CreateModel(
            name='FormerEdge',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('source_table', models.CharField(db_index=True, max_length=400)),
                ('source_column', models.CharField(blank=True, max_length=400)),
                ('target_table', models.CharField(db_index=True, max_length=400)),
                ('target_column', models.CharField(max_length=400)),
                ('digest', models.TextField(blank=True)),
                ('paths', models.TextField(default='[]')),
                ('copied', models.BooleanField(default=False)),
                ('expression', models.TextField(blank=True)),
            ],
        ),
        migrations.AddField(
            model_name='edge',
            name='digest',
            field=models.TextField(blank=True, default=''),
        ),
        migrations.AddField(
            model_name='edge',
            name='paths',
            field=models.TextField(blank=True, default='[]'),
        ),
        migrations.RunPython(record_formulas, migrations.RunPython.noop),
        migrations.RunPython(record_queries, migrations.RunPython.noop),
    ]
