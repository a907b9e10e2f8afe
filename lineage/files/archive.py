"""A repository in a zip. Nothing is unpacked to disk, so no name in it can reach a file outside."""

import io
import posixpath
import stat
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from lineage.files import SKIPPED_FOLDERS, Files, decode
from lineage.messages import InputError, Message

MAX_MB = 100
MAX_EXPANDED_MB = 500
MAX_ENTRIES = 50_000
MAX_DEPTH = 40
_MB = 1_000_000
_ENCRYPTED, _UTF8 = 0x1, 0x800  # bits in a zip entry's flags
_ENTRY = b"PK\x01\x02"
_MAX_LINK = 4096


def files_at(path: Path) -> Files:
    """A folder, a zip or a single file."""
    if not (path.is_file() and path.suffix.lower() == ".zip"):
        return Files.at(path)
    check_size(path.stat().st_size)
    return unpack(path.read_bytes())


def check_size(size: int) -> None:
    if size > MAX_MB * _MB:
        raise InputError(Message("The zip is larger than {limit} MB. Leave out data and jars.", limit=MAX_MB))


def check(data: bytes) -> None:
    """Refuse what is no zip or is past a limit, without expanding anything."""
    with _reading():
        _members(_open(data))


def unpack(data: bytes) -> Files:
    with _reading():
        archive = _open(data)
        members = _members(archive)
        # A damaged file would otherwise look as if its jobs had been removed.
        if damaged := archive.testzip():
            raise BadZipFile(damaged)
        members = _without_wrapper(_follow_links(archive, members))

    def load(path: str, size: int) -> bytes:
        with archive.open(members[path]) as file:
            return file.read(size)

    return Files(members, load)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OverflowError) as error:
        raise InputError(Message("This is not a zip, or it is damaged. Make it again as a .zip.")) from error


def _open(data: bytes) -> ZipFile:
    check_size(len(data))
    if data.count(_ENTRY) > MAX_ENTRIES:  # listing millions of entries would take long
        raise InputError(Message("The zip holds more than {limit} files and folders.", limit=MAX_ENTRIES))
    archive = ZipFile(io.BytesIO(data))
    entries = archive.infolist()
    if sum(entry.file_size for entry in entries) > MAX_EXPANDED_MB * _MB:
        raise InputError(Message("The zip expands to more than {limit} MB.", limit=MAX_EXPANDED_MB))
    if any(entry.flag_bits & _ENCRYPTED for entry in entries):
        raise InputError(Message("The zip has a password. Make it again without one."))
    # zipfile limits how much it expands at a time only for these two methods.
    if any(entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for entry in entries):
        raise InputError(Message("The zip uses an unusual compression. Make it again with Deflate."))
    return archive


def _members(archive: ZipFile) -> dict[str, ZipInfo]:
    members = {}
    for entry, name in _named(archive.infolist()):
        path = posixpath.normpath(name)
        *folders, last = parts = path.split("/")
        if parts[0] in ("", "..") or parts[0].endswith(":"):
            raise InputError(Message("{path} points outside the zip.", path=name[:200]))
        if name.endswith("/") or last.startswith("._") or last == ".DS_Store":
            continue
        if SKIPPED_FOLDERS.isdisjoint(folders):
            if len(folders) > MAX_DEPTH:
                raise InputError(Message("The zip nests folders more than {limit} deep.", limit=MAX_DEPTH))
            members[path] = entry
    return members


def _named(entries: list[ZipInfo]) -> Iterator[tuple[ZipInfo, str]]:
    """Each entry with its decoded name. Windows writes names in GBK and macOS in UTF-8, with no mark."""
    names = [entry.orig_filename.partition("\0")[0] for entry in entries]
    unmarked = [index for index, entry in enumerate(entries) if not entry.flag_bits & _UTF8]
    # Decoded together, because one short GBK name can pass for UTF-8.
    decoded = decode("\0".join(names[index] for index in unmarked).encode("cp437")).split("\0")
    for index, name in zip(unmarked, decoded, strict=False):
        names[index] = name
    for entry, name in zip(entries, names, strict=True):
        yield entry, unicodedata.normalize("NFC", name).replace("\\", "/")


def _follow_links(archive: ZipFile, members: dict[str, ZipInfo]) -> dict[str, ZipInfo]:
    """Replaces each symbolic link with its target if that is in the zip, and drops the other links."""
    files = {path: entry for path, entry in members.items() if not stat.S_ISLNK(entry.external_attr >> 16)}
    linked = {}
    for path in members.keys() - files.keys():
        with archive.open(members[path]) as link:
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), decode(link.read(_MAX_LINK))))
        if target in files:
            linked[path] = files[target]
    files |= linked
    if sum(entry.file_size for entry in files.values()) > MAX_EXPANDED_MB * _MB:
        raise InputError(Message("The zip expands to more than {limit} MB.", limit=MAX_EXPANDED_MB))
    return files


def _without_wrapper(members: dict[str, ZipInfo]) -> dict[str, ZipInfo]:
    """Removes the one top folder that GitHub and "compress this folder" add, since its name varies."""
    tops = {path.partition("/")[:2] for path in members}
    if len(tops) == 1 and tops.pop()[1]:
        return {path.partition("/")[2]: entry for path, entry in members.items()}
    return members
