from typing import Any

from django.utils.translation import gettext

from apps.base import commands
from apps.checks.models import Rule
from apps.checks.rules.files import export_rules


class Command(commands.Command):
    help = gettext("Prints every rule as YAML that import_rules reads.")

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(export_rules(Rule.objects.all()), ending="")
