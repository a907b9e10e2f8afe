"""Searches and password checks in an LDAP directory. It needs the `ldap` extra."""

import contextlib
import datetime as dt
import logging
import ssl
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import ldap3
from django.conf import settings
from ldap3.core.exceptions import LDAPException, LDAPInvalidCredentialsResult, LDAPNoSuchObjectResult
from ldap3.core.results import RESULT_SIZE_LIMIT_EXCEEDED, RESULT_SUCCESS
from ldap3.utils.conv import escape_filter_chars

logger = logging.getLogger(__name__)
TIMEOUT = 5
FAILURES = (LDAPException, OSError)
ANY = "(objectClass=*)"
HAS_MEMBERS = "(|(member=*)(uniqueMember=*)(memberUid=*))"
STATUS = ["userAccountControl", "accountExpires", "nsAccountLock", "pwdAccountLockedTime", "shadowExpire"]
ACCOUNT_DISABLE = 2  # a bit of userAccountControl
LOCKED_BY_ADMIN = "000001010000Z"  # any other time is a lock-out, which anyone's wrong passwords cause
SECONDS_1601_TO_1970 = 11_644_473_600


@dataclass(frozen=True)
class Person:
    dn: str
    full_name: str
    email: str
    held: set[str]  # the roles that their groups give, and the permission to change SQL
    disabled: bool


class LdapDirectory:
    """One connection, bound as the search account."""

    def __init__(self, connection: ldap3.Connection) -> None:
        self._connection = connection
        self._base, self._key = settings.LDAP["base"], settings.LDAP["name_attribute"]

    def find(self, name: str, now: dt.datetime) -> list[Person]:
        """Everyone under the base who has this lower-case login name."""
        named = f"({self._key}={escape_filter_chars(name)})"
        entries = self._search(self._base, named, attributes=[self._key, "cn", "mail", *STATUS])
        return [
            Person(
                dn=entry["dn"],
                full_name=_first(entry["attributes"], "cn"),
                email=_first(entry["attributes"], "mail"),
                held=self._held(entry["dn"], name),
                disabled=is_disabled(entry["attributes"], now),
            )
            for entry in entries
            # The directory matches loosely, and each other spelling would be a new user with new limits.
            if name in map(str.lower, entry["attributes"][self._key])
        ]

    def has_left(self, name: str, dn: str) -> bool:
        """Whether someone whom `find` misses is really gone, and not just hidden by a wrong search base."""
        if dn and self._matches(dn, f"({self._key}={escape_filter_chars(name)})"):
            return False
        return self._shows_people

    @cached_property
    def unclear_roles(self) -> set[str]:
        """The roles whose holders cannot be known: none of their groups exists, or one hides its members."""
        return {
            role
            for role, groups in self._groups.items()
            if (settings.LDAP["groups"][role] and not groups) or self._hiding.intersection(groups)
        }

    @cached_property
    def _hiding(self) -> set[str]:
        """The groups whose members this account may not read.

        OpenLDAP matches such a group with neither a filter nor its negation. Active Directory shows it
        as empty, so an empty group is believed only if it is a POSIX group or another shows members.
        """
        groups = {dn for dns in self._groups.values() for dn in dns}
        bare = {dn for dn in groups if not self._matches(dn, HAS_MEMBERS)}
        believed = "(objectClass=posixGroup)" if bare == groups else ANY
        hiding = {dn for dn in bare if not self._matches(dn, f"(&{believed}(!{HAS_MEMBERS}))")}
        for dn in hiding:
            logger.error("The LDAP group %s shows no members. May TIERLINE_LDAP_BIND_DN read them?", dn)
        return hiding

    @cached_property
    def _groups(self) -> dict[str, list[str]]:
        named = settings.LDAP["groups"]
        missing = {dn for dns in named.values() for dn in dns if not self._matches(dn, ANY)}
        for dn in missing:
            logger.error("The LDAP group %s does not exist", dn)
        return {role: [dn for dn in dns if dn not in missing] for role, dns in named.items()}

    @cached_property
    def _shows_people(self) -> bool:
        return bool(self._search(self._base, f"({self._key}=*)", size_limit=1))

    def _held(self, dn: str, name: str) -> set[str]:
        dn, name = escape_filter_chars(dn), escape_filter_chars(name)
        member = f"(|(member={dn})(uniqueMember={dn})(memberUid={name}))"
        return {role for role, dns in self._groups.items() if any(self._matches(dn, member) for dn in dns)}

    def _matches(self, dn: str, condition: str) -> bool:
        try:
            return bool(self._search(dn, condition, search_scope=ldap3.BASE))
        except LDAPNoSuchObjectResult:
            return False

    def _search(self, base: str, condition: str, **options: Any) -> list[dict[str, Any]]:
        self._connection.search(base, condition, **options)
        result = self._connection.result
        # ldap3 raises nothing for a referral or a time limit, which would then read as "nobody".
        if result["result"] not in (RESULT_SUCCESS, RESULT_SIZE_LIMIT_EXCEEDED):
            raise LDAPException(f"Searching {base} gave {result['description']}")
        return [each for each in self._connection.response if each["type"] == "searchResEntry"]


def is_disabled(attributes: Mapping[str, Sequence[str]], now: dt.datetime) -> bool:
    """As Active Directory, 389 Directory Server, OpenLDAP's password policy and shadow accounts say it."""
    control, expires, shadow_expires = (
        int(_first(attributes, name) or 0)
        for name in ("userAccountControl", "accountExpires", "shadowExpire")
    )
    return (
        bool(control & ACCOUNT_DISABLE)
        or 0 < expires <= (now.timestamp() + SECONDS_1601_TO_1970) * 10**7  # in units of 100 ns
        or _first(attributes, "nsAccountLock").lower() == "true"
        or _first(attributes, "pwdAccountLockedTime") == LOCKED_BY_ADMIN
        or 0 < shadow_expires <= now.timestamp() / 86_400  # in days
    )


def _first(attributes: Mapping[str, Sequence[str]], name: str) -> str:
    return next(iter(attributes.get(name, ())), "")


@contextlib.contextmanager
def connect() -> Iterator[LdapDirectory]:
    with _bound(settings.LDAP["bind_dn"], settings.LDAP["bind_password"]) as connection:
        yield LdapDirectory(connection)


def accepts(dn: str, password: str) -> bool:
    try:
        with _bound(dn, password):
            return True
    except LDAPInvalidCredentialsResult:
        return False


@contextlib.contextmanager
def _bound(dn: str, password: str) -> Iterator[ldap3.Connection]:
    config = settings.LDAP
    server = ldap3.Server(config["url"], tls=_VerifiedTls(), get_info=ldap3.NONE, connect_timeout=TIMEOUT)
    connection = ldap3.Connection(
        server,
        dn or None,
        password.encode() or None,  # ldap3 would rewrite text by SASLprep
        auto_referrals=False,  # which would send the password to another server
        raise_exceptions=True,
        receive_timeout=TIMEOUT,
    )
    try:
        connection.open()
        if config["start_tls"] and not server.ssl and not connection.start_tls(read_server_info=False):
            raise LDAPException("StartTLS was refused")
        connection.bind(read_server_info=False)
        yield connection
    finally:
        with contextlib.suppress(*FAILURES):
            connection.unbind()


class _VerifiedTls(ldap3.Tls):
    """Python's own checks of the certificate and its name. By default, ldap3 makes none."""

    def wrap_socket(self, connection: ldap3.Connection, do_handshake: bool = False) -> None:
        context = ssl.create_default_context(cafile=settings.LDAP["ca_file"] or None)
        connection.socket = context.wrap_socket(connection.socket, server_hostname=connection.server.host)
