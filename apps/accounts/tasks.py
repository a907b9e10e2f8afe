from celery import shared_task
from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.utils import timezone

from apps.accounts import attempts


@shared_task
def expire() -> None:
    """The audit log is left alone, whatever `TIERLINE_KEEP_DAYS` is: it is the record of who did what."""
    SessionStore.clear_expired()
    attempts.expire(timezone.now())


@shared_task
def check_directory() -> None:
    if settings.LDAP:
        from apps.accounts import ldap  # it needs the `ldap` extra

        ldap.check_users(timezone.now())
