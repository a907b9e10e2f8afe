"""The form for a source database."""

from dataclasses import replace
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.base.changes import describe
from apps.base.forms import ModelEditForm
from apps.warehouses.forms.warehouses import PastedAddress
from apps.warehouses.models import SourceDatabase
from apps.warehouses.sources.address import source_address
from lineage.messages import InputError, Message


class SourceForm(ModelEditForm):
    """The address is shown without its password, and what was typed is never sent back."""

    address = forms.CharField(
        label=_("Address"),
        help_text=_(
            "Such as mysql://reader@db.example.com:3306/shop, or the same with postgresql://. "
            "Add ?tls=true to require TLS."
        ),
        max_length=2000,
        widget=PastedAddress({"autocapitalize": "off", "autocomplete": "off", "spellcheck": "false"}),
    )
    password = forms.CharField(
        label=_("Password"),
        required=False,
        strip=False,
        max_length=500,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    field_order = ["name", "address", "password"]
    governs = {"password": ["address"]}

    class Meta:
        model = SourceDatabase
        fields = ["name", "timeout_seconds"]
        error_messages = {"name": {"invalid": _("Use letters, digits and underscores.")}}
        help_texts = {"name": _("The database in its tables' names: shop for mysql:shop.orders.")}

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.saved = self.instance.address if self.instance.pk else None
        if self.saved:
            self.initial["address"] = str(self.saved)
            self._show(str(self.saved))
            self.fields["password"].help_text = _("Leave it empty to keep the saved one.")

    def unshown(self) -> dict[str, Any]:
        return {"password": self.saved.password if self.saved else ""}

    def their_value(self, name: str) -> Message | None:
        return describe(self.saved) if name == "address" else super().their_value(name)

    def clean_name(self) -> str:
        name = self.cleaned_data["name"]
        if SourceDatabase.objects.filter(name__iexact=name).exclude(pk=self.instance.pk).exists():
            raise forms.ValidationError(gettext("There is already a source named {name}.").format(name=name))
        return name

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if "address" not in data or "password" not in data:
            return data
        try:
            address = source_address(data["address"])
            address = source_address(replace(address, password=data["password"] or address.password).url)
        except InputError as error:
            raise forms.ValidationError({"address": error.message.say(gettext)}) from None
        self._show(str(address))
        if self.saved and self.saved.password and not address.password:
            # Reuse the saved password only if the server, the user and the TLS settings are unchanged.
            address = replace(address, password=self.saved.password)
            if replace(address, database=self.saved.database) != self.saved:
                raise forms.ValidationError(
                    {"password": gettext("The connection has changed. Type the password again.")}
                )
        self.instance.url = address.url
        return data

    def _show(self, address: str) -> None:
        self.fields["address"].widget.attrs["value"] = address
