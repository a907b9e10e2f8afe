"""What every reader is given and returns: files in, and calls, commands and nodes out.

A scheduler's reader makes a `Trigger` for each schedule. It gives that to `callers.Callers.run` with a shell
command, or sets it on a `Call` of its own, whose SQL it passes through `sql_clock.on_schedule`.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from lineage.files import Files
from lineage.messages import Message
from lineage.model import Finding, Node, Table
from lineage.sql.source import Call, Source
from lineage.triggers import Trigger

TOP = "${repository}"  # in a `Process`, the folder in which the repository is deployed


@dataclass(frozen=True, slots=True)
class Process:
    """All that it takes to start a command as its script would, with the date left open."""

    words: tuple[str, ...]
    folder: str
    environment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class CommandLine:
    """A command other than a SQL client, such as `sqoop` or `hadoop fs`. Its passwords are masked."""

    words: tuple[str, ...]
    file: str
    line: int
    position: int  # how many of the script's calls come before it
    arguments: tuple[str, ...] = ()  # the script's arguments that lead to it
    content: Source | None = None  # the text of the DataX job or Sqoop options file that it names
    trigger: Trigger | None = None  # as in `Call`
    strict: bool = False  # its failure ends the script
    # These are None if only its script can run it. `real` has the passwords, and is never stored or shown.
    masked: Process | None = field(default=None, compare=False)
    real: Process | None = field(default=None, compare=False, repr=False)
    written: tuple[Source, ...] = field(default=(), compare=False, repr=False)  # the words, with their places


@dataclass(slots=True)
class Invocation:
    """All that a script does when it is given these arguments, also what other arguments lead to."""

    script: str
    arguments: tuple[str, ...]
    events: list[Call | CommandLine] = field(default_factory=list)
    complete: bool = True  # it was followed to its end, and all the SQL that it sends was found
    delegates: bool = False  # the scripts that it starts would do the same if they were started alone
    wall_clock: bool = False  # a date in it comes from the clock, and not from an argument
    takes_password: bool = False  # one is in its arguments, so they are never stored or shown
    computed: set[str] = field(default_factory=set)  # the unknown values that running it would fill in
    environment: dict[str, str] = field(default_factory=dict)  # the variables that its scheduler sets
    doubt: Message | None = None  # why its scheduler may not start it


@dataclass(slots=True)
class Script:
    """What running one file does: its calls to SQL clients and its other commands, each in order."""

    calls: list[Call] = field(default_factory=list)
    commands: list[CommandLine] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # left out if its callers make all its calls
    used: set[str] = field(default_factory=set)  # the other repository files that it reads or runs
    invocations: list[Invocation] = field(default_factory=list)
    passwords: set[str] = field(default_factory=set, repr=False)


@dataclass(frozen=True, slots=True)
class NodeCommand:
    """A command line of a scheduler's node."""

    words: tuple[str, ...]
    line: int
    script: str = ""  # the script that it starts, or the name of the `Script` that was read from the line
    arguments: tuple[str, ...] = ()
    trigger: Trigger | None = None


@dataclass(frozen=True, slots=True)
class NodeCalls:
    """A node of a scheduler's flow, with the calls that it makes. Each call is also in some `Script`."""

    node: Node
    calls: list[Call]
    commands: list[NodeCommand] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class ReaderInput:
    files: Files
    variables: Mapping[str, str]  # the values that the user gave with --var
    scripts: Mapping[str, Script]  # what the readers before this one found
    counted: Callable[[list[str]], Iterable[str]]  # yields the same paths, and moves the progress bar
    triggers: Mapping[str, list[Trigger]] = field(default_factory=dict)  # as in `ReaderOutput`, so far


@dataclass(slots=True)
class ReaderOutput:
    # By path, or by any other unique name. A script replaces an earlier reader's script of the same name.
    scripts: dict[str, Script] = field(default_factory=dict)
    nodes: list[NodeCalls] = field(default_factory=list)
    # The schedules that comments and READMEs give a file. They count where its call has no trigger.
    triggers: dict[str, list[Trigger]] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)  # those that are described outside of any DDL

    def add(self, other: "ReaderOutput") -> None:
        self.scripts |= other.scripts
        self.nodes += other.nodes
        for path, triggers in other.triggers.items():
            self.triggers.setdefault(path, []).extend(triggers)
        self.findings += other.findings
        self.tables += other.tables

    @property
    def has_scripts(self) -> bool:
        """Whether the repository has any script or flow, and not only SQL files."""
        sql_files = (any(call.standalone for call in script.calls) for script in self.scripts.values())
        return bool(self.nodes) or not all(sql_files)


Reader = Callable[[ReaderInput], ReaderOutput]


def used_files(scripts: Mapping[str, Script]) -> set[str]:
    """The files that some other script reads or runs."""
    return {path for name, script in scripts.items() for path in script.used - {name}}
