"""Questions about what a job reads and writes. Plain Python, so the planner may ask them too."""

import datetime as dt
import re
from collections.abc import Iterable
from typing import NamedTuple

from lineage.model import Job, Mode, Read, Write
from lineage.periods import render
from lineage.sql.split import without_comments


def undated(*jobs: Job) -> set[str]:
    """The tables that they write as a whole, and not one date at a time."""
    return {write.table for job in jobs for write in job.writes if not write.mode.dated}


def cumulative(job: Job) -> set[str]:
    """The tables that it adds to."""
    added_to = {write.table for write in job.writes if write.mode != Mode.SNAPSHOT}
    return undated(job) & (added_to | {read.table for read in job.reads if read.before_write})


def carried(jobs: Iterable[Job]) -> set[str]:
    """The tables that a job adds to, and the snapshots that a script reads before it replaces them."""
    jobs = list(jobs)
    read_first = {read.table for job in jobs for read in job.reads if read.before_write}
    return (undated(*jobs) & read_first).union(*map(cumulative, jobs))


def moves(job: Job) -> list[Write]:
    """Its `load data inpath`, which leaves no files where it found them."""
    return [write for write in job.writes if write.path and not write.local]


def attached(job: Job) -> set[str]:
    """The tables to which it only adds partitions, over files that are in place."""
    return {write.table for write in job.writes if write.mode is Mode.ATTACH}


def in_window(read: Read, date: dt.date, other: dt.date) -> bool:
    """Whether a run for `date` reads the partition of `other`."""
    offset = (other - date).days
    last = min(read.last or 0, -1 if read.before_write else 0)
    return offset <= last and (read.first is None or offset >= read.first)


FLAGS = re.I | re.S
STRING = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""", FLAGS)
HARMLESS = re.compile(
    r"(set|use|add|select|show|desc|describe|analyze)\b"
    r"|create\s+(external\s+)?table\s+if\s+not\s+exists\b(?!.*\bselect\b)",
    FLAGS,
)
INSERTS = re.compile(r"(insert|with|from)\b", FLAGS)
OVERWRITES = re.compile(r"(?=insert\b|with\b|from\b|load\b).*\boverwrite\s+(into\s+)?table\b", FLAGS)
CLEARS = re.compile(r"(drop|truncate)\b|alter\b.*\bdrop\b|create\b(?!.*\bselect\b)", FLAGS)
APPENDS = re.compile(r"\binsert\s+into\b", FLAGS)
IF_NOT_EXISTS = re.compile(r"\bif\s+not\s+exists\b", FLAGS)
MOVE = re.compile(
    r"load\s+data\s+inpath\s*(['\"])(?P<path>.*?)\1\s*(?P<overwrite>overwrite\s+)?into\s+table\s+(?P<table>[\w`.]+)",
    FLAGS,
)
ENGINE = re.compile(r"\s*set\s+(hiveconf:)?hive\.execution\.engine\s*=", FLAGS)
USE = re.compile(r"\s*use\s+`?(\w+)", FLAGS)
LOCATION = re.compile(r"\blocation\s*(['\"])(.*?)\1", FLAGS)


class FileLoad(NamedTuple):
    """A `load data inpath`, for one date."""

    position: int  # among the job's statements
    sql: str
    path: str
    target: str  # database.table
    table: str | None  # None for a staging table, from which the job then fills its own

    @property
    def appending(self) -> str:
        """The statement, made to keep the files that an earlier try has moved."""
        found = MOVE.match(self.sql)
        assert found
        start, end = found.span("overwrite")
        return self.sql[:start] + self.sql[end:] if found["overwrite"] else self.sql


def file_loads(job: Job, date: dt.date) -> list[FileLoad]:
    texts = (without_comments(render(each.sql, date)).strip() for each in job.statements)
    return [
        FileLoad(
            position,
            found.string,
            found["path"],
            qualified(job, position, found["table"]),
            _written(job, found["table"]),
        )
        for position, found in enumerate(map(MOVE.match, texts))
        if found
    ]


def locations(job: Job, table: str, date: dt.date) -> list[str]:
    """The folders that its `add partition … location` statements name."""
    texts = (without_comments(render(job.statements[at].sql, date)) for at in changing(job, table))
    return [path for sql in texts for _quote, path in LOCATION.findall(sql)]


def changing(job: Job, table: str) -> dict[int, str]:
    """The statements that may change the table, by position, without their comments and strings."""
    texts = (STRING.sub("''", without_comments(each.sql)).strip() for each in job.statements)
    return {position: sql for position, sql in enumerate(texts) if _may_change(sql, table)}


def filling(job: Job, table: str) -> list[int]:
    """The positions of those that may put rows in it."""
    return [at for at, sql in changing(job, table).items() if not CLEARS.match(sql)]


def only_overwrites(job: Job, table: str) -> bool:
    return all(
        OVERWRITES.match(sql) and not APPENDS.search(sql) and not IF_NOT_EXISTS.search(sql)
        for sql in changing(job, table).values()
    )


def redefines(job: Job, table: str) -> bool:
    return any(
        sql.lower().startswith(("drop", "create", "alter", "msck")) for sql in changing(job, table).values()
    )


def needs_no_partition(job: Job, table: str) -> bool:
    """Whether `add partition` would fail, or `insert … if not exists` do nothing, if it were there."""
    return any(
        sql.lower().startswith("alter") or IF_NOT_EXISTS.search(sql) for sql in changing(job, table).values()
    )


def qualified(job: Job, position: int, name: str) -> str:
    """The table that a name means in the statement at this position."""
    used = (USE.match(without_comments(each.sql)) for each in job.statements[:position])
    database = [job.database, *(found[1] for found in used if found)][-1]
    return (name if "." in name else f"{database}.{name}").replace("`", "").lower()


def sets_engine(job: Job) -> bool:
    return any(ENGINE.match(without_comments(each.sql)) for each in job.statements)


def is_setting(sql: str) -> bool:
    """Whether it only prepares the session, and so must be sent again in a new one."""
    return bool(
        re.match(r"\s*(set|use|add|create\s+temporary\s+(function|macro))\b", without_comments(sql), FLAGS)
    )


def _may_change(sql: str, table: str) -> bool:
    name = rf"\b{re.escape(table.partition('.')[2])}\b"
    target = rf"`?(\w+`?\s*\.\s*`?)?{name}"
    if INSERTS.match(sql):  # it only reads the tables that are not its targets
        name = rf"\b(into|overwrite)\b\s*(table\b\s*)?{target}"
    elif sql.lower().startswith("create"):
        name = rf"^[\w\s]*?\b(table|view)\b\s*(if\s+not\s+exists\b\s*)?{target}"
    return bool(re.search(name, sql, FLAGS)) and not HARMLESS.match(sql)


def _written(job: Job, target: str) -> str | None:
    name = target.replace("`", "").lower()
    return next(
        (each.table for each in job.writes if name in (each.table, each.table.partition(".")[2])), None
    )
