from django.db import migrations, models


class Migration(migrations.Migration):
    """Takes over what the governance app's migration renamed."""

    initial = True

    dependencies = [("governance", "0002_move_sync_and_setup")]

    adopted = [
        migrations.CreateModel(
            name='Setup',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('token', models.CharField(blank=True, max_length=64)),
                ('skipped', models.JSONField(default=list)),
            ],
        ),
    ]
    operations = [migrations.SeparateDatabaseAndState(state_operations=adopted)]
