"""Imports: of the repository's modules, which are evaluated, and of libraries, which are modelled."""

import posixpath
import re
import sys
from functools import lru_cache
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from lineage.files import Files
from lineage.messages import InputError, Message
from lineage.readers.python.objects import Scope
from lineage.readers.python.syntax import Node, parse
from lineage.readers.python.values import Computed, Imported, Model, Value

if TYPE_CHECKING:
    from lineage.readers.python.interpreter import Python

_NEVER_LOCAL = sys.stdlib_module_names | {"commands", "ConfigParser", "pyspark", "pyhive", "airflow"}
# Nothing in these changes data, even where it is not modelled.
_HARMLESS = re.compile(
    r"(?:__future__|abc|argparse|arrow|base64|calendar|codecs|collections|[cC]onfig[pP]arser|contextlib|copy"
    r"|dataclasses|datetime|dateutil|decimal|enum|findspark|functools|getpass|glob|hashlib|inspect|itertools|json"
    r"|locale|logging|loguru|math|operator|optparse|pendulum|platform|pprint|pytz|random|re|retry|retrying|shlex"
    r"|signal|string|sys|tenacity|textwrap|time|tqdm|traceback|typing|uuid|warnings|yaml|zoneinfo"
    r"|os\.(?:path|get\w+|[A-Z_]+|listdir|walk|stat|uname|name|makedirs|mkdir)|socket\.gethost\w+"
    r"|subprocess\.[A-Z]+|pyspark\.(?:sql\.(?:functions|types|window|Window|Row)|StorageLevel|storagelevel)"
    r"|.*(?:Error|Exception|Warning))(?:\..*)?"
)


class Module(Model):
    """A file or a package of the repository."""

    def __init__(self, stem: str) -> None:
        self.stem = stem  # its path without `.py`
        self.scope = Scope()

    def get(self, py: "Python", name: str) -> Value:
        if name in self.scope.names:
            return self.scope.names[name]
        return _load(py, posixpath.join(self.stem, name)) or super().get(py, name)

    def set(self, py: "Python", name: str, value: Value) -> None:
        py.store(self.scope.names, name, value)


def run_file(py: "Python", file: str, name: str, stem: str | None = None) -> Module:
    module = py.modules[stem or file.removesuffix(".py")] = Module(stem or file.removesuffix(".py"))
    module.scope.names |= {"__name__": name, "__file__": py.shell.deployed(file)}
    tree = parse(py.reading.text(file).text, file)
    py.reading.modules.add(file)
    if place := tree.error():
        message = Message(
            "Python cannot read the program at {file}:{line}. Correct its syntax there.",
            file=place[0],
            line=place[1],
        )
        py.shell.report("python_syntax", "warning", message, place)
        py.doubt = message
    with py.shell.nested():
        py.run(tree, module.scope)
    return module


def external(py: "Python", name: str) -> Value:
    """What a dotted name from outside the repository means."""
    found = py.library(name)
    if isinstance(found, Computed):
        return found.compute(py)
    if found is None or callable(found):
        return Imported(name, name, acts=not _HARMLESS.fullmatch(name))
    return found


def import_module(py: "Python", name: str, file: str) -> Value:
    """The module that the name means in this file. It may start with dots."""
    dots = len(name) - len(name.lstrip("."))
    parts = name[dots:].split(".") if name[dots:] else []
    if dots:
        folder = posixpath.normpath(posixpath.join(posixpath.dirname(file), *[".."] * (dots - 1)))
        module: Value = _load(py, "" if folder == "." else folder) or py.unknown(name, acts=True)
    elif not parts or parts[0] in _NEVER_LOCAL or (root := _root(py, parts, file)) is None:
        return external(py, name)
    else:
        module = _load(py, posixpath.join(root, parts.pop(0)))
    for part in parts:
        inner = isinstance(module, Module) and _load(py, posixpath.join(module.stem, part))
        module = inner or py.attribute(module, part)
    return module


def run_import(py: "Python", node: Node, scope: Scope) -> None:
    file = node.place[0]
    origin = node.fields.get("module_name")
    module = origin and import_module(py, "".join(origin.text.split()), file)
    for each in node.all("name"):
        name = each.fields.get("name", each).text
        alias = each["alias"].text if "alias" in each.fields else ""
        value = py.attribute(module, name) if origin else import_module(py, name, file)
        if "." in name and not alias:
            rest, name = name.split(".")[1:], name.split(".")[0]
            root = _root(py, [name, *rest], file) if isinstance(value, Module) else None
            value = external(py, name) if root is None else _load(py, posixpath.join(root, name))
        py.store(scope.outer.get(alias or name, scope).names, alias or name, value)
    if node.children[-1].type != "wildcard_import":
        return
    if isinstance(module, Module):
        scope.names |= {name: value for name, value in module.scope.names.items() if name[0] != "_"}
    elif isinstance(module, Imported):
        py.starred.append(module.key)


def _root(py: "Python", parts: list[str], file: str) -> str | None:
    """The folder from which the repository has this module, if it has it."""
    top = py.shell.deployed("")
    added = (py.shell.absolute(each) + "/" for each in py.search_path if isinstance(each, str))
    folders = tuple(each.removeprefix(top)[:-1] for each in added if each.startswith(top))
    return _search(py.reading.files, "/".join(parts), folders, py.shell.script, file)


@lru_cache(maxsize=500)
def _search(files: Files, stem: str, added: tuple[str, ...], script: str, file: str) -> str | None:
    above = (str(folder) for path in (script, file) for folder in PurePosixPath(path).parents[:-1])
    for folder in (*added, *above, ""):
        path = posixpath.join(folder, stem)
        if f"{path}.py" in files or any(name.endswith(".py") for name in files.names_in(path)):
            return folder
    for ending in (f"/{stem}.py", f"/{stem}/__init__.py"):  # on the server, PYTHONPATH may lead anywhere
        if (near := files.find(ending, file)) and near.endswith(ending):
            return near.removesuffix(ending)
    return None


def _load(py: "Python", stem: str) -> Module | None:
    if stem not in py.modules:
        files = py.reading.files
        file = next((f for f in (posixpath.join(stem, "__init__.py"), f"{stem}.py") if f in files), None)
        try:
            if file:
                return run_file(py, file, stem.replace("/", "."), stem)
        except InputError as error:
            py.shell.report("unreadable", "warning", error.message)
        if not file and not files.has_folder(stem):
            return None
        py.modules[stem] = Module(stem)
    return py.modules[stem]
