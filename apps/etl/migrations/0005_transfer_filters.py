from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('etl', '0004_protect_stored_jobs'),
    ]

    operations = [
        migrations.AddField(model_name='transfer', name='where', field=models.TextField(null=True)),
        migrations.AddField(model_name='transfer', name='date_column', field=models.TextField(blank=True, default='')),
    ]
