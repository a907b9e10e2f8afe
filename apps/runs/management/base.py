"""What the commands that start a plan share: their date options, and the progress that they print."""

import datetime as dt
from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError
from django.db.models import Exists, OuterRef
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts import audit
from apps.alerts import incidents
from apps.alerts.delivery.dispatcher import send_due
from apps.base.commands import Command, date_argument
from apps.base.template_tags import duration, say, say_all
from apps.etl.imports import uploads
from apps.runs import planner, proposals
from apps.runs.commands import approvals, reviews
from apps.runs.models import ExportTask, Plan, Run, Version
from apps.runs.moving_over import missing_tables
from apps.runs.plans import foreground
from apps.runs.proposals import summary
from apps.runs.proposals.drafts import DraftRun
from apps.runs.versions import ready_events, repairs, rewound
from apps.warehouses.session import WarehouseError


class PlanCommand(Command):
    def execute(self, *args: Any, **options: Any) -> Any:
        uploads.apply_pending(timezone.now())  # this process may be the one that has the files
        try:
            return super().execute(*args, **options)
        except WarehouseError as error:
            raise CommandError(error) from error

    def carry_out(self, plan: Plan) -> bool:
        """Run the plan. Returns whether everything requested was loaded and passed its rules."""
        audit.record(None, audit.Verb.RAN, plan.audit_message, plan.get_absolute_url())
        try:
            last = foreground.drive(plan, self.print_run)
        finally:
            rewound.review(plan.warehouse, timezone.now())
            self.send_alerts()
        runs = Run.objects.filter(plan__in=plan.succession())
        for run in runs.unfinished().shown():
            self.print_run(run)
        if asking := list(approvals.waiting(runs).order_by("pk").values_list("pk", flat=True)):
            text = _(
                "Some runs wait for your decision. To let them all go on: tierline approve {runs}\n"
                "To give up, use skip, or: tierline discard_plan {number}"
            )
            self.stdout.write(text.format(runs=" ".join(map(str, asking)), number=last.pk))
        held = runs.filter(state=Run.State.HELD).exclude(pk__in=asking)
        if held.exclude(clears_itself=True).exists():
            text = _("Plan {number} is held until someone acts. Its page says what to do: {address}")
            self.stdout.write(text.format(number=last.pk, address=last.get_absolute_url()))
        if held.filter(clears_itself=True).exists():
            text = _("Plan {number} goes on when its data comes. To give up, use skip or discard_plan.")
            self.stdout.write(text.format(number=last.pk))
        if count := ExportTask.objects.count():
            text = _("Exports to repeat: {count}. They are listed at {address}")
            self.stdout.write(text.format(count=count, address=reverse("runs:export_tasks")))
        if not runs:
            self.stdout.write(_("There was nothing to run."))
        # A later date that was never loaded came from an older plan, so it does not fail this command.
        loaded = Version.objects.filter(table=OuterRef("table"), date=OuterRef("date")).exclude(
            loaded_at=None
        )
        waiting = runs.unfinished().exclude(~Exists(loaded), date__gt=plan.last)
        faulty = runs.filter(
            state__in=[Run.State.FAILED, Run.State.SKIPPED, Run.State.CANCELLED]
        ) | runs.filter(failed_rules__gt=0)
        return not (waiting.exists() or faulty.exists())

    def send_alerts(self) -> None:
        reviews.review(timezone.now())
        repairs.review(timezone.now())
        ready_events.review(timezone.now())
        incidents.review(timezone.now(), Run.objects.unfinished_table_dates, patience=dt.timedelta(0))
        send_due(timezone.now())

    def print_run(self, run: Run) -> None:
        if run.state != Run.State.REPLACED:
            self.stdout.write(f"{run.get_state_display():<10} {run}  {self.outcome(run)}".rstrip())
            self.stdout.flush()

    def outcome(self, run: Run) -> str:
        if run.note:
            return say_all(run.note)
        if run.unfinished:
            earlier = Run.objects.unfinished().filter(dependents__run=run).shown()[:3]
            return _("It waits for: {runs}").format(runs=", ".join(map(str, earlier)))
        failing = run.failing_results() if run.failed_rules else []
        label = _("Rule failed")
        lines = [f"\n{label:<10} {each.rule}: {say(each.message)}" for each in failing]
        return duration(run.duration) + "".join(lines)

    def print_missing(self, tables: list[missing_tables.MissingTable]) -> None:
        for each in tables:
            self.say("-- " + _("{table} is not in the warehouse.").format(table=each.table))
            self.say(each.sql or f"-- {say(each.why_not)}")

    def print_absent(self, proposal: proposals.Proposal, drafts: list[DraftRun]) -> None:
        if names := summary.absent_tables(proposal, drafts):
            self.print_missing(missing_tables.describe(names))
            text = _("To review and create them: tierline create_tables {name}")
            self.say(text.format(name=proposal.warehouse_state.warehouse))

    def print_refusal(self, refusal: planner.Refusal) -> None:
        for reason in refusal.reasons:
            self.stdout.write(_("Refused: {reason}").format(reason=say(reason)))
        if refusal.wrong:
            tables = ", ".join(refusal.wrong)
            self.stdout.write(_("These tables would stay wrong or unloaded: {tables}").format(tables=tables))


class DatesCommand(PlanCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--date", type=date_argument, required=True, help=_("the business date"))
        parser.add_argument("--to", type=date_argument, help=_("the last date of a range"))
