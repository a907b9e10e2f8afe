"""Fixtures for the real services. Each starts its own on loopback, and fails if it cannot."""

import contextlib
import getpass
import itertools
import os
import shutil
import socket
import subprocess
import time
import uuid
from pathlib import Path

import pytest
from django.db import connections

# These ports are below the range given to clients, so no client takes one before its server starts.
PORTS = itertools.count(12_000 + os.getpid() % 50 * 400)
# The headless shell is the same engine without the browser's own windows, at half the cost.
CHROMIUMS = ["chromium-headless-shell", "chromium", "chromium-browser"]
TRINO_PASSWORD = "p/a ss@1"
SECURITY = "org.apache.hadoop.hive.ql.security"
GUARDED = [
    "hive.security.authorization.enabled=true",
    f"hive.security.authorization.manager={SECURITY}.authorization.plugin.sqlstd.SQLStdHiveAuthorizerFactory",
    f"hive.security.authenticator.manager={SECURITY}.SessionStateUserAuthenticator",
    "hive.mapred.mode=strict",
]


def free_port():
    return next(port for port in PORTS if not answers(port))


@contextlib.contextmanager
def listening(command, port, patience=60, **options):
    """Run a server until the block ends, entering once its port answers."""
    with subprocess.Popen([str(word) for word in command], **options) as process:
        try:
            deadline = time.monotonic() + patience
            while not answers(port):
                assert process.poll() is None, f"{command} exited with {process.returncode}"
                assert time.monotonic() < deadline, f"{command} did not listen within {patience} s"
                time.sleep(0.1)
            yield process
        finally:
            process.terminate()


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def hive_server(port, folder, *more):
    return listening([Path(__file__).parent / "hive/local-hive", port, folder, *more], port, patience=600)


def redis_server(port, folder):
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", folder]
    return listening(command, port, stdout=subprocess.DEVNULL)


def until(test, patience=120):
    """Wait for `test` to give something true, and give that."""
    deadline = time.monotonic() + patience
    while not (found := test()):
        assert time.monotonic() < deadline, f"it did not happen within {patience} s"
        time.sleep(0.2)
    return found


@pytest.fixture(scope="session")
def hive_ports(tmp_path_factory):
    """Three real HiveServer2s that share a metastore: a plain one, a guarded one, and another plain one.

    They are new, or already on `TIERLINE_TEST_HIVE_PORT` and the two ports after it.
    """
    if first := int(os.environ.get("TIERLINE_TEST_HIVE_PORT", 0)):
        yield first, first + 1, first + 2
        return
    first, guarded, second = free_port(), free_port(), free_port()
    with hive_server(first, tmp_path_factory.mktemp("hive"), guarded, *GUARDED, second):
        yield first, guarded, second


@pytest.fixture(scope="session")
def hive_url(hive_ports):
    return f"hive://tierline@127.0.0.1:{hive_ports[0]}/default"


@pytest.fixture(scope="session")
def guarded_hive_url(hive_ports):
    """With SQL-standard authorization and strict mode. Its user owns the files, as a load needs."""
    return f"hive://{getpass.getuser()}@127.0.0.1:{hive_ports[1]}/default"


@pytest.fixture(scope="session")
def trino_server(tmp_path_factory):
    """A real Trino's plain port, its TLS port and its folder.

    It is new, or already on `TIERLINE_TEST_TRINO_PORT` and the next port, in `TIERLINE_TEST_TRINO_FOLDER`.
    """
    if port := int(os.environ.get("TIERLINE_TEST_TRINO_PORT", 0)):
        yield port, port + 1, Path(os.environ["TIERLINE_TEST_TRINO_FOLDER"])
        return
    port, secured, folder = free_port(), free_port(), tmp_path_factory.mktemp("trino")
    command = [Path(__file__).parent / "hive/local-trino", port, folder, secured]
    with listening(command, port, patience=600, env=os.environ | {"PASSWORD": TRINO_PASSWORD}):
        until(lambda: "SERVER STARTED" in (folder / "trino.log").read_text())
        yield port, secured, folder


@pytest.fixture(scope="session")
def trino_url(trino_server):
    return f"trino://tierline@127.0.0.1:{trino_server[0]}/hive"


@pytest.fixture
def redis_url(tmp_path):
    port = free_port()
    with redis_server(port, tmp_path):
        yield f"redis://127.0.0.1:{port}/0"


@pytest.fixture
def postgres_url(database_name):
    """An empty database on the server that `pg_virtualenv` runs the tests beside."""
    assert "PGPORT" in os.environ, "run under pg_virtualenv"
    subprocess.run(["createdb", database_name], check=True)
    return f"postgres:///{database_name}"


@pytest.fixture(scope="session")
def mariadb_port(tmp_path_factory):
    """A MariaDB whose root has no password."""
    folder, port = tmp_path_factory.mktemp("mariadb"), free_port()
    options = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
    options.append("--innodb-log-file-size=8M")
    install = ["mariadb-install-db", *options, "--auth-root-authentication-method=normal", "--skip-test-db"]
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
    server = ["/usr/sbin/mariadbd", *options, "--bind-address=127.0.0.1", f"--port={port}", "--socket=socket"]
    with listening(server, port):
        yield port


@pytest.fixture
def database_name():
    """A name that no other test uses, since tests share one Hive."""
    return f"t{uuid.uuid4().hex[:10]}"


@pytest.fixture
def page():
    """A Chromium page. The test fails if a page throws, or breaks the content security policy."""
    from playwright.sync_api import sync_playwright

    chromium = next(filter(None, map(shutil.which, CHROMIUMS)), None)
    assert chromium, "Chromium is not on PATH"
    errors = []
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Playwright keeps an event loop in this thread
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        yield page
        browser.close()
        connections.close_all()  # under that event loop Django opened its own, which nothing else can reach
    assert not errors
