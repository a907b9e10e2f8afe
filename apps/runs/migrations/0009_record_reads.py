"""Works out what stored attempts, notes and evidence may quote, where that can be proved."""

import re
from collections import defaultdict

from django.db import migrations, models
from django.db.models import Max

import apps.base.fields
from lineage.messages import UNKNOWN, Message, Quote
from quality import masking

QUOTING = {
    "The warehouse said: {reason}",
    "Tierline met an unexpected error: {reason}",
    "It failed while executing, and waits for retry {number} of {most}. {reason}",
}
COMPILE_ERROR = r"Error while compiling statement: FAILED: (?:Semantic|Parse)Exception(?!.*while processing)"
LOG_LENGTH = 200_000  # a log this long has lost its first statements


class Inputs:
    """A job's present tables are those of a run only if its SQL has not changed since."""

    def __init__(self, apps):
        jobs = apps.get_model("etl", "Job").objects.filter(retired=False)
        self.changed = dict(jobs.order_by().annotate(at=Max("versions__saved_at")).values_list("pk", "at"))
        self.tables = defaultdict(set)
        for link in ("reads__name", "writes__name"):
            for job, name in jobs.values_list("pk", link):
                self.tables[job].update(filter(None, [name]))
        views = apps.get_model("catalog", "Table").objects.filter(kind="view")
        self.views = set(views.values_list("name", flat=True))

    def of(self, job, table, at, log=""):
        # Tierline's own statements, such as the rules' scans, name their tables in this way.
        named = {".".join(each) for each in re.findall(r"(?:from|join) `(\w+)`\.`(\w+)`", log)}
        names = {table, *self.tables[job], *(each for each in named if not each.startswith("tierline_"))}
        changed = job and not (at and self.changed.get(job) and self.changed[job] <= at)
        if changed or len(log) >= LOG_LENGTH or names & self.views:
            return UNKNOWN
        return tuple((name, "") for name in sorted(names))


def record_reads(apps, schema_editor):
    inputs, attempts = Inputs(apps), apps.get_model("runs", "Attempt").objects
    alike = defaultdict(list)
    rows = attempts.values_list("pk", "run__job", "run__table__name", "started_at", "log")
    for key, job, table, at, log in rows.iterator(200):
        outline = "".join(re.findall(rf"(?m)^\d\d:\d\d:\d\d {COMPILE_ERROR}.*\n", log))
        alike[inputs.of(job, table, at, log), outline].append(key)
    for (reads, outline), keys in alike.items():
        for start in range(0, len(keys), 500):
            attempts.filter(pk__in=keys[start : start + 500]).update(reads=reads, outline=outline)

    runs = apps.get_model("runs", "Run").objects
    for run in runs.filter(note__contains="{reason}").select_related("table"):
        values = dict(run.note.values)
        if run.note.template in QUOTING and not re.match(COMPILE_ERROR, values["reason"]):
            values["reason"] = Quote(values["reason"], inputs.of(run.job_id, run.table.name, run.started_at))
            runs.filter(pk=run.pk).update(note=Message(run.note.template, **values))

    incidents = apps.get_model("alerts", "Incident").objects
    for each in incidents.filter(kind="run", outage=None).exclude(cause__startswith="orphan:"):
        own = runs.filter(table=each.table_id, date=each.date).values_list("job", "table__name")
        reads = {pair for job, table in own for pair in inputs.of(job, table, each.seen_at)}
        if re.match(f"The warehouse said: {COMPILE_ERROR}", each.evidence):
            incidents.filter(pk=each.pk).update(reads=[])
        elif reads:
            incidents.filter(pk=each.pk).update(reads=sorted(reads))


def quote_rule_names(apps, schema_editor):
    """In stored sentences, a name that repeats its rule's values is from now on hidden with them."""
    stored = [("alerts", "Incident", "title"), ("runs", "Run", "note"), ("accounts", "AuditEntry", "what")]
    columns, quotes = apps.get_model("catalog", "Column")._base_manager, {}
    for rule in apps.get_model("checks", "Rule").objects.select_related("table"):
        if (masked := masking.masked_name(rule.name, rule.written)) != rule.name:
            table = rule.table.name
            named = masking.columns_named(rule.written, table, rule.reads.values_list("name", flat=True))
            found = columns.filter(table__name__in={ref.table for ref in named})
            sources = masking.sources(named, found.values_list("table__name", "name"), table)
            quotes[table, rule.name] = Quote(rule.name, sources, masked)
    for app, model, field in stored if quotes else ():
        rows = apps.get_model(app, model).objects
        for key, message in rows.filter(**{f"{field}__contains": "“{"}).values_list("pk", field):
            values = dict(message.values)
            place = "rule" if "rule" in values else "name"
            if quote := quotes.get((values.get("table"), values.get(place))):
                rows.filter(pk=key).update(**{field: Message(message.template, **values | {place: quote})})


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0008_lacked_inputs"),
        ("accounts", "0001_initial"),
        ("alerts", "0004_record_reads"),
        ("checks", "0003_record_reads"),
        ("etl", "0005_transfer_filters"),
    ]

    operations = [
        migrations.AddField("attempt", "outline", models.TextField(blank=True, default="")),
        migrations.AddField("attempt", "reads", models.JSONField(default=apps.base.fields.unknown_reads)),
        migrations.RunPython(record_reads, migrations.RunPython.noop),
        migrations.RunPython(quote_rule_names, migrations.RunPython.noop),
    ]
