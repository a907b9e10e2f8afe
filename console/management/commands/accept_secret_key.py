from typing import Any

from django.utils.translation import gettext as _

from apps.accounts import audit
from apps.base import commands
from apps.warehouses.models import KeyProof
from lineage.messages import Message


class Command(commands.Command):
    help = _("Make this machine's secret key the database's, when the old one is lost.")

    def handle(self, *args: Any, **options: Any) -> None:
        KeyProof(pk=1).save()
        audit.record(None, audit.Verb.CHANGED, Message("Accepted a new secret key"))
        self.say(
            _("Accepted. Give every machine this key, then enter warehouses' and channels' addresses again.")
        )
