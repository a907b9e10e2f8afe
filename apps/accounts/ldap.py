"""Users from an LDAP directory: their login, and the check that they are still there."""

import datetime as dt
import logging
from typing import Any

from django.conf import settings
from django.contrib.auth.backends import ModelBackend
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts import ldap_client
from apps.accounts.ldap_client import LdapDirectory, Person
from apps.accounts.models import AuditEntry, User, Verb, Via
from apps.accounts.permissions import Permission, Role
from apps.base.changes import Fields, compare, joined
from lineage.messages import Message

logger = logging.getLogger(__name__)
FROM_DIRECTORY = ["roles", "may_change_sql", "first_name", "email", "ldap_dn", "confirmed_at"]


class Backend(ModelBackend):
    def authenticate(self, request: Any, username: Any = None, password: Any = None, **others: Any) -> Any:
        # A directory takes an empty password as an anonymous bind, and says that it succeeded.
        if not username or not password:
            return None
        name, now = username.lower(), timezone.now()
        user = User.objects.filter(username__iexact=name).first()
        if user and not (user.from_ldap and user.is_active):  # LDAP never opens a local account
            return None
        try:
            with ldap_client.connect() as ldap:
                found = ldap.find(name, now)
                if len(found) != 1 or not ldap_client.accepts(found[0].dn, password):
                    return None
                person, unclear_roles = found[0], ldap.unclear_roles
        except ldap_client.FAILURES as error:
            logger.error("LDAP at %s failed: %s", settings.LDAP["url"], error)
            raise ValidationError(_("The directory cannot be asked. The server's log says why.")) from error
        welcome = not person.disabled and person.held & set(Role)
        if not user and welcome:
            user = User(username=name, from_ldap=True, roles=[], confirmed_at=None)
            user.set_unusable_password()
            user.save()
        if user:
            # Someone who gets in does so with just the roles that the directory shows now.
            user = _update(user, person, set() if welcome else unclear_roles, now)
        if person.disabled:
            raise ValidationError(_("Your account is disabled in the directory."))
        if not welcome:
            raise ValidationError(_("You are in none of the directory's groups that may use Tierline."))
        return user if self.user_can_authenticate(user) else None

    def user_can_authenticate(self, user: Any) -> bool:
        return bool(user.permissions)


def check_users(users: list[User], now: dt.datetime) -> None:
    """Update the users from the directory. Without a clear answer, a user stays unchanged."""
    try:
        with ldap_client.connect() as ldap:
            for user in users:
                _check(user, ldap, now)
    except ldap_client.FAILURES as error:
        logger.error("LDAP at %s failed: %s", settings.LDAP["url"], error)


def _check(user: User, ldap: LdapDirectory, now: dt.datetime) -> None:
    name = user.username.lower()
    found = ldap.find(name, now)
    if len(found) == 1:
        _update(user, found[0], ldap.unclear_roles, now)
    elif not found and ldap.has_left(name, user.ldap_dn):
        _update(user, None, set(), now)
    else:
        logger.error("LDAP shows %s people named %s. Is TIERLINE_LDAP_BASE permission?", len(found), name)


@transaction.atomic
def _update(user: User, person: Person | None, unclear_roles: set[str], now: dt.datetime) -> User:
    """Store what the directory said at `now`. Whoever holds one of `unclear_roles` keeps it, unconfirmed."""
    user = User.objects.select_for_update(no_key=True).get(pk=user.pk)
    if user.confirmed_at and user.confirmed_at > now:  # a newer answer is already stored
        return user
    before = _audit_fields(user)
    unsure: set[str] = set()
    held: set[str] = set()
    if person and not person.disabled:
        unsure = unclear_roles.intersection(user.roles)
        held = person.held | unsure
        user.first_name, user.email, user.ldap_dn = person.full_name[:150], person.email[:254], person.dn
    user.roles = [role.value for role in Role if role in held]
    user.may_change_sql = Permission.CHANGE_SQL in held
    if not user.roles:
        user.confirmed_at = None
        user.end_access()
    elif not unsure:
        user.confirmed_at = now
    user.save(update_fields=FROM_DIRECTORY)
    if changes := compare(before, _audit_fields(user)):
        what = joined([_summary(user), *changes], "\n")
        AuditEntry.objects.create(
            via=Via.DIRECTORY, verb=Verb.CHANGED, what=what, link=user.get_absolute_url()
        )
    return user


def _audit_fields(user: User) -> Fields:
    return {
        Message("Roles"): [role.label for role in user.held_roles],
        Message("May change SQL"): user.may_change_sql,
    }


def _summary(user: User) -> Message:
    if user.roles:
        return Message("Changed the user {name}", name=user.username)
    return Message("Ended the sessions and tokens of {name}, who has no role now", name=user.username)
