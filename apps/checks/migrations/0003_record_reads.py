from django.db import migrations, models

from lineage.messages import UNKNOWN, Message, Quote


def quote_errors(apps, schema_editor):
    errands = apps.get_model("checks", "Errand").objects
    for key, error in errands.filter(state="failed").values_list("pk", "error"):
        if error and error.template == "The query could not run: {reason}":
            reason = Quote(dict(error.values)["reason"], UNKNOWN)
            errands.filter(pk=key).update(error=Message(error.template, reason=reason))


class Migration(migrations.Migration):
    dependencies = [("checks", "0002_metrics_and_queries")]

    operations = [
        migrations.AddField("errand", "reads", models.JSONField(default=list)),
        migrations.AddField("errand", "uses", models.JSONField(default=list)),
        migrations.AddField("result", "reads", models.JSONField(default=list)),
        migrations.AddField("result", "uses", models.JSONField(default=list)),
        migrations.RunPython(quote_errors, migrations.RunPython.noop),
    ]
