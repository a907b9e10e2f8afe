"""What a plan needs and the warehouse may lack: files to load, tables, or an engine's address."""

import contextlib
import datetime as dt
from collections.abc import Set
from typing import NamedTuple

from apps.runs import job_effects
from apps.warehouses.models import Warehouse
from apps.warehouses.session import ListingRefused, NoFiles, Session, SqlError, data_files
from lineage import model
from lineage.messages import Message
from lineage.sql.names import database_of, quoted, short_name


class MissingFiles(NamedTuple):
    """The dates whose files are missing, and those where that is unknown, each with the path."""

    missing: dict[dt.date, str]
    unknown: dict[dt.date, str]


def look_for_files(session: Session, job: model.Job, dates: Set[dt.date]) -> MissingFiles:
    found = MissingFiles({}, {})
    for date in sorted(dates):
        for move in job_effects.file_loads(job, date):
            if job_effects.follows_command(job, move.position):
                continue
            if not (there := _has_files(session, job, move)):
                (found.unknown if there is None else found.missing)[date] = move.path
    return found


def _has_files(session: Session, job: model.Job, move: job_effects.FileLoad) -> bool | None:
    """Where folders cannot be listed, Hive still looks for a load's files while it explains the load."""
    with contextlib.suppress(ListingRefused):
        return bool(data_files(session.files(move.path)))
    try:
        session.execute(f"use {quoted(job.database)}")
        session.execute(f"explain {move.sql}")
    except SqlError as error:
        return False if isinstance(error, NoFiles) else None
    return True


def unready(warehouse: Warehouse, jobs: dict[str, model.Job], absent: Set[str]) -> dict[str, Message]:
    """Each job that would fail for any date, and why."""
    found = {}
    for name, job in jobs.items():
        if job.statements and job.client not in warehouse.urls:
            found[name] = Message(
                "The warehouse {name} has no address for {client}, which {job} needs. An admin can add "
                "one on the Warehouses page.",
                name=warehouse.name,
                client=job.client,
                job=name,
            )
        elif lacking := absent & job.tables:
            found[name] = Message("{table} is not in the warehouse.", table=min(lacking))
    return found


def absent_tables(session: Session, jobs: list[model.Job]) -> set[str]:
    """The tables that the jobs use and the warehouse lacks, but for those that a job creates itself."""
    used = {name for job in jobs for name in job.tables}
    databases = {database_of(name) for name in used}.intersection(session.databases())
    if not (absent := used.difference(*map(session.tables, databases))):
        return absent
    made = {name for job in jobs for name in job_effects.created(job)}
    # Under authorization, a list may leave out what the user can still read.
    return {name for name in absent if short_name(name) not in made and session.columns(name) is None}
