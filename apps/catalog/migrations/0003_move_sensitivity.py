from django.db import migrations, models


class Migration(migrations.Migration):
    """Hands three tables, with their rows, to the sensitivity app, and lets it follow renamed columns."""

    dependencies = [("catalog", "0002_table_storage_changes")]

    operations = [
        migrations.AlterModelTable("Decision", "sensitivity_decision"),
        migrations.AlterModelTable("Grant", "sensitivity_grant"),
        migrations.AlterModelTable("Mark", "sensitivity_tag"),
        migrations.SeparateDatabaseAndState(
            state_operations=[migrations.DeleteModel(name) for name in ("Decision", "Grant", "Mark")]
        ),
        migrations.AddField("Column", "renamed_from", models.CharField(blank=True, default="", max_length=400)),
    ]
