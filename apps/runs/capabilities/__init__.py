"""The warehouse test. Servers differ, so Tierline tries each operation, and relies only on what passed."""

from apps.runs import storage
from apps.runs.capabilities.operations import Operation
from apps.runs.capabilities.results import ensure_tested, result_of
from apps.warehouses.models import Warehouse
from apps.warehouses.session import Session
from lineage.messages import InputError, Message

__all__ = ["ensure_tested", "overwrite_empties", "require_restore"]


def overwrite_empties(session: Session, warehouse: Warehouse, table: str, client: str) -> bool:
    """Whether this client's static overwrite is known to leave no rows when its query gives none."""
    return _passed(session, warehouse, table, Operation.EMPTY_OVERWRITE, client) is True


def require_restore(session: Session, warehouse: Warehouse, table: str) -> None:
    """Raise if restoring a backup failed its test. Call before emptying rows that may be needed again."""
    if _passed(session, warehouse, table, Operation.PUT_BACK) is False:
        raise InputError(
            Message(
                "The rows of {table} were left alone, because putting back a backup failed its test on "
                "{warehouse}. Run test_warehouse, or test it from the Warehouses page, to see why.",
                table=table,
                warehouse=warehouse,
            )
        )


def _passed(
    session: Session, warehouse: Warehouse, table: str, operation: Operation, client: str = ""
) -> bool | None:
    result = result_of(warehouse)
    if not result or session.columns(table) is None:
        return None
    wanted = (operation, storage.kind_of(session, table), client)
    return next((each.passed for each in result.outcomes if each.subject == wanted), None)
