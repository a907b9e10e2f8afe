"""What a plan would need and the warehouse lacks: files to load, tables, an engine."""

import datetime as dt
import re
from collections.abc import Set

from apps.runs import specs
from apps.warehouses.models import Warehouse
from apps.warehouses.session import ListingRefused, Session, data_files
from lineage import model
from lineage.dates import render
from lineage.messages import Message

CREATE = re.compile(r"\bcreate\s+(?:\w+\s+)?table\s+(?:if\s+not\s+exists\s+)?(?:\S+\.)?`?(\w+)", re.I)


def empty_paths(session: Session, job: model.Job, dates: Set[dt.date]) -> dict[dt.date, str] | None:
    """Each date for which a path of the job has no files. None where folders cannot be listed."""
    paths = [(date, render(write.path, date)) for date in sorted(dates) for write in specs.moves(job)]
    try:
        return {date: path for date, path in paths if not data_files(session.files(path))}
    except ListingRefused:
        return None


def unready(session: Session, warehouse: Warehouse, jobs: dict[str, model.Job]) -> dict[str, Message]:
    """Each job that would fail for any date, and why."""
    absent = set() if warehouse.embedded else _absent_tables(session, list(jobs.values()))
    found = {}
    for name, job in jobs.items():
        if job.client not in warehouse.urls:
            found[name] = Message(
                "The warehouse {name} has no address for {client}, which {job} needs.",
                name=warehouse.name,
                client=job.client,
                job=name,
            )
        elif lacking := absent & job.tables:
            found[name] = Message("{table} is not in the warehouse.", table=min(lacking))
    return found


def _absent_tables(session: Session, jobs: list[model.Job]) -> set[str]:
    """Those that a job makes itself do not count."""
    used = {name for job in jobs for name in job.tables}
    databases = {name.partition(".")[0] for name in used}.intersection(session.databases())
    if not (absent := used.difference(*map(session.tables, databases))):
        return absent
    made = {name.lower() for job in jobs for each in job.statements for name in CREATE.findall(each.sql)}
    # Under authorization, a list may leave out what the user can still read.
    return {name for name in absent if name.partition(".")[2] not in made and session.columns(name) is None}
