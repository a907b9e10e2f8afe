"""Loads that duplicate rows when they run again, or that overwrite a table's history."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lineage import windows
from lineage.findings.dates import CLOCK, is_day_column
from lineage.findings.usage import place_of, words
from lineage.graph.scratch import ActionSequence
from lineage.jobs.drafts import JobDraft
from lineage.messages import Message
from lineage.model import Finding, Job, Table
from lineage.sql.actions import Action, Kind, Target

_HISTORY = {"his", "hist", "history", "daycount", "trend", "zip", "zipper"}
_LATEST = re.compile(r"[._](?:top\w*|rank\w*|latest|current|snapshot|tmp|temp)(?![a-z])")


def appends(drafts: list[JobDraft], sequences: list[ActionSequence]) -> Iterator[Finding]:
    unguarded = {pair for sequence in sequences for pair in _unguarded_appends(sequence)}
    for draft in filter(_is_repeated, drafts):
        # A job that reads its target may leave out the rows that are already there.
        exempt = {read.table for read in draft.job.reads if (read.last or 0) >= 0}
        exempt |= {name for step in draft.job.commands for name in step.changes}
        for load in draft.loads:
            for table in {target.table for target in load.targets} - exempt:
                if (load, table) in unguarded:
                    message = Message(
                        "This adds rows to {table}, so running it again duplicates them. Overwrite the "
                        "date's partition, or remove the date's rows first.",
                        table=table,
                    )
                    yield Finding("append", "warning", *place_of(table, load), message)


def _is_repeated(draft: JobDraft) -> bool:
    """Whether the job runs more than once, unlike seed rows, a first load or undated notes."""
    if draft.job.one_off or draft.job.first_load:
        return False
    dated = any("${" in load.source.text or CLOCK.search(load.source.text) for load in draft.loads)
    return dated or not draft.loads[0].call.standalone


def _unguarded_appends(sequence: ActionSequence) -> Iterator[tuple[Action, str]]:
    emptied: dict[str, list[Target]] = {}
    for action in sequence.actions:
        for target in action.targets:
            earlier = emptied.setdefault(target.table, [])
            if target.overwrite or action.kind in (Kind.DROP, Kind.CLEAR, Kind.CHANGE):
                earlier.append(target)
            elif _adds(action) and not any(_covers(each, target) for each in earlier):
                yield action, target.table


def _adds(action: Action) -> bool:
    """`load data` without LOCAL moves its files, so a second run finds none."""
    return (action.kind is Kind.INSERT and not action.error) or (
        action.kind is Kind.LOAD and bool(action.value)
    )


def _covers(emptied: Target, added: Target) -> bool:
    return all(
        value is None or added.partition.get(key) in (None, value) for key, value in emptied.partition.items()
    )


class _Stamped(NamedTuple):
    """An insert into a table with no partitions, of rows that carry the job's date."""

    table: str
    column: str
    load: Action
    keeps_history: bool


def overwritten_history(drafts: list[JobDraft], tables: Mapping[str, Table]) -> Iterator[Finding]:
    """Reports a history table that is overwritten whole. Its name, or similar tables, show it is one."""
    daily = [draft for draft in drafts if not (draft.job.one_off or draft.job.first_load)]
    stamped = [each for draft in daily for each in _stamped(draft, tables)]
    kept = {each.table for each in stamped if each.keeps_history}
    is_custom = len(kept) > len({each.table for each in stamped} - kept)
    for table, column, load, keeps_history in stamped:
        is_history = words(table) & _HISTORY or table in kept or (is_custom and is_day_column(column))
        if is_history and not keeps_history and not _LATEST.search(f".{table}"):
            message = Message(
                "This replaces all of {table} with one day's rows, though its column {column} suggests a "
                "history. Partition it by date, or keep the other days with a union.",
                table=table,
                column=column,
            )
            yield Finding("history_overwritten", "warning", *place_of(table, load), message)


def _stamped(draft: JobDraft, tables: Mapping[str, Table]) -> Iterator[_Stamped]:
    read = {each.table for each in draft.job.reads}
    for load in draft.loads:
        target, *others = load.targets
        if load.kind is not Kind.INSERT or others or target.partition or target.table not in tables:
            continue
        column = _constant_date(load, tables[target.table]) or _copied_date(load, draft.job, tables)
        if column:
            yield _Stamped(target.table, column, load, not target.overwrite or target.table in read)


def _constant_date(load: Action, table: Table) -> str:
    """The column that is given the date itself, by any branch of a union."""
    dates = load.query.dates if load.query else ()
    return next((table.columns[index].name for width, index in dates if width == len(table.columns)), "")


def _copied_date(load: Action, job: Job, tables: Mapping[str, Table]) -> str:
    """The column that is given the key of the one partition read."""
    one_day = {read.table for read in job.reads if windows.reach(read) == (0, 0)}
    for edge in load.edges:
        is_key = edge.source_table in one_day and edge.source_column in tables[edge.source_table].date_keys
        if is_key and is_day_column(edge.target_column):
            return edge.target_column
    return ""
