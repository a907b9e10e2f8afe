"""Listings of the files at a load's path, from Hive's `dfs` command."""

import posixpath
import re
import uuid
from fnmatch import fnmatchcase

from apps.warehouses.session import Denied, ListingRefused, Session, SqlError, Unreachable
from lineage.messages import Message

TRIES = 30
FAILED = re.compile(r"statement: null$")  # all that Hive says when a `dfs` command exits with 1
DISABLED = re.compile(r"Insufficient privileges to execute dfs", re.I)  # hive.security.command.whitelist
ENTRY = re.compile(r"(?P<mode>[-dl][-\w]{9}).*? \d{4}-\d\d-\d\d \d\d:\d\d (?P<path>.+)")
SERVER = re.compile(r"\w+:(//[^/]*)?")


def names_at(session: Session, path: str) -> list[str]:
    """The names at the path.

    `dfs` prints to the server's one standard output, so a session can lose its lines or get another's.
    A listing is therefore trusted only when it comes twice in a row. An empty one must also agree with
    exit codes, which are never mixed up.
    """
    previous = None
    for _try in range(TRIES):
        lines = _dfs(session, f"-ls {plain_path(path)}")
        if lines is None and _is_missing(session, path):
            return []
        names = _names(lines or [], path)
        if names == previous and (names or _is_empty_folder(session, path)):
            return names
        previous = names
    raise Unreachable(Message("Hive's listing of {path} keeps changing.", path=path))


def times_at(session: Session, folder: str) -> dict[str, int]:
    """As `Session.file_times`. Each line carries a tag, which tells it from another session's."""
    folder, previous = plain_path(folder).rstrip("/"), None
    for _try in range(TRIES):
        tag = uuid.uuid4().hex
        own = _dfs(session, f"-stat {tag}:%Y:. {folder}")
        if own is None and _is_missing(session, folder):
            return {}
        lines = [*(own or []), *(_dfs(session, f"-stat {tag}:%Y:%n {folder}/*") or [])]
        entries = (line.split(":", 2) for line in lines if line.startswith(tag))
        times = {name: int(time) for _tag, time, name in entries}
        if times == previous and "." in times:
            return times
        previous = times
    raise SqlError(Message("Hive's listing of {path} keeps changing.", path=folder))


def plain_path(path: str) -> str:
    """Hive splits a `dfs` command at spaces and expands variables, so such a path would become another."""
    if re.search(r"[\s`]|\$\{|^-|^$", path):
        raise SqlError(Message("Cannot look for files at {path}", path=path))
    return path


def _dfs(session: Session, arguments: str) -> list[str] | None:
    """None if the command exits with 1."""
    try:
        return [line for (line,) in session.execute(f"dfs {arguments}")]
    except SqlError as error:
        if FAILED.search(str(error)):
            return None
        if isinstance(error, Denied) or DISABLED.search(str(error)):
            raise ListingRefused(str(error)) from None
        raise


def _succeeds(session: Session, arguments: str) -> bool:
    return _dfs(session, arguments) is not None


def _names(lines: list[str], path: str) -> list[str]:
    entries = (entry for line in lines if (entry := ENTRY.fullmatch(line)))
    ours = {(entry["path"], entry["mode"][0] == "d") for entry in entries if _is_at(entry["path"], path)}
    return sorted(posixpath.basename(name) + ("/" if folder else "") for name, folder in ours)


def _is_at(listed: str, path: str) -> bool:
    """Whether the path, which may be a glob, names what was listed or its folder."""
    glob = re.sub(r"\{[^}]*\}", "*", _bare(path)).replace("[^", "[!")
    glob = glob if glob.startswith("/") else f"*{glob}"
    return fnmatchcase(_bare(listed), glob) or fnmatchcase(posixpath.dirname(_bare(listed)), glob)


def _is_empty_folder(session: Session, path: str) -> bool:
    return not _succeeds(session, f"-ls -d {path}/*") and not _succeeds(session, f"-test -f {path}")


def _is_missing(session: Session, path: str) -> bool:
    """Hive fails alike for a missing path and a forbidden one. The nearest folder tells which."""
    start = nearest = path.rstrip("/")
    while (seen := _dfs(session, f"-ls -d {nearest}")) is None and (parent := _parent(nearest)) != nearest:
        nearest = parent
    if seen is not None and nearest != start:
        entries = (entry for line in seen if (entry := ENTRY.fullmatch(line)))
        open_to_all = any(entry["mode"][9] in "xt" and _is_at(entry["path"], nearest) for entry in entries)
        if open_to_all or _succeeds(session, f"-ls {nearest}"):
            return True
    elif seen is not None and _succeeds(session, f"-ls {path}"):
        return False  # it has just arrived
    reason = Message(
        "Cannot tell whether there are files at {path}: Hive may not read {folder}.",
        path=path,
        folder=nearest,
    )
    raise SqlError(reason)


def _bare(path: str) -> str:
    return posixpath.normpath(re.sub("/+", "/", path.removeprefix(_server(path))))


def _server(path: str) -> str:
    return match[0] if (match := SERVER.match(path)) else ""


def _parent(path: str) -> str:
    # A relative path starts in the user's home, which may not exist.
    return _server(path) + (posixpath.dirname(path.removeprefix(_server(path))) or "/")
