"""Brings the sentences that 0.1.0 stored to today's wording.

A stored `Message` is translated by its English template, so an outdated one would show only in English.
"""

import json

from django.db import connection, migrations
from django.db.models import JSONField, Q, TextField
from django.db.models.functions import Cast

from apps.base.fields import MessageField
from lineage.messages import Message

# From each old template to the new one, which has the same fields.
REWORDED = {
    "Bash cannot read the script at {file}:{line}.": (
        "Bash cannot read the script at {file}:{line}. Correct the error that bash -n shows in it."
    ),
    "The script renames {table}, which a rerun cannot undo.": (
        "The script renames {table}, which a rerun cannot undo. "
        "Drop the old table after the rename, or load it with INSERT OVERWRITE."
    ),
    "The script empties {table}, so a rerun would have nothing to read.": (
        "The script empties {table}, so a rerun would have nothing to read. "
        "Keep its rows, in a partition for each date."
    ),
    "The name of {table} changes with the date.": (
        "The name of {table} changes with the date. "
        "Use one table, with a partition for each date."
    ),
    "Other scripts load other partitions of {table} for the same date.": (
        "Other scripts load other partitions of {table} for the same date. "
        "Load them all in one script."
    ),
    "A plan is about to use {table}, so its date cannot change.": (
        "A plan is about to use {table}, so its date cannot change. Cancel that plan first."
    ),
    "An address is hive://user@host:port/database, the same with spark-sql://, or embedded://": (
        "An address is hive://user@host:port/database, the same with spark-sql://, a jdbc:hive2:// address,"
        " or embedded://"
    ),
    "Changed the ready-by time or deadline of {table}": "Changed the SLA or deadline of {table}",
    "It comes from outside, and its rules have not run.": (
        "It is an external input, and its rules have not run."
    ),
    "It follows from another incident.": "It is caused by another incident.",
    "It follows from incident {number}": "It is caused by incident {number}",
    "It still fails, and no longer follows from another incident": (
        "It still fails, and is no longer caused by another incident"
    ),
    "Let the job {name} run without its outside steps": (
        "Let the job {name} run without its script's commands"
    ),
    "The options are {names}, each at most once.": (
        "The options are {names}, and settings such as tez.queue.name, each at most once."
    ),
    "The script of {job} changes the files of {tables} in a step that Tierline does not run. A steward must"
    " accept that on the job's page, {address}": (
        "The script of {job} changes the files of {tables} in a command that Tierline does not run. A "
        "steward must accept that on the job's page, {address}"
    ),
    "{table} builds on rows that Tierline did not load. Say which date it stands at.": (
        "{table} builds on rows that Tierline did not load. Say which date it is loaded through."
    ),
    "{table} has no dates of its own, and stands at {date}.": (
        "{table} has no dates of its own, and is loaded through {date}."
    ),
    "{table} is left rewound to {date}, and should stand at {latest}": (
        "{table} is left rewound to {date}, and should be loaded through {latest}"
    ),
    "{table} was not ready in time for {date}": "{table} missed its SLA for {date}",
    "{table}.{column} is sensitive. To write or sample a rule that uses it, ask an admin for the right.": (
        "{table}.{column} is sensitive. To write or sample a rule that uses it, ask an admin for the "
        "permission."
    ),
    "The job changed after this plan was made. Make a new plan.": (
        "The job changed after this plan was made. To plan it afresh, open the plan, cancel it if it has "
        "not stopped, and press “Resume…”."
    ),
    "The blocking rule “{rule}” has not passed on {table} for {date}.": (
        "The blocking rule “{rule}” has not passed on {table} for {date}. On its incident's page, rerun "
        "the table or let the load through."
    ),
    "It was stopped at the warehouse's time-out of {minutes} min.": (
        "It was stopped at the warehouse's time-out of {minutes} min. If it needs longer, a steward can "
        "give it its own time-out on the job's page."
    ),
    "It was interrupted {count} times.": (
        "It was interrupted {count} times. See in the worker's log why the worker keeps stopping, such as "
        "for lack of memory."
    ),
    "A load that moves files into {table} was interrupted, so the table may hold the only copy. Check the "
    "files, then rerun that table.": (
        "A load was interrupted while it moved files into {table}. Copy any that it moved back to the "
        "folder that the job loads from, so that all of the date's files are there. Then rerun that "
        "table."
    ),
    "It was interrupted while moving files, so the table may hold the only copy. Check the files, then "
    "rerun the table.": (
        "It was interrupted while it moved files into the table. Copy any that it moved back to the "
        "folder that the job loads from, so that all of the date's files are there. Then press “Rerun…”."
    ),
    "{table} builds on its earlier state, and none is kept from before its takeover on {date}.": (
        "{table} builds on its own earlier rows, and Tierline has no copy of it from before its "
        "takeover on {date}, so it can rebuild only later dates. To repair the others, run the "
        "safe part first. Then make its job external under “Moving over”, rebuild the table with "
        "your own scripts, and take it over again."
    ),
    "{job} does not run before its first date, {date}.": (
        "{job} does not run before its first date, {date}. Start from that date, or have a steward press "
        "“Correct the date” on its table's page."
    ),
    "{job} reads {table} for {date}, and that partition is gone.": (
        "{job} reads {table} for {date}, and that partition is gone. Put it back in the warehouse, or "
        "choose dates that do not read it."
    ),
    "{job} and {other} both write {table}. Make only one of them active.": (
        "{job} and {other} both write {table}. Press “Make this the active job” on the page of the one "
        "that should run."
    ),
    "These jobs read each other's tables for the same date, so none can go first: {jobs}.": (
        "These jobs read each other's tables for the same date, so none can go first: {jobs}. Have one of "
        "them read the day before, and import it again."
    ),
    "An earlier plan left it unfinished.": (
        "An earlier plan was to build this date, and has not. This plan takes that over."
    ),
    "The warehouse {name} has no address for {client}, which {job} needs.": (
        "The warehouse {name} has no address for {client}, which {job} needs. An admin can add one on the "
        "Warehouses page."
    ),
    "One plan takes at most {count} dates.": (
        "One plan takes at most {count} dates. Split the range."
    ),
    "This SQL takes its date from the wall clock. Today is read as the date plus {days}.": (
        "This SQL takes its date from the wall clock, and nothing says when it runs. Tierline assumes "
        "that it runs on T+{days}, where T is the date being loaded. If it does not, add its crontab "
        "line, or pass the date as an argument."
    ),
    "{layer} holds raw copies or reports.": (
        "Tables in {layer} are not modelled as facts or dimensions."
    ),
}

# No sentence of today has the same fields. These stay as stored, and this list keeps them in the catalogues.
RETIRED = [
    Message("It loads by the hour, and runs are for whole dates."),
    Message(
        "A load was interrupted while it moved files into {table}. Copy any that it moved back to "
        "the folder that the job loads from, so that all of the date's files are there. Then "
        "rerun that table."
    ),
    Message(
        "An interrupted load left rows in {table} for {date}, and they may be the only copy. Move those "
        "files back with the others, then rerun the table."
    ),
    Message("Changed {fields} of {count} tables: {names}"),
    Message("Changed {table}: {fields}"),
    Message("Imported rules from {files}: {count}"),
    Message("Imported rules: {count}"),
    Message(
        "It was interrupted while it moved files into the table. Copy any that it moved back to "
        "the folder that the job loads from, so that all of the date's files are there. Then "
        "press “Rerun…”."
    ),
    Message("Saved the schedule of {name}, which is off"),
    Message("Saved the schedule of {name}, which is on"),
    Message("Set the checkpoints kept of {table} to {kept}"),
    Message("{path} is in UTF-16. Save it as UTF-8."),
]

# Besides every MessageField, these fields hold JSON that has messages in it.
DOCUMENTS = {
    ("checks.BackgroundQuery", "answer"),
    ("etl.Job", "definition"),
    ("etl.Import", "reading"),
    ("etl.Import", "preview"),
}
BATCH = 500


def reworded(value):
    """JSON holds a message as [template, {field: value}], or as {"template": …, "values": …}."""
    match value:
        case [str(template), dict(values)]:
            return [REWORDED.get(template, template), reworded(values)]
        case {"template": str(template), "values": values}:
            return {"template": REWORDED.get(template, template), "values": reworded(values)}
        case dict():
            return {key: reworded(each) for key, each in value.items()}
        case list():
            return [reworded(each) for each in value]
    return value


def reword_field(model, field):
    """One scan finds the rows that have an old template. Only those are read and written."""
    rows = model._base_manager.order_by().annotate(as_text=Cast(field.name, TextField()))
    spellings = {json.dumps(old, ensure_ascii=escaped) for old in REWORDED for escaped in (True, False)}
    outdated = Q(*(("as_text__contains", each) for each in spellings), _connector=Q.OR)
    keys = list(rows.filter(outdated).values_list("pk", flat=True))

    names = (model._meta.db_table, field.column, model._meta.pk.column)
    table, column, key = map(connection.ops.quote_name, names)
    escaped = isinstance(field, JSONField)  # as each field writes it; searches look for Chinese in the others
    with connection.cursor() as cursor:
        for start in range(0, len(keys), BATCH):
            batch = rows.filter(pk__in=keys[start : start + BATCH]).values_list("pk", "as_text")
            texts = [(json.dumps(reworded(json.loads(text)), ensure_ascii=escaped), pk) for pk, text in batch]
            cursor.executemany(f"update {table} set {column} = %s where {key} = %s", texts)


def reword_all(apps, schema_editor):
    for model in apps.get_models():
        for field in model._meta.local_fields:
            if isinstance(field, MessageField) or (model._meta.label, field.name) in DOCUMENTS:
                reword_field(model, field)


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_plain_names"),
        ("alerts", "0005_related_incidents"),
        ("catalog", "0005_grants_and_plain_names"),
        ("checks", "0004_background_queries"),
        ("etl", "0007_job_steps"),
        ("queries", "0001_initial"),
        ("runs", "0010_plain_names"),
        ("sync", "0001_initial"),
    ]

    operations = [migrations.RunPython(reword_all, migrations.RunPython.noop)]
