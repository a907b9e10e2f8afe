"""Kerberos, through the optional `gssapi` package. pure-sasl's own Kerberos cannot use a keytab."""

import contextlib
from collections.abc import Iterator
from typing import Any

from apps.warehouses.address import HiveAddress
from apps.warehouses.session import CannotConnect, Unreachable
from lineage.messages import Message

# What protects messages after the login (RFC 4752), as `hive.server2.thrift.sasl.qop` chooses.
NOTHING, SIGNED, ENCRYPTED = 1, 2, 4
LARGEST_MESSAGE = b"\xff\xff\xff"


def first_token(address: HiveAddress) -> bytes:
    """The first GSSAPI token, which is all that a login over HTTP needs."""
    with _errors():
        return _context(address).step()


class Sasl:
    """The GSSAPI mechanism, as `thrift_sasl` calls it."""

    def __init__(self, address: HiveAddress) -> None:
        with _errors():
            self.context = _context(address)
        self.protection = NOTHING

    def start(self, mechanism: str) -> tuple[bool, str, bytes]:
        with _errors():
            return True, mechanism, self.context.step()

    def step(self, challenge: bytes) -> tuple[bool, bytes]:
        with _errors():
            if not self.context.complete:
                return True, self.context.step(challenge) or b""
            offered = self.context.unwrap(challenge).message[0]
            self.protection = next((each for each in (ENCRYPTED, SIGNED) if each & offered), NOTHING)
            return True, self.context.wrap(bytes([self.protection]) + LARGEST_MESSAGE, False).message

    def encode(self, message: bytes) -> tuple[bool, bytes]:
        if self.protection == NOTHING:
            return True, message
        with _errors():
            wrapped = self.context.wrap(message, self.protection == ENCRYPTED).message
        return True, len(wrapped).to_bytes(4) + wrapped

    def decode(self, frame: bytes) -> tuple[bool, bytes]:
        with _errors():
            return True, self.context.unwrap(frame[4:]).message


def _context(address: HiveAddress) -> Any:
    import gssapi

    credentials = None  # those of `kinit`
    if address.keytab:  # the library renews the ticket in this cache when it runs out
        store: Any = {"client_keytab": address.keytab, "ccache": f"MEMORY:{address.user}:{address.keytab}"}
        user = gssapi.Name(address.user, gssapi.NameType.kerberos_principal)
        credentials = gssapi.Credentials(name=user, usage="initiate", store=store)
    if principal := address.principal.replace("_HOST", address.host):
        server = gssapi.Name(principal, gssapi.NameType.kerberos_principal)
    else:
        server = gssapi.Name(f"hive@{address.host}", gssapi.NameType.hostbased_service)
    flag = gssapi.RequirementFlag
    flags = (
        flag.mutual_authentication | flag.out_of_sequence_detection | flag.integrity | flag.confidentiality
    )
    return gssapi.SecurityContext(name=server, creds=credentials, flags=flags, usage="initiate")


@contextlib.contextmanager
def _errors() -> Iterator[None]:
    try:
        from gssapi.exceptions import GSSError
    except ImportError:
        raise CannotConnect(Message("Kerberos needs a package: pip install 'tierline[kerberos]'")) from None
    try:
        yield
    except GSSError as error:
        reason = str(error).rpartition("): ")[2]
        message = Message(
            "Kerberos failed: {reason}. Check the keytab or kinit, and the server's principal.", reason=reason
        )
        raise (Unreachable if "Cannot contact" in reason else CannotConnect)(message) from None
