"""Every way in, and every common mistake, against a real HiveServer2."""

from dataclasses import replace

import pytest

from apps.warehouses import connections
from apps.warehouses.address import HiveAddress
from apps.warehouses.hive import transports
from apps.warehouses.models import Warehouse
from apps.warehouses.session import SqlError, Unreachable
from tests.hive.secured import MODES, PASSWORD, REALM, run, secured_hive

pytestmark = pytest.mark.services


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("secured")


@pytest.fixture(scope="module")
def ports(folder):
    with pytest.MonkeyPatch.context() as patch, secured_hive(folder, patch) as ports:
        yield ports


@pytest.fixture
def warehouse_at(ports, folder):
    def warehouse_at(mode, **changes):
        auth, transport, tls = mode
        right = HiveAddress(
            *("127.0.0.1", ports[mode], "default", "etl", PASSWORD if auth == "ldap" else ""),
            auth=auth,
            transport=transport,
            tls=tls,
            ca=f"{folder}/ca.pem" if tls == "true" else "",
            keytab=f"{folder}/etl.keytab" if auth == "kerberos" else "",
        )
        return Warehouse(name="main", url=replace(right, **changes).url)

    return warehouse_at


@pytest.fixture(autouse=True)
def _many_pings(monkeypatch):
    """So that pings cross replies on every kind of connection."""
    monkeypatch.setattr(transports.Socket, "ping_seconds", 0.005)


def assert_works(warehouse):
    text = "数" * 20_000  # more than one frame's worth
    with connections.connect(warehouse) as session:
        assert session.execute(f"select '{text}'", lambda lines: None) == [(text,)]
        assert session.columns("default.missing") is None


@pytest.mark.parametrize("mode", MODES, ids="-".join)
def test_each_way_in(warehouse_at, mode):
    assert_works(warehouse_at(mode))


@pytest.mark.parametrize("mode", [("kerberos", "binary", "true"), ("ldap", "http", "true")], ids="-".join)
def test_one_session_stops_another(warehouse_at, mode):
    with connections.connect(warehouse_at(mode)) as first, connections.connect(warehouse_at(mode)) as second:
        second.stop(first.handle)
        with pytest.raises(Unreachable):
            first.execute("select 1")


def test_kerberos_with_its_own_encryption_and_a_named_principal(warehouse_at, ports):
    mode = ("kerberos", "binary", "false")
    assert_works(warehouse_at(mode, port=ports["auth-conf"], principal=f"hive/_HOST@{REALM}"))


def test_kerberos_with_a_ticket_from_kinit(warehouse_at, folder):
    warehouse = warehouse_at(("kerberos", "binary", "false"), keytab="")
    assert "Kerberos failed" in str(connections.problem_with(warehouse, "hive"))
    run("kinit -k -t", folder / "etl.keytab", "etl")
    assert_works(warehouse)


def test_verifying_can_be_turned_off(warehouse_at):
    assert_works(warehouse_at(("none", "http", "true"), tls="unverified", ca=""))


@pytest.mark.parametrize("transport", ["binary", "http"])
@pytest.mark.parametrize(
    ("auth", "tls", "mistake", "words"),
    [
        ("ldap", "false", {"password": "s3cret"}, "password is wrong"),
        ("ldap", "false", {"auth": "none", "password": ""}, "needs a password"),
        ("none", "true", {"ca": ""}, "certificate .* not trusted"),
        ("none", "true", {"host": "localhost"}, "not valid for 'localhost'"),
        ("none", "true", {"ca": "/missing.pem"}, "CA file /missing.pem is missing"),
        ("none", "false", {"database": "missing"}, "Database does not exist"),
        ("kerberos", "false", {"auth": "none", "keytab": ""}, "another kind of auth|or Kerberos"),
        ("kerberos", "false", {"principal": "nobody"}, "not found in Kerberos database"),
    ],
)
def test_a_mistake_is_named_and_not_worth_a_retry(warehouse_at, transport, auth, tls, mistake, words):
    with pytest.raises(SqlError, match=words) as caught:
        connections.connect(warehouse_at((auth, transport, tls), **mistake))
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize(
    ("mode", "mistake", "words"),
    [
        (("none", "binary", "false"), {"auth": "nosasl"}, "set as on the server"),
        (("nosasl", "binary", "false"), {"auth": "none"}, "set as on the server"),
        (("none", "binary", "false"), {"transport": "http"}, "set as on the server"),
        (("none", "http", "false"), {"transport": "binary"}, "set as on the server"),
        (("none", "binary", "false"), {"tls": "true"}, "set as on the server"),
        (("none", "binary", "true"), {"tls": "false", "ca": ""}, "set as on the server"),
        (("none", "http", "true"), {"tls": "false", "ca": ""}, "set as on the server"),
        (("none", "http", "false"), {"path": "other"}, "HTTP path"),
    ],
)
def test_another_protocol_is_explained(warehouse_at, monkeypatch, mode, mistake, words):
    monkeypatch.setattr(connections, "TEST_SECONDS", 1)
    assert words in str(connections.problem_with(warehouse_at(mode, **mistake), "hive"))


def test_a_forbidden_folder_is_not_an_empty_one(warehouse_at, tmp_path):
    (tmp_path / "closed/day").mkdir(parents=True)
    (tmp_path / "closed").chmod(0)
    with connections.connect(warehouse_at(MODES[0])) as session:
        assert not session.files(f"{tmp_path}/missing/day")
        for path in ("closed", "closed/day"):
            with pytest.raises(SqlError, match=r"may not read .*closed"):
                session.files(f"{tmp_path}/{path}")
    (tmp_path / "closed").chmod(0o700)
