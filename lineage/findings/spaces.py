"""No-break and full-width spaces where a shell, a scheduler or Hive expects a plain one."""

from collections.abc import Iterable, Iterator

from lineage.files import Files, spaces
from lineage.model import Finding
from lineage.sql.actions import Action
from lineage.sql.literals import QUOTED
from lineage.sql.split import COMMENT

_SHELL = (
    rf"{spaces.PROSE}|\\.|'[^']*+'|\"(?:[^\"\\]|\\.|(?!))*+\"|\becho [^\n;|]*"
    r"|<<-?[ \t]*['\"]?(?P<end>\w++).*?(?:^[ \t]*(?P=end)$|\Z)"
)
# What to pass over in each kind of file.
_SKIPPED = {"sh": _SHELL, "bash": _SHELL} | dict.fromkeys(("flow", "job", "cron", "crontab"), spaces.PROSE)


def in_file(path: str, text: str) -> Finding | None:
    skipped = _SKIPPED.get(_kind(path))
    if not skipped or (at := spaces.first_outside(text, skipped)) is None:
        return None
    return Finding("odd_space", "warning", path, text.count("\n", 0, at) + 1, spaces.message(text[at]))


def in_files(files: Files) -> Iterator[Finding]:
    for path in files:
        if _kind(path) in _SKIPPED and (found := in_file(path, files.read_or_report(path, []))):
            yield found


def in_statements(actions: Iterable[Action]) -> None:
    """Hive refuses the statement, though the parser here does not. Some versions of Spark take it."""
    for action in (each for each in actions if each.targets):
        text = action.source.text
        if (at := spaces.first_outside(text, f"{QUOTED}|{COMMENT}")) is not None:
            severity = "error" if action.call.client == "hive" else "warning"
            place = action.source.locate(at)
            action.findings.append(Finding("odd_space", severity, *place, spaces.message(text[at])))


def _kind(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[2].lower()
