"""Queries on Trino, through its own client."""

import base64
import contextlib
import json
import os
import ssl
from collections.abc import Callable, Generator, Iterator
from decimal import Decimal
from typing import Any
from urllib.parse import quote

import requests
from trino import exceptions
from trino.auth import BasicAuthentication
from trino.client import ClientSession, TrinoQuery, TrinoRequest

from apps.warehouses.hive.transports import reason_for, untrusted
from apps.warehouses.session import (
    CannotConnect,
    CompileError,
    Denied,
    Description,
    Reader,
    SqlError,
    Unreachable,
    Watch,
)
from apps.warehouses.trino.address import TRINO, TrinoAddress
from lineage.messages import Message
from lineage.model import Column
from lineage.sql.names import double_quoted, name_parts

ATTEMPTS = 3  # a busy Trino answers 503, and expects the request again
CONNECT_SECONDS = 5
_FAILURES = (
    exceptions.Error,
    exceptions.HttpError,
    requests.RequestException,
    json.JSONDecodeError,
    KeyError,
)
_CONVERSIONS: dict[str, Callable[[Any], Any]] = {"decimal": Decimal, "varbinary": base64.b64decode}
NO_TABLE = {"TABLE_NOT_FOUND", "SCHEMA_NOT_FOUND"}


class TrinoSession(Reader):
    dialect = TRINO

    def __init__(self, address: TrinoAddress, reply_seconds: float) -> None:
        if address.ca and not os.path.isfile(address.ca):
            raise CannotConnect(
                Message("The CA file {path} is missing, unreadable or not in PEM format.", path=address.ca)
            )
        self.address = address
        self._seconds = (CONNECT_SECONDS, reply_seconds / ATTEMPTS)
        system = ssl.get_default_verify_paths()
        self._http = requests.Session()
        self._http.trust_env = False  # or the environment would bring a proxy, and replace the CA file
        self._http.verify = address.ca or system.cafile or system.capath or True
        self._http.hooks["response"].append(self._check_status)
        self._query_id = ""  # of the latest query

    def execute(self, sql: str, watch: Watch | None = None) -> list[tuple[Any, ...]]:
        return list(self.stream(sql, watch))

    def stream(self, sql: str, watch: Watch | None = None) -> Generator[tuple[Any, ...], None, None]:
        with self._errors():
            query = TrinoQuery(
                self._request(),
                sql,
                legacy_primitive_types=True,  # Python has no place for some of Trino's dates and times
                stats_callback=lambda stats: watch([]) if watch else None,
            )
            try:
                for row in query.execute():
                    yield tuple(map(_cell, row, (column["typeSignature"] for column in query.columns)))
                self._query_id = query.query_id or ""
            finally:
                with contextlib.suppress(Exception):  # Trino also drops a query that nobody polls
                    query.cancel()

    def describe(self, table: str) -> Description | None:
        name = ".".join(map(double_quoted, (self.address.catalog, *name_parts(table))))
        try:
            rows = self.execute(f"show columns from {name}")
        except _NoTable:
            return None
        columns = [
            Column(each, type_, note or "", extra == "partition key") for each, type_, extra, note in rows
        ]
        try:
            [(script,)] = self.execute(f"show create view {name}")
        except _NoView:
            return Description(columns)
        return Description(columns, view=script, reads=self._tables_behind(name))

    def close(self) -> None:
        self._http.close()

    def _tables_behind(self, view: str) -> tuple[tuple[str, str, str], ...]:
        """A view's names are looked up in its author's catalog and schema, which no statement shows."""
        self.execute(f"select * from {view} limit 0")
        with self._errors():
            request = self._request()
            reply = request.get(request.get_url(f"/v1/query/{quote(self._query_id)}"))
            if not reply.ok:
                request.raise_response_error(reply)
            tables = reply.json()["referencedTables"]
            return tuple({(each["catalog"], each["schema"], each["table"]) for each in tables})

    def _request(self) -> TrinoRequest:
        address = self.address
        return TrinoRequest(
            f"[{address.host}]" if ":" in address.host else address.host,
            address.port,
            ClientSession(address.user, catalog=address.catalog, source="tierline", encoding=[]),
            self._http,
            "https" if address.tls else "http",
            BasicAuthentication(address.user, address.password) if address.password else None,
            ATTEMPTS,
            self._seconds,
        )

    def _check_status(self, reply: requests.Response, **options: Any) -> None:
        if reply.status_code in (401, 403):
            if self.address.password:
                reason = Message(
                    "{server} refused the login. The user name or password is wrong.",
                    server=self.address.server,
                )
            else:
                reason = Message(
                    "{server} refused the login. It needs a password, over TLS.", server=self.address.server
                )
            raise CannotConnect(reason)

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except exceptions.TrinoQueryError as error:
            raise _error_of(error) from None
        except _FAILURES as error:
            cause: BaseException = error
            while deeper := cause.__cause__ or cause.__context__:
                cause = deeper
            if isinstance(cause, ssl.SSLCertVerificationError):
                raise untrusted(cause, self.address.server) from None
            reason = Message(
                "Cannot reach Trino at {server}: {reason}",
                server=self.address.server,
                reason=reason_for(cause),
            )
            raise Unreachable(reason) from None


class _NoTable(SqlError):
    pass


class _NoView(SqlError):
    pass


def _error_of(error: exceptions.TrinoQueryError) -> SqlError:
    if error.error_name in NO_TABLE:
        return _NoTable(error.message)
    if error.error_name == "NOT_SUPPORTED" and error.message.endswith("is a table, not a view"):
        return _NoView(error.message)
    if error.error_name == "PERMISSION_DENIED":
        return Denied(error.message)
    # Only the parser and the analyzer know a place in the SQL.
    return (CompileError if error.error_location else SqlError)(error.message)


def _cell(value: Any, signature: dict[str, Any]) -> Any:
    """As Hive gives it: a decimal as a number, binary as bytes, and an array, map or row as JSON."""
    if isinstance(value, list | dict):
        return json.dumps(_named(value, signature), ensure_ascii=False, separators=(",", ":"))
    convert = _CONVERSIONS.get(signature["rawType"])
    return convert(value) if convert and value is not None else value


def _named(value: Any, signature: dict[str, Any]) -> Any:
    """Trino sends a row as a list, with the names of its fields in the type."""
    if not isinstance(value, list | dict):
        return value
    inner = [argument["value"] for argument in signature["arguments"]]
    if isinstance(value, dict):
        return {key: _named(each, inner[1]) for key, each in value.items()}
    if signature["rawType"] != "row":
        return [_named(each, inner[0]) for each in value]
    names = [field.get("fieldName", {}).get("name", f"col{place}") for place, field in enumerate(inner, 1)]
    values = [_named(each, field["typeSignature"]) for each, field in zip(value, inner, strict=True)]
    return dict(zip(names, values, strict=True)) if len(set(names)) == len(names) else values
