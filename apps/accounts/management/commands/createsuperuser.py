import sys
from typing import Any

from django.contrib.auth.management.commands import createsuperuser
from django.utils.translation import gettext as _

from apps.accounts import audit
from apps.accounts.management.base import PasswordCommand
from apps.accounts.models import User
from apps.accounts.permissions import Role


class Command(PasswordCommand, createsuperuser.Command):
    help = _("Make an admin.")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["interactive"] and not sys.stdin.isatty():
            raise EOFError  # Django would create no user, and still exit with 0
        super().handle(*args, **options)
        admin = User.objects.filter(is_superuser=True).latest("pk")
        admin.roles = [Role.ADMIN]
        admin.save(update_fields=["roles"])
        audit.record_user(None, admin)
