import logging

from celery import shared_task
from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.utils import timezone

from apps.accounts import attempts
from apps.accounts.models import User

logger = logging.getLogger(__name__)


@shared_task
def expire() -> None:
    """The audit log is left alone, whatever `TIERLINE_KEEP_DAYS` is: it is the record of who did what."""
    SessionStore.clear_expired()
    attempts.expire(timezone.now())


@shared_task
def check_directory() -> None:
    """Ask about everyone from the directory who may have a session or a token."""
    now = timezone.now()
    users = list(User.objects.filter(from_ldap=True, is_active=True).exclude(confirmed_at=None))
    if users and settings.LDAP:
        from apps.accounts import ldap  # it needs the `ldap` extra

        ldap.check_users(users, now)
    elif users:
        logger.error("Users from LDAP cannot be confirmed: this process has no TIERLINE_LDAP_URL")
