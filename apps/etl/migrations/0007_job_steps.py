"""Brings the stored job definitions to the form with typed steps.

A job's versions hold only its SQL, and runs only a digest of its reads and writes. Neither changes.
"""

import json

from django.db import migrations

from apps.etl.job_definitions import upgrade


def upgrade_definitions(apps, schema_editor):
    jobs = apps.get_model("etl", "Job").objects
    for key in list(jobs.exclude(definition={}).values_list("pk", flat=True)):
        job = jobs.filter(pk=key)
        job.update(definition=upgrade(job.values_list("definition", flat=True).get()))
    imports = apps.get_model("etl", "Import").objects
    for key, text in list(imports.exclude(reading="").values_list("pk", "reading")):
        reading = json.loads(text)
        reading["repository"]["jobs"] = [upgrade(each) for each in reading["repository"]["jobs"]]
        imports.filter(pk=key).update(reading=json.dumps(reading))


class Migration(migrations.Migration):
    dependencies = [("etl", "0006_formulas_and_history")]

    operations = [migrations.RunPython(upgrade_definitions)]
