from argparse import ArgumentParser
from textwrap import indent
from typing import Any

from django.core.management import CommandError
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts import audit
from apps.base import commands
from apps.base.template_tags import say
from apps.runs.capabilities import results
from apps.warehouses.models import Warehouse
from lineage.messages import InputError, Message


class Command(commands.Command):
    help = _("Try each operation that Tierline relies on. Exits with 1 if loads cannot be safe.")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")

    def handle(self, *, name: str, **options: Any) -> None:
        if not (warehouse := Warehouse.objects.filter(name=name).first()):
            raise InputError(Message("There is no warehouse {name}. Add it with add_warehouse.", name=name))
        self.say(_("Testing what works on this warehouse. It takes about a minute."))
        asked = results.request(warehouse, timezone.now())
        audit.record(None, audit.Verb.RAN, Message("Tested the warehouse {name}", name=name))
        results.finish(warehouse, lambda lines: None)
        test = results.tests_of(warehouse).filter(pk__gte=asked.pk).first()
        if not test or test.error or not (result := results.result_of(warehouse)):
            raise CommandError(say(test.error if test else Message("It was stopped.")))
        for outcome in result.outcomes:
            self.say(f"{outcome.label:<8} {outcome.title}")
            if not outcome.passed:
                self.say(indent(f"{outcome.consequence}\n{outcome.reason}", " " * 9))
        if not result.safe:
            raise CommandError(result.verdict)
        self.say(result.verdict)
