"""What the commands that ask for a password share."""

from typing import Any

from django.core.management import CommandError
from django.utils.translation import gettext as _

from apps.base.commands import Command


class PasswordCommand(Command):
    """A mixin that gives one of Django's commands Tierline's exit statuses."""

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except CommandError as error:
            error.returncode = 2  # they raise it only for a bad name or password
            raise
        except EOFError:
            raise CommandError(_("No password was given. Run this in a terminal."), returncode=2) from None
