"""What another connection needs to find a HiveServer2 session and stop its statement."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from TCLIService import ttypes

HOSTS = ["hive.server2.thrift.bind.host", "env:HIVE_SERVER2_THRIFT_BIND_HOST", "env:HOSTNAME"]
PORTS = [
    "hive.server2.thrift.port",
    "hive.server2.thrift.http.port",
    "env:HIVE_SERVER2_THRIFT_PORT",
    "env:HIVE_SERVER2_THRIFT_HTTP_PORT",
]
ANY_HOST = {"", "0.0.0.0", "::"}
LOOPBACK = re.compile(r"localhost.*|127\..*|::1")


@dataclass(frozen=True)
class Handle:
    session: str
    server: str = ""  # the host and port that were connected to, which may be a load balancer's
    identity: str = ""  # what the server calls itself, if no other can have that name
    writing: bool = False  # a statement that changes data may have been sent, and has not been seen to end
    operation: str = ""  # that statement, once the server has compiled it

    def __str__(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def of(cls, text: str) -> "Handle":
        if text.startswith("{"):
            return cls(**json.loads(text))
        # 0.1.0 stored only the identifiers. A handle that was stored with another secret key has none.
        session, operation, *_rest = [*re.findall(r"\b[0-9a-f]{32}:[0-9a-f]{32}\b", text), "", ""]
        return cls(session, writing=True, operation=operation)

    @property
    def thrift_session(self) -> ttypes.TSessionHandle:
        return ttypes.TSessionHandle(_identifier(self.session))

    @property
    def thrift_operation(self) -> ttypes.TOperationHandle:
        kind = ttypes.TOperationType.EXECUTE_STATEMENT
        return ttypes.TOperationHandle(_identifier(self.operation), kind, hasResultSet=False)


def identity(settings: Mapping[str, str], connected_to: str) -> str:
    """A name for the server that survives a restart. It is empty if another server could share it."""
    hosts = [host for key in HOSTS if (host := settings.get(key, "")) not in ANY_HOST]
    if not LOOPBACK.fullmatch(connected_to):
        hosts = [host for host in hosts if not LOOPBACK.fullmatch(host)]
    ports = [port for key in PORTS if (port := settings.get(key))]
    return ":".join(["/".join(dict.fromkeys(hosts)), *ports]) if hosts else ""


def as_text(identifier: ttypes.THandleIdentifier) -> str:
    return f"{identifier.guid.hex()}:{identifier.secret.hex()}"


def _identifier(text: str) -> ttypes.THandleIdentifier:
    return ttypes.THandleIdentifier(*map(bytes.fromhex, text.split(":")))
