import apps.base.fields
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('catalog', '0001_initial'),
        ('warehouses', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Channel',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, unique=True, verbose_name='name')),
                ('kind', models.CharField(choices=[('dingtalk', 'DingTalk'), ('wecom', 'WeCom'), ('feishu', 'Feishu'), ('apprise', 'Mail, Slack and others'), ('webhook', 'Webhook')], default='webhook', max_length=20)),
                ('url', apps.base.fields.SecretField(verbose_name='address')),
                ('secret', apps.base.fields.SecretField(blank=True, verbose_name='signing secret')),
                ('language', models.CharField(blank=True, max_length=20, verbose_name='language')),
                ('hears', models.CharField(choices=[('all', 'Warnings and critical incidents'), ('critical', 'Critical incidents'), ('escalations', 'Only what other channels escalate')], default='all', max_length=20, verbose_name='hears of')),
                ('downstream', models.BooleanField(default=True, verbose_name='Also when an incident upstream reaches such a table')),
                ('escalate_after', models.PositiveSmallIntegerField(default=15, verbose_name='minutes before escalating')),
                ('free_at', models.DateTimeField(null=True)),
                ('escalate_to', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='alerts.channel', verbose_name='escalate to')),
                ('layers', models.ManyToManyField(blank=True, related_name='+', to='catalog.layer', verbose_name='in layers')),
                ('owners', models.ManyToManyField(blank=True, related_name='+', to=settings.AUTH_USER_MODEL, verbose_name='owned by')),
            ],
            options={
                'ordering': ['name'],
            },
        ),
        migrations.CreateModel(
            name='Incident',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('cause', models.CharField(max_length=200)),
                ('kind', models.CharField(choices=[('run', 'Failed run'), ('rule', 'Failed rule'), ('check', 'Rule that could not run'), ('late', 'Late data'), ('unready', 'Not ready in time'), ('rewound', 'Rewound table'), ('schedule', 'Schedule'), ('drift', 'Changed schema')], default='run', max_length=20)),
                ('date', models.DateField()),
                ('rules', models.JSONField(default=list)),
                ('holds', models.BooleanField(default=False)),
                ('title', apps.base.fields.MessageField()),
                ('evidence', models.TextField(blank=True)),
                ('severity', models.CharField(choices=[('warning', 'Warning'), ('critical', 'Critical')], default='critical', max_length=20, verbose_name='severity')),
                ('own_severity', models.CharField(choices=[('warning', 'Warning'), ('critical', 'Critical')], default='critical', max_length=20)),
                ('state', models.CharField(choices=[('open', 'Open'), ('resolved', 'Resolved')], db_index=True, default='open', max_length=20, verbose_name='state')),
                ('opened_at', models.DateTimeField()),
                ('since', models.DateTimeField(default=django.utils.timezone.now)),
                ('seen_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('resolved_at', models.DateTimeField(db_index=True, null=True)),
                ('dismissed', models.BooleanField(default=False)),
                ('acknowledged_at', models.DateTimeField(null=True)),
                ('silenced_until', models.DateTimeField(null=True)),
                ('acknowledged_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('assignee', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='incidents', to=settings.AUTH_USER_MODEL)),
                ('outage', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='warehouses.warehouse')),
                ('root', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='followers', to='alerts.incident')),
                ('table', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='incidents', to='catalog.table')),
            ],
            options={
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='Entry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField()),
                ('what', apps.base.fields.MessageField()),
                ('text', models.TextField(blank=True)),
                ('user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('incident', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='entries', to='alerts.incident')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Delivery',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('event', models.CharField(choices=[('opened', 'Opened'), ('raised', 'Now critical'), ('escalated', 'Not acknowledged'), ('reminded', 'Still open'), ('resolved', 'Resolved')], max_length=20)),
                ('state', models.CharField(choices=[('waiting', 'Waiting'), ('held', 'Held'), ('sent', 'Sent'), ('skipped', 'Not sent'), ('failed', 'Failed')], db_index=True, default='waiting', max_length=20)),
                ('due_at', models.DateTimeField()),
                ('attempts', models.PositiveIntegerField(default=0)),
                ('error', apps.base.fields.MessageField()),
                ('reason', apps.base.fields.MessageField()),
                ('channel', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='deliveries', to='alerts.channel')),
                ('incident', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='deliveries', to='alerts.incident')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.AddConstraint(
            model_name='incident',
            constraint=models.UniqueConstraint(condition=models.Q(('resolved_at', None)), fields=('cause',), name='one_incident_a_cause'),
        ),
        migrations.AddIndex(
            model_name='delivery',
            index=models.Index(fields=['incident', 'channel', 'state'], name='deliveries_by_thread'),
        ),
    ]
