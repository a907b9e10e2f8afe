from django.db import migrations

TABLES = {
    "Setup": "setup_setup",
    "SchemaVersion": "sync_schemaversion",
    "Stored": "sync_syncedtable",
    "Sync": "sync_sync",
    "SyncSetting": "sync_syncsetting",
}


class Migration(migrations.Migration):
    """Hands these tables, with their rows, to the sync and setup apps."""

    dependencies = [
        ("governance", "0001_initial"),
        ("etl", "0003_record_warehouses_and_columns"),  # which reads `Stored`
    ]

    operations = [
        *(migrations.AlterModelTable(model, table) for model, table in TABLES.items()),
        migrations.SeparateDatabaseAndState(state_operations=[migrations.DeleteModel(model) for model in TABLES]),
    ]
