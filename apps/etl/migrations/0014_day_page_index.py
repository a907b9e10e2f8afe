from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('etl', '0013_coverage_and_computed_values'),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name='job',
            name='etl_job_active_96216f_idx',
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(fields=['active', 'runnable', 'run_by', 'id'], name='jobs_by_state'),
        ),
    ]
