"""The forms that give a grant and that decide on columns."""

from typing import Any

from django import forms
from django.db import transaction
from django.utils.translation import gettext_lazy as _

from apps.accounts.models import User
from apps.base.forms import ManyKeysField
from apps.catalog.definitions import lock_catalog
from apps.catalog.forms.fields import ColumnField, TableField
from apps.catalog.models import Column, Grant, Layer
from apps.catalog.names import find_table
from apps.sensitivity import decisions
from apps.sensitivity.models import VERDICTS


class GrantForm(forms.Form):
    user = forms.ModelChoiceField(
        User.objects.filter(is_active=True).order_by("username"), label=_("User"), to_field_name="username"
    )
    layer = forms.ModelChoiceField(
        Layer.objects.all(), label=_("A layer"), required=False, to_field_name="name"
    )
    table = TableField(find_table, label=_("Or a table"), required=False)
    column = ColumnField(_("Only its column"))
    everything = forms.BooleanField(label=_("Or every table"), required=False)
    sensitive = forms.BooleanField(label=_("Sensitive values too"), required=False)

    def clean_column(self) -> str:
        table, name = self.cleaned_data.get("table"), self.cleaned_data["column"]
        if name and not (table and table.columns.filter(name=name).exists()):
            raise forms.ValidationError(_("Name a table that has this column."))
        return name

    def clean(self) -> None:
        if (
            not self.errors
            and sum(bool(self.cleaned_data[key]) for key in ("layer", "table", "everything")) != 1
        ):
            raise forms.ValidationError(_("Choose one: a layer, a table or every table."))

    @transaction.atomic
    def save(self) -> Grant | None:
        """None if they have just this grant already."""
        lock_catalog()  # or a move or a deletion could be checked without this grant, and saved with it
        scope: dict[str, Any] = {key: self.cleaned_data[key] for key in ("user", "layer", "table", "column")}
        if Grant.objects.filter(**scope, sensitive=self.cleaned_data["sensitive"]).exists():
            return None
        Grant.objects.filter(**scope).delete()
        return Grant.objects.create(**scope, sensitive=self.cleaned_data["sensitive"])


class DecisionForm(forms.Form):
    columns = ManyKeysField(Column.objects.select_related("table"))
    verdict = forms.ChoiceField(choices=[*VERDICTS.items(), ("undo", "")])
    opened = forms.DateTimeField(required=False)
    last_edge = forms.IntegerField(required=False)

    @property
    def seen(self) -> decisions.Seen | None:
        opened = self.cleaned_data["opened"]
        return decisions.Seen(opened, self.cleaned_data["last_edge"] or 0) if opened else None
