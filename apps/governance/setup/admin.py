"""The first admin, who proves with a token that they can read the server's terminal."""

import secrets
from typing import Any

from django import forms
from django.contrib.auth.forms import UserCreationForm
from django.db import transaction
from django.utils.crypto import constant_time_compare
from django.utils.translation import gettext_lazy as _

from apps.accounts.forms import PASSWORD_RULES
from apps.accounts.models import User
from apps.accounts.rights import Role
from apps.governance.models import Setup
from apps.governance.setup.steps import CLOSING, next_step, steps


def issue_token() -> str:
    """The same for every process and every start, and empty once there has been an admin."""
    skipped = [] if next_step(steps(), []) else [CLOSING]  # commands, or the demo, have done it all
    Setup.objects.get_or_create(pk=1, defaults={"token": secrets.token_urlsafe(24), "skipped": skipped})
    return open_token()


def open_token() -> str:
    token = Setup.objects.values_list("token", flat=True).first()
    if token and any(user.is_admin for user in User.objects.all()):  # by a command, or from the directory
        Setup.objects.update(token="")
        return ""
    return token or ""


class AdminForm(UserCreationForm):
    token = forms.CharField(
        label=_("Set-up token"),
        help_text=_("The server printed it when it started."),
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "off"}),
    )
    field_order = ["token"]

    class Meta(UserCreationForm.Meta):
        model = User
        help_texts = {"username": ""}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["password1"].help_text = PASSWORD_RULES
        self.fields["password2"].help_text = ""

    def clean_token(self) -> str:
        if not constant_time_compare(self.cleaned_data["token"], open_token()):
            raise forms.ValidationError(_("This is not the token that the server printed."))
        return self.cleaned_data["token"]

    @transaction.atomic
    def make_admin(self) -> User | None:
        """Of those who try at once, one uses the token up. The others get None."""
        if not Setup.objects.filter(token=self.cleaned_data["token"]).update(token=""):
            return None
        self.instance.roles = [Role.ADMIN]
        return self.save()
