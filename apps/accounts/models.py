"""Users, tokens, login attempts and the audit log."""

import datetime as dt
from typing import Any

from django.conf import settings
from django.contrib.auth.models import AbstractUser
from django.db import models, transaction
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.translation import gettext_lazy as _

from apps.accounts.permissions import PERMISSIONS, Permission, Role
from apps.accounts.sessions import end_sessions
from apps.base.fields import MessageField
from apps.base.template_tags import say

# How long the directory's last answer is trusted: long enough for on-call to work through an LDAP outage,
# and short enough that someone who has left soon loses access.
CONFIRMED_FOR = dt.timedelta(hours=24)
OVERDUE_AFTER = dt.timedelta(minutes=10)  # several checks in a row have had no answer


def only_viewer() -> list[str]:
    return [Role.VIEWER.value]


class User(AbstractUser):
    REQUIRED_FIELDS = []

    roles = models.JSONField(_("roles"), default=only_viewer)
    may_change_sql = models.BooleanField(_("may change SQL"), default=False)
    from_ldap = models.BooleanField(default=False, editable=False)
    ldap_dn = models.TextField(blank=True, editable=False)  # where the directory last had them
    # When the directory last gave their roles. None once it gives them none.
    confirmed_at = models.DateTimeField(null=True, default=timezone.now, editable=False)

    token: "Token | None" = None  # the one that this request came with

    def __str__(self) -> str:
        """With the username, since two people can have one full name."""
        name = self.get_full_name()
        return f"{name} ({self.username})" if name and name != self.username else self.username

    @transaction.atomic
    def save(self, **options: Any) -> None:
        fields = options.get("update_fields")
        # Activating ends access too: a login under way during the deactivation may have left a session.
        switched = User.objects.filter(pk=self.pk).exclude(is_active=self.is_active)
        if self.pk and (fields is None or "is_active" in fields) and switched.exists():
            self.end_access()
        super().save(**options)

    def get_absolute_url(self) -> str:
        return reverse("accounts:user", args=[self.pk])

    def end_access(self) -> None:
        """Delete their sessions and tokens, so that nothing can bring them back."""
        self.tokens.all().delete()
        end_sessions([self.pk])

    @property
    def unconfirmed_for(self) -> dt.timedelta:
        return timezone.now() - self.confirmed_at if self.from_ldap and self.confirmed_at else dt.timedelta()

    @property
    def overdue(self) -> bool:
        return self.is_active and self.unconfirmed_for > OVERDUE_AFTER

    @property
    def suspended(self) -> bool:
        """Their sessions and tokens are refused until the directory answers for them again."""
        return self.unconfirmed_for > CONFIRMED_FOR

    @property
    def held_roles(self) -> list[Role]:
        return [role for role in Role if role in self.roles or (role == Role.ADMIN and self.is_superuser)]

    @property
    def is_admin(self) -> bool:
        return self.is_active and not self.suspended and Role.ADMIN in self.held_roles

    @property
    def permissions(self) -> set[Permission]:
        if not self.is_active or self.suspended:
            return set()
        permissions = {permission for role in self.held_roles for permission in PERMISSIONS[role]}
        if permissions and self.may_change_sql:
            permissions.add(Permission.CHANGE_SQL)
        return {
            permission for permission in permissions if not self.token or permission in self.token.permissions
        }

    def can(self, permission: Permission) -> bool:
        return permission in self.permissions


class Token(models.Model):
    """Lets a program call the API as its user, with those of `permissions` that the user still has."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(_("name"), max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    permissions = models.JSONField(default=list)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]

    @property
    def expired(self) -> bool:
        return self.expires_at <= timezone.now()

    @property
    def named_permissions(self) -> list[Permission]:
        return [permission for permission in Permission if permission in self.permissions]


class LoginAttempt(models.Model):
    """A wrong password, or one that is still being checked, counted against one limit."""

    counter = models.CharField(max_length=64, db_index=True)
    at = models.DateTimeField(db_index=True)


class Verb(models.TextChoices):
    CHANGED = "changed", _("Changed")
    RAN = "ran", _("Ran")
    SILENCED = "silenced", _("Silenced")
    SAMPLED = "sampled", _("Sampled")
    LOGIN = "login", _("Login")
    REFUSED = "refused", _("Refused")


class Via(models.TextChoices):
    PAGE = "page", _("Page")
    API = "api", _("API")
    COMMAND = "command", _("Command")
    DIRECTORY = "directory", _("Directory")


class WordingField(models.TextField):
    """An audit entry's sentence as each language's reader sees it, so that one quick scan can search it.

    Quoted data is left out: it may be redacted, and a match would confirm a guess.
    """

    def pre_save(self, model_instance: Any, add: bool) -> str:
        wordings = []
        for language, _name in settings.LANGUAGES:
            with translation.override(language):
                wordings.append(say(model_instance.what))
        model_instance.wording = "\n".join(wordings).lower().replace("\0", "")  # PostgreSQL refuses NUL
        return model_instance.wording


class AuditEntry(models.Model):
    """It stores names and not foreign keys, so that it outlives the things that it mentions."""

    at = models.DateTimeField(default=timezone.now, db_index=True)
    who = models.CharField(max_length=150, db_index=True)
    via = models.CharField(max_length=10, choices=Via)
    token = models.CharField(max_length=100, blank=True)
    address = models.TextField(blank=True)
    verb = models.CharField(max_length=10, choices=Verb)
    what = MessageField()
    wording = WordingField(default="")
    link = models.TextField(blank=True)

    class Meta:
        ordering = ["-pk"]
