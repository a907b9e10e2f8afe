"""Moving a table to another layer or warehouse. Both decide who sees its data, so each move is checked.

Once a table's warehouse is recorded, it changes only by a move that names the old one.
"""

from collections.abc import Sequence

from django.db import transaction
from django.dispatch import Signal

from apps.accounts.models import User
from apps.accounts.permissions import Permission
from apps.base.bulk import among
from apps.catalog.grants import TableMove, wider
from apps.catalog.models import Table
from apps.warehouses.models import Warehouse
from lineage.messages import InputError, Message

NAMES_SHOWN = 10

# Sent with `tables`, `old` and `new` before a move, for the apps that this one may not import.
# Each forgets what was true only on the old warehouse, or raises `InputError` to refuse.
moving = Signal()


def may_widen(user: User | None) -> bool:
    """Whether the user may let more people see a table. None means a command, which may do everything."""
    return user is None or user.can(Permission.ADMINISTER)


def check_access(moves: Sequence[TableMove], user: User | None) -> None:
    """Only an admin may move a table to where more grants apply."""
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
    """Record the first warehouse on tables that have none, so that they keep it when a second is added.

    A retired table may be from a warehouse that was removed, so it waits for a sync or an import.
    """
    if created and Warehouse.objects.count() <= 2:
        first = Warehouse.objects.earliest("pk")
        unplaced = Table.objects.filter(warehouse=None, retired=False).exclude(kind__in=Table.OUTSIDE)
        unplaced.update(warehouse=first)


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
    check_access([TableMove(table, table.granted_layer_id, new) for table in tables], user)
    check_move(tables, new, move_from)
    rows = Table.objects.filter(pk__in=among(table.pk for table in tables))
    moving.send(Table, tables=rows, old=move_from, new=new)
    rows.update(warehouse=new, loaded_through=None)
    for table in tables:
        table.warehouse, table.loaded_through = new, None


def set_warehouse(table: Table, new: Warehouse, move_from: Warehouse | None, user: User | None) -> None:
    """Call it under `lock_catalog`."""
    if table.warehouse_id is None:
        if table.find_warehouse() != new:
            check_access([TableMove(table, table.granted_layer_id, new)], user)
        table.warehouse = new
        table.save(update_fields=["warehouse"])
    elif table.warehouse_id != new.pk:
        move([table], new, move_from, user)


def listed(tables: Sequence[Table]) -> str:
    names = sorted(table.name for table in tables)
    more = f" (+{len(names) - NAMES_SHOWN})" if len(names) > NAMES_SHOWN else ""
    return ", ".join(names[:NAMES_SHOWN]) + more
