from django.db import migrations

import apps.base.fields


class Migration(migrations.Migration):

    dependencies = [
        ('warehouses', '0002_source_database'),
    ]

    operations = [
        migrations.AddField(
            model_name='warehouse',
            name='trino_url',
            field=apps.base.fields.SecretField(blank=True, verbose_name='Trino address'),
        ),
    ]
