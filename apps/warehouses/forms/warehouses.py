"""The forms for a warehouse's name, and for its Hive or Spark address."""

import re
from dataclasses import asdict, replace
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.base.fields import Unreadable
from apps.base.forms import EditForm
from apps.warehouses import jdbc
from apps.warehouses.address import (
    DEFAULTS,
    EMBEDDED,
    HIVE,
    SETTING,
    SPARK,
    HiveAddress,
    default_port,
    hive_address,
    servers_in,
)
from apps.warehouses.models import Warehouse
from lineage.messages import InputError

ENGINES = {HIVE: "Hive", SPARK: "Spark Thrift Server", "embedded": _("Embedded, for a trial without Hive")}
# Each of these fields is shown and used only while another field has one of the listed values.
DEPENDS = {
    "password": ("auth", ["ldap"]),
    "keytab": ("auth", ["kerberos"]),
    "principal": ("auth", ["kerberos"]),
    "path": ("transport", ["http"]),
    "ca": ("tls", ["true"]),
}


def text_field(label: Any, help_text: Any = "", **options: Any) -> forms.CharField:
    options.setdefault("widget", forms.TextInput({"autocapitalize": "off", "autocomplete": "off"}))
    return forms.CharField(label=label, help_text=help_text, required=False, max_length=500, **options)


class PastedAddress(forms.PasswordInput):
    """An address may hold a password, so it is never sent back to the browser. It is visible while typed."""

    input_type = "text"


class NameForm(forms.ModelForm):
    class Meta:
        model = Warehouse
        fields = ["name"]
        error_messages = {"name": {"invalid": _("Use only a to z, digits, _ and -, as in hive-prod.")}}

    def clean_name(self) -> str:
        """An embedded warehouse's folder has its name, and some file systems ignore letter case."""
        name = self.cleaned_data["name"]
        if Warehouse.objects.filter(name__iexact=name).exclude(pk=self.instance.pk).exists():
            raise forms.ValidationError(
                gettext("There is already a warehouse named {name}.").format(name=name)
            )
        return name


class AddressForm(EditForm):
    """An address, part by part. When it is valid, `cleaned_data["url"]` is the whole."""

    governs = {"password": ["host", "port", "zookeeper", "auth", "user", "transport", "path", "tls", "ca"]}

    engine = forms.ChoiceField(label=_("Engine"))
    jdbc = forms.CharField(
        label=_("JDBC address"),
        help_text=_(
            "Paste Beeline's jdbc:hive2:// address, and give only the login below. Or fill in the parts."
        ),
        required=False,
        max_length=2000,
        widget=PastedAddress({"autocapitalize": "off", "autocomplete": "off", "spellcheck": "false"}),
    )
    host = text_field(_("Host"), _("Such as hive.example.com. For several, put commas between them."))
    port = forms.IntegerField(
        label=_("Port"),
        help_text=_("10000 if empty, 10001 for HTTP, or 2181 for ZooKeeper."),
        required=False,
        min_value=1,
        max_value=65535,
    )
    zookeeper = text_field(
        _("ZooKeeper namespace"), _("Only if the hosts are ZooKeeper's. It is usually hiveserver2.")
    )
    database = text_field(_("Database"), _("Where a session starts."), initial="default")
    auth = forms.ChoiceField(
        label=_("Authentication"),
        help_text=_("As hive.server2.authentication in hive-site.xml."),
        choices={
            "none": _("User name only (NONE)"),
            "ldap": _("Password (LDAP, PAM or CUSTOM)"),
            "kerberos": "Kerberos",
            "nosasl": "NOSASL",
        },
    )
    user = text_field(_("User"), initial="tierline")
    password = text_field(
        _("Password"), strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )
    keytab = text_field(
        _("Keytab file"), _("The user's, on every Tierline machine. If empty, kinit's ticket is used.")
    )
    principal = text_field(
        _("Server's principal"), _("Such as hive/_HOST@EXAMPLE.COM. If empty, hive on the host.")
    )
    transport = forms.ChoiceField(label=_("Transport"), choices={"binary": _("Binary"), "http": "HTTP"})
    path = text_field(_("HTTP path"), initial=DEFAULTS["path"])
    tls = forms.ChoiceField(
        label="TLS",
        choices={"false": _("Off"), "true": _("On"), "unverified": _("On, trusting any certificate")},
    )
    ca = text_field(
        _("CA file"), _("A PEM file on every Tierline machine. If empty, the system's authorities.")
    )
    settings = text_field(
        _("Session settings"),
        _("One on each line, such as tez.queue.name=etl"),
        widget=forms.Textarea({"rows": 2, "autocapitalize": "off", "spellcheck": "false"}),
    )

    def __init__(self, data: Any, client: str | None = None, saved: str = "") -> None:
        """For a new warehouse, or for one client of a warehouse, which may have a `saved` address."""
        lost = isinstance(saved, Unreadable)
        self.saved = hive_address(saved) if saved and not lost else None
        if self.saved and self.saved.password:
            self.saved = replace(self.saved, auth="ldap")  # NONE sends a password in just the same way
        super().__init__(data, initial=_parts(self.saved) if self.saved else None)
        engines = [client, *(["embedded"] if lost and client == HIVE else [])] if client else ENGINES
        self.fields["engine"].choices = [(each, ENGINES[each]) for each in engines]  # type: ignore[attr-defined]
        if self.saved and self.saved.password:
            self.fields["password"].help_text = _("Leave it empty to keep the saved one.")
        for name, (other, values) in DEPENDS.items():
            self.fields[name].widget.attrs |= {"data-depends": other, "data-values": " ".join(values)}

    @property
    def client(self) -> str:
        return SPARK if self.cleaned_data["engine"] == SPARK else HIVE

    def unshown(self) -> dict[str, Any]:
        return {"jdbc": "", "password": self.saved.password if self.saved else ""}

    def contested(self, mine: set[str], theirs: set[str]) -> set[str]:
        """A pasted address replaces every part. So does any, if the saved one has been removed."""
        return set(self.fields) if "jdbc" in mine or not self.saved else super().contested(mine, theirs)

    def clean_jdbc(self) -> str:
        pasted = self.cleaned_data["jdbc"].strip("'\"")
        if pasted and not pasted.lower().startswith(jdbc.PREFIX):
            raise forms.ValidationError(gettext("A JDBC address starts with jdbc:hive2://"))
        return pasted

    def clean_host(self) -> str:
        hosts = self.cleaned_data["host"]
        if set(hosts) & {*"/?#@;"}:
            self.data = {**dict(self.data.items()), "host": ""}  # a whole address, perhaps with its password
        elif hosts or self.data.get("engine") == "embedded" or self.data.get("jdbc"):
            return f"[{hosts}]" if re.fullmatch(r"[\w.]*(:[\w.]*){2,}", hosts) else hosts
        raise forms.ValidationError(gettext("Enter the host's name or IP address, or paste a JDBC address."))

    def clean_settings(self) -> tuple[tuple[str, str], ...]:
        lines = [line.partition("=") for line in self.cleaned_data["settings"].splitlines() if line.strip()]
        if not all(equals and SETTING.fullmatch(name.strip()) for name, equals, _value in lines):
            raise forms.ValidationError(gettext("Write each setting as name=value, on a line of its own."))
        return tuple((name.strip(), value.strip()) for name, _equals, value in lines)

    def clean_database(self) -> str:
        database = self.cleaned_data["database"]
        if set(database) & {*"/?#@ "}:
            raise forms.ValidationError(gettext("A database name has only letters, digits and underscores."))
        return database

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if self.errors or data["engine"] == "embedded":
            return {**data, "url": EMBEDDED}
        try:
            return {**data, "url": hive_address(self._with_password(self._address()).url).url}
        except InputError as error:
            raise forms.ValidationError(error.message.say(gettext)) from None

    def _address(self) -> HiveAddress:
        data = self.cleaned_data
        if data["jdbc"]:
            files = {name: data[name] for name in ("ca", "keytab") if data[name]}
            return hive_address(
                jdbc.as_url(data["jdbc"], self.client, data["user"], data["password"], **files)
            )
        unused = {name for name, (other, values) in DEPENDS.items() if data[other] not in values}
        options = {name: data[name] for name in [*DEFAULTS, "password"] if data[name] and name not in unused}
        usual = data["port"] or default_port(data["transport"], data["zookeeper"])
        (host, port), *others = servers_in(data["host"], usual)
        address = HiveAddress(host, port, data["database"], data["user"], client=self.client, **options)
        return replace(address, others=tuple(others), settings=data["settings"])

    def _with_password(self, address: HiveAddress) -> HiveAddress:
        """Reuse the saved password only if the server, the user and the TLS settings are unchanged."""
        if address.auth != "ldap" or address.password or not (self.saved and self.saved.password):
            return address
        kept = replace(address, password=self.saved.password)
        if replace(kept, database=self.saved.database, settings=self.saved.settings) != self.saved:
            raise forms.ValidationError(
                {"password": gettext("The connection has changed. Type the password again.")}
            )
        return kept


def _parts(address: HiveAddress) -> dict[str, Any]:
    hosts = {"host": address.servers, "port": None} if address.others else {}
    settings = "\n".join(f"{name}={value}" for name, value in address.settings)
    return {**asdict(address), **hosts, "settings": settings, "password": ""}
