"""The form that says which databases are synced, and how often."""

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.base.forms import EditForm
from apps.sync import syncs
from apps.sync.models import SyncSetting
from lineage.messages import InputError


class SettingForm(EditForm):
    databases = forms.CharField(
        label=_("Databases"),
        required=False,
        max_length=5000,
        help_text=_("Names with spaces between; * stands for any text. If empty, those in the catalog."),
    )
    hours = forms.TypedChoiceField(label=_("How often"), choices=SyncSetting.Every.choices, coerce=int)

    def clean_databases(self) -> list[str]:
        try:
            return syncs.patterns_in(self.cleaned_data["databases"])
        except InputError as error:
            raise forms.ValidationError(error.message.say(gettext)) from error
