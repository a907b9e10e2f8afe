import json
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.base import commands
from apps.integrations import openlineage

AT_ONCE = 200


class Command(commands.Command):
    help = _("Print the lineage as OpenLineage job events, one on each line.")

    def handle(self, **options: Any) -> None:
        subjects, now = openlineage.subjects(), timezone.now()
        for start in range(0, len(subjects), AT_ONCE):
            for event in openlineage.events(subjects[start : start + AT_ONCE], now):
                self.stdout.write(json.dumps(event))
