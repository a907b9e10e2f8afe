"""Python programs, and the commands that start them. The Python reader follows them."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from lineage.files import Files
from lineage.readers.shell.reading import Path
from lineage.readers.shell.symbols import Unknown
from lineage.readers.shell.values import UnknowableError
from lineage.sql.source import Call, Source

if TYPE_CHECKING:
    from lineage.readers.shell.interpreter import Shell

MAX_IMPORTED = 200  # modules that are searched for a client

PYTHON_2 = re.compile(r"^\s*print\s+[^\s(=]|^#!.*python2", re.MULTILINE)
_STARTER = re.compile(r"python[\d.]*|pyspark|spark\d?[-_]submit")
_SWITCHES = ("--verbose", "--supervise")  # spark-submit's other options take a value
_IMPORT = re.compile(r"^[ \t]*(?:from|import)[ \t]+(.*)", re.MULTILINE)
WRITES = re.compile(r"\b(?:insert\s+(?:into|overwrite)|create\s+table|load\s+data)\s", re.IGNORECASE)
_CLIENT = re.compile(
    r"\b(?:pyspark|pyhive|impala|pyhs2|hive|beeline|spark\d?(?:-s|\.sql)|sqlContext|sqoop|datax)"
)


def is_python(path: str, files: Files) -> bool:
    if suffix := posixpath.splitext(path)[1]:
        return suffix == ".py"
    return bool(re.match(r"#!.*python", files.text(path)))


def may_reach_data(path: str, files: Files) -> bool:
    """Whether the program, or a module that it imports, names a client or writes a table."""
    return any(_CLIENT.search(text) or WRITES.search(text) for text in texts_of(path, files))


def texts_of(path: str, files: Files) -> Iterator[str]:
    """The program, and the repository's modules that it imports."""
    found = [path]
    for file in found:
        yield (text := files.text(file))
        for name in dict.fromkeys(re.findall(r"\w+", " ".join(_IMPORT.findall(text)))):
            modules = (files.find(f"{name}.py", file), files.find(f"{name}/__init__.py", file))
            found += [each for each in modules if each and each not in found][: MAX_IMPORTED - len(found)]


def run(shell: "Shell", settings: list[Source], code: Source | None = None) -> bool:
    """Follows the code, or else the shell's script, as Python. True if that showed all that it does."""
    from lineage.readers.python import run_program  # each of the two languages starts the other

    return run_program(shell, settings, code)


def start(shell: "Shell", words: list[Source]) -> bool:
    """Follows the program that the command starts. False if the command must still stand for it."""
    position, files = _program_position(shell, words), shell.reading.files
    if words[position : position + 1] and words[position].text == "-c" and words[position + 1 :]:
        return _one_liner(shell, words[position + 1], words[position + 2 :])
    file = position < len(words) and shell.locate(words[position].text)
    if not file or file.endswith("datax.py") or not (is_python(file, files) and may_reach_data(file, files)):
        return False
    path, events, guesses = shell.path, len(shell.path.events), shell.path.guesses
    settings = [word for at, word in enumerate(words[1:position]) if words[at].text == "--conf"]
    place = path.place
    with shell.subshell() as child, shell.nested():
        child.variables = {name: value for name, value in shell.variables.items() if name in shell.exported}
        child.script, child.name, child.arguments = file, shell.deployed(file), words[position + 1 :]
        child.output = []
        is_whole = run(child, settings)
    path.place = place
    shell.output += child.output
    if path.guesses > guesses:  # like any other program, it is taken to succeed
        shell.status = 0
    if is_whole and path.events[events:]:
        return True
    texts = [each.sql for each in path.events[events:] if isinstance(each, Call)]
    return any(WRITES.search(each.text) for each in texts + child.output * is_whole)


def _one_liner(shell: "Shell", code: Source, arguments: list[Source]) -> bool:
    """`python -c`, if all that it does is print a known text, such as a date."""
    trial = shell.fork()
    trial.path = Path({}, place=shell.path.place, depth=shell.path.depth, written=dict(shell.path.written))
    trial.name, trial.arguments, trial.output = "-c", arguments, []
    with suppress(UnknowableError):
        is_known = run(trial, [], code) and not (trial.path.events or trial.path.guesses or trial.status)
        if (
            is_known
            and trial.output
            and not any(shell.symbols.is_unknown(each.text) for each in trial.output)
        ):
            shell.output += trial.output
            shell.status = 0
            return True
    return False


def _program_position(shell: "Shell", words: list[Source]) -> int:
    name = posixpath.basename(words[0].text)
    if isinstance(meaning := shell.symbols.meaning(name), Unknown):
        name = re.sub(r"_?(?:bin|cmd|path|exec?)$", "", meaning.name.lower())
    if not _STARTER.fullmatch(name):
        return 0 if "/" in words[0].text or name.endswith(".py") else len(words)
    position = 1
    while position < len(words):
        word = words[position].text
        if word in ("-c", "-m") and name.startswith("python"):
            return position if word == "-c" else len(words)
        if not word.startswith("-") and not shell.symbols.kind(word):
            break
        takes_value = word in ("-W", "-X") or (
            word.startswith("--") and "=" not in word and word not in _SWITCHES
        )
        position += 1 + takes_value
    return position
