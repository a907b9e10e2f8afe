"""A change between two versions of a repository, and what it reaches."""

from dataclasses import dataclass, field

from lineage.messages import Message


@dataclass(frozen=True, slots=True)
class Reach:
    """The names of what a change affects downstream, nearest first."""

    direct: list[str] = field(default_factory=list)  # columns computed from what changed
    indirect: list[str] = field(default_factory=list)  # tables whose rows it decides
    reports: list[str] = field(default_factory=list)
    exports: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Change:
    code: str
    severity: str  # "error": something is left broken; "warning": data will differ; "info": neither
    file: str  # in the new version, or in the old one for what is gone
    line: int
    subject: str  # a table or a column
    message: Message
    reach: Reach = field(default_factory=Reach)
    before: str = ""
    after: str = ""
    breaks: list[str] = field(default_factory=list)  # `file:line` of each use that was not changed to suit
