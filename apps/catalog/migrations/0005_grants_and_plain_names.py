import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    """Takes over the grants' table, which the sensitivity app's migration renamed."""

    dependencies = [
        ("catalog", "0004_table_awaits_admin"),
        ("sensitivity", "0003_return_grants"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    adopted = [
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
    ]
    operations = [
        migrations.SeparateDatabaseAndState(state_operations=adopted),
        migrations.RenameModel("Change", "ChangedTable"),
        migrations.RenameModel("Words", "SearchIndex"),
        migrations.AlterField(
            "SearchIndex",
            "table",
            models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                primary_key=True,
                related_name="search_index",
                serialize=False,
                to="catalog.table",
            ),
        ),
        migrations.RemoveIndex("Table", "catalog_tab_stands__8449f1_idx"),
        migrations.RenameField("Table", "stands_at", "loaded_through"),
        migrations.AddIndex("Table", models.Index(fields=["loaded_through", "id"], name="tables_by_loaded_through")),
    ]
