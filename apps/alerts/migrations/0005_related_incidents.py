from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("alerts", "0004_record_reads")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    "incident",
                    "root",
                    models.ForeignKey(
                        "alerts.incident", models.SET_NULL, null=True, related_name="related_incidents"
                    ),
                ),
                migrations.AlterField(
                    "incident",
                    "kind",
                    models.CharField(
                        choices=[
                            ("run", "Failed run"),
                            ("rule", "Failed rule"),
                            ("check", "Rule that could not run"),
                            ("late", "Late data"),
                            ("unready", "Missed SLA"),
                            ("rewound", "Rewound table"),
                            ("schedule", "Schedule"),
                            ("drift", "Changed schema"),
                        ],
                        default="run",
                        max_length=20,
                    ),
                ),
            ]
        )
    ]
