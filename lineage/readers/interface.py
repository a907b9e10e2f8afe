"""What reading a shell script gives."""

from dataclasses import dataclass, field

from lineage.model import Finding
from lineage.sql.source import Call, Source


@dataclass(frozen=True, slots=True)
class CommandLine:
    """A command that is no SQL client: `sqoop`, `hadoop fs`, `datax.py`. Its passwords are masked."""

    words: tuple[str, ...]
    file: str
    line: int
    position: int  # how many of the script's calls come before it
    arguments: tuple[str, ...] = ()  # as in Call
    content: Source | None = None  # of the DataX job or Sqoop options file that it names, as it then stood


@dataclass(slots=True)
class Script:
    calls: list[Call] = field(default_factory=list)
    steps: list[CommandLine] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    used: set[str] = field(default_factory=set)  # the other repository files that it reads or runs
