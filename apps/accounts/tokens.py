"""Tokens, and how the API knows who is calling and what they may do."""

import datetime as dt
import hashlib
import secrets
from collections.abc import Iterable

from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework import authentication, exceptions

from apps.accounts.models import Token, User
from apps.accounts.permissions import Permission


def issue(user: User, name: str, wanted: Iterable[str] = tuple(Permission), days: int = 90) -> str:
    """Make a token and return its secret, which is not kept."""
    secret = f"tl_{secrets.token_urlsafe(32)}"
    user.tokens.create(
        name=name,
        digest=_digest(secret),
        permissions=sorted(user.permissions & {Permission.VIEW, *wanted}),
        expires_at=timezone.now() + dt.timedelta(days=days),
    )
    return secret


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()  # 256 random bits need no slow hash


class TokenAuthentication(authentication.TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        now = timezone.now()
        token = Token.objects.select_related("user").filter(digest=_digest(key), user__is_active=True).first()
        if token is None:
            raise exceptions.AuthenticationFailed(_("This token is unknown, or was revoked."))
        if token.expired:
            raise exceptions.AuthenticationFailed(_("This token has expired."))
        if token.user.suspended:
            raise exceptions.AuthenticationFailed(
                _("The directory has not confirmed this token's user for a day. It works again once it does.")
            )
        if not token.used_at or now - token.used_at > dt.timedelta(minutes=1):  # most reads write nothing
            Token.objects.filter(pk=token.pk).update(used_at=now)
        token.user.token = token
        return token.user, token
