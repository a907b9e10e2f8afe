import apps.base.fields
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    """Takes over what the governance app's migration renamed."""

    initial = True

    dependencies = [("governance", "0002_move_sync_and_setup")]

    adopted = [
        migrations.CreateModel(
            name='SchemaVersion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('seen_at', models.DateTimeField()),
                ('columns', models.JSONField()),
                ('table', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='schema_versions', to='catalog.table')),
            ],
            options={
                'ordering': ['-pk'],
            },
        ),
        migrations.CreateModel(
            name='SyncedTable',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('synced_at', models.DateTimeField()),
                ('missing', models.BooleanField(default=False)),
                ('columns', models.JSONField(default=list)),
                ('comment', models.TextField(blank=True)),
                ('location', models.TextField(blank=True)),
                ('date_keys', models.JSONField(default=dict)),
                ('view', models.TextField(blank=True)),
                ('format', models.TextField(blank=True)),
                ('size', models.PositiveBigIntegerField(null=True)),
                ('files', models.PositiveBigIntegerField(null=True)),
                ('partitions', models.PositiveIntegerField(null=True)),
                ('oldest', models.DateField(null=True)),
                ('newest', models.DateField(null=True)),
                ('given', models.JSONField(default=list)),
                ('given_at', models.DateTimeField(null=True)),
                ('drift', models.JSONField(default=list)),
                ('compared_at', models.DateTimeField(null=True)),
                ('table', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='synced', to='catalog.table')),
                ('warehouse', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='warehouses.warehouse')),
            ],
        ),
        migrations.CreateModel(
            name='SyncSetting',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('databases', models.JSONField(blank=True, default=list)),
                ('hours', models.PositiveSmallIntegerField(choices=[(0, 'Only when asked'), (1, 'Every hour'), (6, 'Every 6 hours'), (24, 'Every day')], default=0, verbose_name='schedule')),
                ('warehouse', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='sync_setting', to='warehouses.warehouse')),
            ],
        ),
        migrations.CreateModel(
            name='Sync',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('attempts', models.PositiveSmallIntegerField(default=0)),
                ('seen_at', models.DateTimeField()),
                ('error', apps.base.fields.MessageField(blank=True)),
                ('databases', models.JSONField(default=list)),
                ('state', models.CharField(choices=[('waiting', 'Waiting'), ('running', 'Running'), ('succeeded', 'Succeeded'), ('failed', 'Failed')], default='waiting', max_length=10)),
                ('created_at', models.DateTimeField()),
                ('finished_at', models.DateTimeField(null=True)),
                ('done', models.PositiveIntegerField(default=0)),
                ('total', models.PositiveIntegerField(default=0)),
                ('unread', models.JSONField(default=dict)),
                ('author', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('warehouse', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='syncs', to='warehouses.warehouse')),
            ],
            options={
                'ordering': ['-pk'],
                'constraints': [models.UniqueConstraint(condition=models.Q(('finished_at', None)), fields=('warehouse',), name='one_sync_a_warehouse')],
            },
        ),
    ]
    operations = [migrations.SeparateDatabaseAndState(state_operations=adopted)]
