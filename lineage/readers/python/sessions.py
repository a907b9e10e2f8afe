"""A connection to Hive or Spark, and the calls that its statements become."""

import re
from typing import TYPE_CHECKING

from lineage.messages import Message
from lineage.readers.python.values import Text, Value
from lineage.readers.shell.values import join
from lineage.sql.source import Call, Source
from lineage.sql.split import without_comments

if TYPE_CHECKING:
    from lineage.readers.python.interpreter import Python

_QUERY = re.compile(r"[\s(]*(?:select|with|from|values|table)\b", re.IGNORECASE)
_LOOKS = re.compile(
    r"\s*(?:show|desc|describe|explain|refresh|invalidate|uncache|clear|compute)\b", re.IGNORECASE
)
_INSERT = re.compile(r"\binsert\s+(?:into|overwrite)\b|;\s*\S", re.IGNORECASE)
_SETS_UP = re.compile(
    r"\s*(?:set|reset|use|add|cache|(?:create|drop)\s+(?:or\s+replace\s+)?(?:global\s+)?temp(?:orary)?)\s",
    re.I,
)
_TEMPORARY = re.compile(r"\s*create\s+temporary\s+(?:external\s+)?table\b", re.IGNORECASE)
_STRINGS = re.compile(r"""'(?:[^'\\]|\\.|(?!))*+'|"(?:[^"\\]|\\.|(?!))*+\"""")


def is_query(sql: str) -> bool:
    code = _STRINGS.sub("", without_comments(sql))
    return bool(_QUERY.match(code)) and not _INSERT.search(code)


def statement(py: "Python", sql: Value) -> Text:
    """The text without the semicolon and the blanks at its end."""
    source = py.source(py.text(sql))
    return Text.of(source.slice(0, len(source.text.rstrip("; \t\r\n"))))


class Session:
    """Statements in a row are one call. After a guess each is a call of its own, with the session's set-up.

    So a statement that only some paths send has its doubt to itself.
    """

    def __init__(self, client: str, database: str = "", doubt: Message | None = None) -> None:
        self.client, self.database, self.doubt = client, database, doubt
        self._set_up: list[Source] = []
        self._unsent: list[Source] = []
        self._call: Call | None = None
        self._turns = 0
        self._is_whole = False  # it has a temporary table, which only the same call can use

    def send(self, py: "Python", sql: Value) -> None:
        text = statement(py, sql)
        py.reading.spend(len(text) // 2000)
        code = _STRINGS.sub("", without_comments(text))
        if not code.strip() or (_LOOKS.match(code) and ";" not in code) or is_query(text):
            return
        self._unsent.append(text.source)
        if _SETS_UP.match(code) and not (_INSERT.search(code) or _TEMPORARY.match(code)):
            self._set_up.append(text.source)
            if py.is_repeating:
                py.effect(code.split()[0])
            return
        events = py.path.events
        is_latest = events and events[-1] is self._call and py.turns == self._turns
        if self._call and ((is_latest and not py.path.guesses) or self._is_whole):
            self._call.sql = join([self._call.sql, *self._unsent], "\n;\n")
            if not is_latest:
                py.effect("temporary table")
        else:
            whole, doubt = join([*self._set_up, text.source], "\n;\n"), self.doubt or py.path.doubt
            self._call = Call(whole, py.shell.script, self.client, self.database, doubt=doubt)
            self._call.file, self._call.line = py.path.place
            events.append(self._call)
        py.reading.spend(len(self._call.sql.origins) // 200 + len(self._call.sql.text) // 20_000)
        self._turns, self._unsent = py.turns, []
        self._is_whole |= bool(_TEMPORARY.match(code))
