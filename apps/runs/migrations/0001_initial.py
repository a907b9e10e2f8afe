import apps.base.fields
import apps.runs.schedules.models
import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('alerts', '0001_initial'),
        ('catalog', '0001_initial'),
        ('etl', '0001_initial'),
        ('warehouses', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Attempt',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('worker', models.TextField()),
                ('log', models.TextField(blank=True)),
                ('started_at', models.DateTimeField()),
                ('ended_at', models.DateTimeField(null=True)),
            ],
            options={
                'ordering': ['-number'],
            },
        ),
        migrations.CreateModel(
            name='Pulse',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name='Acceptance',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('steps', models.CharField(max_length=64)),
                ('accepted_at', models.DateTimeField()),
                ('accepted_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('job', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='acceptance', to='etl.job')),
            ],
        ),
        migrations.CreateModel(
            name='Checkpoint',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('date', models.DateField()),
                ('copy', models.TextField()),
                ('partitions', models.JSONField(default=list)),
                ('state', models.CharField(choices=[('making', 'Being made'), ('kept', 'Kept'), ('discarded', 'Discarded')], default='making', max_length=20)),
                ('size', models.BigIntegerField(null=True)),
                ('rows', models.BigIntegerField(null=True)),
                ('took', models.DurationField(null=True)),
                ('table', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='checkpoints', to='catalog.table')),
                ('warehouse', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='checkpoints', to='warehouses.warehouse')),
            ],
            options={
                'ordering': ['-date', '-pk'],
            },
        ),
        migrations.CreateModel(
            name='OpenSession',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('client', models.TextField()),
                ('handle', apps.base.fields.SecretField()),
                ('look_at', models.DateTimeField(null=True)),
                ('attempt', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='sessions', to='runs.attempt')),
            ],
        ),
        migrations.CreateModel(
            name='Plan',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('load', 'Load'), ('rerun', 'Rerun'), ('report', 'Reported load')], max_length=20)),
                ('first', models.DateField()),
                ('last', models.DateField()),
                ('key', models.UUIDField(unique=True)),
                ('left_wrong', models.JSONField(default=list)),
                ('started_at', models.DateTimeField()),
                ('cancelled_at', models.DateTimeField(null=True)),
                ('cancelled_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('replaced_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='replaces', to='runs.plan')),
                ('started_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, to=settings.AUTH_USER_MODEL)),
                ('table', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='plans', to='catalog.table')),
                ('warehouse', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='plans', to='warehouses.warehouse')),
            ],
            options={
                'ordering': ['-pk'],
            },
        ),
        migrations.CreateModel(
            name='Retention',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kept', models.PositiveSmallIntegerField()),
                ('table', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='retention', to='catalog.table')),
            ],
        ),
        migrations.CreateModel(
            name='Run',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('action', models.CharField(choices=[('load', 'Load'), ('restore', 'Restore'), ('save', 'Checkpoint'), ('check', 'Check'), ('report', 'Reported load')], max_length=20)),
                ('date', models.DateField(db_index=True, null=True)),
                ('reason', apps.base.fields.MessageField()),
                ('awaits', models.JSONField(default=list)),
                ('stands', models.JSONField(default=dict)),
                ('limits', models.JSONField(default=list)),
                ('shape', models.CharField(blank=True, max_length=64)),
                ('state', models.CharField(choices=[('waiting', 'Waiting'), ('held', 'Held'), ('running', 'Running'), ('succeeded', 'Succeeded'), ('failed', 'Failed'), ('skipped', 'Skipped'), ('replaced', 'Replaced'), ('cancelled', 'Cancelled')], db_index=True, default='waiting', max_length=20)),
                ('note', apps.base.fields.MessageField()),
                ('look_at', models.DateTimeField(null=True)),
                ('tries', models.PositiveIntegerField(default=0)),
                ('leased_until', models.DateTimeField(null=True)),
                ('interruptions', models.PositiveIntegerField(default=0)),
                ('outages', models.PositiveIntegerField(default=0)),
                ('retry_at', models.DateTimeField(null=True)),
                ('wants_slot', models.BooleanField(default=False)),
                ('cancelled_at', models.DateTimeField(null=True)),
                ('written', models.BooleanField(default=False)),
                ('failed_rules', models.PositiveIntegerField(default=0)),
                ('started_at', models.DateTimeField(null=True)),
                ('ended_at', models.DateTimeField(null=True)),
                ('incident', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='runs', to='alerts.incident')),
                ('job', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='runs', to='etl.job')),
                ('plan', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='runs', to='runs.plan')),
                ('table', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='runs', to='catalog.table')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.AddField(
            model_name='attempt',
            name='run',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='attempts', to='runs.run'),
        ),
        migrations.CreateModel(
            name='Schedule',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('on', models.BooleanField(default=False, verbose_name='Load by the clock')),
                ('cron', models.CharField(default='0 2 * * *', max_length=200, verbose_name='Cron time')),
                ('time_zone', models.CharField(default=apps.runs.schedules.models.own_zone, max_length=100, verbose_name='Time zone')),
                ('days_back', models.PositiveSmallIntegerField(default=1, validators=[django.core.validators.MaxValueValidator(31)], verbose_name='Days back')),
                ('deadline', models.PositiveSmallIntegerField(default=120, validators=[django.core.validators.MaxValueValidator(1380)], verbose_name='Deadline for outside data, in minutes')),
                ('since', models.DateTimeField(null=True)),
                ('next_date', models.DateField(null=True)),
                ('refused_from', models.DateField(null=True)),
                ('try_at', models.DateTimeField(null=True)),
                ('plan', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='runs.plan')),
                ('warehouse', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='schedule', to='warehouses.warehouse')),
            ],
        ),
        migrations.CreateModel(
            name='SetAside',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('date', models.DateField()),
                ('copy', models.TextField()),
                ('table', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='set_aside', to='catalog.table')),
                ('warehouse', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='set_aside', to='warehouses.warehouse')),
            ],
            options={
                'ordering': ['-pk'],
            },
        ),
        migrations.CreateModel(
            name='Takeover',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('date', models.DateField(null=True)),
                ('first', models.DateField(null=True)),
                ('confirmed_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, to=settings.AUTH_USER_MODEL)),
                ('table', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='takeover', to='catalog.table')),
            ],
        ),
        migrations.CreateModel(
            name='Timing',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('ready_by', models.TimeField(blank=True, null=True, verbose_name='Ready by')),
                ('days_after', models.PositiveSmallIntegerField(default=1, validators=[django.core.validators.MaxValueValidator(31)], verbose_name='Days after the business date')),
                ('deadline', models.PositiveSmallIntegerField(blank=True, null=True, validators=[django.core.validators.MaxValueValidator(1380)], verbose_name='Deadline for outside data, in minutes')),
                ('judged_until', models.DateTimeField()),
                ('table', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='timing', to='catalog.table')),
            ],
        ),
        migrations.CreateModel(
            name='Version',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('date', models.DateField()),
                ('loaded_at', models.DateTimeField(null=True)),
                ('empty', models.BooleanField(default=False)),
                ('interrupted', models.BooleanField(default=False)),
                ('stale_in', models.ForeignKey(null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='marks', to='runs.plan')),
                ('table', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='versions', to='catalog.table')),
            ],
        ),
        migrations.CreateModel(
            name='Wait',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('needed', models.BooleanField()),
                ('earlier', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='awaited_by', to='runs.run')),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='waits', to='runs.run')),
            ],
        ),
        migrations.CreateModel(
            name='WriteCount',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('count', models.PositiveIntegerField(default=0)),
                ('table', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='write_count', to='catalog.table')),
            ],
        ),
        migrations.CreateModel(
            name='Readiness',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('date', models.DateField()),
                ('due_at', models.DateTimeField()),
                ('ready_at', models.DateTimeField(db_index=True, null=True)),
                ('on_time', models.BooleanField(null=True)),
                ('incident', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='alerts.incident')),
                ('table', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='readiness', to='catalog.table')),
            ],
            options={
                'ordering': ['-date'],
                'indexes': [models.Index(fields=['date'], name='runs_readin_date_0f65b3_idx')],
                'constraints': [models.UniqueConstraint(fields=('table', 'date'), name='one_readiness_a_date')],
            },
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['table', 'date'], name='runs_run_table_i_002022_idx'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['table', 'id'], name='runs_run_table_i_b441c2_idx'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['job', 'id'], name='runs_run_job_id_b0ccf7_idx'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['plan', 'state', 'failed_rules'], name='runs_run_plan_id_1ddd1f_idx'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(condition=models.Q(('action', 'report')), fields=['job'], name='reports_of_job'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(condition=models.Q(('action', 'restore')), fields=['table'], name='restores_of_table'),
        ),
        migrations.AddConstraint(
            model_name='attempt',
            constraint=models.UniqueConstraint(fields=('run', 'number'), name='one_attempt_a_number'),
        ),
        migrations.AddIndex(
            model_name='version',
            index=models.Index(fields=['table', 'date', 'loaded_at'], name='runs_versio_table_i_74f56f_idx'),
        ),
        migrations.AddIndex(
            model_name='version',
            index=models.Index(fields=['date'], name='runs_versio_date_609247_idx'),
        ),
        migrations.AddIndex(
            model_name='version',
            index=models.Index(fields=['loaded_at'], name='runs_versio_loaded__ed7afd_idx'),
        ),
        migrations.AddIndex(
            model_name='version',
            index=models.Index(condition=models.Q(('interrupted', True)), fields=['table'], name='interrupted_versions'),
        ),
        migrations.AddIndex(
            model_name='version',
            index=models.Index(condition=models.Q(('stale_in__gt', 0)), fields=['table', 'date'], name='stale_versions'),
        ),
        migrations.AddIndex(
            model_name='version',
            index=models.Index(condition=models.Q(('empty', True)), fields=['table'], name='empty_versions'),
        ),
        migrations.AddConstraint(
            model_name='version',
            constraint=models.UniqueConstraint(fields=('table', 'date'), name='one_version_a_date'),
        ),
    ]
