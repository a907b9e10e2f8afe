"""What a shell remembers on one path through a script."""

import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from typing import Self

from tree_sitter import Node

from lineage.files import passwords
from lineage.messages import InputError, Message
from lineage.model import Finding
from lineage.readers.shell import file_tests, limits
from lineage.readers.shell.reading import Path, ShellReading
from lineage.readers.shell.symbols import SYMBOL
from lineage.readers.shell.syntax import Place, Program
from lineage.readers.shell.values import EMPTY, DependsOnDateError, UnknowableError, join
from lineage.sql.source import Source

Variable = dict[str, Source]  # every variable is an array, as in bash; replaced, never changed in place

# A variable that holds SQL is often named after its table, which may be `user_token`.
_SQL = re.compile(r"\b(?:select|insert|load|create|alter|drop|msck|truncate)\s", re.IGNORECASE)
LOG = re.compile(r"^/dev/|\.(?:log|out|err)(?![a-z])[^/]*$", re.IGNORECASE)


class Leave(Exception):
    """`exit`, `return`, `break` or `continue`. The number is a status, or how many loops to leave."""

    def __init__(self, command: str, number: int) -> None:
        self.command = command
        self.number = number


class ShellState:
    def __init__(self, reading: ShellReading, path: Path, script: str) -> None:
        self.reading = reading
        self.symbols = reading.symbols
        self.path = path
        self.script = script
        self.root = self.symbols.unknown("repository")  # where it is deployed is not known
        self.folder = posixpath.dirname(self.deployed(script))
        self.name = self.deployed(script)  # $0
        self.arguments: list[Source] = []
        self.variables: dict[str, Variable] = {}
        self.exported: frozenset[str] = frozenset()
        self.associative: frozenset[str] = frozenset()
        self.functions: dict[str, tuple[Program, Node]] = {}
        self.hidden: dict[str, Variable | None] = {}  # what the current function's locals hide
        self.status: int | None = 0  # None if it cannot be known
        self.strict = False  # `set -e`
        self.exporting = False  # `set -a`
        self.pipefail = False
        self.any_case = False  # `shopt -s nocasematch`
        self.on_exit = EMPTY  # the text of `trap … EXIT`
        self.on_trouble: dict[Source, Place] = {}  # the text of each other trap, and where it was set
        self.wrapped = False  # in a shell that ssh, sudo, timeout or the like has started
        self.wrappers: tuple[Source, ...] = ()  # the words before the command, such as `sudo -u hdfs`
        self.asking = False  # within the condition of an `if` or `while`
        self.input: list[Source] = [EMPTY]  # in a list, so that subshells consume the same input
        self.descriptors: dict[str, list[Source]] = {}  # other inputs, as after `exec 3< file`
        self.aliases: dict[str, Source] = {}
        self.conversions: dict[str, str] = {}  # the flags of `declare -u`, `-l` and `-i`
        self.previous = self.folder  # where `cd -` leads
        self.pushed: tuple[str, ...] = ()
        self.output: list[Source] = []

    def deployed(self, file: str) -> str:
        return f"{self.root}/{file}"

    def made(self, text: str) -> Source:
        """Text that the current command produces, placed at that command's file and line."""
        return Source.at(text, *self.path.place)

    def unknown(self, name: str, kind: str = "value") -> Source:
        return self.made(self.symbols.unknown(name, kind))

    def spelled(self, name: str) -> str:
        """A file's name, fit for a message."""
        return passwords.mask(self.symbols.spell(Source(name.removeprefix(self.deployed("")))).text)

    def report(self, code: str, severity: str, message: Message, place: Place | None = None) -> None:
        self.path.findings.append(Finding(code, severity, *(place or self.path.place), message))

    def get(self, name: str, key: str = "0") -> Source | None:
        return self.variables.get(name, {}).get(key)

    def set(self, name: str, value: Source, key: str = "0") -> None:
        value = self.hide(name, value)
        if self.exporting:
            self.exported |= {name}
        if self.reading.probing and len(value.text) < 50:
            self.reading.assigned[name].append(value.text)
        self.reading.spend(len(self.variables.get(name, ())) // 200)
        self.variables[name] = {**self.variables.get(name, {}), key: value}

    def hide(self, name: str, value: Source) -> Source:
        """A symbol in place of the value, if a variable of this name holds a password."""
        if not (passwords.names_secret(name) and value.text) or SYMBOL.search(value.text):
            return value
        if _SQL.search(value.text) or (name.lower() == "pwd" and value.text.startswith(("/", "."))):
            return value
        self.path.findings.append(passwords.finding(*(value.locate(0) if value.origins else self.path.place)))
        if re.search(r"[\s*?[]", value.text):  # where it is not quoted, bash splits or expands it
            self.path.needs_shell = True
        return self.made(self.symbols.unknown(name, "secret", value.text))

    def restore(self, saved: dict[str, Variable | None]) -> None:
        for name, variable in saved.items():
            if variable is None:
                self.variables.pop(name, None)
            else:
                self.variables[name] = variable

    def decide(self, question: str, answer: Callable[[], bool]) -> bool:
        """The answer if it can be worked out, and otherwise this path's guess."""
        try:
            return answer()
        except DependsOnDateError as error:
            with suppress(UnknowableError):
                self.path.true_on[self.path.place, question] = error.true_on()
        except UnknowableError:
            pass
        return self.guess(question)

    def looks_for(self, path: str) -> bool:
        """Notes a test for files. True if a load waits for them, so that they are taken to be there."""
        self.reading.tested.add(path)
        return path in self.reading.awaited

    def guess(self, question: str) -> bool:
        listed, self.path.listed = self.path.listed, False
        if listed and (answer := file_tests.answer_with_files(question)) is not None:
            return answer
        if not self.path.guesses:
            self.path.certain = len(self.path.events)
        self.path.guesses += 1
        return self.path.answers.setdefault((self.path.place, question), self.path.first_guess)

    def succeeded(self) -> bool:
        if self.status is None:
            self.status = int(self.guess("status"))
        return self.status == 0

    def absolute(self, name: str) -> str:
        anchored = name.startswith(("/", "~")) or self.symbols.is_unknown(name[:1])
        return posixpath.normpath(name if anchored else posixpath.join(self.folder, name))

    def locate(self, name: str) -> str | None:
        """The repository file that a name on the server means."""
        inside = self.absolute(name).removeprefix(self.deployed(""))
        if found := inside if inside in self.reading.files else self.reading.files.find(name, self.script):
            return found
        # In `${folder}load.sh`, the unknown value may end with the slash.
        base = posixpath.basename(name)
        return self.reading.files.only_named(base[1:]) if self.symbols.is_unknown(base[:1]) else None

    def matching(self, glob: str) -> list[str]:
        """The names of the repository files that it matches, in the folder with the longest common suffix."""
        folder, pattern = posixpath.split(self.absolute(glob))
        parts, names = folder.split("/"), list[str]()
        while parts and not names:
            files = self.reading.files.names_in("" if parts == [self.root] else "/".join(parts))
            names = [name for name in files if fnmatchcase(name, pattern)]
            del parts[0]
        return names

    def read(self, name: str) -> Source | None:
        if name in ("-", "/dev/stdin"):
            return self.take_input()
        if name == "/dev/null":
            return EMPTY
        if (written := self.path.written.get(self.absolute(name))) is not None:
            return written
        if not (file := self.locate(name)):
            return None
        try:
            return self.reading.text(file)
        except InputError as error:
            self.report("unreadable", "warning", error.message)
            return self.unknown(posixpath.basename(file))

    def content(self, name: str) -> Source:
        found = self.read(name)
        return self.unknown(posixpath.basename(name)) if found is None else found

    def write(self, name: str, content: Source, append: bool = False) -> None:
        if append and not self._is_removed(self.absolute(name)):
            content = join([self._before_appending(name), content])
        self.reading.spend(len(content.origins) // 5)
        self.path.written[self.absolute(name)] = content
        self.path.needs_shell |= not LOG.search(self.absolute(name))

    def has_written(self, name: str) -> bool:
        """The name may be a folder or a pattern."""
        self.reading.spend(len(self.path.written) // 20)
        return any(_under(self.absolute(name), path) for path in self.path.written)

    def _before_appending(self, name: str) -> Source:
        """Appending also makes a new file, so a repository file that only shares the name is not enough."""
        path, file = self.absolute(name), self.locate(name)
        if path in self.path.written or not file:
            return self.read(name) or EMPTY
        if path.startswith("/tmp/"):
            return EMPTY
        if path == self.deployed(file) or ("/" in file and path.endswith(f"/{file}")):
            return self.content(name)
        if path.startswith(self.deployed("")):
            return EMPTY
        return join([self.unknown(posixpath.basename(name)), Source("\n")])

    def remove(self, name: str) -> None:
        """The repository's copy can still be read: scripts clear a folder, then fetch SQL into it."""
        pattern = self.absolute(name)
        self.reading.spend(len(self.path.written) // 20)
        self.path.written = {
            path: text for path, text in self.path.written.items() if not _under(pattern, path)
        }
        self.path.removed.add(pattern)

    def _is_removed(self, path: str) -> bool:
        self.reading.spend(len(self.path.removed) // 20)
        return path not in self.path.written and any(_under(pattern, path) for pattern in self.path.removed)

    def spoil(self, name: str, tool: str) -> None:
        """The file was edited in some unknown way: its SQL still gives lineage, but must not be run."""
        self.write(name, join([self.content(name), self.unknown(tool)], "\n;\n"))

    def take_input(self) -> Source:
        taken, self.input[0] = self.input[0], EMPTY
        return taken

    @contextmanager
    def nested(self) -> Iterator[None]:
        self.path.depth += 1
        try:
            limits.check_nesting(self.path.depth)
            yield
        finally:
            self.path.depth -= 1

    def fork(self) -> Self:
        child = object.__new__(type(self))
        vars(child).update(vars(self))
        child.variables, child.functions, child.hidden = dict(self.variables), dict(self.functions), {}
        child.on_exit, child.on_trouble = EMPTY, {}
        return child


def _under(pattern: str, path: str) -> bool:
    """Whether the path is what the pattern names, or is inside that."""
    wanted, parts = pattern.split("/"), path.split("/")
    return len(wanted) <= len(parts) and all(map(fnmatchcase, parts, wanted))
