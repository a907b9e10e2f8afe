from django.db import migrations
from django.db.models import F, OuterRef, Subquery
from django.db.models.functions import Coalesce


def find_asking_plans(apps, schema_editor):
    """Each stale mark was asked for by the latest load of its date, or else by the plan that has it."""
    loads = apps.get_model("runs", "Plan").objects.filter(
        kind="load", first__lte=OuterRef("date"), last__gte=OuterRef("date")
    )
    marks = apps.get_model("runs", "Version").objects.filter(stale_in__isnull=False)
    marks.update(asked_in=F("stale_in"))
    marks.filter(loaded_at=None).update(asked_in=Coalesce(Subquery(loads.order_by("-pk").values("pk")[:1]), "stale_in"))


class Migration(migrations.Migration):
    dependencies = [("runs", "0005_skips_and_discards")]

    operations = [migrations.RunPython(find_asking_plans, migrations.RunPython.noop)]
