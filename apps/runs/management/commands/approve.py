import contextlib
from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts import audit
from apps.base.fields import LARGEST_KEY
from apps.runs.commands import approvals
from apps.runs.management.base import PlanCommand
from apps.runs.models import Run
from lineage.messages import InputError, Message


class Command(PlanCommand):
    help = _("Let a run that waits for a person's decision go on, and carry out the rest of its plan.")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "numbers",
            nargs="+",
            type=int,
            metavar="RUN",
            help=_("the run's number, as in its page's address"),
        )

    def handle(self, *, numbers: list[int], **options: Any) -> None:
        runs = Run.objects.in_bulk([number for number in numbers if 0 < number <= LARGEST_KEY])
        if missing := [number for number in numbers if number not in runs]:
            raise InputError(Message("There is no run {number}.", number=missing[0]))
        for run in runs.values():  # first, so that a slip in one number approves none
            approvals.check_waiting(run, timezone.now())
        for run in runs.values():
            with contextlib.suppress(InputError):  # the answer for an earlier run may have been its own too
                approvals.approve(run, None, timezone.now())
                audit.record(None, audit.Verb.RAN, approvals.audit_message(run), run.get_absolute_url())
        outcomes = [self.carry_out(plan) for plan in dict.fromkeys(run.plan for run in runs.values())]
        if not all(outcomes):
            raise CommandError(_("Not every run succeeded."))
