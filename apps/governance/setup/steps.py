"""The steps after the admin. Each is an ordinary page, and the data says whether it is done."""

from typing import NamedTuple

from django.urls import reverse
from django.utils.translation import gettext as _

from apps.checks.models import Rule
from apps.etl.models import Import, Repository
from apps.warehouses.models import Warehouse

PAGES = {  # on which the steps are shown, each with the step that is taken there
    "governance:home": None,
    "warehouses:add": "warehouse",
    "warehouses:list": None,
    **dict.fromkeys(["etl:import_zip", "etl:import_sql", "etl:import"], "import"),
    **dict.fromkeys(["checks:suggestions", "checks:layer_suggestions"], "rules"),
}
CLOSING = "closing"  # the word after the last step, which is put away like a skipped one


class Step(NamedTuple):
    key: str
    title: str
    advice: str
    address: str
    done: bool


def steps() -> list[Step]:
    previewed = Import.objects.filter(state=Import.State.READY).only("pk").first()
    return [
        Step(
            "warehouse",
            _("Connect Hive"),
            _("Loads and rules run there. With no Hive at hand, skip this: lineage needs none."),
            reverse("warehouses:add"),
            Warehouse.objects.exists(),
        ),
        Step(
            "import",
            _("Import a repository"),
            _("Upload a zip of your ETL scripts and DDL, then confirm the preview. Nothing in it is run."),
            previewed.get_absolute_url() if previewed else reverse("etl:import_zip"),
            Repository.objects.exclude(origin=Repository.Origin.WAREHOUSE).exists(),
        ),
        Step(
            "rules",
            _("Accept suggested rules"),
            _("They come from your SQL, layer by layer. None of them holds a load back."),
            reverse("checks:suggestions"),
            Rule.objects.exists(),
        ),
    ]


def next_step(all_steps: list[Step], skipped: list[str]) -> Step | None:
    return next((step for step in all_steps if not step.done and step.key not in skipped), None)
