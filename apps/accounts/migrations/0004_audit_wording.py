from django.db import migrations

from apps.accounts.models import WordingField


class Migration(migrations.Migration):
    dependencies = [("accounts", "0003_plain_names")]

    operations = [migrations.AddField("auditentry", "wording", WordingField(default=""))]
