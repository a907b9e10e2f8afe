import django.core.validators
from django.db import migrations, models

import apps.base.fields


class Migration(migrations.Migration):

    dependencies = [
        ('warehouses', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='SourceDatabase',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.SlugField(allow_unicode=True, max_length=64, unique=True, verbose_name='name')),
                ('url', apps.base.fields.SecretField(verbose_name='address')),
                ('timeout_seconds', models.PositiveIntegerField(default=300, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(3600)], verbose_name='time-out of a query, in seconds')),
            ],
            options={
                'ordering': ['name'],
            },
        ),
    ]
