import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

CASCADE = django.db.models.deletion.CASCADE


class Migration(migrations.Migration):
    dependencies = [("runs", "0002_warehouse_test")]

    operations = [
        migrations.RenameModel("SetAside", "Backup"),
        migrations.AlterField(
            "backup",
            "warehouse",
            models.ForeignKey(on_delete=CASCADE, related_name="backups", to="warehouses.warehouse"),
        ),
        migrations.AlterField(
            "backup",
            "table",
            models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="backups", to="catalog.table"
            ),
        ),
        migrations.AlterField("backup", "date", models.DateField(null=True)),
        migrations.AlterField("backup", "copy", models.TextField(blank=True)),
        migrations.AddField(
            "backup",
            "run",
            models.ForeignKey(null=True, on_delete=CASCADE, related_name="backups", to="runs.run"),
        ),
        # What was set aside may be the only copy.
        migrations.AddField("backup", "state", models.CharField(default="kept", max_length=20)),
        migrations.AlterField(
            "backup",
            "state",
            models.CharField(
                choices=[
                    ("making", "Making"),
                    ("needed", "Needed"),
                    ("kept", "Kept"),
                    ("discarded", "Discarded"),
                ],
                db_index=True,
                default="making",
                max_length=20,
            ),
        ),
        migrations.AddField("backup", "made_at", models.DateTimeField(null=True)),
        migrations.AddField(
            "backup",
            "checkpoint",
            models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="backups",
                to="runs.checkpoint",
            ),
        ),
        migrations.AddField("backup", "contents", models.JSONField(default=dict)),
        migrations.AddField("backup", "only_copy", models.BooleanField(default=False)),
        migrations.AddField("backup", "loaded_through", models.DateField(null=True)),
        migrations.AddField("backup", "interrupted", models.BooleanField(default=False)),
        migrations.AddField("run", "failures", models.PositiveIntegerField(default=0)),
        migrations.AddField(
            "schedule",
            "retries",
            models.PositiveSmallIntegerField(
                blank=True,
                default=2,
                validators=[django.core.validators.MaxValueValidator(10)],
                verbose_name="Retries",
            ),
        ),
        migrations.AddField(
            "timing", "files_at", models.TimeField(blank=True, null=True, verbose_name="Files complete at")
        ),
        migrations.CreateModel(
            name="FileMove",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("date", models.DateField()),
                ("path", models.TextField()),
                ("names", models.JSONField(null=True)),
                ("done", models.BooleanField(default=False)),
                ("applied", models.BooleanField(default=False)),
                ("job", models.ForeignKey(on_delete=CASCADE, related_name="file_moves", to="etl.job")),
                (
                    "run",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="runs.run",
                    ),
                ),
            ],
        ),
    ]
