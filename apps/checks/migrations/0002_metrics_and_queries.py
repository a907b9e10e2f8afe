from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("catalog", "0001_initial"), ("checks", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="rule",
            name="reads",
            field=models.ManyToManyField(related_name="queried_by", to="catalog.table"),
        ),
        migrations.AlterField(
            model_name="rule",
            name="kind",
            field=models.CharField(
                choices=[
                    ("row_count", "Row count"),
                    ("nulls", "Nulls"),
                    ("duplicates", "Duplicates"),
                    ("value_range", "Value range"),
                    ("cross_table", "Cross-table"),
                    ("cross_sum", "Cross-table sum"),
                    ("references", "References"),
                    ("metric", "Metric"),
                    ("sql", "SQL query"),
                ],
                max_length=20,
                verbose_name="kind",
            ),
        ),
    ]
