"""The Thrift client for one HiveServer2. It pings the server, so that no proxy drops an idle connection."""

import contextlib
import http.client
import threading
import weakref
from collections.abc import Iterator
from typing import Any

from TCLIService import TCLIService, ttypes
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.Thrift import TException

from apps.warehouses.address import HiveAddress
from apps.warehouses.hive.errors import error_of
from apps.warehouses.hive.transports import explain, transport_to
from apps.warehouses.session import WarehouseError

PROTOCOL = ttypes.TProtocolVersion.HIVE_CLI_SERVICE_PROTOCOL_V6  # the one whose rows PyHive reads
PROXY_USER = "hive.server2.proxy.user"
SUCCESS = (ttypes.TStatusCode.SUCCESS_STATUS, ttypes.TStatusCode.SUCCESS_WITH_INFO_STATUS)
# Hive would otherwise answer `count(*)` from statistics, which can be stale.
SETTINGS = {"hive.compute.query.using.stats": "false"}


class Client:
    """A connection with an open session. PyHive's own would send `USE`, which waits for others' compiles."""

    def __init__(self, address: HiveAddress, connect_seconds: float, reply_seconds: float) -> None:
        self.address = address
        self.secrets = [address.password] if address.password else []
        self.seconds = connect_seconds  # for each reply
        self.session: ttypes.TSessionHandle | None = None
        # While a statement is polled no ping is needed, and some servers would hold one until it ends.
        self.polling = False
        transport, self._wire = transport_to(address, connect_seconds)
        self._thrift = TCLIService.Client(TBinaryProtocol(transport))
        self._turn, self._closed = threading.Lock(), threading.Event()
        try:
            with self._errors():
                transport.open()
            self.session = self._open_session()
        except BaseException:
            self.disconnect()
            raise
        self.seconds = reply_seconds
        waiting = (weakref.ref(self), self._closed, self._wire.ping_seconds)
        threading.Thread(target=_keep_alive, args=waiting, name="keep-alive", daemon=True).start()

    def call(self, method: str, request: Any, seconds: float = 0) -> Any:
        """The reply to a Thrift request, if it is a success."""
        with self._turn, self._errors():
            self._wire.set_timeout(seconds or self.seconds)
            getattr(self._thrift, f"send_{method}")(request)
            pings = 0
            # The server reads these pings only after it has replied, but they keep a proxy from timing out.
            for _silence in self._wire.silences():
                if self.session and not self.polling:
                    self._thrift.send_GetInfo(self._ping)
                    pings += 1
            reply = getattr(self._thrift, f"recv_{method}")()
            for _number in range(pings):
                self._thrift.recv_GetInfo()
        if reply.status.statusCode not in SUCCESS:
            raise self.error(reply.status.errorMessage or "")
        return reply

    def ping(self) -> None:
        if not self.polling:
            self.call("GetInfo", self._ping)

    def detach(self) -> None:
        """Let the session outlive the connection, so that the end of its statement can still be seen.

        When a connection breaks, the server closes only the session that was opened on it last.
        """
        self.close_session(self._open_session())

    def close_session(self, session: ttypes.TSessionHandle | None) -> None:
        self.call("CloseSession", ttypes.TCloseSessionReq(session))

    def close(self) -> None:
        with contextlib.suppress(WarehouseError):
            self.close_session(self.session)
        self.disconnect()

    def disconnect(self) -> None:
        self._closed.set()
        self._wire.close()

    def error(self, message: str) -> WarehouseError:
        return error_of(self.hidden(message))

    def hidden(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, "***")
        return text

    @property
    def _ping(self) -> ttypes.TGetInfoReq:
        return ttypes.TGetInfoReq(self.session, ttypes.TGetInfoType.CLI_SERVER_NAME)

    def _open_session(self) -> ttypes.TSessionHandle:
        settings = {_setting(name): value for name, value in self.address.settings if name not in SETTINGS}
        settings |= {**SETTINGS, "use:database": self.address.database}
        request = ttypes.TOpenSessionReq(PROTOCOL, self.address.user, configuration=settings)
        return self.call("OpenSession", request).sessionHandle

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (TException, OSError, EOFError, UnicodeError, http.client.HTTPException) as error:
            self.disconnect()  # a late reply would be taken for the next request's
            raise explain(error, self.address, opening=not self.session) from None
        except (KeyboardInterrupt, SystemExit):
            self.disconnect()
            raise


def _keep_alive(client: "weakref.ref[Client]", closed: threading.Event, seconds: float) -> None:
    """The reference is weak, so that a session which nobody closed does not live for ever."""
    with contextlib.suppress(WarehouseError):  # the next statement will raise it again
        while not closed.wait(seconds) and (alive := client()):
            alive.ping()
            del alive


def _setting(name: str) -> str:
    if name == PROXY_USER:
        return name
    return f"set:{name}" if name.startswith("hivevar:") else f"set:hiveconf:{name}"
