from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.base.forms import EditForm
from apps.catalog.names import find_table
from apps.runs.proposals import Ask
from lineage.messages import InputError


class DateInput(forms.DateInput):
    input_type = "date"

    def __init__(self) -> None:
        super().__init__(format="%Y-%m-%d")


class DateForm(forms.Form):
    date = forms.DateField(label=_("Date"), widget=DateInput)


class TakeoverForm(EditForm, DateForm):
    def contested(self, mine: set[str], theirs: set[str]) -> set[str]:
        return {"date"}  # the user confirms the date in the form, even if they did not type it


class LoadForm(DateForm):
    to = forms.DateField(
        label=_("To (optional)"), widget=DateInput, required=False, help_text=_("The last date of a range.")
    )
    ask: Ask

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if not self.errors:
            try:
                table = find_table(data["table"]) if "table" in data else None
                self.ask = Ask(data["date"], data["to"] or data["date"], table)
            except InputError as error:
                raise forms.ValidationError(error.message.say(gettext)) from error
        return data


class RerunForm(LoadForm):
    table = forms.CharField(label=_("Table"), max_length=400, widget=forms.TextInput({"list": "tables"}))
    field_order = ["table"]


class ConfirmForm(forms.Form):
    key = forms.UUIDField(widget=forms.HiddenInput)
    safe_part = forms.BooleanField(widget=forms.HiddenInput, required=False)
    shown = forms.CharField(widget=forms.HiddenInput)  # each warehouse's fingerprint

    def clean_shown(self) -> list[str]:
        return self.cleaned_data["shown"].split()


class RetentionForm(EditForm):
    kept = forms.IntegerField(
        label=_("Checkpoints to keep"),
        min_value=1,
        max_value=1000,
        help_text=_(
            "The latest counts as one. A rerun from before the oldest rebuilds the table from its first date."
        ),
    )
