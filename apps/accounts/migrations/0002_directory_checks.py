import django.utils.timezone
from django.contrib.sessions.backends.db import SessionStore
from django.db import migrations, models


def end_access_of_those_turned_off(apps, editor):
    users = apps.get_model("accounts", "User").objects.all()
    off = {str(user.pk) for user in users if not user.is_active or (user.from_ldap and not user.roles)}
    if not off:
        return
    apps.get_model("accounts", "Token").objects.filter(user__in=off).delete()
    for session in apps.get_model("sessions", "Session").objects.all():
        if SessionStore().decode(session.session_data).get("_auth_user_id") in off:
            session.delete()


class Migration(migrations.Migration):

    dependencies = [
        ('accounts', '0001_initial'),
('sessions', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='user',
            name='confirmed_at',
            field=models.DateTimeField(default=django.utils.timezone.now, editable=False, null=True),
        ),
        migrations.AddField(
            model_name='user',
            name='ldap_dn',
            field=models.TextField(blank=True, editable=False),
        ),
        migrations.AlterField(
            model_name='auditentry',
            name='via',
            field=models.CharField(choices=[('page', 'Page'), ('api', 'API'), ('command', 'Command'), ('directory', 'Directory')], max_length=10),
        ),
migrations.RunPython(end_access_of_those_turned_off, migrations.RunPython.noop),
    ]
