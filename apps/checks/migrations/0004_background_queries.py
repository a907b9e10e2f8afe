from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("checks", "0003_record_reads")]

    operations = [
        migrations.RenameModel("Errand", "BackgroundQuery"),
        migrations.RenameField("result", "stood_at", "loaded_through"),
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    "backgroundquery",
                    "table",
                    models.ForeignKey("catalog.table", models.CASCADE, related_name="background_queries"),
                )
            ]
        ),
    ]
