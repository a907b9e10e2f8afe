"""Grants: which tables one reaches, what a move would open to them, and the form that gives one."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django import forms
from django.db import transaction
from django.utils.translation import gettext_lazy as _

from apps.accounts.models import User
from apps.catalog.defining import lock_catalog
from apps.catalog.fields import ColumnField, TableField
from apps.catalog.models import Layer, Table
from apps.catalog.names import find_table
from apps.catalog.placement import LayerGrant, Move
from apps.sensitivity.models import Grant


def reaches(grant: Grant, table: Table) -> bool:
    return grant.table_id in (None, table.pk) and grant.layer_id in (None, table.granted_layer_id)


def find_wider(moves: Sequence[Move], **signal: object) -> list[Move]:
    """Grants of users who are turned off count too: they may be turned on again."""
    by_scope: dict[tuple[int | None, int | None], list[Grant]] = defaultdict(list)
    for grant in Grant.objects.select_related("user").order_by():
        by_scope[grant.layer_id, grant.table_id].append(grant)

    def reaching(layer_id: int | None, table_id: int | None) -> list[Grant]:
        scopes = {(None, None), (layer_id, None), (None, table_id)}
        return [grant for scope in scopes for grant in by_scope[scope]]

    def widens(move: Move) -> bool:
        # Only the grants of every table reached the rows on another warehouse.
        before = reaching(None, None) if move.to_warehouse else reaching(move.old_layer_id, move.table.pk)
        after = reaching(move.table.granted_layer_id, move.table.pk)
        return any(_adds_to(grant, before) for grant in after)

    return [move for move in moves if widens(move)]


def _adds_to(grant: Grant, others: list[Grant]) -> bool:
    if not grant.sensitive and grant.user.is_admin:  # who sees ordinary values anyway
        return False
    return not any(
        other.user_id == grant.user_id
        and other.column in ("", grant.column)
        and other.sensitive >= grant.sensitive
        for other in others
    )


def find_on_layers(layers: Sequence[Layer], **signal: object) -> list[LayerGrant]:
    grants = Grant.objects.filter(layer__in=layers).select_related("user", "layer")
    return [
        LayerGrant(each.pk, each.layer, each.user.username, each.sensitive) for each in grants if each.layer
    ]


@transaction.atomic
def let_reach(names: Sequence[str]) -> list[Table]:
    """Let their layers' grants reach those of these tables that await an admin."""
    lock_catalog()
    waiting = Table.objects.filter(name__in=names, awaits_admin=True)
    tables = list(waiting.select_related("layer").defer("ddl"))
    waiting.update(awaits_admin=False)
    return tables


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
