"""The SQLite file in which entries outlast a process. Any trouble with it only costs time."""

import hmac
import marshal
import os
import sqlite3
import sys
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from lineage.cache.entries import Entry

MAX_BYTES = 256_000_000
_NONCE = 12  # bytes


def _version() -> bytes:
    """The digest of Python's version, each installed package's version, and the source of `lineage`."""
    packages = (each.name for folder in sys.path for each in Path(folder).glob("*.dist-info"))
    digest = sha256(repr([sys.version, *sorted(set(packages))]).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


VERSION = _version()  # taken now, since an upgrade may replace the files under a running server


class Store:
    """Entries are encrypted and signed with the secret and `VERSION`. No other row is ever unpickled."""

    def __init__(self, path: Path, secret: str) -> None:
        self.path = path
        self._cipher = AESGCM(hmac.digest(secret.encode(), b"reading cache" + VERSION, "sha256"))
        self._naming = hmac.digest(secret.encode(), b"reading cache keys" + VERSION, "sha256")
        self._reader: sqlite3.Connection | None = None
        self._readable = True

    def get(self, key: bytes) -> Entry | None:
        row = None
        if self._readable:
            self._readable = False  # unless this works, so that a locked file is waited for only once
            with self._forgiving():
                self._reader = self._reader or self._connect()
                query = "select cast(sealed as blob) from entry where name = ?"
                row = self._reader.execute(query, [self._name(key)]).fetchone()
                self._readable = True
        if row:
            with suppress(InvalidTag, ValueError, TypeError):
                packed = self._cipher.decrypt(row[0][:_NONCE], row[0][_NONCE:], key)
                return Entry(*marshal.loads(zlib.decompress(packed)))
        return None

    def save(self, entries: Mapping[bytes, Entry]) -> None:
        """Adds these, and drops the oldest entries beyond `MAX_BYTES`. Call it when a reading ends."""
        if self._reader:
            self._reader.close()
        self._reader, self._readable = None, True
        if rows := [(self._name(key), self._sealed(key, entry)) for key, entry in entries.items()]:
            with self._forgiving(), closing(self._connect()) as connection, connection:
                connection.executemany("replace into entry values (?, ?)", rows)
                connection.execute(
                    "delete from entry where rowid in (select id from (select rowid id, "
                    "sum(length(sealed)) over (order by rowid desc) newer from entry) where newer > ?)",
                    [MAX_BYTES],
                )

    def _name(self, key: bytes) -> bytes:
        """A key is the digest of text that may hold a password, which could be guessed from it."""
        return hmac.digest(self._naming, key, "sha256")

    def _sealed(self, key: bytes, entry: Entry) -> bytes:
        nonce = os.urandom(_NONCE)
        packed = zlib.compress(marshal.dumps(tuple[Any, ...](entry)), 1)
        return nonce + self._cipher.encrypt(nonce, packed, key)

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path)
        connection.execute("create table if not exists entry (name blob primary key, sealed blob)")
        return connection

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError:  # locked, read-only or full
            pass
        except sqlite3.DatabaseError:  # damaged
            with suppress(OSError):
                self.path.unlink()
