"""Overwrites whose query gives no rows. Some servers then keep the old ones, and report success.

Most tables are emptied before their job starts. This module handles those that cannot be: a table that the
job reads, a table that it has just written, and its scratch tables.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from apps.runs import capabilities, job_effects, storage
from apps.runs.job_effects import FLAGS
from apps.warehouses.models import Warehouse
from apps.warehouses.session import Session
from lineage.model import Job, StatementKind
from lineage.sql.literals import STRING
from lineage.sql.split import without_comments

INSERT = re.compile(r"\binsert\s+(?:into|overwrite)\b", FLAGS)
OVERWRITE = re.compile(
    r"insert\s+overwrite\s+(?!(?:local\s+)?directory\b)(?:table\b\s*|(?!))?+(?P<table>[\w`.]++)\s*+"
    r"(?:partition\s*\((?P<keys>[^)]*)\)\s*+|(?!))?+(?!if\s+not\s+exists\b)",
    FLAGS,
)
VALUE = re.compile(rf"(\w+)`?\s*=\s*({STRING}|[\w.-]+)", FLAGS)
LIMIT = re.compile(r"\blimit\s+(?:(?P<offset>\d+\s*,\s*)?(?P<rows>\d+))\s*$", FLAGS)


class Overwrite(NamedTuple):
    table: str
    partition: dict[str, str]  # its static keys
    first_row: str  # a query for one of the rows that it would write


def known_to_empty(session: Session, warehouse: Warehouse, job: Job, table: str) -> bool:
    # The warehouse was tested on its default engine.
    return not job_effects.sets_engine(job) and capabilities.overwrite_empties(
        session, warehouse, table, job.client
    )


def send(
    session: Session, job_session: Session, warehouse: Warehouse, job: Job, position: int, sql: str
) -> None:
    """Send a statement in the job's session, then empty each target that it overwrote with no rows."""
    # Look for a first row beforehand, since the statement may change the tables that its query reads.
    emptied = [
        each
        for each in _overwrites(job, position, sql)
        if _may_keep_old_rows(session, warehouse, job, each) and not job_session.execute(each.first_row)
    ]
    job_session.execute(sql)
    for each in emptied:
        storage.empty(session, each.table, session.columns(each.table) or [], each.partition)


def _overwrites(job: Job, position: int, sql: str) -> Iterator[Overwrite]:
    """The statement's overwrites. A multi-insert has several, which share its `with` and `from`."""
    if job.statements_by_position[position].kind is not StatementKind.INSERT:
        return
    sql = without_comments(sql).strip()
    code = re.sub(STRING, lambda found: " " * len(found[0]), sql, flags=FLAGS)
    starts = [found.start() for found in INSERT.finditer(code)]
    for start, end in pairwise([*starts, len(code)]):
        if found := OVERWRITE.match(code, start, end):
            values = VALUE.findall(sql[slice(*found.span("keys"))])
            yield Overwrite(
                job_effects.qualified(job, position, found["table"]),
                {key.lower(): value.strip("'\"") for key, value in values},
                _first_row(sql[: starts[0]] + sql[found.end() : end]),
            )


def _first_row(query: str) -> str:
    if not (limit := LIMIT.search(query)):
        return f"{query.rstrip()} limit 1"
    return f"{query[: limit.start('rows')]}{min(int(limit['rows']), 1)}"


def _may_keep_old_rows(session: Session, warehouse: Warehouse, job: Job, overwrite: Overwrite) -> bool:
    table = overwrite.table
    kinds = {each.kind for each in job_effects.changing(job, table).values()}
    if StatementKind.TEMPORARY_TABLE in kinds:  # only the job's session sees it
        return False
    if known_to_empty(session, warehouse, job, table) or not (columns := session.columns(table)):
        return False
    # A dynamic overwrite with no rows replaces nothing on any server, and nor does one of an HBase table.
    return (
        set(overwrite.partition) == {each.name for each in columns if each.is_partition}
        and storage.kind_of(session, table) is not storage.TableKind.OTHER
        and storage.has_rows(session, table, overwrite.partition)
    )
