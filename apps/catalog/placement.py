"""Where a table is. Its layer and warehouse decide who sees what, so each move is checked here.

Once recorded, its warehouse changes only by a move that names the old one.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db import transaction
from django.dispatch import Signal

from apps.accounts.models import User
from apps.accounts.rights import Right
from apps.base.bulk import among
from apps.catalog.models import Layer, Table
from apps.warehouses.models import Warehouse
from lineage.messages import InputError, Message

NAMES_SHOWN = 10

# Sent with `tables`, `old` and `new` before a move, for the apps that this one may not import.
# Each forgets what was true only on the old warehouse, or raises `InputError` to refuse.
moving = Signal()
# Grants are in such an app, which answers these two.
finding_wider = Signal()  # with `moves`: those that let someone see more
finding_grants = Signal()  # with `layers`: a `LayerGrant` for each grant on them


class Move(NamedTuple):
    table: Table  # in the layer that it goes to
    old_layer_id: int | None  # the one whose grants reached it
    to_warehouse: Warehouse | None = None  # if that changes, and so its name comes to mean other rows


class LayerGrant(NamedTuple):
    key: int
    layer: Layer
    username: str
    sensitive: bool


def wider(moves: Sequence[Move]) -> list[Move]:
    return _ask(finding_wider, moves=moves) if moves else []


def grants_on(layers: Sequence[Layer]) -> list[LayerGrant]:
    return _ask(finding_grants, layers=layers)


def _ask(signal: Signal, **question: object) -> Any:
    ((_receiver, answer),) = signal.send(Table, **question)  # with no receiver it fails, and allows nothing
    return answer


def may_widen(user: User | None) -> bool:
    """None is a command, which may do everything."""
    return user is None or user.can(Right.ADMINISTER)


def check_access(moves: Sequence[Move], user: User | None) -> None:
    """Only an admin moves a table to where more grants reach it."""
    if may_widen(user) or not (refused := wider(moves)):
        return
    if warehouse := refused[0].to_warehouse:
        raise InputError(
            Message(
                "Only an admin can move {tables} to the warehouse {warehouse}: "
                "data grants would then show the rows that are there. Nothing was changed.",
                tables=listed([move.table for move in refused]),
                warehouse=warehouse,
            )
        )
    layer = refused[0].table.layer
    raise InputError(
        Message(
            "Only an admin can move {tables} to the layer {layer}: "
            "its data grants would let someone see more. Nothing was changed.",
            tables=listed([move.table for move in refused if move.table.layer == layer]),
            layer=layer,
        )
    )


def only_warehouse() -> Warehouse | None:
    found = list(Warehouse.objects.all()[:2])
    return found[0] if len(found) == 1 else None


def place_on_first(created: bool, **signal: object) -> None:
    """Tables with no warehouse count as on the only one. Record that, or a second would strand them."""
    if created and Warehouse.objects.count() <= 2:
        first = Warehouse.objects.earliest("pk")
        Table.objects.filter(warehouse=None).exclude(kind__in=Table.OUTSIDE).update(warehouse=first)


def check_move(tables: Sequence[Table], new: Warehouse, move_from: Warehouse | None) -> None:
    """Refuse unless all of these are on the warehouse that was named as the one to leave."""
    if unasked := [table for table in tables if not move_from or table.warehouse_id != move_from.pk]:
        raise InputError(
            Message(
                "This would take tables from the warehouse {old} to {new}: {tables}. Nothing was changed. "
                "To move them, name {old} with --move-from, or under “Move from” on the page.",
                old=unasked[0].warehouse,
                new=new,
                tables=listed([table for table in unasked if table.warehouse_id == unasked[0].warehouse_id]),
            )
        )


@transaction.atomic
def move(tables: Sequence[Table], new: Warehouse, move_from: Warehouse | None, user: User | None) -> None:
    """No rows are copied: the tables are from now on looked for, and loaded, on the new warehouse."""
    check_access([Move(table, table.granted_layer_id, new) for table in tables], user)
    check_move(tables, new, move_from)
    rows = Table.objects.filter(pk__in=among(table.pk for table in tables))
    moving.send(Table, tables=rows, old=move_from, new=new)
    rows.update(warehouse=new, stands_at=None)
    for table in tables:
        table.warehouse, table.stands_at = new, None


def set_warehouse(table: Table, new: Warehouse, move_from: Warehouse | None, user: User | None) -> None:
    """Call it under `lock_catalog`."""
    if table.warehouse_id is None:
        if table.find_warehouse() != new:
            check_access([Move(table, table.granted_layer_id, new)], user)
        table.warehouse = new
        table.save(update_fields=["warehouse"])
    elif table.warehouse_id != new.pk:
        move([table], new, move_from, user)


def listed(tables: Sequence[Table]) -> str:
    names = sorted(table.name for table in tables)
    more = f" (+{len(names) - NAMES_SHOWN})" if len(names) > NAMES_SHOWN else ""
    return ", ".join(names[:NAMES_SHOWN]) + more
