from argparse import ArgumentParser
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts import audit
from apps.runs.management.base import PlanCommand
from apps.runs.models import Plan
from apps.runs.plans import discards
from lineage.messages import InputError, Message


class Command(PlanCommand):
    help = _("Forget what a plan only asked for, and bring back the tables that it rewound.")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("number", type=int, help=_("the plan's number, as in its page's address"))

    def handle(self, *, number: int, **options: Any) -> None:
        if not (plan := Plan.objects.filter(pk=number).first()):
            raise InputError(Message("There is no plan {number}.", number=number))
        recovery = discards.discard(plan, None, timezone.now())
        audit.record(None, audit.Verb.RAN, discards.audit_message(plan), plan.get_absolute_url())
        self.stdout.write(_("The plan is discarded."))
        if recovery:
            self.carry_out(recovery)
        self.send_alerts()
