"""The set-up token. Whoever makes the first admin proves with it that they can read the server's terminal."""

import secrets

from apps.accounts.models import User
from apps.setup.models import Setup
from apps.setup.steps import CLOSING, next_step, steps


def issue_token() -> str:
    """Make the token if there is none. It is the same on every start, and empty once there is an admin."""
    skipped = [] if next_step(steps(), []) else [CLOSING]  # commands, or the demo, already did every step
    Setup.objects.get_or_create(pk=1, defaults={"token": secrets.token_urlsafe(24), "skipped": skipped})
    return open_token()


def open_token() -> str:
    """The token, or an empty string if an admin exists."""
    token = Setup.objects.values_list("token", flat=True).first()
    if token and any(user.is_admin for user in User.objects.all()):  # made by a command, or from LDAP
        Setup.objects.update(token="")
        return ""
    return token or ""
