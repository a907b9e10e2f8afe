import apps.base.fields
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('alerts', '0008_git_imports'),
    ]

    operations = [
        migrations.AddField(
            model_name='incident',
            name='evidence_message',
            field=apps.base.fields.MessageField(default=None),
        ),
        migrations.AlterField(
            model_name='delivery',
            name='state',
            field=models.CharField(choices=[('waiting', 'Waiting'), ('held', 'Postponed'), ('sent', 'Sent'), ('skipped', 'Not sent'), ('failed', 'Failed')], db_index=True, default='waiting', max_length=20),
        ),
    ]
