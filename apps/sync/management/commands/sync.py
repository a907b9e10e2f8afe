from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts import audit
from apps.base import commands
from apps.sync import reviews, syncs
from apps.sync.models import SyncedTable
from apps.warehouses.models import Warehouse
from lineage.messages import InputError, Message


class Command(commands.Command):
    help = _("Read a warehouse's tables into the catalog, and print where the two disagree.")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("warehouse", nargs="?", help=_("By default, every warehouse."))
        parser.add_argument(
            "--database", action="append", default=[], help=_("A name or pattern. May be repeated.")
        )

    def handle(self, *args: Any, warehouse: str | None, database: list[str], **options: Any) -> None:
        chosen = Warehouse.objects.filter(name=warehouse) if warehouse else Warehouse.objects.all()
        if warehouse and not chosen:
            raise InputError(Message("There is no warehouse named {name}.", name=warehouse))
        if not chosen:
            raise InputError(Message("There is no warehouse yet. Add one with add_warehouse."))
        patterns = syncs.patterns_in(" ".join(database))
        if faults := [fault for each in chosen for fault in self._sync(each, patterns)]:
            raise CommandError("\n".join(faults))

    def _sync(self, warehouse: Warehouse, patterns: list[str]) -> list[str]:
        """Returns what went wrong."""
        syncs.recover(timezone.now())
        sync, new = syncs.request(warehouse, timezone.now(), patterns)
        if new:
            audit.record(
                None, audit.Verb.RAN, Message("Synced {name}", name=warehouse), sync.get_absolute_url()
            )
        syncs.run(sync.pk)
        sync.refresh_from_db()
        if not sync.finished_at:
            return [_("Another process is syncing {name}.").format(name=warehouse)]
        if not new:  # an earlier request was waiting, perhaps for other databases
            return self._sync(warehouse, patterns)
        faults = [f"{name}: {reason}" for name, reason in sync.unread_reasons().items()]
        if sync.error:
            return [*faults, f"{warehouse}: {sync.error.say(_)}"]
        read = SyncedTable.objects.filter(warehouse=warehouse, synced_at=sync.finished_at)
        self.say(
            _("Tables read from {name}: {count}").format(
                name=warehouse, count=read.filter(missing=False).count()
            )
        )
        for row in read.exclude(drift=[]).select_related("table"):
            for each in reviews.unaccepted(row):
                self.say(each.message(row.table.name).say(_))
            for each in reviews.accepted(row):
                self.say(_("{difference} (accepted)").format(difference=each.message(row.table.name).say(_)))
        return faults
