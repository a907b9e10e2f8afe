"""The column order that a job expects. Hive inserts by position, so another order would misplace values."""

import re
from collections.abc import Iterable, Iterator, Sequence

from apps.catalog.names import normalise
from apps.etl.models import Job
from apps.warehouses.session import Session
from lineage import model
from lineage.jobs.steps import with_databases
from lineage.messages import InputError, Message
from lineage.sql.split import without_comments

Order = list[list[str]]  # the names of a table's ordinary columns, then those of its partition keys

_DROP = re.compile(
    r"(?:drop|create\s+or\s+replace(?=\s+table\b))\s+(?P<what>table|view|database|schema)\b\s*"
    r"(?:if\s+exists\b\s*)?(?P<name>[^\s.(]+(?:\s*\.\s*[^\s(]+)?)",
    re.I,
)


def check(session: Session, job: Job) -> None:
    """Call it before a run writes anything. Raises `InputError` if values would land in other columns."""
    for table, expected in job.column_order.items():
        if problem := mismatch(table, expected, session.columns(table) or []):
            raise InputError(problem)


def order_of(columns: Sequence[model.Column]) -> Order:
    return [[each.name for each in columns if each.is_partition == keys] for keys in (False, True)]


def mismatch(table: str, expected: Order, found: Sequence[model.Column]) -> Message | None:
    """Why the warehouse's columns do not fit the expected order, or None if they do.

    A column that was renamed, added or dropped is no problem unless it shifts another column.
    """
    for wanted, there in zip(expected, order_of(found), strict=True):
        places = {name.lower(): position for position, name in enumerate(there, start=1)}
        for position, name in enumerate(wanted, start=1):
            if places.get(name, position) != position:
                return Message(
                    "The job expects {column} at position {expected} of {table}, but the warehouse has it at "
                    "position {found}, so values would land in the wrong columns. "
                    "Give the job and its DDL the warehouse's order ({columns}), or alter the table.",
                    column=name,
                    table=table,
                    expected=position,
                    found=places[name],
                    columns=", ".join(there),
                )
    return None


def relied_on(job: model.Job, edges: Iterable[model.Edge]) -> list[str]:
    """The tables whose order matters to a job: those it fills, and those it fills them from with `*`.

    It does not matter for a table that the job drops and makes again.
    """
    dropped = {name for _what, name in drops(job.statements, job.database)}
    filled = {write.table for write in job.writes if write.mode is not model.Mode.ATTACH} - dropped
    starred = {
        edge.source_table
        for edge in edges
        if edge.target_table in filled and edge.expression.partition("\n")[0].endswith("*")
    }
    return [*sorted(filled), *sorted(starred - filled - dropped)]


def drops(statements: Iterable[model.Statement], database: str) -> Iterator[tuple[str, str]]:
    """The kind and the full name of each table, view or database that the statements drop."""
    for statement, current in with_databases(statements, database):
        if drop := _DROP.match(without_comments(statement.sql).strip()):
            what, name = drop["what"].lower(), "".join(normalise(drop["name"]).split())
            yield what, name if "." in name or what in ("database", "schema") else f"{current}.{name}"
