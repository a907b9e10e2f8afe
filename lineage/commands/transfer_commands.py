"""The Sqoop and DataX commands of the scripts, and what each of them copies."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from lineage.commands import datax, sqoop
from lineage.commands.copies import Copy
from lineage.files import Files, passwords
from lineage.messages import Message
from lineage.model import Finding, ScriptCommand
from lineage.readers.interface import CommandLine


@dataclass(slots=True)
class TransferCommand:
    command: ScriptCommand
    copies: list[Copy]


def script_command(command: CommandLine) -> ScriptCommand:
    return ScriptCommand(shlex.join(command.words), command.file, command.line)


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
                found.append(TransferCommand(script_command(command), self._sqoop(command)))
            elif datax.is_datax(command.words):
                found.append(TransferCommand(script_command(command), self._datax(command)))
        for path in self.files:
            if path not in self.named and datax.is_job(path, self.files):
                found.append(
                    TransferCommand(ScriptCommand(shlex.join(["datax.py", path]), path, 1), self._alone(path))
                )
        return found

    def _sqoop(self, command: CommandLine) -> list[Copy]:
        words = list(command.words)
        if "--options-file" in words[:-1]:
            at = words.index("--options-file")
            words[at : at + 2] = sqoop.file_options(self._content(command, words[at + 1]))
        return sqoop.read_command(words)

    def _datax(self, command: CommandLine) -> list[Copy]:
        name = datax.job_file(command.words)
        values = {**self.variables, **datax.parameters(command.words)}
        return self._job(name, self._content(command, name), values, command.file, command.line)

    def _job(self, name: str, text: str, values: Mapping[str, str], file: str, line: int) -> list[Copy]:
        copies = datax.read_job(text, values)
        if copies is None and text:
            self._unread(file, line, Message("{path} is not a DataX job that can be read.", path=name))
        return copies or []

    def _content(self, command: CommandLine, name: str) -> str:
        if command.content is None:
            message = Message("{path} is not in the repository, so what it copies is not known.", path=name)
            self._unread(command.file, command.line, message)
            return ""
        self.named.update(origin.file for origin in command.content.origins)
        return command.content.text

    def _alone(self, path: str) -> list[Copy]:
        """A DataX job that no script names."""
        text = self.files.read_or_report(path, self.findings)
        starts = (start for start, _ in passwords.find(text) if text[start] != "$")
        self.findings += passwords.findings(path, text, starts)
        is_datax = '"reader"' in text  # other programs also have JSON with a "job" key
        return self._job(path, passwords.mask(text), self.variables, path, 1) if is_datax else []

    def _unread(self, file: str, line: int, message: Message) -> None:
        self.findings.append(Finding("transfer_unread", "info", file, line, message))
