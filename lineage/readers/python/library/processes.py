"""`os.system`, `subprocess` and `commands`. The shell reader takes the command line."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from lineage.readers.python.library.system import Stream
from lineage.readers.python.values import Keywords, Model, Text, Unknown, Value
from lineage.readers.shell import commands
from lineage.readers.shell.values import join, substitute

if TYPE_CHECKING:
    from lineage.readers.python.interpreter import Python


class Process(Model):
    """A `Popen` or a `CompletedProcess`. One that reads from a pipe starts when that is closed."""

    acts = False

    def __init__(self, py: "Python", args: Value, *rest: Value, **options: Value) -> None:
        self.command, self.options = args, options
        self.status: Value = None
        self.output: Value = ""
        self.input = [py.text(options["input"])] if options.get("input") is not None else []
        if isinstance(source := options.get("stdin"), Stream):
            self.input.append(py.text(source.py_read(py)))
        if not (isinstance(source, Unknown) and source.key == "subprocess.PIPE"):
            self.py_wait(py)

    def get(self, py: "Python", name: str) -> Value:
        if name == "stdin":
            return self
        if name in ("returncode", "stdout"):
            status = self.py_wait(py)
            is_stream = type(self) is Process
            return status if name == "returncode" else Stream(self.output) if is_stream else self.output
        return super().get(py, name)

    def py_write(self, py: "Python", text: Value) -> None:
        self.input.append(py.text(text))

    def py_wait(self, py: "Python", timeout: Value = None) -> Value:
        if self.status is None:
            self.status, self.output = run(py, self.command, self.options, py.joined(self.input))
        return self.status

    py_poll = py_close = py_wait

    def py_communicate(self, py: "Python", input: Value = None, timeout: Value = None) -> Value:
        self.input += [] if input is None else [py.text(input)]
        self.py_wait(py)
        return self.output, py.unknown("errors")


class CompletedProcess(Process):
    """Its `stdout` is the text itself."""


def run(py: "Python", command: Value, options: Keywords, given: str = "") -> tuple[Value, Value]:
    """Follows a command line, or a list of words. Gives its status and its output."""
    place, start, guesses = py.path.place, len(py.path.events), py.path.guesses
    words = [py.text(each) for each in (command if isinstance(command, list | tuple) else [command])]
    with py.shell.subshell() as child, child.nested():
        child.output, child.input, child.arguments = [], [py.source(given)], []
        child.strict, child.asking = False, False
        if options.get("cwd") is not None:
            child.folder = child.absolute(py.text(options["cwd"]))
        for name, value in options["env"].items() if isinstance(options.get("env"), dict) else ():
            child.set(py.text(name), py.source(py.text(value)))
            child.exported |= {py.text(name)}
        if py.truth(options.get("shell")) or not isinstance(command, list | tuple):
            child.run_text(py.source(words[0]))
        else:
            commands.run(child, [py.source(word) for word in words])
    py.path.place = place
    for condition in py.path.answers if py.path.guesses > guesses else ():
        py.guessed.setdefault(condition, start)
    py.turns += len(py.path.events) > start
    output = Text.of(join(child.output))
    if isinstance(file := options.get("stdout"), Model):
        py.call(file.get(py, "write"), [output])
    status = py.unknown("status") if child.status is None else child.status
    return status, output if py.is_known(output, dates=True) else py.unknown("output")


def _shell(result: Callable[["Python", Value, Value], Value]) -> Callable[..., Value]:
    return lambda py, command, *rest: result(py, *run(py, command, {"shell": True}))


def _trimmed(py: "Python", output: Value) -> Value:
    return py.call(py.attribute(output, "removesuffix"), ["\n"])


def _status(py: "Python", args: Value, *rest: Value, **options: Value) -> Value:
    return Process(py, args, **options).py_wait(py)


def _quote(py: "Python", value: Value) -> str:
    inside = Text.of(substitute(py.source(py.text(value)), "'", lambda _: "'\"'\"'"))
    return inside if re.fullmatch(r"[\w@%+=:,./-]+", inside, re.ASCII) else py.joined(["'", inside, "'"])


def _split(py: "Python", line: Value) -> Value:
    """`shlex.split`, keeping each character's place."""
    source = py.source(py.text(line))

    def unquoted(found: re.Match[str], word: Value) -> Value:
        inner = word.slice(found.start() + 1, found.end() - (found[0][0] != "\\"))
        return substitute(inner, r'\\(["\\])', lambda escape: escape[1]) if found[0][0] == '"' else inner

    quoted = r"""'[^']*+'|"(?:[^"\\]|\\.|(?!))*+"|\\."""
    words = [
        source.slice(*each.span())
        for each in re.finditer(rf"""(?s)(?:{quoted}|[^\s'"\\]|(?!))++""", source.text)
    ]
    return [Text.of(substitute(word, f"(?s){quoted}", lambda m, w=word: unquoted(m, w))) for word in words]  # type: ignore[misc]


MODELS: dict[str, Value] = {
    "os.system": _shell(lambda py, status, output: status),
    "os.popen": _shell(lambda py, status, output: Stream(output)),
    **{
        f"{module}.getoutput": _shell(lambda py, _, output: _trimmed(py, output))
        for module in ("commands", "subprocess")
    },
    **{
        f"{module}.getstatusoutput": _shell(lambda py, status, output: (status, _trimmed(py, output)))
        for module in ("commands", "subprocess")
    },
    "subprocess.Popen": Process,
    "subprocess.run": CompletedProcess,
    "subprocess.call": _status,
    "subprocess.check_call": _status,
    "subprocess.check_output": lambda py, args, **options: Process(py, args, **options).py_communicate(py)[0],
    "shlex.quote": _quote,
    "pipes.quote": _quote,
    "shlex.split": _split,
}
