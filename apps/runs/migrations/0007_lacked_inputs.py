from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('runs', '0006_asking_plans'),
    ]

    operations = [
        migrations.AddField(
            model_name='version',
            name='lacked',
            field=models.JSONField(default=list),
        ),
    ]
