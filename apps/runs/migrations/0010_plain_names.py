from django.core.validators import MaxValueValidator
from django.db import migrations, models

ACTIONS = [
    ("load", "Load"),
    ("restore", "Restore"),
    ("save", "Checkpoint"),
    ("check", "Check"),
    ("report", "External load"),
]
KINDS = [("load", "Load"), ("rerun", "Rerun"), ("report", "External load"), ("recovery", "Recovery")]
DEADLINE = "Deadline for external inputs, in minutes"


class Migration(migrations.Migration):
    dependencies = [("runs", "0009_record_reads")]

    operations = [
        migrations.RenameModel("Wait", "Dependency"),
        migrations.RenameModel("Pulse", "Heartbeat"),
        migrations.RenameField("run", "stands", "loaded_through"),
        migrations.RenameField("run", "limits", "future_filters"),
        migrations.RenameField("timing", "ready_by", "sla_time"),
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    "dependency",
                    "run",
                    models.ForeignKey("runs.run", models.CASCADE, related_name="dependencies"),
                ),
                migrations.AlterField(
                    "dependency",
                    "earlier",
                    models.ForeignKey("runs.run", models.CASCADE, related_name="dependents"),
                ),
                migrations.AlterField("run", "action", models.CharField(max_length=20, choices=ACTIONS)),
                migrations.AlterField("plan", "kind", models.CharField(max_length=20, choices=KINDS)),
                migrations.AlterField(
                    "timing", "sla_time", models.TimeField("SLA time", null=True, blank=True)
                ),
                migrations.AlterField(
                    "timing",
                    "deadline",
                    models.PositiveSmallIntegerField(
                        DEADLINE, null=True, blank=True, validators=[MaxValueValidator(1380)]
                    ),
                ),
                migrations.AlterField(
                    "schedule",
                    "deadline",
                    models.PositiveSmallIntegerField(
                        DEADLINE, default=120, validators=[MaxValueValidator(1380)]
                    ),
                ),
            ]
        ),
    ]
