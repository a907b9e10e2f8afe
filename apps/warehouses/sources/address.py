"""A source's address: `mysql://user[:password]@host[:port]/database?options`, or with `postgresql://`."""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, urlencode

from apps.warehouses.address import CHOICES, servers_in, split_url
from lineage.messages import InputError, Message

MYSQL, POSTGRESQL = "mysql", "postgresql"  # as in the names of their tables: `mysql:shop.orders`
SYSTEMS = {"mysql": MYSQL, "mariadb": MYSQL, "postgresql": POSTGRESQL, "postgres": POSTGRESQL}
PORTS = {MYSQL: 3306, POSTGRESQL: 5432}
# The options have the names that a warehouse's have. These are the databases' own names for them.
OPTIONS = {"tls": "tls", "sslmode": "tls", "ssl_mode": "tls", "ca": "ca", "sslrootcert": "ca", "ssl_ca": "ca"}
MODES = {
    **dict.fromkeys(["false", "disable", "disabled"], "false"),
    **dict.fromkeys(["", "prefer", "preferred"], ""),
    **dict.fromkeys(["unverified", "require", "required"], "unverified"),
    **dict.fromkeys(["true", "verify_ca", "verify_full", "verify_identity"], "true"),
}


@dataclass(frozen=True)
class SourceAddress:
    system: str
    host: str
    port: int
    database: str
    user: str
    password: str = field(default="", repr=False)
    tls: str = ""  # empty: unverified TLS if the server offers it
    ca: str = ""

    @property
    def url(self) -> str:
        """The address with its password, for storing."""
        return self._spelled(self.password and f":{quote(self.password, safe='')}")

    def __str__(self) -> str:
        return self._spelled("")

    def _spelled(self, password: str) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        query = urlencode({name: value for name in ("tls", "ca") if (value := getattr(self, name))}, safe="/")
        login = f"{quote(self.user, safe='')}{password}"
        return f"{self.system}://{login}@{host}:{self.port}/{self.database}?{query}".removesuffix("?")


def source_address(url: str) -> SourceAddress:
    """No error quotes the address: a mistyped one can have its password in any part."""
    scheme, user, password, hosts, database, query = split_url(url.strip())
    system = SYSTEMS.get(scheme.lower())
    whole = user and (user + password).isprintable() and re.fullmatch(r"[\w$-]+", database)
    if not system or not whole or "," in hosts:
        raise InputError(
            Message("An address is mysql://user:password@host:port/database, or the same with postgresql://")
        )
    ((host, port),) = servers_in(hosts, PORTS[system])
    return SourceAddress(system, host, port, database, user, password, *_tls(query))


def _tls(query: str) -> tuple[str, str]:
    """The mode and the CA file."""
    found: dict[str, str] = {}
    for written, value in parse_qsl(query, keep_blank_values=True):
        name = OPTIONS.get(written.lower().replace("-", "_"))
        if not name or name in found or not value.isprintable():
            raise InputError(Message("The only options are tls and ca, each at most once."))
        found[name] = value
    ca = found.get("ca", "")
    mode = MODES.get(found.get("tls", "true" if ca else "").lower().replace("-", "_"))
    if mode is None:
        values = ", ".join(CHOICES["tls"])
        raise InputError(Message("The option {name} is one of {values}.", name="tls", values=values))
    if ca and mode != "true":
        raise InputError(Message("A CA file goes with tls=true."))
    return mode, ca
