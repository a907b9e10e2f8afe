"""Beeline's address: `jdbc:hive2://hosts/database;options?settings#variables`."""

import re
from urllib.parse import quote, urlencode

from lineage.messages import InputError, Message

PREFIX = "jdbc:hive2://"
PARTS = re.compile(r"([^/;?#]*)/?([^;?#]*)([^?#]*)\??([^#]*)#?(.*)", re.S)
# By the driver's name in lower case. `ca` and `keytab` are Tierline's own, as Java keeps those elsewhere.
OPTIONS = {
    "auth": "auth",
    "ca": "ca",
    "hive.server2.proxy.user": "hive.server2.proxy.user",
    "httppath": "path",
    "keytab": "keytab",
    "principal": "principal",
    "ssl": "tls",
    "transportmode": "transport",
}
NEEDLESS = {"applicationname", "fetchsize", "kerberosauthtype", "retries", "saslqop", "sockettimeout"}
OLD_NAMES = {"hive.server2.transport.mode": "transport", "hive.server2.thrift.http.path": "path"}


def as_url(text: str, client: str, user: str = "", password: str = "", **more: str) -> str:
    """The address in Tierline's own form. `user`, `password` and `more` fill in what it leaves out."""
    if re.search(r"password=[^;?]*#", text, re.I):  # the rest of it would be shown as a variable
        raise InputError(_malformed())
    parts = PARTS.fullmatch(text[len(PREFIX) :])
    assert parts
    hosts, database, driver, settings, variables = parts.groups()
    given = {name.lower(): value for name, value in _pairs(driver)}
    user, password = given.pop("user", user), given.pop("password", password)
    options = more | _discovery(given) | _options(given)
    options.setdefault("auth", "kerberos" if "principal" in options else "ldap" if password else "none")
    options |= {
        OLD_NAMES.get(name, name.removeprefix("hiveconf:")): value for name, value in _pairs(settings)
    }
    options |= {f"hivevar:{name}": value for name, value in _pairs(variables)}
    login = f"{quote(user, safe='')}:{quote(password, safe='')}"
    return f"{client}://{login}@{quote(hosts, safe=':,[]')}/{database}?{urlencode(options, quote_via=quote)}"


def _pairs(text: str) -> list[tuple[str, str]]:
    pairs = [each.partition("=") for each in text.split(";") if each]
    if not all(equals for _name, equals, _value in pairs):
        raise InputError(_malformed())
    return [(name, value) for name, _equals, value in pairs]


def _malformed() -> Message:
    return Message("Each option of a JDBC address is name=value. A password in it cannot have ; ? or #.")


def _discovery(given: dict[str, str]) -> dict[str, str]:
    mode = given.pop("servicediscoverymode", "none").lower()
    namespace = given.pop("zookeepernamespace", "hiveserver2")
    if mode not in ("none", "zookeeper"):
        raise InputError(Message("Of the service discovery modes, only zooKeeper is supported."))
    return {"zookeeper": namespace} if mode == "zookeeper" else {}


def _options(given: dict[str, str]) -> dict[str, str]:
    if "ssltruststore" in given:
        raise InputError(
            Message(
                "Tierline cannot read a Java trust store. Export it as a PEM file, "
                "and put ca=FILE in place of sslTrustStore and trustStorePassword."
            )
        )
    if given.keys() - OPTIONS.keys() - NEEDLESS:
        raise InputError(
            Message(
                "A JDBC address may have user, password, auth, principal, ssl, transportMode, httpPath, "
                "serviceDiscoveryMode and zooKeeperNamespace. Session settings go after a question mark."
            )
        )
    return {OPTIONS[name]: value for name, value in given.items() if name in OPTIONS}
