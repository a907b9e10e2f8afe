"""Which warehouse a table is on. Once recorded, that changes only by a move that names the old one."""

from collections.abc import Sequence

from django.db import transaction
from django.dispatch import Signal

from apps.accounts import audit
from apps.base.bulk import among
from apps.catalog.models import Table
from apps.warehouses.models import Warehouse
from lineage.messages import InputError, Message

NAMES_SHOWN = 10

# Sent with `tables`, `old` and `new` before a move, for the apps that this one may not import.
# Each forgets what was true only on the old warehouse, or raises `InputError` to refuse.
moving = Signal()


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
def move(tables: Sequence[Table], new: Warehouse, move_from: Warehouse | None) -> None:
    """No rows are copied: the tables are from now on looked for, and loaded, on the new warehouse."""
    check_move(tables, new, move_from)
    rows = Table.objects.filter(pk__in=among(table.pk for table in tables))
    moving.send(Table, tables=rows, old=move_from, new=new)
    rows.update(warehouse=new, stands_at=None)
    for table in tables:
        table.warehouse, table.stands_at = new, None
    what = Message("Moved {tables} from {old} to {new}", tables=listed(tables), old=move_from, new=new)
    audit.record(None, audit.Verb.CHANGED, what)


def listed(tables: Sequence[Table]) -> str:
    names = sorted(table.name for table in tables)
    more = f" (+{len(names) - NAMES_SHOWN})" if len(names) > NAMES_SHOWN else ""
    return ", ".join(names[:NAMES_SHOWN]) + more
