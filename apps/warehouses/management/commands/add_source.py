from argparse import ArgumentParser
from typing import Any

from django.utils.translation import gettext as _

from apps.accounts import audit
from apps.base import commands
from apps.warehouses.forms.sources import SourceForm
from apps.warehouses.models import SourceDatabase
from lineage.messages import InputError, Message


class Command(commands.Command):
    help = _("Add a MySQL or PostgreSQL database for rules to compare with. This does not connect to it.")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help=_("The database in its tables' names: shop for mysql:shop.orders."))
        parser.add_argument("url", help="mysql://user:password@host:port/database, postgresql://...")

    def handle(self, *args: Any, name: str, url: str, **options: Any) -> None:
        form = SourceForm({"name": name, "address": url, "timeout_seconds": SourceDatabase().timeout_seconds})
        for field in form:
            if field.errors:
                raise InputError(Message("{field}: {problem}", field=field.label, problem=field.errors[0]))
        address = form.save().address
        what = Message("Added the source {name} at {address}", name=name, address=address)
        audit.record(None, audit.Verb.CHANGED, what)
        self.say(what.say(_))
