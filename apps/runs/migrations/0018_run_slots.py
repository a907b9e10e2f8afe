from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("runs", "0017_holds_that_clear")]

    operations = [migrations.AddField("run", "slots", models.PositiveSmallIntegerField(default=1))]
