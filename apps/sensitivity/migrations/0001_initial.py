import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    """Takes over the tables that the catalog's migration renamed."""

    initial = True

    dependencies = [
        ('catalog', '0003_move_sensitivity'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    adopted = [
        migrations.CreateModel(
            name='Tag',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('table', models.CharField(db_index=True, max_length=400)),
                ('column', models.CharField(max_length=400)),
                ('key', models.BigIntegerField(null=True)),
                ('reason', models.CharField(choices=[('confirmed', 'Confirmed'), ('suggested', 'Suggested'), ('derived', 'Derived'), ('origin', 'Feeds a sensitive column'), ('untraced', 'Lineage unknown')], max_length=10)),
                ('kind', models.CharField(blank=True, choices=[('phone', 'Phone'), ('id_number', 'ID number'), ('email', 'E-mail'), ('name', 'Personal name'), ('address', 'Address')], max_length=10)),
                ('path', models.JSONField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name='Grant',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('column', models.CharField(blank=True, max_length=400)),
                ('sensitive', models.BooleanField(default=False)),
                ('layer', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='grants', to='catalog.layer')),
                ('table', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='grants', to='catalog.table')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='grants', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['user__username', 'pk'],
            },
        ),
        migrations.CreateModel(
            name='Decision',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('column', models.CharField(max_length=400)),
                ('verdict', models.CharField(choices=[('sensitive', 'Confirmed'), ('dismissed', 'Dismissed'), ('masked', 'Masked')], max_length=10)),
                ('at', models.DateTimeField()),
                ('table', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='decisions', to='catalog.table')),
                ('user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('table', 'column'), name='one_decision_a_column')],
            },
        ),
    ]
    operations = [migrations.SeparateDatabaseAndState(state_operations=adopted)]
