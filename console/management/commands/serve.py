from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from apps.base import commands
from apps.setup.tokens import issue_token
from console.server import port_argument, serve


class Command(commands.Command):
    help = _("Serve the console.")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help=_("0.0.0.0 lets other machines in."))
        parser.add_argument("--port", type=port_argument, default=8000, help=_("The default is 8000."))

    def handle(self, *, host: str, port: int, **options: Any) -> None:
        serve(host, port, self.say, issue_token(), settings.WEB_PROCESSES)
