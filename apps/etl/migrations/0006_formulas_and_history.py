from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('etl', '0005_transfer_filters'),
    ]

    operations = [
        migrations.CreateModel(
            name='FormerColumn',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('table', models.CharField(max_length=400)),
                ('name', models.CharField(max_length=400)),
                ('suggested', models.CharField(max_length=10)),
            ],
        ),
        migrations.CreateModel(
            name='FormerEdge',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('source_table', models.CharField(db_index=True, max_length=400)),
                ('source_column', models.CharField(blank=True, max_length=400)),
                ('target_table', models.CharField(db_index=True, max_length=400)),
                ('target_column', models.CharField(max_length=400)),
                ('digest', models.TextField(blank=True)),
                ('paths', models.TextField(default='[]')),
                ('copied', models.BooleanField(default=False)),
                ('expression', models.TextField(blank=True)),
            ],
        ),
        migrations.AddField(
            model_name='edge',
            name='digest',
            field=models.TextField(blank=True, default=''),
        ),
        migrations.AddField(
            model_name='edge',
            name='paths',
            field=models.TextField(blank=True, default='[]'),
        ),
    ]
