"""Reads each script as the scheduler runs it, and finds the jobs of each node."""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

from lineage import periods
from lineage.commands import sqoop
from lineage.files import Files
from lineage.jobs.drafts import JobDraft
from lineage.messages import Message
from lineage.model import Finding, Node
from lineage.readers.azkaban.flows import Settings, read_tasks
from lineage.readers.azkaban.parameters import Parameters, commands, is_given_at_start
from lineage.readers.interface import Script
from lineage.readers.shell import read_script
from lineage.sql import unknowns
from lineage.sql.source import Call

MAX_FRUITLESS = 5  # readings of a script that all leave its tables unknown, before it is left alone

_SQL = re.compile(r"(?<![:\w])(?:insert|load|create|alter|msck)\s", re.IGNORECASE)
_TOOL = re.compile(r"\b(?:hive|beeline|spark\d?-(?:sql|submit)|sqoop|datax|hadoop|hdfs)\b")
_FOR_WANT_OF_ARGUMENTS = ("shell_unread", "missing_script", "missing_file")


class Schedule:
    def __init__(self, files: Files, variables: Mapping[str, str], findings: list[Finding]) -> None:
        self.files = files
        self.variables = variables
        self.findings = findings
        self.tasks = read_tasks(files, findings)
        self.calls: dict[str, list[Call]] = defaultdict(list)  # by node

    def read_scripts(self, scripts: dict[str, Script]) -> None:
        """Adds to `scripts`, which were read with no arguments given, each other way that one is run."""
        readings: dict[str, dict[tuple[str, ...], Script]] = defaultdict(dict)
        parameters = Parameters(self.tasks, self.variables)
        for task in self.tasks:
            node = task.node
            for words, line in commands(task, parameters):
                name, arguments = _script(words)
                path = self.files.find(name, node.file) or ""
                if path in scripts:
                    calls = self._run(path, scripts[path], arguments, task.settings, readings[path])
                    self.calls[node.name] += calls
                elif _TOOL.search(" ".join(words)) and words[0] != "echo":
                    script = scripts[f"{node.name}:{line}"] = self._inline(words, node.file, line)
                    self.calls[node.name] += script.calls
                elif name.endswith(".sh") and not path:
                    message = Message("The script {path} is not in the repository.", path=name)
                    self.findings.append(Finding("missing_script", "info", node.file, line, message))
        for path, others in readings.items():
            if others:
                scripts[path] = _remainder(scripts[path], list(others.values()))
                scripts.update({shlex.join([path, *given]): script for given, script in others.items()})

    def mark(self, drafts: list[JobDraft]) -> None:
        flows = defaultdict(list)
        for task in self.tasks:
            for call in self.calls[task.node.name]:
                flows[_call_key(call)].append(task.node.file)
        for draft in drafts:
            draft.flows = flows[_call_key(draft.loads[0].call)]

    def nodes(self, drafts: list[JobDraft], settled: list[JobDraft]) -> list[Node]:
        """`settled` are the drafts that became jobs. Each stands for all that have the same loads."""
        names = {key: draft.job.name for draft in settled for key in (draft.key, *draft.joined)}
        jobs = defaultdict(list)
        for draft in drafts:
            if name := names.get(draft.key):
                jobs[_call_key(draft.loads[0].call)].append(name)
        for task in self.tasks:
            calls = self.calls[task.node.name]
            task.node.jobs = list(dict.fromkeys(name for call in calls for name in jobs[_call_key(call)]))
        return [task.node for task in self.tasks]

    def _run(
        self,
        path: str,
        usual: Script,
        given: tuple[str, ...],
        settings: Settings,
        readings: dict[tuple[str, ...], Script],
    ) -> list[Call]:
        """The script is read again only if the arguments can tell something new, and once for each list."""
        if not _may_load(usual):
            return []
        if _has_one_date(given, settings, usual):
            if calls := [call for call in usual.calls if _literals(call.arguments) == _literals(given)]:
                return calls
            if any(_literals(step.arguments) == _literals(given) for step in usual.steps):
                return []
        if set(periods.PLACEHOLDER.findall(" ".join(given))) == {periods.DATE}:
            given = _with_usual_date(given, usual)
        if given not in readings:
            if len(readings) == MAX_FRUITLESS and all(map(_is_fruitless, readings.values())):
                return []
            readings[given] = read_script(path, self.files, self.variables, given)
        return readings[given].calls

    def _inline(self, words: list[str], file: str, line: int) -> Script:
        """A command that is no script is read as one, standing at its line, whose argument is the date."""
        text = shlex.join(words)
        given = list(dict.fromkeys(periods.PLACEHOLDER.findall(text)))
        for position, placeholder in enumerate(given, 1):
            text = text.replace(placeholder, f"'\"${{{position}}}\"'")
        files = self.files.with_text(file, "\n" * (line - 1) + text)
        return read_script(file, files, self.variables, given)


def _script(words: list[str]) -> tuple[str, tuple[str, ...]]:
    if words and posixpath.basename(words[0]) in ("sh", "bash"):
        words = words[1:]
        while words and words[0].startswith("-"):
            words = words[1:]
    return (words[0], tuple(words[1:])) if words else ("", ())


def _literals(arguments: Sequence[str]) -> list[tuple[int, str]]:
    """The arguments that are neither the date nor unknown, each with its position."""
    return [
        (position, argument)
        for position, argument in enumerate(arguments)
        if argument and not (periods.PLACEHOLDER.fullmatch(argument) or unknowns.PATTERN.fullmatch(argument))
    ]


def _has_one_date(given: tuple[str, ...], settings: Settings, usual: Script) -> bool:
    """Whether all that varies in the arguments is the date, as the script was already read with it."""
    days = [each for each in given if periods.PLACEHOLDER.fullmatch(each)]
    expected = {periods.DATE}.union(*(c.arguments for c in usual.calls), *(s.arguments for s in usual.steps))
    left_open = all(is_given_at_start(name, settings) for name in unknowns.names_in(" ".join(given)))
    return left_open and len(days) < 2 and expected.issuperset(days)


def _may_load(script: Script) -> bool:
    return (
        bool(script.calls)
        or any(_TOOL.search(word) for step in script.steps for word in step.words[:2])
        or any(finding.code in _FOR_WANT_OF_ARGUMENTS for finding in script.findings)
    )


def _is_fruitless(script: Script) -> bool:
    """Whether it loads something that arguments cannot tell, as when it asks a service for its SQL."""
    copies = [step.words for step in script.steps if sqoop.is_sqoop(step.words)]
    places = [local.table or local.path for local in map(sqoop.local_side, copies)]
    texts = [call.sql.text for call in script.calls]
    known = any(map(_SQL.search, texts)) or any(place and not unknowns.names_in(place) for place in places)
    return any(map(unknowns.names_in, texts + places)) and not known


def _with_usual_date(given: tuple[str, ...], usual: Script) -> tuple[str, ...]:
    """The script itself shows which format of the date it expects."""
    spelled = (each for call in usual.calls for each in call.arguments if periods.PLACEHOLDER.fullmatch(each))
    day = next(spelled, periods.DATE)
    return tuple(day if argument == periods.DATE else argument for argument in given)


def _remainder(usual: Script, readings: list[Script]) -> Script:
    """Leaves out what had unknown values only because the arguments were not known."""
    reached = {(call.file, call.line) for script in readings for call in script.calls}
    reached |= {(step.file, step.line) for script in readings for step in script.steps}

    def stays(file: str, line: int, *texts: str) -> bool:
        return (file, line) not in reached or not any(map(unknowns.PATTERN.search, texts))

    return replace(
        usual,
        calls=[c for c in usual.calls if stays(c.file, c.line, c.sql.text, *c.variables.values())],
        steps=[step for step in usual.steps if stays(step.file, step.line, *step.words)],
        findings=[finding for finding in usual.findings if finding.code not in _FOR_WANT_OF_ARGUMENTS],
    )


def _call_key(call: Call) -> Hashable:
    return call.file, call.line, call.sql.text, tuple(call.variables.items())
