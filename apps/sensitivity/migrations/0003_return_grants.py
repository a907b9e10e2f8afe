from django.db import migrations


class Migration(migrations.Migration):
    """Hands the grants, with their rows, back to the catalog, and names the tags apart from the catalog's."""

    dependencies = [("sensitivity", "0002_approvals")]

    operations = [
        migrations.AlterModelTable("Grant", "catalog_grant"),
        migrations.SeparateDatabaseAndState(state_operations=[migrations.DeleteModel("Grant")]),
        migrations.RenameModel("Tag", "SensitivityTag"),
    ]
