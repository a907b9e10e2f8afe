"""The form that makes the first admin."""

from typing import Any

from django import forms
from django.contrib.auth.forms import UserCreationForm
from django.db import transaction
from django.utils.crypto import constant_time_compare
from django.utils.translation import gettext_lazy as _

from apps.accounts.forms import PASSWORD_RULES
from apps.accounts.models import User
from apps.accounts.permissions import Role
from apps.setup.models import Setup
from apps.setup.tokens import open_token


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
        """If several people submit at once, only one uses up the token. The others get None."""
        if not Setup.objects.filter(token=self.cleaned_data["token"]).update(token=""):
            return None
        self.instance.roles = [Role.ADMIN]
        return self.save()
