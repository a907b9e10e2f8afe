"""Each stored decision holds for the code as it is now."""

from django.db import migrations, models

from apps.sensitivity.flows import StoredFlows
from lineage.sensitivity.flows import approve
from lineage.sql.relation import Ref


def approve_present_code(apps, schema_editor):
    decisions, flows = apps.get_model("sensitivity", "Decision").objects, StoredFlows()
    for key, *names in list(decisions.exclude(verdict="sensitive").values_list("pk", "table__name", "column")):
        decisions.filter(pk=key).update(approved=approve(Ref(*names), flows.arriving, flows.leaving))
    if apps.get_model("catalog", "Table").objects.exists():
        apps.get_model("catalog", "Change").objects.create()  # the tags are computed again


class Migration(migrations.Migration):

    dependencies = [
        ('etl', '0006_formulas_and_history'),
        ('sensitivity', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='decision',
            name='approved',
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name='decision',
            name='lapse',
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name='decision',
            name='since',
            field=models.BigIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name='tag',
            name='reason',
            field=models.CharField(choices=[('confirmed', 'Confirmed'), ('suggested', 'Suggested'), ('derived', 'Derived'), ('origin', 'Feeds a sensitive column'), ('untraced', 'Lineage unknown'), ('retained', 'Loaded by earlier code')], max_length=10),
        ),
        migrations.RunPython(approve_present_code, migrations.RunPython.noop),
    ]
