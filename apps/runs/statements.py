"""What a job's statements do to a table, read from their text. In doubt, a statement changes the table."""

import datetime as dt
import re
from typing import NamedTuple

from lineage.dates import render
from lineage.model import Job
from lineage.sql.split import without_comments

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


class Move(NamedTuple):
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


def moves(job: Job, date: dt.date) -> list[Move]:
    texts = (without_comments(render(each.sql, date)).strip() for each in job.statements)
    return [
        Move(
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
