"""Warehouses' and sources' addresses as the audit log compares them, before and after an edit."""

from dataclasses import replace

from apps.base.changes import Fields, Withheld
from apps.base.fields import Unreadable
from apps.warehouses.address import EMBEDDED, hive_address
from apps.warehouses.models import SourceDatabase
from apps.warehouses.trino.address import TRINO, trino_address
from lineage.messages import Message

ADDRESS, PASSWORD = Message("Address"), Message("Password")


def address_fields(url: str) -> Fields:
    if isinstance(url, Unreadable):
        return {ADDRESS: Withheld(url)}
    if url in ("", EMBEDDED):
        return {ADDRESS: url}
    if url.startswith(TRINO):
        trino = trino_address(url)
        return {ADDRESS: str(trino), PASSWORD: Withheld(trino.password)}
    address = hive_address(url)
    return {
        ADDRESS: str(replace(address, settings=())),
        PASSWORD: Withheld(address.password),
        Message("Session settings"): Withheld(address.settings),  # some are keys to storage
    }


def source_fields(source: SourceDatabase) -> Fields:
    address = source.address
    return {
        Message("Name"): source.name,
        ADDRESS: str(address) if address else Withheld(source.url),
        PASSWORD: Withheld(address and address.password),
        Message("time-out of a query, in seconds"): source.timeout_seconds,
    }
