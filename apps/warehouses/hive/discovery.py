"""Service discovery: the servers that an address lists, or those that have registered in ZooKeeper."""

import contextlib
import logging
import random
from dataclasses import replace

from kazoo.client import KazooClient
from kazoo.exceptions import KazooException, NoNodeError
from kazoo.handlers.threading import KazooTimeoutError

from apps.warehouses.address import HiveAddress, servers_in
from apps.warehouses.session import Unreachable
from lineage.messages import InputError, Message

logging.getLogger("kazoo").setLevel(logging.ERROR)  # it warns of each try at a host that is down


def servers_of(address: HiveAddress, seconds: float) -> list[HiveAddress]:
    """In random order, which spreads sessions over them."""
    servers = _registered(address, seconds) if address.zookeeper else address.each
    return random.sample(servers, len(servers))


def _registered(address: HiveAddress, seconds: float) -> list[HiveAddress]:
    names = {"hosts": address.servers, "namespace": address.zookeeper}
    try:
        entries = _entries(address, seconds)
    except (KazooException, KazooTimeoutError):
        raise Unreachable(Message("Cannot read {namespace} from ZooKeeper at {hosts}.", **names)) from None
    if servers := [server for entry in entries if (server := published(address, entry))]:
        return servers
    reason = Message(
        "No server is registered in ZooKeeper at {hosts} under {namespace}. Check the namespace.", **names
    )
    raise Unreachable(reason)


def _entries(address: HiveAddress, seconds: float) -> list[str]:
    client, entries = KazooClient(address.servers, timeout=seconds, read_only=True), []
    try:
        client.start(seconds)
        with contextlib.suppress(NoNodeError):
            for name in client.get_children_async(address.zookeeper).get(timeout=seconds):
                with contextlib.suppress(NoNodeError):  # it has just left
                    data, _stat = client.get_async(f"{address.zookeeper}/{name}").get(timeout=seconds)
                    entries.append((data or b"").decode(errors="replace"))
    finally:
        client.stop()
        client.close()
    return entries


def published(address: HiveAddress, entry: str) -> HiveAddress | None:
    """The server of a ZooKeeper entry, which holds its settings, or before Hive 2 just `host:port`.

    As in the JDBC driver, those settings fill in what the address leaves out. They never turn TLS off.
    """
    facts = dict(each.removeprefix("hive.server2.").partition("=")[::2] for each in entry.split(";"))
    transport = facts.get("transport.mode", "").lower()
    transport = transport if transport in ("binary", "http") else address.transport  # Hive 4 may serve both
    port = facts.get("thrift.http.port" if transport == "http" else "thrift.port")
    try:
        [(host, number)] = servers_in(f"{facts.get('thrift.bind.host', '')}:{port}" if port else entry, 0)
    except (InputError, ValueError):
        return None  # Hive keeps other nodes here too, such as `leader`
    auth = facts.get("authentication", "").lower()
    return replace(
        address,
        host=host,
        port=number,
        others=(),
        zookeeper="",
        transport=transport,
        path=facts.get("thrift.http.path", address.path),
        tls="true" if address.tls == "false" and facts.get("use.SSL") == "true" else address.tls,
        auth=auth if address.auth == "none" and auth in ("kerberos", "nosasl") else address.auth,
        principal=address.principal or facts.get("authentication.kerberos.principal", ""),
    )
