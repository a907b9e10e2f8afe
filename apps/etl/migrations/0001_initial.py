import apps.base.fields
import django.db.models.deletion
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
            name='Import',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('attempts', models.PositiveSmallIntegerField(default=0)),
                ('seen_at', models.DateTimeField()),
                ('error', apps.base.fields.MessageField(blank=True)),
                ('state', models.CharField(choices=[('waiting', 'Waiting'), ('running', 'Reading'), ('ready', 'Ready to confirm'), ('applied', 'Imported'), ('failed', 'Failed'), ('discarded', 'Discarded')], db_index=True, default='waiting', max_length=10)),
                ('origin', models.CharField(choices=[('files', 'Imported'), ('pasted', 'Pasted'), ('written', 'Written in the browser'), ('warehouse', 'Read from the warehouse')], max_length=10)),
                ('filename', models.TextField(blank=True)),
                ('name', models.TextField(blank=True)),
                ('database', models.TextField()),
                ('created_at', models.DateTimeField()),
                ('percent', models.PositiveSmallIntegerField(default=0)),
                ('reading', models.TextField(blank=True)),
                ('preview', models.TextField(blank=True)),
                ('author', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('warehouse', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='warehouses.warehouse')),
            ],
            options={
                'ordering': ['-pk'],
            },
        ),
        migrations.CreateModel(
            name='Repository',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('origin', models.CharField(choices=[('files', 'Imported'), ('pasted', 'Pasted'), ('written', 'Written in the browser'), ('warehouse', 'Read from the warehouse')], default='files', max_length=10)),
                ('text', models.TextField(blank=True)),
                ('database', models.TextField(blank=True)),
                ('name', models.TextField(unique=True, verbose_name='name')),
                ('path', models.TextField(blank=True)),
                ('imported_at', models.DateTimeField(auto_now=True)),
                ('tables', models.ManyToManyField(related_name='repositories', to='catalog.table')),
                ('warehouse', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='repositories', to='warehouses.warehouse')),
            ],
            options={
                'ordering': ['name'],
            },
        ),
        migrations.CreateModel(
            name='Job',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.TextField()),
                ('definition', models.JSONField(default=dict)),
                ('runnable', models.BooleanField(default=True)),
                ('active', models.BooleanField(default=True)),
                ('chosen_at', models.DateTimeField(null=True)),
                ('retired', models.BooleanField(default=False)),
                ('scheduled_by', models.JSONField(default=list)),
                ('reads', models.ManyToManyField(related_name='readers', to='catalog.table')),
                ('writes', models.ManyToManyField(related_name='writers', to='catalog.table')),
                ('repository', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='jobs', to='etl.repository')),
            ],
            options={
                'ordering': ['name', 'pk'],
            },
        ),
        migrations.CreateModel(
            name='Finding',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('code', models.CharField(max_length=100, verbose_name='code')),
                ('severity', models.CharField(choices=[('error', 'Error'), ('warning', 'Warning'), ('info', 'Info')], max_length=10, verbose_name='severity')),
                ('file', models.TextField()),
                ('line', models.PositiveIntegerField()),
                ('message', apps.base.fields.MessageField()),
                ('jobs', models.ManyToManyField(related_name='findings', to='etl.job')),
                ('repository', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='findings', to='etl.repository')),
            ],
            options={
                'ordering': [models.Case(models.When(severity='error', then=0), models.When(severity='warning', then=1), default=2), 'file', 'line', 'pk'],
            },
        ),
        migrations.CreateModel(
            name='Edge',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(max_length=10)),
                ('expression', models.TextField(blank=True)),
                ('copied', models.BooleanField(default=False)),
                ('counted', models.BooleanField(default=False)),
                ('partial', models.BooleanField(default=False)),
                ('file', models.TextField(blank=True)),
                ('line', models.PositiveIntegerField(default=0)),
                ('note', models.TextField(blank=True, default='')),
                ('source_name', models.TextField(blank=True, default='')),
                ('target_name', models.TextField(blank=True, default='')),
                ('author', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('source_column', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='edges_out', to='catalog.column')),
                ('source_table', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='edges_out', to='catalog.table')),
                ('target_column', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='edges_in', to='catalog.column')),
                ('target_table', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='edges_in', to='catalog.table')),
                ('job', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='edges', to='etl.job')),
                ('repository', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='edges', to='etl.repository')),
            ],
        ),
        migrations.CreateModel(
            name='Transfer',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('command', models.TextField()),
                ('file', models.TextField()),
                ('line', models.PositiveIntegerField()),
                ('repository', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='transfers', to='etl.repository')),
                ('source', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='exports', to='catalog.table')),
                ('target', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='imports', to='catalog.table')),
            ],
            options={
                'ordering': ['file', 'line', 'pk'],
            },
        ),
        migrations.CreateModel(
            name='JobVersion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('sql', models.TextField()),
                ('saved_at', models.DateTimeField(auto_now_add=True)),
                ('author', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='versions', to='etl.job')),
            ],
            options={
                'ordering': ['-number'],
                'constraints': [models.UniqueConstraint(fields=('job', 'number'), name='one_version_a_number')],
            },
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(fields=['active', 'runnable'], name='etl_job_active_96216f_idx'),
        ),
        migrations.AddConstraint(
            model_name='job',
            constraint=models.UniqueConstraint(fields=('repository', 'name'), name='one_job_a_name'),
        ),
        migrations.AddIndex(
            model_name='edge',
            index=models.Index(fields=['source_table', 'target_table'], name='etl_edge_source__3f056b_idx'),
        ),
        migrations.AddIndex(
            model_name='edge',
            index=models.Index(fields=['target_table', 'source_table'], name='etl_edge_target__59393e_idx'),
        ),
        migrations.AddIndex(
            model_name='edge',
            index=models.Index(fields=['source_column', 'target_table', 'target_column'], name='etl_edge_source__9b16ed_idx'),
        ),
        migrations.AddIndex(
            model_name='edge',
            index=models.Index(condition=models.Q(('partial', True)), fields=['job'], name='partial_edges'),
        ),
    ]
