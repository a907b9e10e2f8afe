import apps.base.fields
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('warehouses', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Change',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('table', models.CharField(blank=True, max_length=400)),
            ],
        ),
        migrations.CreateModel(
            name='Layer',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=20, unique=True, verbose_name='name')),
                ('position', models.PositiveSmallIntegerField(verbose_name='position')),
                ('patterns', models.TextField(blank=True, verbose_name='patterns')),
                ('retention_days', models.PositiveSmallIntegerField(blank=True, null=True, verbose_name='days kept')),
            ],
            options={
                'ordering': ['position'],
            },
        ),
        migrations.CreateModel(
            name='Mark',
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
            name='Table',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=400, unique=True, verbose_name='name')),
                ('kind', models.CharField(choices=[('table', 'Table'), ('view', 'View'), ('source', 'Source system'), ('export', 'Export')], db_index=True, default='table', max_length=20, verbose_name='kind')),
                ('layer_chosen', models.BooleanField(default=False)),
                ('comment', models.TextField(blank=True, verbose_name='comment')),
                ('description', models.TextField(blank=True, verbose_name='description')),
                ('subject_area', models.CharField(blank=True, db_index=True, max_length=100, verbose_name='subject area')),
                ('shape', models.CharField(choices=[('dimension', 'Dimension'), ('zipper', 'Zipper'), ('transaction', 'Transaction fact'), ('periodic', 'Periodic snapshot'), ('accumulating', 'Accumulating snapshot'), ('other', 'Neither fact nor dimension')], default='other', max_length=20, verbose_name='shape')),
                ('shape_chosen', models.BooleanField(default=False)),
                ('shape_reason', apps.base.fields.MessageField(blank=True)),
                ('loading', models.CharField(blank=True, max_length=20)),
                ('date_keys', models.JSONField(blank=True, default=dict)),
                ('location', models.TextField(blank=True)),
                ('ddl', models.TextField(blank=True)),
                ('file', models.TextField(blank=True)),
                ('line', models.PositiveIntegerField(default=0)),
                ('registered', models.BooleanField(default=False)),
                ('retired', models.BooleanField(default=False)),
                ('stands_at', models.DateField(blank=True, null=True)),
                ('layer', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='tables', to='catalog.layer')),
                ('owner', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, to=settings.AUTH_USER_MODEL)),
                ('warehouse', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='tables', to='warehouses.warehouse')),
            ],
            options={
                'ordering': ['name'],
            },
        ),
        migrations.CreateModel(
            name='Words',
            fields=[
                ('table', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='words', serialize=False, to='catalog.table')),
                ('about', models.TextField()),
                ('labels', models.TextField()),
                ('columns', models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name='Grant',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('column', models.CharField(blank=True, max_length=400)),
                ('sensitive', models.BooleanField(default=False)),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='grants', to=settings.AUTH_USER_MODEL)),
                ('layer', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='grants', to='catalog.layer')),
                ('table', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='grants', to='catalog.table')),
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
                ('user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('table', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='decisions', to='catalog.table')),
            ],
        ),
        migrations.CreateModel(
            name='Column',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=400, verbose_name='name')),
                ('position', models.PositiveIntegerField()),
                ('type', models.TextField(blank=True, verbose_name='type')),
                ('comment', models.TextField(blank=True, verbose_name='comment')),
                ('description', models.TextField(blank=True, verbose_name='description')),
                ('is_partition', models.BooleanField(default=False, verbose_name='partition key')),
                ('suggested', models.CharField(blank=True, max_length=10)),
                ('retired', models.BooleanField(default=False)),
                ('copy_of', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='catalog.column')),
                ('table', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='columns', to='catalog.table')),
            ],
            options={
                'ordering': ['position'],
            },
        ),
        migrations.CreateModel(
            name='Tag',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(db_index=True, max_length=50, verbose_name='name')),
                ('table', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='tags', to='catalog.table')),
            ],
            options={
                'ordering': ['name'],
            },
        ),
        migrations.AddIndex(
            model_name='table',
            index=models.Index(fields=['layer', 'name', 'id', 'kind'], name='catalog_tab_layer_i_699c19_idx'),
        ),
        migrations.AddIndex(
            model_name='table',
            index=models.Index(fields=['stands_at', 'id'], name='catalog_tab_stands__8449f1_idx'),
        ),
        migrations.AddConstraint(
            model_name='decision',
            constraint=models.UniqueConstraint(fields=('table', 'column'), name='one_decision_a_column'),
        ),
        migrations.AddIndex(
            model_name='column',
            index=models.Index(fields=['table', 'retired'], name='catalog_col_table_i_6ccc63_idx'),
        ),
        migrations.AddConstraint(
            model_name='column',
            constraint=models.UniqueConstraint(fields=('table', 'name'), name='one_column_a_name'),
        ),
        migrations.AddConstraint(
            model_name='tag',
            constraint=models.UniqueConstraint(fields=('table', 'name'), name='one_tag_a_name'),
        ),
    ]
