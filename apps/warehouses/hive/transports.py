"""The socket and HTTP transports to a HiveServer2. PyHive's own have no time-outs, and do not verify TLS."""

import base64
import contextlib
import http.client
import io
import selectors
import socket
import ssl
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from pyhive import hive
from thrift.transport.TSocket import TSocket
from thrift.transport.TTransport import TBufferedTransport, TTransportBase, TTransportException
from thrift_sasl import TSaslClientTransport

from apps.warehouses.address import HiveAddress
from apps.warehouses.hive import kerberos
from apps.warehouses.session import CannotConnect, Unreachable, WarehouseError
from lineage.messages import Message

NO_PASSWORD = "none"  # Hive wants some password, even when it checks none


class Socket(TSocket):
    ping_seconds = 1.0

    def __init__(self, address: HiveAddress, seconds: float) -> None:
        super().__init__(address.host, address.port)
        self.address, self.seconds = address, seconds

    def open(self) -> None:
        self.handle = _connected(self.address, self.seconds, _tls(self.address))

    def read(self, size: int) -> bytes:
        return super().read(min(size, 1 << 20))  # another protocol's reply can read as a size in gigabytes

    def set_timeout(self, seconds: float) -> None:
        self.seconds = seconds
        self.setTimeout(seconds * 1000)

    def silences(self) -> Iterator[None]:
        """Waits for a reply to begin, and yields whenever a ping is due."""
        deadline = time.monotonic() + self.seconds
        with selectors.DefaultSelector() as selector:
            selector.register(self.handle, selectors.EVENT_READ)
            while not selector.select(min(self.ping_seconds, self.seconds)):
                if time.monotonic() >= deadline:
                    raise TimeoutError
                yield


class Http(TTransportBase):
    """Each call has its own connection, so none goes stale while a session is idle."""

    ping_seconds = 60.0  # only so that the server does not close an idle session

    def __init__(self, address: HiveAddress, seconds: float) -> None:
        self.address = address
        self.connect_seconds = self.seconds = seconds
        self.tls = _tls(address)
        self.cookies: dict[str, str] = {}  # they spare the server a login, and keep a load balancer on it
        self.request, self.reply = io.BytesIO(), io.BytesIO()
        self.closed = False

    def open(self) -> None:
        pass

    def close(self) -> None:
        self.closed = True

    def set_timeout(self, seconds: float) -> None:
        self.seconds = seconds

    def silences(self) -> Iterator[None]:
        return iter(())  # `flush` has the reply already

    def read(self, size: int) -> bytes:
        return self.reply.read(size)

    def write(self, data: bytes) -> None:
        self.request.write(data)

    def flush(self) -> None:
        body, self.request = self.request.getvalue(), io.BytesIO()
        if self.closed:
            raise TTransportException(TTransportException.NOT_OPEN, "Transport not open")
        with contextlib.closing(http.client.HTTPConnection(self.address.server)) as connection:
            connection.sock = _connected(self.address, self.connect_seconds, self.tls)
            connection.sock.settimeout(self.seconds)
            connection.request("POST", quote(f"/{self.address.path.lstrip('/')}"), body, self._headers())
            response = connection.getresponse()
            if response.status != 200:
                raise self._refusal(response.status)
            for cookie in response.headers.get_all("Set-Cookie", []):
                self.cookies[cookie.partition("=")[0]] = cookie.partition(";")[0]
            self.reply = io.BytesIO(response.read())

    def _headers(self) -> dict[str, str]:
        address = self.address
        if address.auth == "kerberos":
            scheme, proof = "Negotiate", kerberos.first_token(address)
        else:
            scheme, proof = "Basic", f"{address.user}:{address.password or NO_PASSWORD}".encode()
        return {
            "Content-Type": "application/x-thrift",
            "Authorization": f"{scheme} {base64.b64encode(proof).decode()}",
            "X-XSRF-HEADER": "true",  # a server with its XSRF filter on wants it
            **({"Cookie": "; ".join(self.cookies.values())} if self.cookies else {}),
        }

    def _refusal(self, status: int) -> WarehouseError:
        if status in (401, 403):
            return _login_refused(self.address)
        reason = Message(
            "{server} answered with HTTP status {status}. Check the port and the HTTP path.",
            server=self.address.server,
            status=status,
        )
        kind = Unreachable if status >= 500 or status == 429 else CannotConnect
        return kind(reason)


def transport_to(address: HiveAddress, seconds: float) -> tuple[Any, Socket | Http]:
    """The transport for Thrift, and the socket or HTTP connection beneath it. Neither is open yet."""
    if address.transport == "http":
        wire = Http(address, seconds)
        return wire, wire
    sock = Socket(address, seconds)
    if address.auth == "nosasl":
        return TBufferedTransport(sock), sock
    if address.auth == "kerberos":
        return TSaslClientTransport(lambda: kerberos.Sasl(address), "GSSAPI", sock), sock
    login = hive.get_pure_sasl_client(
        address.host, "PLAIN", None, address.user, address.password or NO_PASSWORD
    )
    return TSaslClientTransport(lambda: login, "PLAIN", sock), sock


def explain(error: Exception, address: HiveAddress, opening: bool) -> WarehouseError:
    """A network error in plain words. While opening, silence or nonsense often means other settings."""
    cause = getattr(error, "inner", None) or error
    if isinstance(cause, ssl.SSLCertVerificationError):
        return untrusted(cause, address.server)
    if "Unsupported mechanism" in str(cause):
        message = Message(
            "{server} uses another kind of authentication. Look up hive.server2.authentication.",
            server=address.server,
        )
        return CannotConnect(message)
    if str(cause).startswith(f"Bad status: {TSaslClientTransport.BAD} "):
        return _login_refused(address)
    reason = reason_for(cause)
    if opening and not isinstance(cause, socket.gaierror | ConnectionRefusedError):
        advice = Message("Check that authentication, transport and TLS are set as on the server.")
        reason = Message("{first} {second}", first=reason, second=advice)
    return Unreachable(
        Message("Cannot reach Hive at {server}: {reason}", server=address.server, reason=reason)
    )


def untrusted(error: ssl.SSLCertVerificationError, server: str) -> CannotConnect:
    reason = Message(
        "The certificate of {server} is not trusted: {reason}. Check the host name and the CA file.",
        server=server,
        reason=error.verify_message.rstrip("."),
    )
    return CannotConnect(reason)


def reason_for(cause: BaseException) -> Message | str:
    if isinstance(cause, socket.gaierror):
        return Message("The host name is not known.")
    if isinstance(cause, ConnectionRefusedError):
        return Message("Nothing is listening on that port.")
    if isinstance(cause, TimeoutError):
        return Message("It did not answer in time.")
    if isinstance(cause, OSError) and not isinstance(cause, ConnectionError | ssl.SSLError):
        return f"{cause.strerror or cause}."
    return Message("It closed the connection, or its answer made no sense.")


def _login_refused(address: HiveAddress) -> CannotConnect:
    if address.password:
        reason = Message(
            "{server} refused the login. The user name or password is wrong.", server=address.server
        )
    elif address.auth == "kerberos":
        reason = Message(
            "{server} refused the Kerberos ticket. Check that it uses Kerberos, and its principal.",
            server=address.server,
        )
    else:
        reason = Message(
            "{server} refused the login. It needs a password or Kerberos.", server=address.server
        )
    return CannotConnect(reason)


def _connected(address: HiveAddress, seconds: float, tls: ssl.SSLContext | None) -> socket.socket:
    plain = socket.create_connection((address.host, address.port), seconds)
    plain.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return tls.wrap_socket(plain, server_hostname=address.host) if tls else plain


def _tls(address: HiveAddress) -> ssl.SSLContext | None:
    if address.tls == "false":
        return None
    try:
        context = ssl.create_default_context(cafile=address.ca or None)
    except OSError:
        reason = Message("The CA file {path} is missing, unreadable or not in PEM format.", path=address.ca)
        raise CannotConnect(reason) from None
    if address.tls == "unverified":
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context
