from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("runs", "0016_figures")]

    operations = [migrations.AddField("run", "clears_itself", models.BooleanField(null=True))]
