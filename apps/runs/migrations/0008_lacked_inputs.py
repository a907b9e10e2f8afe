from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("runs", "0007_file_move_reached")]

    operations = [
        migrations.AddField(model_name="version", name="lacked", field=models.JSONField(default=list)),
    ]
