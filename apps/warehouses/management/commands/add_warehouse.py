from argparse import ArgumentParser
from typing import Any

from django.utils.translation import gettext as _

from apps.accounts import audit
from apps.base import commands
from apps.warehouses.address import EMBEDDED, HIVE, hive_address
from apps.warehouses.forms.warehouses import NameForm
from apps.warehouses.trino.address import TRINO, trino_address
from lineage.messages import InputError, Message


class Command(commands.Command):
    help = _("Add a warehouse. This does not connect to it.")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument(
            "urls",
            nargs="+",
            metavar="url",
            help=_(
                "hive://user[:password]@host:port/database, the same with spark-sql://, "
                "a jdbc:hive2:// address, or embedded://. For queries, also trino://user@host:port/catalog"
            ),
        )

    def handle(self, *args: Any, name: str, urls: list[str], **options: Any) -> None:
        form = NameForm({"name": name})
        if not form.is_valid():
            raise InputError(Message("{field}: {problem}", field=_("Name"), problem=form.errors["name"][0]))
        warehouse = form.instance
        for url in map(str.strip, urls):
            warehouse.set_url(*_client_and_url(url))
        if not warehouse.urls:
            raise InputError(
                Message("Trino only answers queries. Give a hive:// or spark-sql:// address too.")
            )
        if len(warehouse.all_addresses) < len(urls) or (warehouse.embedded and len(urls) > 1):
            raise InputError(Message("Give at most one address for each client, or embedded:// alone."))
        warehouse.save()
        audit.record(None, audit.Verb.CHANGED, Message("Added the warehouse {name}", name=name))
        shown = ", ".join(filter(None, warehouse.all_addresses.values()))
        self.say(_("Added {name} at {address}").format(name=name, address=shown))


def _client_and_url(typed: str) -> tuple[str, str]:
    if typed.lower() == EMBEDDED:
        return HIVE, EMBEDDED
    if typed.lower().startswith(f"{TRINO}:"):
        return TRINO, trino_address(typed).url
    address = hive_address(typed)
    return address.client, address.url
