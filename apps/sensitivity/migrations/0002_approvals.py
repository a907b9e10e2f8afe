from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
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
    ]
