"""A steward's corrections to the layers and their patterns."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from django import forms
from django.db import transaction
from django.utils.translation import gettext_lazy as _

from apps.accounts.models import User
from apps.base.bulk import save_all
from apps.base.forms import ModelEditForm
from apps.base.formsets import EditFormSet, RowForm
from apps.catalog import placement
from apps.catalog.defining import lock_catalog, sort_into_layers
from apps.catalog.fields import code_box
from apps.catalog.models import Layer, Table
from apps.catalog.placement import LayerGrant, Move
from apps.catalog.search import NO_LAYER, OUTSIDE
from apps.catalog.shaping import reshape
from lineage.layers import possible_moves
from lineage.messages import InputError, Message

MAX_LAYERS = 30
PLACE = ["layer", "layer_chosen", "awaits_admin"]


class LayerForm(RowForm, ModelEditForm):
    patterns = forms.CharField(label=_("Patterns"), max_length=2000, required=False, widget=code_box(2))

    class Meta:
        model = Layer
        fields = ["name", "position", "patterns", "retention_days"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["position"].required = False
        self.fields["retention_days"].widget.attrs["placeholder"] = _("For ever")

    def clean_name(self) -> str:
        name = self.cleaned_data["name"].upper()
        if name.lower() in (NO_LAYER, OUTSIDE):
            raise forms.ValidationError(_("Give the layer another name."))
        return name

    def clean_position(self) -> int | None:
        position = self.cleaned_data["position"]
        return MAX_LAYERS if position is None and self.has_changed() else position

    def clean_patterns(self) -> str:
        return " ".join(
            self.cleaned_data["patterns"].lower().replace(",", " ").replace("\uff0c", " ").split()
        )


class BaseLayerForms(EditFormSet, forms.BaseModelFormSet):
    key = "id"


LayerForms = forms.modelformset_factory(
    Layer,
    LayerForm,
    formset=BaseLayerForms,
    can_delete=True,
    can_delete_extra=False,
    max_num=MAX_LAYERS,
    validate_max=True,
)


class GrantsWouldGo(Exception):
    """Deleting these layers takes back grants, which the admin has not yet been shown."""

    def __init__(self, grants: list[LayerGrant]) -> None:
        self.grants = grants


class Saved(NamedTuple):
    moved: list[tuple[Table, Layer | None]]  # each with the layer it left
    revoked: list[LayerGrant]


def set_layer(table: Table, layer: Layer | None, user: User) -> None:
    """With None, its name decides. Call it under `lock_catalog`."""
    table.refresh_from_db(fields=PLACE)
    old = table.layer_id
    table.layer, table.layer_chosen = layer, layer is not None
    sort_into_layers([table])
    if table.layer_id != old:
        _move([(table, old)], user)
    else:
        table.save(update_fields=["layer_chosen"])


@transaction.atomic
def save(layers: forms.BaseModelFormSet, user: User, confirmed: Collection[str] = ()) -> Saved:
    """Save the layers and sort the tables again. `confirmed` has the keys of the grants that may go."""
    lock_catalog()
    revoked = placement.grants_on([form.instance for form in layers.deleted_forms if form.instance.pk])
    _check_deleting(revoked, user, confirmed)
    patterns = _patterns_by_key()
    tables = list(Table.objects.select_related("layer"))
    before = [table.layer for table in tables]
    layers.save()
    kept = Layer.objects.in_bulk()
    for table in tables:
        table.layer_chosen = table.layer_chosen and table.layer_id in kept
    sort_into_layers(tables)
    moved = [(table, old) for table, old in zip(tables, before, strict=True) if table.layer != old]
    _move([(table, old.pk if old else None) for table, old in moved], user)
    _check_later_tables(patterns, user)
    reshape(Table.objects.all())
    return Saved(moved, revoked)


def _move(moved: Sequence[tuple[Table, int | None]], user: User) -> None:
    """Save each table in its new layer. Beside it is the key of the old one."""
    moves = [Move(table, None if table.awaits_admin else old) for table, old in moved]
    for move in moves:
        move.table.awaits_admin = False
    placement.check_access(moves, user)
    save_all([move.table for move in moves], PLACE)


def _check_deleting(grants: list[LayerGrant], user: User, confirmed: Collection[str]) -> None:
    if grants and not placement.may_widen(user):
        raise InputError(
            Message(
                "Only an admin can delete {layers}: its data grants would go with it. Nothing was changed.",
                layers=", ".join(sorted({grant.layer.name for grant in grants})),
            )
        )
    if any(str(grant.key) not in confirmed for grant in grants):
        raise GrantsWouldGo(grants)


def _patterns_by_key() -> dict[str, list[str]]:
    """Not by name, since grants follow a layer that is renamed."""
    return {str(layer.pk): layer.patterns.split() for layer in Layer.objects.all()}


def _check_later_tables(before: Mapping[str, list[str]], user: User) -> None:
    """A change that moves no table today still decides where those of a later import land."""
    if placement.may_widen(user):
        return
    moves = [
        Move(Table(layer_id=int(new)), int(old) if old else None)
        for old, new in possible_moves(before, _patterns_by_key())
        if new
    ]
    if refused := placement.wider(moves):
        names = sorted({str(move.table.layer) for move in refused})
        raise InputError(
            Message(
                "Only an admin can make this change: tables that are added later could then land in "
                "{layers}, where data grants would show them. Nothing was changed.",
                layers=", ".join(names),
            )
        )
