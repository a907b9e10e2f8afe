"""Limits tries at a password. They are counted in the database, so that every process shares the limits."""

import contextlib
import datetime as dt
from collections.abc import Iterator

from django.conf import settings
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from apps.accounts.models import Attempt

WINDOW = dt.timedelta(minutes=15)
FOR_NAME_AT_ADDRESS = 5
FOR_NAME = 20  # more than one address can use up, so that one stranger locks nobody out
FOR_ADDRESS = 50
FOR_KNOWN_BROWSERS = 10
COOKIE = "known_browser"
TOO_MANY = "too_many"


@contextlib.contextmanager
def limited(request: HttpRequest, username: str, now: dt.datetime) -> Iterator[None]:
    """Refuse if a limit is reached. Otherwise the block tries the password, and counts if it raises."""
    limits = _limits(request, username)
    expire(now)
    # Written before counting, so that tries made at the same moment see each other.
    written = Attempt.objects.bulk_create(Attempt(counter=counter, at=now) for counter in limits)
    own = Attempt.objects.filter(pk__in=[each.pk for each in written])
    if any(Attempt.objects.filter(counter=counter).count() > most for counter, most in limits.items()):
        own.delete()  # or hammering would keep the door shut for ever
        text = _("Too many wrong passwords. Try again in {minutes} minutes.")
        raise ValidationError(text.format(minutes=WINDOW.seconds // 60), TOO_MANY)
    yield
    own.delete()


def expire(now: dt.datetime) -> None:
    Attempt.objects.filter(at__lte=now - WINDOW).delete()


def remember_browser(response: HttpResponse, username: str) -> None:
    """From now on, others' wrong tries at this name do not count against this browser."""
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
    if request.get_signed_cookie(COOKIE, None) == _counter(name):
        return {_counter("known", name): FOR_KNOWN_BROWSERS}
    return {
        _counter("both", name, address): FOR_NAME_AT_ADDRESS,
        _counter("name", name): FOR_NAME,
        _counter("address", address): FOR_ADDRESS,
    }


def _counter(*parts: str) -> str:
    """Keyed, because people sometimes type their password as their name."""
    return salted_hmac(__name__, repr(parts), algorithm="sha256").hexdigest()
