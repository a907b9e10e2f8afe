"""The embedded warehouse starts with nothing, so it is given the tables that a job needs."""

import re
import threading

from apps.catalog.models import Table
from apps.etl.graph.traversal import upstream
from apps.etl.models import Job
from apps.warehouses.session import Session
from lineage.sql import ddl
from lineage.sql.literals import QUOTED, literal
from lineage.sql.names import quoted, quoted_name

LOCATION = re.compile(rf"\blocation\s*(?:{QUOTED})", re.I | re.S)
CLAUSES = {
    "serde": "row format serde",
    "serdeproperties": "tblproperties",
    "tblproperties": "tblproperties",
    "fileformat": "stored as",
}
_creating = threading.Lock()  # runs that start together may need the same table; they share a process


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
        with _creating:
            if table.ddl and not made_by_job and session.columns(table.name) is None:
                session.execute(f"use {quoted(table.name.partition('.')[0])}")
                session.execute(table.ddl if table.kind == Table.Kind.VIEW else _restated(table))


def _restated(table: Table) -> str:
    """Its CREATE, with the name, the columns and the format that any ALTER has given it since."""
    definition = ddl.read_definition(table.ddl, table.name.partition(".")[0])
    model = Table.objects.filter(name=definition.like).first() if definition.like else table
    if definition.query_at or not model or (clauses := ddl.after_columns(model.ddl)) is None:
        return table.ddl
    if definition.like:
        own = definition.table.location
        clauses = LOCATION.sub("", clauses) + (own and f" location {literal(own)}")
    columns = ", ".join(
        f"{quoted(each.name)} {each.type}" + (each.comment and f" comment {literal(each.comment)}")
        for each in table.columns.filter(is_partition=False).exclude(type="")
    )
    changes = [*(model.storage_changes if definition.like else []), *table.storage_changes]
    kind = "external table" if ddl.EXTERNAL.match(table.ddl) else "table"
    return f"create {kind} {quoted_name(table.name)} ({columns}) {clauses} {' '.join(map(_clause, changes))}"


def _clause(change: str) -> str:
    """What an ALTER TABLE has SET, as a CREATE says it. The embedded warehouse goes by the last of a kind."""
    return re.sub(r"^[a-z]+", lambda word: CLAUSES[word[0].lower()], change, flags=re.I)


def _creates(sql: str, table: Table) -> bool:
    name = re.escape(table.name.partition(".")[2])
    return bool(
        re.search(rf"\bcreate\s+(\w+\s+)?table\s+(if\s+not\s+exists\s+)?(\S+\.)?`?{name}\b", sql, re.I)
    )
