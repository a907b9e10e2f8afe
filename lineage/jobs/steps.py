"""A job's steps, read from the text of its statements: the type of each step, and the kind of its SQL."""

import re
from collections.abc import Iterable, Iterator

from lineage.model import FileLoadStep, SqlStep, Statement, StatementKind
from lineage.sql.split import without_comments

USE = re.compile(r"use\s+`?(?P<database>\w+)`?", re.I)
FILE_LOAD = re.compile(
    r"load\s+data\s+inpath\s*(['\"])(?P<path>.*?)\1\s*(?P<overwrite>overwrite\s+)?"
    r"into\s+table\s+(?P<table>(?:[\w`.]|\$\{[^{}]*\})+)",
    re.I | re.S,
)
_CREATE = r"create\s+(?:or\s+replace\s+)?"
# How each kind of statement begins. The first that matches decides.
_OPENINGS = {
    StatementKind.USE: r"use",
    StatementKind.SET: r"set",
    StatementKind.ADD_RESOURCE: r"add",
    StatementKind.FUNCTION: _CREATE + r"temporary\s+function",
    StatementKind.MACRO: _CREATE + r"temporary\s+macro",
    StatementKind.TEMPORARY_VIEW: _CREATE + r"(?:global\s+)?temp\w*\s+view",
    StatementKind.TEMPORARY_TABLE: _CREATE + r"(?:global\s+)?temp\w*",
    StatementKind.CREATE: r"create",
    StatementKind.ALTER: r"alter",
    StatementKind.DROP: r"drop",
    StatementKind.TRUNCATE: r"truncate",
    StatementKind.MSCK: r"msck",
    StatementKind.INSERT: r"insert|with|from",
    StatementKind.LOAD: r"load",
    StatementKind.UPDATE: r"update|merge|delete(?!\s+(?:jar|file|archive)s?\b)",
    StatementKind.CACHE: r"cache",
    StatementKind.SELECT: r"[(\s]*select",
    StatementKind.METADATA: r"show|desc|describe|analyze",
}
_OPENING = re.compile("|".join(rf"(?P<{kind}>{words})\b" for kind, words in _OPENINGS.items()), re.I)


def read_step(sql: str, file: str = "", line: int = 0) -> Statement:
    """The step that runs this statement."""
    code, kind = without_comments(sql).strip(), kind_of(sql)
    if load := FILE_LOAD.match(code):
        return FileLoadStep(sql, file, line, kind, path=load["path"], table=load["table"])
    use = USE.match(code)
    return SqlStep(sql, file, line, kind, database=use["database"].lower() if use else "")


def kind_of(sql: str) -> StatementKind:
    found = _OPENING.match(without_comments(sql).lstrip())
    return StatementKind(found.lastgroup) if found and found.lastgroup else StatementKind.OTHER


def with_databases(statements: Iterable[Statement], database: str) -> Iterator[tuple[Statement, str]]:
    """Each statement with its current database, which is `database` until the first USE."""
    for statement in statements:
        database = statement.database or database
        yield statement, database
