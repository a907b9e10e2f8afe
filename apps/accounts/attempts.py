"""Limits on wrong passwords. They are counted in the database, so that every process shares the limits."""

import contextlib
import datetime as dt
from collections.abc import Iterator

from django.conf import settings
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from apps.accounts.models import LoginAttempt, User

WINDOW = dt.timedelta(minutes=15)
FOR_NAME_AT_ADDRESS = 5
FOR_NAME = 20  # more than one address can use up, so that one attacker cannot lock a user out
FOR_ADDRESS = 50
FOR_KNOWN_BROWSERS = 10
COOKIE = "known_browser"
TOO_MANY = "too_many"


@contextlib.contextmanager
def limited(request: HttpRequest, username: str, now: dt.datetime) -> Iterator[None]:
    """Refuse if a limit is reached. Otherwise run the block, and count a wrong password if it raises."""
    limits = _limits(request, username)
    expire(now)
    # Written before counting, so that tries made at the same moment see each other.
    written = LoginAttempt.objects.bulk_create(LoginAttempt(counter=counter, at=now) for counter in limits)
    own = LoginAttempt.objects.filter(pk__in=[each.pk for each in written])
    if any(LoginAttempt.objects.filter(counter=counter).count() > most for counter, most in limits.items()):
        own.delete()  # refused attempts do not count, or repeating them would extend the lock-out for ever
        text = _("Too many wrong passwords. Try again in {minutes} minutes.")
        raise ValidationError(text.format(minutes=WINDOW.seconds // 60), TOO_MANY)
    yield
    own.delete()


def expire(now: dt.datetime) -> None:
    LoginAttempt.objects.filter(at__lte=now - WINDOW).delete()


def remember_browser(response: HttpResponse, username: str) -> None:
    """From now on, wrong passwords from elsewhere do not count against this browser."""
    response.set_signed_cookie(
        COOKIE,
        _counter(username.casefold()),
        max_age=dt.timedelta(days=365),
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def _limits(request: HttpRequest, username: str) -> dict[str, int]:
    name, address = username.casefold(), request.META.get("REMOTE_ADDR", "")
    # Guesses count against the password that they tried, so a new one ends a lock-out, however it was set.
    users = User.objects.filter(username__iexact=username, from_ldap=False).order_by("pk")
    target = (name, *users.values_list("password", flat=True))
    if request.get_signed_cookie(COOKIE, None) == _counter(name):
        return {_counter("known", *target): FOR_KNOWN_BROWSERS}
    return {
        _counter("both", address, *target): FOR_NAME_AT_ADDRESS,
        _counter("name", *target): FOR_NAME,
        _counter("address", address): FOR_ADDRESS,
    }


def _counter(*parts: str) -> str:
    """A keyed hash, because people sometimes type their password as their name."""
    return salted_hmac(__name__, repr(parts), algorithm="sha256").hexdigest()
