"""Which tables a data grant applies to, and whether moving a table would show it to more people."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from apps.catalog.models import Grant, Table
from apps.warehouses.models import Warehouse


class TableMove(NamedTuple):
    table: Table  # already has its new layer
    old_layer_id: int | None  # the layer whose grants applied before
    to_warehouse: Warehouse | None = None  # set if the warehouse changes: the rows are then different


def reaches(grant: Grant, table: Table) -> bool:
    return grant.table_id in (None, table.pk) and grant.layer_id in (None, table.granted_layer_id)


def wider(moves: Sequence[TableMove]) -> list[TableMove]:
    """The moves that would let someone see more. Inactive users count, as they may be activated again."""
    if not moves:
        return []
    by_scope: dict[tuple[int | None, int | None], list[Grant]] = defaultdict(list)
    for grant in Grant.objects.select_related("user").order_by():
        by_scope[grant.layer_id, grant.table_id].append(grant)

    def reaching(layer_id: int | None, table_id: int | None) -> list[Grant]:
        scopes = {(None, None), (layer_id, None), (None, table_id)}
        return [grant for scope in scopes for grant in by_scope[scope]]

    def widens(move: TableMove) -> bool:
        # Before a move to another warehouse, only a grant on every table covered the rows there.
        before = reaching(None, None) if move.to_warehouse else reaching(move.old_layer_id, move.table.pk)
        after = reaching(move.table.granted_layer_id, move.table.pk)
        return any(_adds_to(grant, before) for grant in after)

    return [move for move in moves if widens(move)]


def _adds_to(grant: Grant, others: list[Grant]) -> bool:
    if not grant.sensitive and grant.user.is_admin:  # an admin sees ordinary values anyway
        return False
    return not any(
        other.user_id == grant.user_id
        and other.column in ("", grant.column)
        and other.sensitive >= grant.sensitive
        for other in others
    )
