import datetime as dt
from typing import Any

from django.core.management import CommandError
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.base.template_tags import say
from apps.runs import plans, proposals
from apps.runs.management.base import DatesCommand


class Command(DatesCommand):
    help = _("Run every active job that has not yet succeeded for the date, in order, with its rules.")

    def handle(self, *, date: dt.date, to: dt.date | None, **options: Any) -> None:
        request = proposals.PlanRequest(date, to or date)
        all_well = True
        for warehouse in proposals.warehouses_for(request):
            found = proposals.read_warehouse(warehouse, request, timezone.now())
            plan, refusal = plans.start(found, request, timezone.now(), safe_part=True)
            for job in (job for job in found.specs.values() if job.missing):
                self.stdout.write(
                    _("{job} cannot be run: {reason}").format(job=job.name, reason=say(job.missing))
                )
            all_well &= self.carry_out(plan) and not refusal
            if refusal:
                self.print_refusal(refusal)
        if not all_well:
            raise CommandError(_("Not everything was loaded and passed its rules."))
