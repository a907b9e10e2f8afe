from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('catalog', '0003_move_sensitivity'),
    ]

    operations = [
        migrations.AddField(
            model_name='table',
            name='awaits_admin',
            field=models.BooleanField(default=False),
        ),
        migrations.AlterModelOptions(name='layer', options={'ordering': ['position', 'pk']}),
    ]
