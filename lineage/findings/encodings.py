"""Strings whose characters depend on a guess at their file's encoding."""

import re
from collections.abc import Iterator, Mapping

from lineage.files.encodings import NAMES, is_garbled
from lineage.messages import Message
from lineage.model import Finding
from lineage.sql.actions import Action
from lineage.sql.literals import QUOTED
from lineage.sql.split import COMMENT

_STRING = re.compile(rf"{COMMENT}|\bcomment\s*(?:{QUOTED})|(?P<string>{QUOTED})", re.I | re.S)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


def assumed_encodings(action: Action, assumed: Mapping[str, str]) -> Iterator[Finding]:
    """`assumed` has the encoding of each file that is not UTF-8. One finding a statement, the worst."""
    found = []
    affected = action.targets and any(origin.file in assumed for origin in action.source.origins)
    for string in _STRING.finditer(action.source.text) if affected else ():
        if first := _NOT_ASCII.search(string["string"] or ""):
            file, line = action.source.locate(string.start() + first.start())
            if file in assumed:
                message = Message(
                    "{file} is not UTF-8. It was read as {encoding}, which gives {text}. "
                    "Save the file as UTF-8 to be sure of that text.",
                    file=file,
                    encoding=NAMES[assumed[file]],
                    text=string[0][:80],
                )
                severity = "error" if is_garbled(string[0]) else "warning"
                found.append(Finding("assumed_encoding", severity, file, line, message))
    yield from sorted(found, key=lambda each: each.severity != "error")[:1]
