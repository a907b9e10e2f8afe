"""The forms for importing code, writing a job, giving its period and adding an edge."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.utils.crypto import salted_hmac
from django.utils.dates import WEEKDAYS
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.base.forms import EditForm, ModelEditForm
from apps.catalog.forms.fields import (
    ColumnField,
    DatabaseField,
    MoveFromField,
    TableField,
    as_field_error,
    code_box,
)
from apps.catalog.names import find_any_table
from apps.etl.imports import git, variables
from apps.etl.jobs import periods
from apps.etl.models import GitSource, Repository
from apps.warehouses.models import Warehouse
from lineage.files import archive
from lineage.model import Job, Period

MAX_SQL = 250_000  # characters; escaped in a form, that many Chinese ones still fit Django's 2.5 MB


def _sql() -> forms.CharField:
    help_text = _("${date} is the date being loaded, ${date-1d} the day before. Passwords are not kept.")
    return forms.CharField(
        label="SQL", help_text=help_text, max_length=MAX_SQL, strip=False, widget=code_box(16)
    )


def _taken(name: str) -> forms.ValidationError:
    text = gettext("The name {name} is taken by something else. Give another.")
    return forms.ValidationError(text.format(name=name))


class VariablesField(forms.CharField):
    def __init__(self) -> None:
        help_text = _("Those set outside the code, as NAME=VALUE on a line each.")
        super().__init__(label=_("Variables"), help_text=help_text, required=False, widget=code_box(2))

    def clean(self, value: Any) -> dict[str, str]:
        with as_field_error():
            return variables.parse(super().clean(value))


def _offer_as_before(form: forms.BaseForm, earlier_variables: Sequence[str]) -> None:
    database = form.fields["database"]
    database.required, database.initial = False, None
    database.widget.attrs["placeholder"] = gettext("As before, or default")
    names = ", ".join(earlier_variables)
    kept = gettext("As before: {names}").format(names=names) if names else gettext("As before, if any")
    form.fields["variables"].widget.attrs["placeholder"] = kept


class UploadForm(forms.Form):
    origin: str
    field_order = ["zip", "sql"]

    database = DatabaseField()
    name = forms.CharField(label=_("Name"), max_length=200, required=False)
    warehouse = forms.ModelChoiceField(
        Warehouse.objects.all(),
        label=_("Warehouse"),
        required=False,
        empty_label=_("As before, or the only one"),
    )
    move_from = MoveFromField()
    variables = VariablesField()

    def clean_name(self) -> str:
        name = self.cleaned_data["name"]
        if Repository.objects.filter(name=name).exclude(origin=self.origin).exists():
            raise _taken(name)
        return name

    def clean_move_from(self) -> Warehouse | None:
        if self.cleaned_data["move_from"] and not self.cleaned_data.get("warehouse"):
            raise forms.ValidationError(_("Also name the warehouse that the tables move to."))
        return self.cleaned_data["move_from"]

    def upload(self) -> tuple[str, bytes]:
        """The upload's file name, which is empty for pasted SQL, and its content."""
        raise NotImplementedError


class ZipForm(UploadForm):
    origin = Repository.Origin.FILES

    zip = forms.FileField(label=_("Zip of the repository"), widget=forms.FileInput({"accept": ".zip"}))
    commands = forms.BooleanField(
        label=_("Let Tierline run its commands"),
        help_text=_("Sqoop, DataX and other programs, from a worker's own copy. Later imports keep this."),
        required=False,
    )

    def __init__(self, *args: Any, earlier_variables: Sequence[str] = (), **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _offer_as_before(self, earlier_variables)
        self.fields["name"].help_text = _("The repository to replace or add. If empty, it is recognised.")
        self.fields["zip"].help_text = gettext(
            "Up to {size} MB, {expanded} MB expanded, and {count} files. It is deleted once it is read."
        ).format(size=archive.MAX_MB, expanded=archive.MAX_EXPANDED_MB, count=archive.MAX_ENTRIES)

    def clean_zip(self) -> tuple[str, bytes]:
        file = self.cleaned_data["zip"]
        with as_field_error():
            archive.check_size(file.size)
            data = file.read()
            archive.check(data)
        return file.name, data

    def upload(self) -> tuple[str, bytes]:
        return self.cleaned_data["zip"]


class PasteForm(UploadForm):
    origin = Repository.Origin.PASTED

    sql = _sql()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["name"].help_text = _("Optional. The name of an earlier paste replaces that paste.")

    def upload(self) -> tuple[str, bytes]:
        return "", self.cleaned_data["sql"].encode()


class SecretBox(forms.Textarea):
    """Like a password's box, it never shows its value."""

    def format_value(self, value: Any) -> None:
        return None


class GitSourceForm(ModelEditForm):
    """A token or key that is left empty keeps its stored value, unless the address names another server."""

    name = forms.CharField(label=_("Name"), help_text=_("The repository to replace or add."), max_length=200)
    minutes = forms.IntegerField(label=_("Minutes between polls"), min_value=1, max_value=1440, initial=5)
    database = DatabaseField()
    variables = VariablesField()
    warehouse = forms.ModelChoiceField(
        Warehouse.objects.all(),
        label=_("Warehouse"),
        required=False,
        empty_label=_("As before, or the only one"),
    )

    field_order = ["name", "address", "branch", "minutes", "database", "variables", "warehouse"]
    governs = {"address": ["token", "ssh_key"]}
    withheld = ["variables", "ssh_key", "certificate", "host_key", "username"]

    class Meta:
        model = GitSource
        fields = ["address", "branch", "minutes", "username", "token", "certificate", "ssh_key", "host_key"]
        labels = {
            "username": _("HTTPS user"),
            "token": _("HTTPS token or password"),
            "certificate": _("HTTPS certificate authority"),
            "ssh_key": _("SSH private key"),
            "host_key": _("SSH host key"),
        }
        help_texts = {
            "address": _("https://HOST/PATH or ssh://USER@HOST/PATH, with no password in it."),
            "token": _("It is never shown. Leave it empty to keep it."),
            "certificate": _("In PEM form, if the worker does not trust the server's certificate already."),
            "ssh_key": _("With no passphrase. It is never shown. Leave it empty to keep it."),
            "host_key": _("The server's line in known_hosts, as ssh-keyscan prints it."),
        }
        widgets = {
            "token": forms.PasswordInput({"autocomplete": "new-password"}),
            "certificate": code_box(2),
            "ssh_key": SecretBox(code_box(2).attrs),
            "host_key": code_box(2),
        }

    def __init__(self, data: Any, instance: GitSource | None) -> None:
        stored = instance.repository if instance else None
        initial = {"name": stored.name, "database": stored.database} if stored else {}
        super().__init__(data, instance=instance, initial=initial)
        _offer_as_before(self, variables.names(stored))
        self.fields["name"].disabled = bool(stored)
        if stored and stored.warehouse_id:
            del self.fields["warehouse"]

    @property
    def changes_reading(self) -> bool:
        """Whether the same commit could now give other tables and jobs."""
        return not {"database", "variables", "warehouse"}.isdisjoint(self.changed_data)

    def their_value(self, name: str) -> Any:
        return None if name in self.withheld else super().their_value(name)

    def clean_name(self) -> str:
        name = self.cleaned_data["name"]
        same = Repository.objects.filter(name=name)
        if not self.instance.pk and same.exclude(origin=Repository.Origin.FILES, git=None).exists():
            raise _taken(name)
        return name

    def clean_address(self) -> str:
        with as_field_error():
            git.check_address(self.cleaned_data["address"])
        return self.cleaned_data["address"]

    def clean_branch(self) -> str:
        with as_field_error():
            git.check_branch(self.cleaned_data["branch"])
        return self.cleaned_data["branch"]

    def clean_warehouse(self) -> Warehouse | None:
        chosen = self.cleaned_data["warehouse"]
        placed = Repository.objects.filter(name=self.cleaned_data.get("name")).exclude(warehouse=None)
        if chosen and placed.exclude(warehouse=chosen).exists():
            raise forms.ValidationError(_("It is on another warehouse. Move it with an import of a zip."))
        return chosen

    def clean(self) -> None:
        super().clean()
        given = self.cleaned_data
        if "address" not in given:
            return
        server = urlsplit(given["address"])
        if server[:2] == urlsplit(self.instance.address)[:2]:
            given |= {name: given.get(name) or stored for name, stored in self.unshown().items()}
        for name in ("ssh_key", "host_key") if server.scheme == "ssh" else ():
            if not given.get(name):
                self.add_error(name, _("An ssh:// address needs this."))

    def save(self, commit: bool = True) -> GitSource:
        given = self.cleaned_data
        stored, _created = Repository.objects.get_or_create(name=given["name"])
        settings = {"database": given["database"], "warehouse": given.get("warehouse")}
        settings["variables"] = variables.dump_unread(given["variables"])
        changes = {name: value for name, value in settings.items() if value}
        Repository.objects.filter(pk=stored.pk).update(**changes)
        self.instance.repository = stored
        return super().save(commit)


class JobForm(EditForm):
    name = forms.RegexField(
        r"^\w[\w.:-]*$",
        label=_("Name"),
        max_length=200,
        strip=True,
        error_messages={"invalid": _("Use letters, digits and underscores.")},
    )
    database = DatabaseField()
    client = forms.ChoiceField(label=_("Engine"), choices=[("hive", "Hive"), ("spark-sql", "Spark SQL")])
    sql = _sql()
    edited = forms.IntegerField(widget=forms.HiddenInput, initial=0)  # the version that the edit began from
    retired = forms.BooleanField(label=_("Retired"), required=False, widget=forms.HiddenInput)

    def contested(self, mine: set[str], theirs: set[str]) -> set[str]:
        return mine | ({"retired"} if self.initial.get("retired") else set())  # saving would restore the job

    @property
    def digest(self) -> str:
        """Of all that a check depends on. The page that shows the check posts it back as `checked`."""
        texts = [self.cleaned_data[name].splitlines() for name in ("name", "database", "client", "sql")]
        return salted_hmac("checked job", repr(texts), algorithm="sha256").hexdigest()

    def clean_name(self) -> str:
        name = self.cleaned_data["name"]
        if not self.fields["name"].disabled and Repository.objects.filter(name=name).exists():
            raise _taken(name)
        return name


class EdgeForm(forms.Form):
    source = TableField(find_any_table, label=_("From table"))
    source_column = ColumnField(_("From column"))
    target = TableField(find_any_table, label=_("To table"))
    target_column = ColumnField(_("To column"))
    note = forms.CharField(
        label=_("Note"), help_text=_("How the data gets there."), max_length=1000, required=False
    )


class PeriodForm(EditForm):
    governs = {"period": ["weekday", "day"]}

    period = forms.TypedChoiceField(
        label=_("Period"),
        coerce=Period,
        choices=list(periods.NAMES.items()),
        help_text=_("Later imports keep your choice, unless they show a period themselves."),
    )
    weekday = forms.TypedChoiceField(
        label=_("If weekly, it starts on"), coerce=int, choices=[(n + 1, day) for n, day in WEEKDAYS.items()]
    )
    day = forms.TypedChoiceField(
        label=_("If monthly, it starts on day"),
        coerce=int,
        choices=[*((n, n) for n in range(1, 29)), (-1, _("the last"))],
        help_text=_("Its date is the day before it starts: the run of 1 March is for the end of February."),
    )

    def __init__(self, data: Any, job: Job) -> None:
        initial = {"period": str(job.period), "weekday": 1, "day": 1}
        if job.fires_on:
            initial["weekday" if job.period == Period.WEEK else "day"] = job.fires_on[0]
        super().__init__(data, initial=initial)

    @property
    def fires_on(self) -> list[int]:
        given = self.cleaned_data
        return {Period.WEEK: [given["weekday"]], Period.MONTH: [given["day"]]}.get(given["period"], [])
