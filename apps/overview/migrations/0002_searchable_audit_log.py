"""Makes earlier audit entries searchable in each language, now that their sentences have today's wording."""

from django.db import connection, migrations

from apps.accounts.permissions import Role
from apps.base.changes import describe
from lineage.messages import Message

BATCH = 2000


def with_role_names(what):
    """0.1.0 stored a user's roles as text, which cannot be translated."""
    values = dict(what.values)
    if not (what.template.startswith("Saved the user ") and isinstance(values.get("roles"), str)):
        return what
    roles = [Role(each).label for each in values["roles"].split(", ") if each in Role.values]
    return Message(what.template, **values | {"roles": describe(roles)})


def add_wording(apps, schema_editor):
    model = apps.get_model("accounts", "AuditEntry")
    what, wording = (model._meta.get_field(name) for name in ("what", "wording"))
    update = f"update {model._meta.db_table} set what = %s, wording = %s where id = %s"
    last = 0
    with connection.cursor() as cursor:
        while batch := list(model.objects.filter(pk__gt=last).order_by("pk").only("what")[:BATCH]):
            for entry in batch:
                entry.what = entry.what and with_role_names(entry.what)
            rows = [(what.get_prep_value(each.what), wording.pre_save(each, False), each.pk) for each in batch]
            cursor.executemany(update, rows)
            last = batch[-1].pk


class Migration(migrations.Migration):
    dependencies = [("accounts", "0004_audit_wording"), ("overview", "0001_reworded_sentences")]

    operations = [migrations.RunPython(add_wording, migrations.RunPython.noop)]
