from functools import partial
from pathlib import Path
from typing import Any

from django.core.management import CommandParser
from django.utils import timezone
from django.utils.translation import gettext, ngettext

from apps.accounts import audit
from apps.alerts.delivery.dispatcher import send_due
from apps.base import commands
from apps.checks.rules.files import import_rules
from lineage.messages import InputError, Message
from quality.rule_files import MAX_BYTES


class Command(commands.Command):
    help = gettext("Adds the rules in YAML files, and updates those of the same table and name.")

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("files", nargs="+", metavar="FILE")

    def handle(self, *args: Any, files: list[str], **options: Any) -> None:
        what = Message("Imported rules from {files}", files=", ".join(files))
        report = partial(audit.record_changes, None, what)
        count = import_rules({file: _read(file) for file in files}, report=report)
        self.stdout.write(
            ngettext("Imported {count} rule.", "Imported {count} rules.", count).format(count=count)
        )
        send_due(timezone.now())  # a wider bound may have resolved an incident


def _read(path: str) -> bytes:
    try:
        with Path(path).open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(
            Message("{path} cannot be read: {reason}.", path=path, reason=error.strerror)
        ) from error
