"""A steward's changes to the layers, their patterns and the layer of a table."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from django import forms
from django.db import transaction

from apps.accounts.models import User
from apps.base.bulk import save_all
from apps.catalog import placement
from apps.catalog.definitions import lock_catalog, reshape, sort_into_layers
from apps.catalog.grants import TableMove, wider
from apps.catalog.models import Grant, Layer, Table
from lineage.dimensional.layers import possible_moves
from lineage.messages import InputError, Message

PLACE = ["layer", "layer_chosen", "awaits_admin"]


class GrantsWouldGo(Exception):
    """Deleting these layers takes back grants, which the admin has not yet been shown."""

    def __init__(self, grants: list[Grant]) -> None:
        self.grants = grants


class SavedLayers(NamedTuple):
    moved: list[tuple[Table, Layer | None]]  # each table with the layer that it left
    revoked: list[Grant]


def set_layer(table: Table, layer: Layer | None, user: User) -> None:
    """With None, the table's name decides its layer. Call it under `lock_catalog`."""
    table.refresh_from_db(fields=PLACE)
    old = table.layer_id
    table.layer, table.layer_chosen = layer, layer is not None
    sort_into_layers([table])
    if table.layer_id != old:
        _move([(table, old)], user)
    else:
        table.save(update_fields=["layer_chosen"])


@transaction.atomic
def save_layers(layers: forms.BaseModelFormSet, user: User, confirmed: Collection[str] = ()) -> SavedLayers:
    """Save the layers and sort the tables again. `confirmed` has the keys of the grants that may go."""
    lock_catalog()
    deleted = [form.instance for form in layers.deleted_forms if form.instance.pk]
    revoked = list(Grant.objects.filter(layer__in=deleted).select_related("user", "layer"))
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
    return SavedLayers(moved, revoked)


def _move(moved: Sequence[tuple[Table, int | None]], user: User) -> None:
    """Save each table in its new layer. `moved` pairs each with the key of its old layer."""
    moves = [TableMove(table, None if table.awaits_admin else old) for table, old in moved]
    for move in moves:
        move.table.awaits_admin = False
    placement.check_access(moves, user)
    save_all([move.table for move in moves], PLACE)


def _check_deleting(grants: list[Grant], user: User, confirmed: Collection[str]) -> None:
    if grants and not placement.may_widen(user):
        raise InputError(
            Message(
                "Only an admin can delete {layers}: its data grants would go with it. Nothing was changed.",
                layers=", ".join(sorted({str(grant.layer) for grant in grants})),
            )
        )
    if any(str(grant.pk) not in confirmed for grant in grants):
        raise GrantsWouldGo(grants)


def _patterns_by_key() -> dict[str, list[str]]:
    """Each layer's patterns, by key and not by name, since a renamed layer keeps its grants."""
    return {str(layer.pk): layer.patterns.split() for layer in Layer.objects.all()}


def _check_later_tables(before: Mapping[str, list[str]], user: User) -> None:
    """Refuse patterns that would put tables of a later import under more grants, even if none moves today."""
    if placement.may_widen(user):
        return
    moves = [
        TableMove(Table(layer_id=int(new)), int(old) if old else None)
        for old, new in possible_moves(before, _patterns_by_key())
        if new
    ]
    if refused := wider(moves):
        names = sorted({str(move.table.layer) for move in refused})
        raise InputError(
            Message(
                "Only an admin can make this change: tables that are added later could then land in "
                "{layers}, where data grants would show them. Nothing was changed.",
                layers=", ".join(names),
            )
        )
