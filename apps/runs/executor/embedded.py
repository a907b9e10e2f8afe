"""The embedded warehouse starts with nothing, so it is given the tables that a job needs."""

import re

from apps.catalog.models import Table
from apps.etl.graph import upstream
from apps.etl.models import Job
from apps.warehouses.session import Session
from lineage.partitions import quoted


def create_missing(session: Session, job: Job) -> None:
    """Create from its DDL each table or view of the job that does not exist. Nothing is dropped."""
    spec = job.spec
    reads, writes = list(job.reads.all()), list(job.writes.all())
    # A view needs what it selects from, the farthest first.
    behind = [each for view in reads if view.kind == Table.Kind.VIEW for each in reversed(upstream(view))]
    needed = dict.fromkeys(table for table in [*behind, *reads, *writes] if table in reads or table in writes)
    for database in {spec.database, *(name.partition(".")[0] for name in [*map(str, needed), *spec.scratch])}:
        session.execute(f"create database if not exists {quoted(database)}")
    for table in sorted(needed, key=lambda table: table.kind == Table.Kind.VIEW):
        made_by_job = table in writes and any(_creates(each.sql, table) for each in spec.statements)
        if table.ddl and not made_by_job and session.columns(table.name) is None:
            _create(session, table)


def _create(session: Session, table: Table) -> None:
    database, _, name = table.name.partition(".")
    session.execute(f"use {quoted(database)}")
    session.execute(table.ddl)
    made = {column.name for column in session.columns(table.name) or ()}
    added = [f"{quoted(each.name)} {each.type}" for each in table.columns.exclude(name__in=made) if each.type]
    if added:  # by an ALTER, which the DDL does not show
        session.execute(f"alter table {quoted(name)} add columns ({', '.join(added)})")


def _creates(sql: str, table: Table) -> bool:
    name = re.escape(table.name.partition(".")[2])
    return bool(
        re.search(rf"\bcreate\s+(\w+\s+)?table\s+(if\s+not\s+exists\s+)?(\S+\.)?`?{name}\b", sql, re.I)
    )
