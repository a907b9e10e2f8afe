from django.db import migrations, models
from django.db.models import Q

import apps.base.fields


def open_own_words(apps, schema_editor):
    """Only a failed run's or schedule's evidence can quote a row. A migration of the runs says whose."""
    quoting = Q(kind="run") & ~Q(cause__startswith="orphan:") | Q(cause__startswith="schedule-stuck:")
    apps.get_model("alerts", "Incident").objects.filter(~quoting | Q(outage__isnull=False)).update(reads=[])


class Migration(migrations.Migration):
    dependencies = [("alerts", "0003_repairs_and_shared_causes")]

    operations = [
        migrations.AddField("incident", "reads", models.JSONField(default=apps.base.fields.unknown_reads)),
        migrations.RunPython(open_own_words, migrations.RunPython.noop),
    ]
