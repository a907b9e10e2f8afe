import datetime as dt
from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.base.template_tags import say
from apps.catalog.names import find_table
from apps.runs import plans, proposals, restored
from apps.runs.management.base import DatesCommand
from apps.runs.proposals import briefing
from apps.runs.proposals.drafts import Draft, draft


class Command(DatesCommand):
    help = _("Say that a table was wrong on some dates, and see the plan that repairs it.")

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("table")
        parser.add_argument("--yes", action="store_true", help=_("carry the plan out"))

    def handle(self, *, table: str, date: dt.date, to: dt.date | None, yes: bool, **options: Any) -> None:
        ask = proposals.Ask(date, to or date, find_table(table))
        warehouse = proposals.warehouses_for(ask)[0]
        with restored.unrecorded([] if yes else [warehouse]):
            found = proposals.look(warehouse, ask, timezone.now())
            proposal = proposals.propose(found, ask)
            drafts = draft(proposal, ask)
            shown = plans.fingerprint(proposal, drafts)
            self.tell_plan(proposal, drafts, ask)
        try:
            if proposal.plan.refusal:
                raise plans.Refused(proposal.plan.refusal)
            if not yes:
                self.stdout.write(_("Nothing was run. Add --yes to carry out this plan."))
                return
            plan, _refusal = plans.start(found, ask, timezone.now(), shown=[shown])
        except plans.Changed:
            raise CommandError(_("The plan changed while it was printed. Nothing was run.")) from None
        except plans.Refused as refused:
            self.tell_refusal(refused.refusal)
            raise CommandError(
                _("The plan was refused. Its safe part can be run from the console.")
            ) from None
        if not self.carry_out(plan):
            raise CommandError(_("Not everything was repaired and passed its rules."))

    def tell_plan(self, proposal: proposals.Proposal, drafts: list[Draft], ask: proposals.Ask) -> None:
        for number, each in enumerate(drafts, 1):
            self.stdout.write(f"{number:>3}. {each.run}  {say(each.run.reason)}")
            if each.run.limits:
                text = _("Later dates are hidden from it in: {tables}")
                self.stdout.write("     " + text.format(tables=", ".join(each.run.limits)))
            for table, date in each.run.awaits:
                text = _("It needs the partition {date} of {table}.")
                self.stdout.write("     " + text.format(table=table, date=date))
        for fact in briefing.facts(proposal, drafts, ask):
            self.stdout.write(f"{fact.title}:")
            for entry in fact.entries:
                self.stdout.write(f"     {entry.table} {entry.detail}".rstrip())
        if drafts:
            self.stdout.write(briefing.time_needed(proposal.survey, drafts))
