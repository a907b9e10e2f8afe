"""A repository's files, by relative posix path.

archive     the files of a zip
encodings   the encoding of files that are not UTF-8
passwords   finds and masks the passwords in their text
spaces      finds no-break and full-width spaces
"""

import operator
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from functools import cached_property, partial
from itertools import filterfalse, takewhile
from pathlib import Path
from typing import Any

from lineage.files import encodings
from lineage.messages import InputError, Message
from lineage.model import Finding

MAX_FILE_BYTES = 5_000_000
CODE = (".sh", ".bash", ".sql", ".hql", ".flow", ".job")
_SENT = (*CODE, ".py", ".properties", ".conf", ".cfg", ".ini", ".env", ".json", ".txt")
_LARGE = 500_000  # bytes; code is rarely larger
SKIPPED_FOLDERS = {".git", ".hg", ".svn", ".idea", ".venv", "__MACOSX", "__pycache__", "node_modules"}
# Files that were joined with `cat` keep each one's byte order mark. One within a string is data.
_MARK = re.compile(r"(?<![^\s;])\ufeff+")


def decode(data: bytes, otherwise: str = encodings.GBK) -> str:
    """Unicode or else the other encoding, with no byte order mark and with Unix line ends."""
    text = data.decode(encodings.unicode_form(data) or otherwise, errors="replace")
    text = _MARK.sub("", text) if "\ufeff" in text else text
    return text.replace("\r\n" if "\n" in text else "\r", "\n")


def unreadable(path: str, error: InputError) -> Finding:
    return Finding("unreadable_file", "info", path, 1, error.message)


class Files:
    def __init__(self, paths: Iterable[str], load: Callable[[str, int], bytes]) -> None:
        """`load(path, size)` gives the first `size` bytes of a file."""
        self.paths = sorted(paths)
        self._load = load
        self.assumed: dict[str, str] = {}  # the encoding of each file that was read, and is not UTF-8
        self._texts: dict[str, str] = {}  # of the code that was read, since each reader asks for it again
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._folders: dict[str, list[str]] = {}  # the names of the files in each folder
        for path in self.paths:
            folder, _, name = path.rpartition("/")
            self._by_name[name].append(path)
            self._folders.setdefault(folder, []).append(name)

    @classmethod
    def at(cls, root: Path | str) -> "Files":
        """A folder, or a single file."""
        root = Path(root)
        if not (root.is_dir() or root.is_file()):
            raise InputError(Message("There is no file or folder at {path}.", path=root))
        folder = root if root.is_dir() else root.parent

        def load(path: str, size: int) -> bytes:
            with (folder / path).open("rb") as file:
                return file.read(size)

        return cls(_walk(root) if root.is_dir() else [root.name], load)

    @classmethod
    def of(cls, texts: Mapping[str, str]) -> "Files":
        return cls(texts, lambda path, size: texts[path].encode()[:size])

    def __iter__(self) -> Iterator[str]:
        return iter(self.paths)

    def __contains__(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        return not path.startswith("/") and name in self._folders.get(folder, ())

    def __copy__(self) -> "Files":
        """Without this, `copy` would use `__reduce__`."""
        same = object.__new__(Files)
        vars(same).update(vars(self))
        return same

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets every name, and the content of what a script is likely to read."""
        contents = {}
        for path in self.paths:
            if path.lower().endswith(_SENT) or "." not in posixpath.basename(path):
                with suppress(InputError):
                    contents[path] = self.head(path, _LARGE)
        return Files, (self.paths, partial(_from_memory, contents))

    def names_in(self, folder: str) -> list[str]:
        """The names of the files in a folder. The top one is ""."""
        return self._folders.get(folder, [])

    def has_folder(self, folder: str) -> bool:
        return folder in self._folders or any(each.startswith(f"{folder}/") for each in self._folders)

    def read(self, path: str) -> str:
        """The file's text. Raises InputError if it is not here, unreadable or too large."""
        text = self._texts.get(path) or self._decoded(path)
        if path.endswith(_SENT) and len(text) < _LARGE:
            self._texts[path] = text
        return text

    def _decoded(self, path: str) -> str:
        data = self.head(path, MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            limit = MAX_FILE_BYTES // 1_000_000
            raise InputError(Message("{path} is larger than {limit} MB.", path=path, limit=limit))
        if encodings.unicode_form(data):
            return decode(data)
        self.assumed[path] = self._encoding
        return decode(data, self._encoding)

    @cached_property
    def _encoding(self) -> str:
        return encodings.guess(filterfalse(encodings.unicode_form, self._code()))

    def _code(self) -> Iterator[bytes]:
        for path in self.paths:
            if path.lower().endswith(CODE):
                with suppress(InputError):
                    yield self.head(path, MAX_FILE_BYTES)

    def text(self, path: str) -> str:
        """The file's text, which is empty if it cannot be read."""
        return self.read_or_report(path, [])

    def read_or_report(self, path: str, findings: list[Finding]) -> str:
        """The file's text. A file that cannot be read gives a finding and an empty text."""
        try:
            return self.read(path)
        except InputError as error:
            findings.append(unreadable(path, error))
            return ""

    def head(self, path: str, size: int) -> bytes:
        """The file's first bytes. Raises InputError if it is not here or unreadable."""
        if path not in self:
            raise InputError(Message("There is no file or folder at {path}.", path=path))
        try:
            return self._load(path, size)
        except OSError as error:
            message = Message("{path} cannot be read: {reason}.", path=path, reason=error.strerror)
            raise InputError(message) from error

    def listing(self, paths: Iterable[str]) -> "Files":
        """A copy that lists only these files. The others can still be found and read by name."""
        fewer = copy(self)
        fewer.paths = sorted(paths)
        return fewer

    def with_text(self, path: str, text: str) -> "Files":
        """A copy of these files in which one file has other text."""
        changed = copy(self)
        changed._texts = {}
        changed._load = lambda name, size: text.encode()[:size] if name == path else self._load(name, size)
        return changed

    def only_named(self, name: str) -> str | None:
        """The file of this name, if just one has it."""
        found = self._by_name.get(name, [])
        return found[0] if len(found) == 1 else None

    def find(self, deployment_path: str, near: str = "") -> str | None:
        """The file that a path on the server means, as written in the file `near`.

        The longest common suffix wins, and then the file closest to `near`. A tie is no answer.
        """
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(near), deployment_path))
        if beside in self:
            return beside
        *folders, suffix = posixpath.normpath(deployment_path).split("/")
        found = self._by_name.get(suffix, [])
        for folder in reversed(folders):
            suffix = f"{folder}/{suffix}"
            if not (closer := [path for path in found if path == suffix or path.endswith("/" + suffix)]):
                break
            found = closer
        ranked = sorted((_shared(near.split("/"), path.split("/")), path) for path in found)
        if not ranked or (len(ranked) > 1 and ranked[-1][0] == ranked[-2][0]):
            return None
        return ranked[-1][1]


def _from_memory(contents: Mapping[str, bytes], path: str, size: int) -> bytes:
    return contents.get(path, b"")[:size]


def _shared(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(operator.eq, one, other)))


def _walk(root: Path) -> Iterator[str]:
    inside = root.resolve()
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in SKIPPED_FOLDERS]
        for path in (Path(folder, name) for name in names):
            if path.is_file() and (not path.is_symlink() or path.resolve().is_relative_to(inside)):
                yield path.relative_to(root).as_posix()
