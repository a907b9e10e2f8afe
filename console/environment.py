"""Reads and checks the environment variables. No error quotes an address, since it may hold a password."""

import importlib.util
import ipaddress
import os
import re
import sys
import zoneinfo
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import urlsplit

import environ

from lineage.messages import default_language
from lineage.messages import gettext as _

LARGEST_NUMBER = 100_000


def refuse(reason: str) -> NoReturn:
    """Exit as for bad input."""
    print(reason, file=sys.stderr)
    sys.exit(2)


def text(name: str) -> str:
    return os.environ.get(name, "").strip()


def number(name: str, default: int, least: int, most: int = LARGEST_NUMBER) -> int:
    given = text(name) or str(default)
    if not (given.isdecimal() and least <= int(given) <= most):
        reason = _("{name} must be a whole number from {least} to {most}.")
        refuse(reason.format(name=name, least=least, most=most))
    return int(given)


def folders(name: str) -> list[Path]:
    paths = [Path(each).expanduser() for each in text(name).split(":") if each]
    if not all(path.is_absolute() for path in paths):
        refuse(_("{name} must list absolute paths, separated by colons.").format(name=name))
    return paths


def language(name: str) -> str:
    if name and not name.lower().startswith(("en", "zh")):
        refuse(_("TIERLINE_LANGUAGE must be en or zh."))
    return default_language()


def time_zone(name: str) -> str:
    try:
        return zoneinfo.ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        refuse(_("TIERLINE_TIME_ZONE must name a time zone, such as Asia/Shanghai."))


def site(url: str) -> str:
    if url and not _fits(url, r"https?", r"/?"):
        refuse(_("TIERLINE_URL must look like https://tierline.example.com, with no path."))
    return url.rstrip("/")


def postgres(url: str) -> dict[str, Any]:
    if not _fits(url, r"postgres(ql)?", r"/[^@]+"):
        _refuse_address("DATABASE_URL", "postgres://user:password@host:5432/database")
    database = dict(environ.Env.db_url_config(url))
    return {**database, "OPTIONS": {"connect_timeout": 10, **database.get("OPTIONS", {})}}


def redis(url: str) -> str:
    if url and not _fits(url, r"rediss?", r"/?\d*"):
        _refuse_address("REDIS_URL", "redis://:password@host:6379/0")
    return url


def proxy(address: str) -> str:
    try:
        return address if address in ("", "*") else str(ipaddress.ip_address(address))
    except ValueError:
        refuse(_("TIERLINE_PROXY must be the IP address that the proxy connects from, or *."))


def ldap(variables: Mapping[str, str]) -> dict[str, Any]:
    """Empty if no directory is used."""

    def get(name: str) -> str:
        return variables.get(f"TIERLINE_LDAP_{name}", "")

    if not (url := get("URL").rstrip("/")):
        return {}
    if "@" in url or not _fits(url, r"ldaps?", r""):
        refuse(_("TIERLINE_LDAP_URL must look like ldaps://host:636 or ldap://host:389."))
    if not importlib.util.find_spec("ldap3"):
        refuse(_("TIERLINE_LDAP_URL needs the ldap extra: install Tierline again with [ldap]."))
    names = {
        "viewer": "VIEWERS",
        "steward": "STEWARDS",
        "on-call": "ON_CALL",
        "admin": "ADMINS",
        "change_sql": "SQL",
    }
    groups = {key: [dn.strip() for dn in get(name).split(";") if dn.strip()] for key, name in names.items()}
    if not get("BASE") or not any(groups.values()):
        refuse(_("TIERLINE_LDAP_URL needs TIERLINE_LDAP_BASE and a group, such as TIERLINE_LDAP_VIEWERS."))
    if bool(get("BIND_DN")) != bool(get("BIND_PASSWORD")):
        refuse(_("Give both TIERLINE_LDAP_BIND_DN and TIERLINE_LDAP_BIND_PASSWORD, or neither."))
    return {
        "url": url,
        "groups": groups,
        "name_attribute": get("NAME_ATTRIBUTE") or "uid",
        "start_tls": get("START_TLS").lower() != "false",
        **{name.lower(): get(name) for name in ("BASE", "BIND_DN", "BIND_PASSWORD", "CA_FILE")},
    }


def _fits(url: str, scheme: str, path: str) -> bool:
    try:
        parts = urlsplit(url)
        if parts.port == 0 or re.search(r"[#\s]|\?[^=]*@", url):
            return False
    except ValueError:
        return False
    return bool(re.fullmatch(scheme, parts.scheme) and re.fullmatch(path, parts.path))


def _refuse_address(name: str, example: str) -> NoReturn:
    reason = _("{name} must look like {example}. In a password, write / ? # as {codes}.")
    refuse(reason.format(name=name, example=example, codes="%2F %3F %23"))
