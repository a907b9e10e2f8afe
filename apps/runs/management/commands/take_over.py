import datetime as dt
from argparse import ArgumentParser
from typing import Any

from django.utils.translation import gettext as _

from apps.accounts import audit
from apps.base.changes import compare
from apps.base.commands import Command as Base
from apps.base.commands import date_argument
from apps.catalog.names import find_table
from apps.runs.versions import takeover
from lineage.messages import Message


class Command(Base):
    help = _(
        "Give the date that a cumulative table is loaded through, "
        "or on which another table's daily job begins."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("table")
        parser.add_argument("--date", type=date_argument, required=True)

    def handle(self, *, table: str, date: dt.date, **options: Any) -> None:
        found = find_table(table)
        before = takeover.audit_fields(found)
        takeover.confirm(found, date, None)
        what = Message("Took over {table} at {date}", table=found, date=date)
        audit.record_changes(
            None, what, compare(before, takeover.audit_fields(found)), found.get_absolute_url()
        )
        self.stdout.write(_("The date is recorded."))
