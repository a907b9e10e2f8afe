import datetime as dt
import json
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from django.core.management import CommandError
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts import audit
from apps.alerts import incidents
from apps.alerts.delivery.dispatcher import send_due
from apps.base import commands
from apps.catalog.names import find_table
from apps.runs.api.loads import LoadSerializer
from apps.runs.executor import queue, worker
from apps.runs.external import loads
from apps.runs.models import Run
from apps.runs.plans.foreground import PAUSE_SECONDS
from lineage.messages import Message


class Command(commands.Command):
    help = _("Say that another scheduler has loaded a table for a date, and give its rules' verdict.")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("table")
        parser.add_argument("--date", type=commands.date_argument, required=True)
        parser.add_argument("--format", choices=["text", "json"], default="text")

    def handle(self, *, table: str, date: dt.date, **options: Any) -> None:
        try:
            run = loads.report(find_table(table), date, None, timezone.now())
        except loads.LoadConflict as error:
            raise CommandError(error.message.say(_)) from error
        audit.record(None, audit.Verb.RAN, loads.audit_message(run), run.get_absolute_url())
        for note in _finish(run):
            self.stderr.write(note.say(_))
        incidents.review(timezone.now(), Run.objects.unfinished_table_dates, patience=dt.timedelta(0))
        send_due(timezone.now())
        load = LoadSerializer(run).data
        if options["format"] == "json":
            self.say(json.dumps(load, ensure_ascii=False, indent=2))
        else:
            for result in load["results"]:
                self.say("{outcome:<13}  {table}  {rule}: {message}".format(**result))
            self.say("{table} {date}: {verdict}".format(**load))
        if load["verdict"] in ("failed", "error"):
            raise CommandError(load["note"] or _("A rule failed or could not run."))


def _finish(run: Run) -> Iterator[Message]:
    """Run this external load and earlier ones, but no other plan's runs. Yields each new reason to wait."""
    unfinished = (
        Run.objects.external_loads().unfinished().filter(pk__lte=run.pk, plan__warehouse=run.plan.warehouse)
    )
    while run.unfinished:
        queue.recover_next(timezone.now())
        if not any(map(worker.look_at, unfinished.values_list("pk", flat=True))):
            time.sleep(PAUSE_SECONDS)
        printed = run.note
        run.refresh_from_db()
        if run.unfinished and run.note and run.note != printed:
            yield run.note
