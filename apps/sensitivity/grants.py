"""Grants: which tables one reaches, and the form that gives one."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from apps.accounts.models import User
from apps.catalog.fields import ColumnField, TableField
from apps.catalog.models import Layer, Table
from apps.catalog.names import find_table
from apps.sensitivity.models import Grant


def reaches(grant: Grant, table: Table) -> bool:
    return grant.table_id in (None, table.pk) and grant.layer_id in (None, table.layer_id)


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

    def save(self) -> Grant:
        scope: dict[str, Any] = {key: self.cleaned_data[key] for key in ("user", "layer", "table", "column")}
        Grant.objects.filter(**scope).delete()
        return Grant.objects.create(**scope, sensitive=self.cleaned_data["sensitive"])
