import apps.base.fields
import apps.checks.fields
import django.core.serializers.json
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('alerts', '0001_initial'),
        ('catalog', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='DateColumn',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=400)),
                ('table', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='date_column', to='catalog.table')),
            ],
        ),
        migrations.CreateModel(
            name='Errand',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('attempts', models.PositiveSmallIntegerField(default=0)),
                ('seen_at', models.DateTimeField()),
                ('error', apps.base.fields.MessageField(blank=True)),
                ('kind', models.CharField(choices=[('check', 'Check'), ('trial', 'Trial'), ('profile', 'Profile')], max_length=10)),
                ('question', models.JSONField(default=dict)),
                ('answer', models.JSONField(default=dict)),
                ('state', models.CharField(choices=[('waiting', 'Waiting'), ('running', 'Running'), ('done', 'Done'), ('failed', 'Failed')], db_index=True, default='waiting', max_length=10)),
                ('asked_at', models.DateTimeField()),
                ('table', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='errands', to='catalog.table')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='Rule',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200, verbose_name='name')),
                ('written', models.JSONField()),
                ('kind', models.CharField(choices=[('row_count', 'Row count'), ('nulls', 'Nulls'), ('duplicates', 'Duplicates'), ('value_range', 'Value range'), ('cross_table', 'Cross-table'), ('cross_sum', 'Cross-table sum'), ('references', 'References')], max_length=20, verbose_name='kind')),
                ('blocking', models.BooleanField(default=False, verbose_name='blocking')),
                ('other', models.ForeignKey(null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='compared_by', to='catalog.table')),
                ('table', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='rules', to='catalog.table')),
            ],
            options={
                'ordering': ['table__name', 'pk'],
            },
        ),
        migrations.CreateModel(
            name='Result',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('date', models.DateField(verbose_name='date')),
                ('outcome', models.CharField(choices=[('passed', 'Passed'), ('failed', 'Failed'), ('error', 'Error'), ('not_evaluated', 'Not evaluated')], max_length=20, verbose_name='outcome')),
                ('message', apps.base.fields.MessageField()),
                ('count', apps.checks.fields.CountField(null=True)),
                ('rows', models.BigIntegerField(null=True)),
                ('other_count', apps.checks.fields.CountField(null=True)),
                ('earlier', models.JSONField(decoder=apps.checks.fields.CountsDecoder, default=dict, encoder=django.core.serializers.json.DjangoJSONEncoder)),
                ('counted', models.JSONField(default=dict)),
                ('bounds', models.JSONField(default=dict)),
                ('stood_at', models.DateField(null=True)),
                ('sql', models.TextField(blank=True)),
                ('evidence', models.TextField(blank=True)),
                ('unreachable', models.BooleanField(default=False)),
                ('checked_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('replaced_at', models.DateTimeField(null=True)),
                ('incident', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='results', to='alerts.incident')),
                ('rule', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='results', to='checks.rule')),
            ],
            options={
                'ordering': ['-date', '-pk'],
            },
        ),
        migrations.CreateModel(
            name='Waiver',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField()),
                ('reason', models.TextField()),
                ('result', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='waiver', to='checks.result')),
                ('user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.AddConstraint(
            model_name='rule',
            constraint=models.UniqueConstraint(fields=('table', 'name'), name='one_rule_a_name'),
        ),
        migrations.AddIndex(
            model_name='result',
            index=models.Index(fields=['date', 'id'], name='results_by_date'),
        ),
        migrations.AddIndex(
            model_name='result',
            index=models.Index(fields=['outcome', 'date', 'id'], name='results_by_outcome'),
        ),
        migrations.AddIndex(
            model_name='result',
            index=models.Index(condition=models.Q(('replaced_at', None)), fields=['outcome', 'rule'], name='current_outcomes'),
        ),
        migrations.AddConstraint(
            model_name='result',
            constraint=models.UniqueConstraint(condition=models.Q(('replaced_at', None)), fields=('rule', 'date'), name='one_current_result'),
        ),
    ]
