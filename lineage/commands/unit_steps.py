"""A unit's steps, what a worker starts for each, and the files that they use."""

import hashlib
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from lineage.commands import programs
from lineage.commands.operations import Operation
from lineage.commands.programs import Role
from lineage.commands.units import Unit
from lineage.files import Files, passwords
from lineage.jobs.steps import read_step
from lineage.messages import InputError
from lineage.model import CommandStep, Step
from lineage.readers.interface import TOP, Invocation, Process
from lineage.readers.shell.python_programs import PYTHON_2, is_python
from lineage.sql import unknowns
from lineage.sql.names import quoted

StepAndProcess = tuple[Step, Process | None]

_MAX_BYTES = 1 << 30
_CODE = re.compile(r"[^\s=]*\.(?:py|sh|pl|jar|zip|egg|json|properties|conf|ya?ml|ini|sql|hql|ktr|kjb)$", re.I)
_ASSIGNED = re.compile(
    r"(?<![\w.-])(?P<name>[\w.-]++)"
    r"""["']?[ \t]*(?:[:=]-?|,)[ \t]*(?P<value>"[^"\n]*"|'[^'\n]*'|[^\s;]+)"""
)


def resolved_steps(unit: Unit) -> list[StepAndProcess]:
    """The commands and statements in order. A SQL job's steps stay as they are, with the commands between."""
    own = list(unit.drafts[0].job.steps) if unit.drafts else []
    last = next((each for each in reversed(unit.operations) if each.draft), None)
    steps: list[StepAndProcess] = []
    for operation in unit.operations:
        if operation.draft:
            places = {action.place for action in operation.actions}
            ends = (at + 1 for at, step in enumerate(own) if (step.file, step.line) in places)
            count = len(own) if operation is last else max(ends, default=0)
            steps += ((step, None) for step in own[:count])
            del own[:count]
        elif operation.command:
            steps.append((_command_step(operation), operation.command.real))
        else:
            first = operation.actions[0]
            steps.append((read_step(f"use {quoted(first.database)}", *first.place), None))
            steps += ((read_step(each.source.text, *each.place), None) for each in operation.actions)
    return steps


def _command_step(operation: Operation) -> CommandStep:
    command = operation.command
    assert command
    assert command.masked
    tidies = programs.removes(command.words) or (operation.role is Role.SETUP and "mkdir" in operation.text)
    return CommandStep(
        words=command.masked.words,
        file=command.file,
        line=command.line,
        environment=command.masked.environment,
        folder=command.masked.folder.removeprefix(TOP).strip("/")
        if TOP in command.masked.folder
        else command.masked.folder,
        cluster=operation.cluster,
        may_fail=tidies and not command.strict,
    )


def script_step(unit: Unit, files: Files) -> StepAndProcess | None:
    """The step that runs the unit's script. None if what to give it is not known."""
    assert unit.script
    path, arguments, start = unit.script.script, unit.script.arguments, unit.start
    texts = " ".join([*arguments, *(each.text for each in unit.operations)])
    if start.is_inline or any("argument" in name for name in unknowns.names_in(texts)):
        if not start.command or unit.script is not start.invocation:
            return None
        arguments = start.command.arguments
    if start.is_inline and start.command:
        words = start.command.words
    else:
        words = (*_starter(unit.script, files), f"{TOP}/{path}", *arguments)
    environment = start.invocation.environment
    text = " ".join([*words, *environment.values()])
    if not words or unit.script.takes_password or unknowns.names_in(text) or passwords.MASK in text:
        return None
    folder = posixpath.dirname(path)
    cluster = not unit.script.complete or any(each.cluster for each in unit.operations)
    step = CommandStep(
        words=words,
        file=path,
        line=1,
        environment=environment,
        folder=folder,
        cluster=cluster,
        wall_clock=unit.script.wall_clock,
    )
    return step, Process(words, posixpath.join(TOP, folder), environment)


def _starter(invocation: Invocation, files: Files) -> tuple[str, ...]:
    """The words that come before the script's path."""
    text = files.read_or_report(invocation.script, [])
    if not is_python(invocation.script, files):
        options = re.match(r"#!\S*sh[ \t]+(-\w+)", text)
        return "bash", *(options.groups() if options else ())
    if re.search(r"\bpyspark\b", text):
        return ("spark-submit",)
    named = re.match(r"#!(?:\S*/env[ \t]+)?(\S*python[\d.]*)", text)
    return (named[1] if named else "python2" if PYTHON_2.search(text) else "python3",)


def files_of(unit: Unit, files: Files) -> list[str]:
    script = unit.start.invocation.script
    named = {script, *unit.start.files, *_named_files(unit, files)}
    return sorted(path for path in named if path in files)


def _named_files(unit: Unit, files: Files) -> Iterator[str]:
    for command in (each.command for each in unit.operations if each.command):
        yield from (origin.file for origin in (command.content.origins if command.content else ()))
        names = (
            found[0] for word in command.words for part in word.split(",") if (found := _CODE.search(part))
        )
        yield from filter(None, (files.find(name, command.file) for name in names))


def file_digest(path: str, files: Files, secrets: Iterable[str], lines: set[int]) -> str:
    """Passwords are left out, as they could be guessed from a digest. `lines` are known to have `secrets`."""
    with suppress(InputError):
        if path.lower().endswith((".jar", ".zip", ".egg")):
            return hashlib.sha256(files.head(path, _MAX_BYTES)).hexdigest()
    rows = files.read_or_report(path, []).split("\n")
    for line in lines & set(range(1, len(rows) + 1)):
        for secret in sorted(secrets, key=lambda each: (-len(each), each)):
            rows[line - 1] = rows[line - 1].replace(secret, passwords.MASK)
    return hashlib.sha256(
        _ASSIGNED.sub(_without_secret, passwords.mask("\n".join(rows))).encode()
    ).hexdigest()


def _without_secret(assignment: re.Match[str]) -> str:
    is_secret = passwords.names_secret(assignment["name"]) and not re.search(r"\$\(|`", assignment["value"])
    return assignment["name"] if is_secret else assignment[0]
