"""The Sqoop and DataX commands of the scripts, and what each of them copies."""

import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from lineage.commands import datax, sqoop
from lineage.commands.copies import Copy
from lineage.files import Files, passwords
from lineage.messages import Message
from lineage.model import Finding, ScriptCommand
from lineage.readers.interface import CommandLine
from lineage.sql.source import Source

# The lines of a command, then a comment, and then options that were meant to belong to it.
_CUT = re.compile(r"(?:.*\\\n|(?!))*+(?P<comment>(?:.*[ \t])?#).*\n(?:[ \t]*#.*\n|(?!))*+[ \t]*--?[a-zA-Z]")


@dataclass(slots=True)
class TransferCommand:
    command: ScriptCommand
    copies: list[Copy]
    texts: list[Source] = field(default_factory=list, repr=False)  # what names its columns and tables

    def place_of(self, *names: str) -> tuple[str, int]:
        """The line with the first of these names that is written out, or else the command's own."""
        for name in filter(None, names):
            word = re.compile(rf"(?<![\w$/{{-]){re.escape(name)}(?![\w/]|\"\s*:)", re.IGNORECASE)
            for text in self.texts:
                if text.origins and (found := word.search(text.text)):
                    return text.locate(found.start())
        return self.command.file, self.command.line


def script_command(command: CommandLine) -> ScriptCommand:
    return ScriptCommand(shlex.join(command.words), command.file, command.line)


def _texts(command: CommandLine) -> list[Source]:
    naming = ("--columns", "--query", "-e", "--table", "--where")
    words = command.written
    texts = [word for before, word in pairwise(words) if before.text.strip() in naming]
    texts += (word for word in words if word.text.partition("=")[0] in naming and "=" in word.text)
    return [*texts, command.content] if command.content else texts


class TransferFinder:
    def __init__(self, files: Files, variables: Mapping[str, str], findings: list[Finding]) -> None:
        self.files = files
        self.variables = variables
        self.findings = findings
        self.named: set[str] = set()  # the files that some command uses

    def find(self, commands: Iterable[CommandLine]) -> list[TransferCommand]:
        found = []
        for command in commands:
            if sqoop.is_sqoop(command.words):
                found.append(TransferCommand(script_command(command), self._sqoop(command), _texts(command)))
            elif datax.is_datax(command.words):
                found.append(TransferCommand(script_command(command), self._datax(command), _texts(command)))
        for path in self.files:
            if path not in self.named and datax.is_job(path, self.files):
                found.append(self._alone(path))
        return found

    def _sqoop(self, command: CommandLine) -> list[Copy]:
        words = list(command.words)
        if "--options-file" in words[:-1]:
            names = ", ".join(name for option, name in pairwise(words) if option == "--options-file")
            words = sqoop.with_options(words, self._content(command, names))
        copies = sqoop.read_command(words)
        if self._is_cut(command):
            return [each for each in copies if each.local.table or each.local.path]
        return copies

    def _is_cut(self, command: CommandLine) -> bool:
        rest = self.files.read_or_report(command.file, []).split("\n", command.line - 1)[-1]
        if cut := _CUT.match(rest):
            line = command.line + rest.count("\n", 0, cut.start("comment"))
            message = Message("This comment ends the command, so the options after it are lost. Move it.")
            self.findings.append(Finding("transfer_unread", "warning", command.file, line, message))
        return bool(cut)

    def _datax(self, command: CommandLine) -> list[Copy]:
        name = datax.job_file(command.words)
        values = {**self.variables, **datax.parameters(command.words)}
        return self._job(name, self._content(command, name), values, command.file, command.line)

    def _job(self, name: str, text: str, values: Mapping[str, str], file: str, line: int) -> list[Copy]:
        entries = datax.read_job(text, values)
        if entries is None and text:
            self._unread(file, line, Message("{path} is not a DataX job that can be read.", path=name))
        if entries and entries[1:]:
            message = Message(
                "DataX runs only the first of the {count} entries under content in {path}. "
                "Give each of the others a job file of its own.",
                count=len(entries),
                path=name,
            )
            self.findings.append(Finding("transfer_unread", "warning", file, line, message))
        return entries[0] if entries else []

    def _content(self, command: CommandLine, name: str) -> str:
        if command.content is None:
            message = Message("{path} is not in the repository, so what it copies is not known.", path=name)
            self._unread(command.file, command.line, message)
            return ""
        self.named.update(origin.file for origin in command.content.origins)
        return command.content.text

    def _alone(self, path: str) -> TransferCommand:
        """A DataX job that no script names."""
        text = self.files.read_or_report(path, self.findings)
        starts = (start for start, _ in passwords.find(text) if text[start] != "$")
        self.findings += passwords.findings(path, text, starts)
        is_datax = '"reader"' in text  # other programs also have JSON with a "job" key
        copies = self._job(path, passwords.mask(text), self.variables, path, 1) if is_datax else []
        command = ScriptCommand(shlex.join(["datax.py", path]), path, 1)
        return TransferCommand(command, copies, [Source.at(text, path)])

    def _unread(self, file: str, line: int, message: Message) -> None:
        self.findings.append(Finding("transfer_unread", "info", file, line, message))
