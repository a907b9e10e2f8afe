"""The form for a warehouse's Trino address."""

from dataclasses import asdict, replace
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.base.fields import Unreadable
from apps.base.forms import EditForm
from apps.warehouses.address import servers_in
from apps.warehouses.forms.warehouses import text_field
from apps.warehouses.trino.address import PLAIN_PORT, TLS_PORTS, TRINO, TrinoAddress, trino_address
from lineage.messages import InputError


class TrinoForm(EditForm):
    """An address, part by part. When it is valid, `cleaned_data["url"]` is the whole."""

    client = TRINO
    governs = {"password": ["host", "port", "user", "tls", "ca"]}

    host = text_field(_("Host"), _("Trino's coordinator, such as trino.example.com."))
    port = forms.IntegerField(
        label=_("Port"),
        help_text=_("443 if empty, or 8080 without TLS."),
        required=False,
        min_value=1,
        max_value=65535,
    )
    catalog = text_field(_("Catalog"), _("The one that has this warehouse's tables."), initial="hive")
    user = text_field(_("User"), initial="tierline")
    password = text_field(
        _("Password"), strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )
    tls = forms.ChoiceField(label="TLS", choices={"true": _("On"), "false": _("Off")})
    ca = text_field(
        _("CA file"), _("A PEM file on every Tierline machine. If empty, the system's authorities.")
    )

    def __init__(self, data: Any, saved: str = "") -> None:
        self.saved = trino_address(saved) if saved and not isinstance(saved, Unreadable) else None
        parts = (
            {**asdict(self.saved), "password": "", "tls": str(self.saved.tls).lower()} if self.saved else None
        )
        super().__init__(data, initial=parts)
        if self.saved and self.saved.password:
            self.fields["password"].help_text = _("Leave it empty to keep the saved one.")

    def unshown(self) -> dict[str, Any]:
        return {"password": self.saved.password if self.saved else ""}

    def contested(self, mine: set[str], theirs: set[str]) -> set[str]:
        """If the saved address has been removed, there is nothing to merge with."""
        return super().contested(mine, theirs) if self.saved else set(self.fields)

    def clean_host(self) -> str:
        host = self.cleaned_data["host"]
        if set(host) & {*"/?#@;"}:
            self.data = {**dict(self.data.items()), "host": ""}  # a whole address, perhaps with its password
        elif host and "," not in host:
            return f"[{host}]" if host.count(":") > 1 and "[" not in host else host
        raise forms.ValidationError(gettext("Enter one host's name or IP address."))

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if self.errors:
            return data
        tls = data["tls"] == "true"
        try:
            ((host, port),) = servers_in(data["host"], data["port"] or (TLS_PORTS[0] if tls else PLAIN_PORT))
            address = TrinoAddress(
                host, port, data["catalog"], data["user"], data["password"], tls, data["ca"]
            )
            return {**data, "url": self._with_password(trino_address(address.url)).url}
        except InputError as error:
            raise forms.ValidationError(error.message.say(gettext)) from None

    def _with_password(self, address: TrinoAddress) -> TrinoAddress:
        """Reuse the saved password only if the server, the user and the TLS settings are unchanged."""
        if not address.tls or address.password or not (self.saved and self.saved.password):
            return address
        kept = replace(address, password=self.saved.password)
        if replace(kept, catalog=self.saved.catalog) != self.saved:
            raise forms.ValidationError(
                {"password": gettext("The connection has changed. Type the password again.")}
            )
        return kept
