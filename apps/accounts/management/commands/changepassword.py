import getpass
from typing import Any

from django.contrib.auth.management.commands import changepassword
from django.core.management import CommandError
from django.utils.translation import gettext as _

from apps.accounts import audit
from apps.accounts.management.base import PasswordCommand
from apps.accounts.models import User
from lineage.messages import Message


class Command(PasswordCommand, changepassword.Command):
    help = _("Set a user's password.")

    def handle(self, *args: Any, **options: Any) -> Any:
        name = options["username"] or getpass.getuser()
        if User.objects.filter(username=name, from_ldap=True).exists():
            raise CommandError(_("The password of {name} is the directory's.").format(name=name))
        said = super().handle(*args, **options)
        audit.record(None, audit.Verb.CHANGED, Message("Set the password of {name}", name=name))
        return said
