"""Trino's address: `trino://user[:password]@host[:port]/catalog?options`."""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, urlencode

from apps.warehouses.address import servers_in, split_url
from lineage.messages import InputError, Message

TRINO = "trino"  # the scheme, and the dialect
PLAIN_PORT, TLS_PORTS = 8080, (443, 8443)


@dataclass(frozen=True)
class TrinoAddress:
    host: str
    port: int
    catalog: str  # the one that has the warehouse's metastore
    user: str
    password: str = field(default="", repr=False)
    tls: bool = False
    ca: str = ""

    @property
    def server(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def url(self) -> str:
        """The address with its password, for storing."""
        return self._spelled(self.password and f":{quote(self.password, safe='')}")

    def __str__(self) -> str:
        return self._spelled("")

    def _spelled(self, password: str) -> str:
        options = {"tls": str(self.tls).lower()} | ({"ca": self.ca} if self.ca else {})
        login = f"{quote(self.user, safe='')}{password}"
        return f"{TRINO}://{login}@{self.server}/{self.catalog}?{urlencode(options, safe='/')}"


def trino_address(url: str) -> TrinoAddress:
    """No error quotes the address: a mistyped one can have its password in any part."""
    scheme, user, password, hosts, path, query = split_url(url)
    catalog = path.strip("/").lower() or "hive"
    whole = (user + password).isprintable() and re.fullmatch(r"[\w-]+", catalog, re.ASCII)
    if scheme.lower() != TRINO or not whole or "," in hosts:
        raise InputError(Message("Trino's address is trino://user@host:port/catalog, with one host."))
    options = _options(query)
    ((host, port),) = servers_in(hosts, 0)
    ca = options.get("ca", "")
    tls = options["tls"].lower() == "true" if "tls" in options else bool(password or ca or port in TLS_PORTS)
    if not tls and (password or ca):
        raise InputError(Message("Trino takes a password or a CA file only with TLS."))
    usual = TLS_PORTS[0] if tls else PLAIN_PORT
    return TrinoAddress(host, port or usual, catalog, user or "tierline", password, tls, ca)


def _options(query: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, value in parse_qsl(query, keep_blank_values=True):
        if name not in ("tls", "ca") or name in found or not value.isprintable():
            raise InputError(Message("The only options are tls and ca, each at most once."))
        if name == "tls" and value.lower() not in ("false", "true"):
            raise InputError(
                Message("The option {name} is one of {values}.", name=name, values="false, true")
            )
        found[name] = value
    return found
