"""The tables that rules name. One that the catalog lacks is looked up in the warehouses, and added."""

from apps.catalog.definitions import define
from apps.catalog.models import Table
from apps.catalog.names import find_any_table, find_table
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from apps.warehouses.session import WarehouseError
from lineage import model
from lineage.messages import InputError, Message
from lineage.sql.names import database_of
from quality.rules import Types


class TableFinder:
    """Finds tables in the catalog, or else in a warehouse. Nothing is stored until `save`."""

    def __init__(self) -> None:
        self._new: dict[str, tuple[Table, model.Table]] = {}

    def find(self, name: str) -> Table:
        if name not in self._new:
            try:
                return find_table(name)
            except InputError:
                if "." not in name or not (found := _discover(name)):
                    raise
                self._new[name] = found
        return self._new[name][0]

    def find_beside(self, table: Table, name: str) -> Table:
        """A table to compare with. Without a database, it is in the same one."""
        if ":" in name:
            return find_any_table(name)
        other = self.find(name if "." in name else f"{database_of(table.name)}.{name}")
        if table.warehouse_id and other.warehouse_id and table.warehouse_id != other.warehouse_id:
            raise InputError(Message("{table} is in another warehouse.", table=other.name))
        return other

    def save(self) -> None:
        define(list(self._new.values()))


def types_of(table: Table) -> Types:
    return (
        {column.name: column.type for column in table.columns.all()} if table.pk and table.defined else None
    )


def _discover(name: str) -> tuple[Table, model.Table] | None:
    warehouses = list(Warehouse.objects.all())
    if not warehouses and not Table.objects.exclude(ddl="", registered=False).exists():
        return Table(name=name), model.Table(name)  # a new installation can import rules before any table
    for warehouse in warehouses:
        try:
            with connect(warehouse) as session:
                columns = session.columns(name)
        except WarehouseError as error:
            message = Message(
                "{table} is not in the catalog, and cannot be looked up: {reason}", table=name, reason=error
            )
            raise InputError(message) from error
        if columns:
            return Table(name=name, warehouse=warehouse), model.Table(name, columns=columns)
    return None
