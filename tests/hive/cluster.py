"""What stands in front of a cluster's HiveServer2s: a real HAProxy, and a real ZooKeeper."""

import contextlib
import subprocess

from tests.services import free_port, listening

IDLE_SECONDS = 4


@contextlib.contextmanager
def haproxy(folder, *servers):
    """Yields the port of a load balancer that takes the servers in turn, and drops idle connections."""
    port = free_port()
    lines = [
        "listen hive",
        f"bind 127.0.0.1:{port}",
        "mode tcp",
        "balance roundrobin",
        "timeout connect 5s",
        f"timeout client {IDLE_SECONDS}s",
        f"timeout server {IDLE_SECONDS}s",
        *(f"server s{each} 127.0.0.1:{each}" for each in servers),
    ]
    (folder / "haproxy.cfg").write_text("\n".join(["global", "maxconn 200", *lines, ""]))
    with listening(["/usr/sbin/haproxy", "-db", "-f", folder / "haproxy.cfg"], port):
        yield port


@contextlib.contextmanager
def zookeeper(folder):
    """Yields its client port. It opens no other."""
    port = free_port()
    (folder / "zoo.cfg").write_text(
        f"dataDir={folder}/data\nclientPort={port}\nclientPortAddress=127.0.0.1\nadmin.enableServer=false\n"
    )
    java = ["java", "-XX:TieredStopAtLevel=1", "-cp", "/usr/share/java/zookeeper.jar"]
    command = [*java, "org.apache.zookeeper.server.ZooKeeperServerMain", folder / "zoo.cfg"]
    with listening(command, port, stderr=subprocess.DEVNULL):
        yield port
