"""The forms for logging in, passwords, users and tokens."""

from typing import Any

import django_filters as filters
from django import forms
from django.contrib.auth import forms as auth
from django.contrib.auth import password_validation
from django.core.validators import MaxLengthValidator
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.accounts import attempts
from apps.accounts.models import AuditEntry, User, Verb, Via
from apps.accounts.permissions import Permission, Role
from apps.base.forms import ModelEditForm
from lineage.messages import InputError, Message

LONGEST_TOKEN_DAYS = 730
PASSWORD_RULES = _("At least 10 characters, and not common, all digits or like the username.")


class LoginForm(auth.AuthenticationForm):
    def clean_username(self) -> str:
        """Django gives the box a `maxlength`, but does not check it."""
        name = self.cleaned_data["username"]
        MaxLengthValidator(self.username_field.max_length)(name)
        return name

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        with attempts.limited(self.request, self.cleaned_data["username"], timezone.now()):  # type: ignore[arg-type]
            return super().clean()


class PasswordForm(auth.PasswordChangeForm):
    def __init__(self, request: HttpRequest, user: User) -> None:
        super().__init__(user, request.POST or None)
        self.request = request
        self.fields["new_password1"].help_text = PASSWORD_RULES

    def clean_old_password(self) -> str:
        with attempts.limited(self.request, self.user.get_username(), timezone.now()):
            return super().clean_old_password()

    def save(self, commit: bool = True) -> User:
        """Save only the password: an admin may have changed the rest since this request began."""
        user = super().save(commit=False)
        user.save(update_fields=["password"])
        return user


class UserForm(ModelEditForm):
    roles = forms.MultipleChoiceField(
        label=_("Roles"), choices=Role.choices, widget=forms.CheckboxSelectMultiple
    )
    new_password = forms.CharField(
        label=_("New password"), strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )

    class Meta:
        model = User
        fields = ["username", "first_name", "email", "roles", "may_change_sql", "is_active"]
        labels = {
            "first_name": _("Full name"),
            "is_active": _("May log in"),
            "may_change_sql": _("May change SQL"),
        }
        help_texts = {
            "username": "",
            "may_change_sql": _(
                "This runs their code on the warehouse, where it can read any data. Admins always may."
            ),
            "is_active": _("Turning this off also stops their sessions and tokens."),
        }

    def __init__(self, data: Any, user: User) -> None:
        super().__init__(data, instance=user, initial={"roles": user.held_roles})
        password = self.fields["new_password"]
        password.help_text = PASSWORD_RULES
        if user.pk:
            self.fields["username"].disabled = True  # the audit log refers to users by name
            password.required = False
            password.widget.attrs["placeholder"] = _("Leave empty to keep it")
        if user.from_ldap:
            del self.fields["new_password"]
            for name in self.fields.keys() - {"is_active"}:
                self.fields[name].disabled, self.fields[name].required = True, False

    def unshown(self) -> dict[str, Any]:
        return {"new_password": self.instance.password}

    def clean_username(self) -> str:
        name = self.cleaned_data["username"]
        if not self.instance.pk and User.objects.filter(username__iexact=name).exists():
            raise forms.ValidationError(_("Someone has this name already."))
        return name

    def clean_new_password(self) -> str:
        if password := self.cleaned_data["new_password"]:
            about = {name: self.cleaned_data.get(name, "") for name in ("username", "first_name", "email")}
            password_validation.validate_password(password, User(**about))
        return password

    @transaction.atomic
    def save(self, commit: bool = True) -> User:
        user = self.instance
        user.is_superuser &= Role.ADMIN in user.roles
        # Locked, or two admins could each remove the other.
        admins = [
            each.pk for each in User.objects.select_for_update(no_key=True).order_by("pk") if each.is_admin
        ]
        if admins == [user.pk] and not user.is_admin:
            raise InputError(Message("{name} is the last admin. Make another one first.", name=user))
        if password := self.cleaned_data.get("new_password"):
            user.set_password(password)
        return super().save(commit)


class TokenForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=100, help_text=_("What will use it, such as Airflow."))
    days = forms.IntegerField(
        label=_("Days until it expires"), min_value=1, max_value=LONGEST_TOKEN_DAYS, initial=90
    )
    wanted = forms.MultipleChoiceField(
        label=_("Besides viewing, it may"), required=False, widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, data: Any, user: User) -> None:
        super().__init__(data)
        self.user = user
        wanted: Any = self.fields["wanted"]
        wanted.choices = [
            (each.value, each.label) for each in Permission if user.can(each) and each != Permission.VIEW
        ]
        if not wanted.choices:
            del self.fields["wanted"]

    def clean_name(self) -> str:
        name = self.cleaned_data["name"]
        if self.user.tokens.filter(name=name).exists():  # so that reloading the page makes no second one
            raise forms.ValidationError(_("You have a token of this name already."))
        return name


DATE = forms.DateInput({"type": "date"})


class AuditFilter(filters.FilterSet):
    q = filters.CharFilter(method="mentioning", label=_("Mentions"))
    who = filters.CharFilter("who", "iexact", label=_("Username"))
    verb = filters.ChoiceFilter(choices=Verb.choices, label=_("Kind"), empty_label=_("Any"))
    via = filters.ChoiceFilter(choices=Via.choices, label=_("Through"), empty_label=_("Any"))
    first = filters.DateFilter("at", "date__gte", label=_("From"), widget=DATE)
    last = filters.DateFilter("at", "date__lte", label=_("To"), widget=DATE)

    def mentioning(self, entries: QuerySet[AuditEntry], name: str, text: str) -> QuerySet[AuditEntry]:
        return entries.filter(wording__contains=text.lower())
