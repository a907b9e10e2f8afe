"""Finds the passwords in text, so that none is stored or shown."""

import re
from collections.abc import Iterable
from functools import lru_cache

from lineage.messages import Message
from lineage.model import Finding

MASK = "***hidden***"  # not only asterisks, because SQL uses those to mask phone and ID numbers

_SECRET_NAME = re.compile(
    r"passw(?:or)?d|passphrase|secret(?!ar)|token(?!iz)|credential|(?:access|api|private|account)[._-]?key"
    r"|(?<![a-z])(?:db|my|mysql)?(?:pass|pw)(?![a-z])|(?-i:[a-z]Pass(?![a-z]))|pwd|pswd",
    re.IGNORECASE,
)
# These say where a secret is kept or how it is handled, or are no secret at all, like `pass_rate`.
_ABOUT_A_SECRET = re.compile(
    r"(?:file|path|dir|alias|provider|url|table|tbl|col|columns?|rate|ratio|count|cnt|num|date|days?|time"
    r"|type|flag|status|name|length|stdin|prompt|env)$|^--(?:ask|no|skip)-|(?-i:^(?:OLD)?PWD$)",
    re.IGNORECASE,
)
_QUOTED = r"""(?:'[^'\n]*'|"[^"\n]*")"""
_SAME_COMMAND = rf"""(?=\s)(?:{_QUOTED}|\\\n|[^;|&\n'"]){{0,300}}?\s"""
_VALUE = rf"(?P<value>{_QUOTED}|\S+)"
_NAMED = ("pass", "pw", "pswd", "secret", "token", "credential", "key")
# Each pattern finds a `value`, which is a password unless there is a `name` that says otherwise.
# It is tried only on text that has one of its clues, which saves most of the time.
_PLACES = [
    (clues, re.compile(pattern, re.IGNORECASE | re.MULTILINE))
    for clues, pattern in (
        # An UPDATE's SET is no setting. It is matched first, with no `value`, so that it is skipped.
        (
            _NAMED,
            r"^[ \t]*+update\s+[\w.`]+\s+set\b|\bset\s+(?P<name>[\w.:-]+)\s*=\s*+(?P<value>[^;\n]*[^;\s])",
        ),
        # An option's value ends the line or precedes another option, unlike "--password of the user".
        (
            _NAMED,
            rf"(?P<name>--(?<![\w-]--)[\w-]+)(?:=|[ \t]+)"
            rf"(?P<value>{_QUOTED}|(?![-\\])[!-~]++(?=[ \t]*(?:$|[-\\|>])))",
        ),
        (
            ("password",),
            r"^(?P<name>--[\w-]+)\n(?P<value>(?!-)[!-~]+)$(?!\n[ \t]*[^-#\s])",
        ),  # an options file
        (_NAMED, r"(?:[?&;]|(?-i:-D(?<!\w-D)))(?P<name>[\w.-]{1,200})=(?P<value>[^\s&;'\"]+)"),
        # In SQL Server's and ODBC's addresses, braces let a value hold semicolons and spaces.
        (_NAMED, r";(?P<name>\w{1,200})=(?P<value>\{(?:[^}\n]|\}\}|(?!)){1,200}+\})"),
        (_NAMED, rf"['\"](?P<name>[\w.-]+)['\"]\s*[:=]\s*(?P<value>{_QUOTED})"),
        (("password",), rf"[,(]\s*password\s+(?P<value>{_QUOTED})"),  # in Spark's OPTIONS (...)
        (("password",), rf"\b(?:user|role)\s+\S+\s[\w\s]{{0,100}}?\bpassword\s+(?P<value>{_QUOTED})"),
        (("mysql",), rf"\bmysql(?:dump|admin|import)?{_SAME_COMMAND}(?-i:-p){_VALUE}"),
        (("beeline",), rf"\bbeeline{_SAME_COMMAND}(?-i:-p)[ \t]+(?![-\\]){_VALUE}"),
        (("sshpass",), rf"\bsshpass[ \t]+-p[ \t]*{_VALUE}"),
        (("!connect",), rf"^[ \t]*!connect[ \t]+\S+[ \t]+\S+[ \t]+{_VALUE}"),
        (("://",), r"://[^\s/:@'\"]*:(?P<value>[^\s/'\"]+)@"),
        (("oracle", "sqlplus"), r"(?:oracle:thin:|sqlplus(?: +-\w+)* +)\w+/(?P<value>[^\s@]+)"),
        (("hook",), r"(?:webhook/send\?key=|/bot/v2/hook/|hooks\.slack\.com/services/)(?P<value>[\w/-]+)"),
        (("identified",), rf"\bidentified\s+by\s+(?P<value>{_QUOTED})"),
    )
]
_CLUES = {clue for clues, _ in _PLACES for clue in clues}
# Matches "accesskey" and "api_key", but not most keys.
_KEY = re.compile(r"key(?:(?<=[eist]key)|(?<=[eist][._-]key))")
_ASSIGNED = re.compile(
    rf"^[ \t]*(?:export )?(?P<name>[\w.-]{{1,200}})[ \t]*[=:][ \t]*(?P<value>{_QUOTED}|[^\s(]{{4,}}$)",
    re.MULTILINE,
)
_NO_PASSWORD = re.compile(r"\$\{[^{}]*\}|\*+|\*+hidden\*+|true|false|", re.IGNORECASE)


@lru_cache(maxsize=1000)
def names_secret(name: str) -> bool:
    """Whether a variable, option or setting of this name holds a secret."""
    return bool(_SECRET_NAME.search(name)) and not _ABOUT_A_SECRET.search(name)


def find(text: str) -> list[tuple[int, int]]:
    """The start and end of each password that is written out in the text, in order."""
    lower = text.lower()
    present = {clue for clue in _CLUES if clue in lower}
    if "key" in present and not _KEY.search(lower):
        present.remove("key")
    if not present:
        return []
    spans = []
    for clues, place in _PLACES:
        for found in () if present.isdisjoint(clues) else place.finditer(text):
            start, end = found.span("value")
            if start < 0:
                continue
            if text[start] in "'\"" and text[start] == text[end - 1]:
                start, end = start + 1, end - 1
            named = "name" not in place.groupindex or names_secret(found["name"])
            if named and not _NO_PASSWORD.fullmatch(text, start, end):
                spans.append((start, end))
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def values(text: str) -> set[str]:
    """The passwords themselves, also those that are only assigned, as in a properties file."""
    found = [text[start:end] for start, end in find(text)]
    found += [each["value"] for each in _ASSIGNED.finditer(text) if names_secret(each["name"])]
    found = [each.strip("'\"") for each in found]
    return {each for each in found if not (each.startswith("$") or _NO_PASSWORD.fullmatch(each))}


def mask(text: str) -> str:
    """The text with MASK for each password. Its lines stay where they were."""
    pieces, position = [], 0
    for start, end in find(text):
        pieces.append(text[position:start])
        position = end
    return MASK.join([*pieces, text[position:]])


def finding(file: str, line: int) -> Finding:
    message = Message("A password is written here. Keep it outside the repository, and change it.")
    return Finding("password", "warning", file, line, message)


def findings(file: str, text: str, starts: Iterable[int]) -> list[Finding]:
    return [finding(file, text.count("\n", 0, start) + 1) for start in starts]
