from django.db import migrations

from lineage.periods import render


def record_moves(apps, schema_editor):
    """An interrupted load may have moved its files. With a record, the next attempt looks where they are."""
    Job, Version, FileMove = map(apps.get_model, ["etl.Job", "runs.Version", "runs.FileMove"])
    for version in Version.objects.filter(interrupted=True):
        for job in Job.objects.filter(writes=version.table_id, active=True):
            # A staging table may have taken another date's files since, so such a job waits for its own.
            writes = [] if job.definition.get("scratch") else job.definition.get("writes", [])
            for path in {write["path"] for write in writes if write.get("path") and not write.get("local")}:
                FileMove.objects.get_or_create(job=job, date=version.date, path=render(path, version.date))


class Migration(migrations.Migration):
    dependencies = [("runs", "0003_backups")]

    operations = [migrations.RunPython(record_moves, migrations.RunPython.noop)]
