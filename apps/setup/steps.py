"""The set-up steps after making the admin. Each is an ordinary page, and is done when its data exists."""

from typing import NamedTuple

from django.urls import reverse
from django.utils.translation import gettext as _

from apps.checks.models import Rule
from apps.etl.models import Import, Repository
from apps.warehouses.models import Warehouse

PAGES = {  # the pages that show the guide, each with the step that is done on it
    "overview:home": None,
    "warehouses:add": "warehouse",
    "warehouses:list": None,
    **dict.fromkeys(["etl:import_zip", "etl:import_sql", "etl:import"], "import"),
    **dict.fromkeys(["checks:suggestions", "checks:layer_suggestions"], "rules"),
}
CLOSING = "closing"  # the note after the last step; dismissing it is stored as skipping it


class SetupStep(NamedTuple):
    key: str
    title: str
    advice: str
    address: str
    done: bool


def steps() -> list[SetupStep]:
    previewed = Import.objects.filter(state=Import.State.READY).only("pk").first()
    return [
        SetupStep(
            "warehouse",
            _("Connect Hive"),
            _("Loads and rules run there. With no Hive at hand, skip this: lineage needs none."),
            reverse("warehouses:add"),
            Warehouse.objects.exists(),
        ),
        SetupStep(
            "import",
            _("Import a repository"),
            _("Upload a zip of your ETL scripts and DDL, then confirm the preview. Nothing in it is run."),
            previewed.get_absolute_url() if previewed else reverse("etl:import_zip"),
            Repository.objects.exclude(origin=Repository.Origin.WAREHOUSE).exists(),
        ),
        SetupStep(
            "rules",
            _("Accept suggested rules"),
            _("They come from your SQL, layer by layer. None of them holds a load back."),
            reverse("checks:suggestions"),
            Rule.objects.exists(),
        ),
    ]


def next_step(all_steps: list[SetupStep], skipped: list[str]) -> SetupStep | None:
    return next((step for step in all_steps if not step.done and step.key not in skipped), None)
