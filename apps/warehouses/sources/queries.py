"""Row counts and sums of a table in a source database, for rules to compare with."""

import contextlib
import datetime as dt
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

from sqlglot import exp

from apps.warehouses.models import SourceDatabase
from apps.warehouses.session import ExecutionError, SqlError, WarehouseError
from apps.warehouses.sources.drivers import CONNECT_SECONDS, DRIVERS, ERRORS, Driver
from lineage import periods
from lineage.messages import InputError, Message
from lineage.sql.names import name_parts
from quality.numbers import Number, exact


class Measured(NamedTuple):
    sql: str
    number: Number


class SourceTableName(NamedTuple):
    """The parts of `mysql:shop.orders`. On PostgreSQL, `database` is a schema if the import named one."""

    system: str
    database: str
    table: str

    @classmethod
    def of(cls, table: str) -> "SourceTableName":
        system, _colon, rest = table.partition(":")
        return cls(system, *name_parts(rest))

    @property
    def source(self) -> str:
        """The name of the source to look for. It is the system's if the script does not show the database."""
        return self.database or self.system


def dialect_of(table: str) -> str:
    return _driver_of(table).dialect


def source_of(table: str, sources: Iterable[SourceDatabase]) -> SourceDatabase | None:
    """The source that is named after the table's database or else, the only one whose address names it."""
    name = SourceTableName.of(table)
    sources = [each for each in sources if not each.address or each.address.system == name.system]
    found = [each for each in sources if each.name.lower() == name.source] or [
        each for each in sources if each.address and each.address.database.lower() == name.source
    ]
    return found[0] if len(found) == 1 else None


def statement(table: str, date: dt.date, where: str = "", summed: str = "") -> str:
    """The SQL that `measure` would send, except for the names' letter case, which only the source knows."""
    name = SourceTableName.of(table)
    return _select(_driver_of(table), ["", name.table, summed], periods.render(where, date))


def measure(table: str, date: dt.date, where: str = "", summed: str = "") -> Measured:
    """How many rows meet a filter in the source's dialect, or their sum of a column.

    The filter must have passed the guard. Of the errors, only an `ExecutionError` may quote a row.
    """
    driver, source = _driver_of(table), source_of(table, SourceDatabase.objects.all())
    if not source:
        reason = Message(
            "No source has the address of {table}. Add one named {name} on the Sources page.",
            table=table,
            name=SourceTableName.of(table).source,
        )
        raise SqlError(reason)
    # A short session first: it soon notices a server that does not answer, and its errors cannot quote a row.
    with connect(source, CONNECT_SECONDS, SqlError) as session:
        sql = _select(driver, _spelling(session, table, summed), periods.render(where, date))
        session.execute(f"{sql} limit 0")
    with connect(source, source.timeout_seconds) as session:
        number = session.execute(sql)[0][0] or 0
    if not Decimal(number).is_finite():
        raise SqlError(Message("{column} holds NaN or infinity, so it has no sum.", column=summed))
    return Measured(sql, exact(number))


def problem_with(source: SourceDatabase) -> WarehouseError | None:
    """Why the login or a trivial query fails."""
    try:
        with connect(source, CONNECT_SECONDS, SqlError) as session:
            session.execute("select 1")
    except WarehouseError as error:
        return error
    return None


@contextlib.contextmanager
def connect(
    source: SourceDatabase, seconds: int, failure: type[SqlError] = ExecutionError
) -> Iterator[Driver]:
    """A session whose statements time out after `seconds`. A statement that fails raises `failure`.

    The driver's error is never chained, or a logged traceback could quote a row.
    """
    if not (address := source.address):
        reason = Message(
            "The address of {name} was saved with another secret key. "
            "Restore that key, or enter the address again on the Sources page.",
            name=source.name,
        )
        raise SqlError(reason)
    try:
        session = DRIVERS[address.system](address, seconds)
    except ERRORS as error:
        # Not `Unreachable`, which incidents take for an outage of the warehouse.
        reason = Message(
            "Cannot connect to the source {name} ({reason}). Check its address on the Sources page.",
            name=source.name,
            reason=_reason(error),
        )
        raise WarehouseError(reason) from None
    try:
        yield session
    except ERRORS as error:
        if not session.timed_out(error):
            raise failure(_reason(error)) from None
        reason = Message(
            "The source {name} stopped the query after {seconds} seconds. "
            "Filter on an indexed column, or raise the time-out on the Sources page.",
            name=source.name,
            seconds=seconds,
        )
        raise SqlError(reason) from None
    finally:
        session.close()


def _driver_of(table: str) -> type[Driver]:
    if not (driver := DRIVERS.get(SourceTableName.of(table).system)):
        raise InputError(Message("{table} cannot be read. Only MySQL and PostgreSQL can.", table=table))
    return driver


def _spelling(session: Driver, table: str, column: str) -> list[str]:
    """The schema, table and column as the source spells them. The catalog has only lower case."""
    name = SourceTableName.of(table)
    rows = session.execute(session.columns, name._asdict())
    rows = [row for row in rows if row[0].lower() == name.database] or [row for row in rows if row[3]]
    if len({row[:2] for row in rows}) != 1:
        reason = Message(
            "The source shows its user no table {table}, or several. Check the name, and grant SELECT on it.",
            table=table,
        )
        raise SqlError(reason)
    return [*rows[0][:2], next((row[2] for row in rows if row[2].lower() == column.lower()), column)]


def _select(driver: type[Driver], names: list[str], where: str) -> str:
    schema, table, column = (
        name and exp.to_identifier(name, quoted=True).sql(driver.dialect) for name in names
    )
    value = f"sum({driver.exact.format(column)})" if column else "count(*)"
    rows = f"{schema}.{table}" if schema else table
    return f"select {value} from {rows}" + (f" where (\n{where}\n)" if where else "")


def _reason(error: Exception) -> str:
    """PyMySQL puts a code before the text."""
    return " ".join(str(error.args[-1] if error.args else error).split())
