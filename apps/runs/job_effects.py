"""What a job does to its tables, read from its definition. Plain Python, so the planner can use it too.

A position is an index into `Job.steps`.
"""

import datetime as dt
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

from lineage import calendars
from lineage.hours import Hour
from lineage.jobs.steps import FILE_LOAD, with_databases
from lineage.model import (
    CommandStep,
    ExportMode,
    FileLoadStep,
    Job,
    JobKind,
    Mode,
    Read,
    Statement,
    StatementKind,
    Write,
)
from lineage.periods import render
from lineage.sql.literals import STRING
from lineage.sql.names import short_name, unquoted
from lineage.sql.split import without_comments

COMMAND = "command:"  # begins the name that stands for a command with no table of its own

FLAGS = re.I | re.S
_STRING = re.compile(STRING, FLAGS)
_SELECT = re.compile(r"\bselect\b", FLAGS)
_DROP = re.compile(r"\bdrop\b", FLAGS)
_PATH = re.compile(r"""\b(?:inpath|location)\s*['"]([^'"]+)""", re.IGNORECASE)
_OVERWRITE = re.compile(r"\boverwrite\s+(into\s+)?table\b", FLAGS)
_APPEND = re.compile(r"\binsert\s+into\b", FLAGS)
_DIRECTORY = re.compile(r"\boverwrite\s+(local\s+)?directory\b", FLAGS)
_IF_NOT_EXISTS = re.compile(r"\bif\s+not\s+exists\b", FLAGS)
_ONLY_DECLARES = re.compile(r"create\s+(external\s+)?table\s+if\s+not\s+exists\b(?!.*\bselect\b)", FLAGS)
_CREATED = re.compile(r"\bcreate\s+(?:\w+\s+)?table\s+(?:if\s+not\s+exists\s+)?(?:[^\s(]+\.)?`?(\w+)", FLAGS)
_ENGINE = re.compile(r"\s*set\s+(hiveconf:)?hive\.execution\.engine\s*=", FLAGS)
_LOCATION = re.compile(r"\blocation\s*(['\"])(.*?)\1", FLAGS)


# From its reads and writes


def undated(*jobs: Job) -> set[str]:
    """The tables that the jobs write as a whole, and not one date at a time."""
    return {write.table for job in jobs for write in job.writes if not write.mode.dated}


def cumulative(job: Job) -> set[str]:
    """The undated tables that the job adds to."""
    added_to = {write.table for write in job.writes if write.mode != Mode.SNAPSHOT}
    return undated(job) & (added_to | {read.table for read in job.reads if read.before_write})


def carried(jobs: Iterable[Job]) -> set[str]:
    """The tables whose rows the next date needs: cumulative ones, and snapshots that are read first."""
    jobs = list(jobs)
    read_first = {read.table for job in jobs for read in job.reads if read.before_write}
    return (undated(*jobs) & read_first).union(*map(cumulative, jobs))


def needing_takeover(jobs: Collection[Job]) -> set[str]:
    """The tables whose rows no run can make again: carried ones, and a cumulative job's other outputs."""
    read_by_others = {name for job in jobs for name in {read.table for read in job.reads} - undated(job)}
    return carried(jobs) | (undated(*filter(cumulative, jobs)) & read_by_others)


def moves(job: Job) -> list[Write]:
    """The job's writes by `load data inpath`, which moves the files away from their path."""
    return [write for write in job.writes if write.path and not write.local]


def staged_in_one_folder(job: Job) -> list[str]:
    """The tables whose files it imports into the same folder for every date."""
    return [each.table for each in job.imports if each.staged and "${" not in each.folder]


def attached(job: Job) -> set[str]:
    """The tables to which the job only adds partitions, over files that are already in place."""
    return {write.table for write in job.writes if write.mode is Mode.ATTACH}


def in_window(read: Read, date: dt.date, other: dt.date) -> bool:
    """Whether a run for `date` reads the partition of `other`."""
    return calendars.instant(other) in _visible(read, date, isinstance(other, Hour))


def window(read: Read, date: dt.date) -> tuple[dt.date | None, dt.date]:
    """The first and last hour or day that a run for `date` may read, in the order of a clean run."""
    found = _visible(read, date, hourly=False)
    first = calendars.date_at(found.start) if found.start >= calendars.PER_DAY else None
    return first, calendars.date_at(max(found.stop - 1, calendars.PER_DAY))


def _visible(read: Read, date: dt.date, hourly: bool) -> range:
    when = calendars.instant(date)
    found = calendars.span(read, when, hourly)
    return range(found.start, min(found.stop, when if read.before_write else when + 1))


def outputs(job: Job) -> list[str]:
    """The names under which the job's runs are recorded as versions.

    Those are the tables that it writes, or else the targets of its exports, or else a name of its own.
    A target that several jobs export to cannot stand for any one of them.
    """
    targets = [each.target for each in job.exports if not each.shares_target]
    names = [write.table for write in job.writes] or targets
    return list(dict.fromkeys(names)) or ([COMMAND + job.name] if job.kind == JobKind.COMMAND else [])


def exported_as(job: Job) -> list[str]:
    """The names under which its exports are recorded."""
    return [each.target for each in job.exports] if job.writes else outputs(job)


def appends_to_target(job: Job) -> bool:
    return any(each.mode is ExportMode.APPEND for each in job.exports)


# From its steps


class FileLoad(NamedTuple):
    """A `FileLoadStep` with the date filled in."""

    position: int
    sql: str
    path: str
    target: str  # database.table
    table: str | None  # the target if it is an output of the job; None if it is a staging table

    @property
    def appending(self) -> str:
        """The statement without OVERWRITE, so that it keeps the files that an earlier attempt moved."""
        found = FILE_LOAD.match(self.sql)
        assert found
        start, end = found.span("overwrite")
        return self.sql[:start] + self.sql[end:] if found["overwrite"] else self.sql


def file_loads(job: Job, date: dt.date) -> list[FileLoad]:
    return [
        FileLoad(
            position,
            without_comments(render(step.sql, date)).strip(),
            render(step.path, date),
            qualified(job, position, render(step.table, date)),
            _output_named(job, render(step.table, date)),
        )
        for position, step in enumerate(job.steps)
        if isinstance(step, FileLoadStep)
    ]


def changing(job: Job, table: str) -> dict[int, Statement]:
    """The statements that may change the table, by position, with their comments and strings blanked.

    If in doubt, a statement counts as changing the table.
    """
    found = {}
    for position, statement in job.statements_by_position.items():
        code = _STRING.sub("''", without_comments(statement.sql)).strip()
        if _may_change(statement.kind, code, table):
            found[position] = replace(statement, sql=code)
    return found


def filling(job: Job, table: str) -> list[int]:
    """The positions of the statements that may put rows in the table."""
    return [position for position, statement in changing(job, table).items() if not _adds_no_rows(statement)]


def written_by_commands(job: Job) -> set[str]:
    """The job's tables that none of its statements fills."""
    return {each.table for each in job.writes if job.command_steps and not filling(job, each.table)}


def follows_command(job: Job, position: int) -> bool:
    """Whether one of the job's own commands comes before this step, and so may deliver its files."""
    return any(isinstance(step, CommandStep) and not step.may_fail for step in job.steps[:position])


def delivers_to(program: Job, job: Job) -> bool:
    """Whether a program with no known output is given the folder that the job then loads or attaches."""
    takes_files = any(write.mode in (Mode.FILES, Mode.ATTACH) for write in job.writes)
    is_program = program.runnable and not (program.writes or program.imports or program.exports)
    if not (takes_files and is_program and program.name in job.after):
        return False
    words = (word for step in program.command_steps for word in step.words)
    paths = {_folder(re.sub(r"^-[\w.-]+=", "", word)) for word in words if "/" in word}
    statements = (step.sql for step in job.steps if not isinstance(step, CommandStep))
    return any(_folder(found) in paths for sql in statements for found in _PATH.findall(sql))


def _folder(path: str) -> str:
    return re.sub(r"^\w+://[^/]*|/(?:part-?)?\*$|/$", "", path)


def overwrites(statement: Statement) -> bool:
    """This and `appends` take a statement from `changing`. A multi-insert can do both."""
    writes = statement.kind in (StatementKind.INSERT, StatementKind.LOAD)
    return writes and bool(_OVERWRITE.search(statement.sql))


def appends(statement: Statement) -> bool:
    return bool(_APPEND.search(statement.sql))


def only_overwrites(job: Job, table: str) -> bool:
    return all(
        overwrites(each) and not appends(each) and not _IF_NOT_EXISTS.search(each.sql)
        for each in changing(job, table).values()
    )


def redefines(job: Job, table: str) -> bool:
    ddl = (StatementKind.DROP, StatementKind.ALTER, StatementKind.MSCK)
    return any(each.kind.creates or each.kind in ddl for each in changing(job, table).values())


def needs_no_partition(job: Job, table: str) -> bool:
    """Whether an existing partition would fail its `add partition`, or skip its `insert … if not exists`."""
    return any(
        each.kind is StatementKind.ALTER or _IF_NOT_EXISTS.search(each.sql)
        for each in changing(job, table).values()
    )


def locations(job: Job, table: str, date: dt.date) -> list[str]:
    """The folders that the job's `add partition … location` statements name."""
    statements = job.statements_by_position
    texts = (without_comments(render(statements[position].sql, date)) for position in changing(job, table))
    return [path for sql in texts for _quote, path in _LOCATION.findall(sql)]


def created(job: Job) -> set[str]:
    """The tables that the job creates itself, each without its database."""
    creates = (each for each in job.statements if each.kind.creates)
    return {name.lower() for each in creates for name in _CREATED.findall(each.sql)}


def dates_share_nothing(job: Job) -> bool:
    """Whether two dates of the job may run at once: all that it does is insert into its date's partitions.

    Spark is left out, since its writes to one table share the staging folder `_temporary`.
    """
    own = {write.table for write in job.writes}
    return (
        job.client == "hive"
        and not (job.scratch or job.command_steps or job.commands or undated(job))
        and own.isdisjoint(read.table for read in job.reads)
        and all(
            each.kind.prepares_session
            or each.kind is StatementKind.SELECT
            or (each.kind is StatementKind.INSERT and not _DIRECTORY.search(each.sql))
            for each in job.statements
        )
    )


def qualified(job: Job, position: int, name: str) -> str:
    """The table that a name means in the statement at this position."""
    current = (database for _statement, database in with_databases(job.statements, job.database))
    database = dict(zip(job.statements_by_position, current, strict=True))[position]
    return unquoted(name if "." in name else f"{database}.{name}")


def sets_engine(job: Job) -> bool:
    settings = (each for each in job.statements if each.kind is StatementKind.SET)
    return any(_ENGINE.match(without_comments(each.sql)) for each in settings)


def _may_change(kind: StatementKind, code: str, table: str) -> bool:
    if kind.prepares_session or kind in (StatementKind.SELECT, StatementKind.METADATA):
        return False
    name = rf"\b{re.escape(short_name(table))}\b"
    target = rf"`?(\w+`?\s*\.\s*`?)?{name}"
    if kind is StatementKind.INSERT:  # it only reads the tables that are not its targets
        name = rf"\b(into|overwrite)\b\s*(table\b\s*)?{target}"
    elif kind.creates:
        name = rf"^[\w\s]*?\b(table|view)\b\s*(if\s+not\s+exists\b\s*)?{target}"
    return bool(re.search(name, code, FLAGS)) and not _ONLY_DECLARES.match(code)


def _adds_no_rows(statement: Statement) -> bool:
    if statement.kind.creates:
        return not _SELECT.search(statement.sql)
    if statement.kind is StatementKind.ALTER:
        return bool(_DROP.search(statement.sql))
    return statement.kind in (StatementKind.DROP, StatementKind.TRUNCATE)


def _output_named(job: Job, target: str) -> str | None:
    name = unquoted(target)
    return next((each.table for each in job.writes if name in (each.table, short_name(each.table))), None)
