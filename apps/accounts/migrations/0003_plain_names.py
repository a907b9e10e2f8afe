from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("accounts", "0002_directory_checks")]

    operations = [
        migrations.RenameModel("Attempt", "LoginAttempt"),
        migrations.RenameField("Token", "rights", "permissions"),
    ]
