"""Trino's address, and a session on a real Trino."""

from decimal import Decimal
from urllib.parse import quote

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from apps.warehouses.connections import connect_for_queries, problem_with
from apps.warehouses.models import Warehouse
from apps.warehouses.session import SqlError
from apps.warehouses.trino.address import trino_address
from tests.services import TRINO_PASSWORD, free_port, until

HIVE = "hive://etl@127.0.0.1:10000/default"
PAGE = "/warehouses/main/addresses/trino/"
FORM = {"host": "trino.test", "catalog": "hive", "user": "etl", "tls": "true"}
ENDLESS = "select {} from " + ", ".join(f"unnest(sequence(1, 9000)) t{n}(n{n})" for n in range(3))


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("trino://t.test", "trino://tierline@t.test:8080/hive?tls=false"),
        ("trino://u@t.test:8443/Lake", "trino://u@t.test:8443/lake?tls=true"),
        ("trino://u:s%2F3@[::1]/hive", "trino://u@[::1]:443/hive?tls=true"),
        ("trino://u@t.test:9/hive?ca=/a.pem", "trino://u@t.test:9/hive?tls=true&ca=/a.pem"),
    ],
)
def test_an_address_has_tls_wherever_it_seems_meant(typed, shown):
    address = trino_address(typed)
    assert str(address) == shown
    assert trino_address(address.url) == address


@pytest.mark.parametrize(
    "urls",
    [
        ["trino://u:s3cret@t.test/hive"],
        ["embedded://", "trino://u:s3cret@t.test/hive"],
        [HIVE, "trino://a.test", "trino://u:s3cret@b.test"],
        [HIVE, "trino://u:s3cret@t.test/hive?tls=false"],
        [HIVE, "trino://u:s3cret@t.test/hive?tls=unverified"],
        [HIVE, "trino://u@t.test/hive?password=s3cret"],
        [HIVE, "trino://u:s3cret/x@t.test/hive"],
        [HIVE, "trino://u:s3cret@t.test/hive/shop"],
    ],
)
def test_a_bad_address_is_refused_unquoted(db, urls):
    with pytest.raises(CommandError) as caught:
        call_command("add_warehouse", "main", *urls)
    assert caught.value.returncode == 2
    assert "s3cret" not in str(caught.value)
    assert not Warehouse.objects.exists()


def test_the_password_is_encrypted_and_never_shown(admin_client, capsys):
    call_command("add_warehouse", "main", HIVE, "trino://etl:s3cret@trino.test/hive")
    warehouse = Warehouse.objects.get()
    assert (warehouse.dialects, list(warehouse.urls)) == (["trino", "hive"], ["hive"])
    with connection.cursor() as cursor:
        cursor.execute("select trino_url from warehouses_warehouse")
        assert "trino.test" not in cursor.fetchone()[0]
    for text in (capsys.readouterr().out, *(admin_client.get(page).text for page in ("/warehouses/", PAGE))):
        assert "trino.test" in text
        assert "s3cret" not in text


def test_the_saved_password_goes_to_no_other_server(admin_client):
    Warehouse.objects.create(name="main", url=HIVE)
    admin_client.post(PAGE, FORM | {"password": "s3cret"})
    assert "Type the password again" in admin_client.post(PAGE, FORM | {"host": "other.test"}).text
    admin_client.post(PAGE, FORM | {"catalog": "lake"})
    assert Warehouse.objects.get().trino_url == "trino://etl:s3cret@trino.test:443/lake?tls=true"
    admin_client.post("/warehouses/main/addresses/hive/", {"remove": "1"})
    admin_client.post(PAGE, {"remove": "1"})
    assert Warehouse.objects.values_list("url", "trino_url").get() == (HIVE, "")


@pytest.fixture
def trino(trino_url):
    with connect_for_queries(Warehouse(trino_url=trino_url), "trino") as session:
        yield session


@pytest.mark.trino
def test_a_connection_test_names_what_is_wrong(trino_server, monkeypatch):
    plain, secured, folder = trino_server
    login, ca = f"etl:{quote(TRINO_PASSWORD, safe='')}", f"ca={folder}/ca.pem"
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", f"{folder}/ca.pem")  # which must not count
    problems = {
        f"{login}@127.0.0.1:{secured}/hive?{ca}": "None",
        f"{login}@127.0.0.1:{secured}/hive": "is not trusted",
        f"{login}@localhost:{secured}/hive?{ca}": "is not trusted",
        f"{login}@127.0.0.1:{secured}/hive?ca=/none.pem": "/none.pem",
        f"etl:wrong@127.0.0.1:{secured}/hive?{ca}": "password is wrong",
        f"etl@127.0.0.1:{secured}/hive?{ca}": "needs a password",
        f"etl@127.0.0.1:{secured}/hive": "Cannot reach Trino",
        f"{login}@127.0.0.1:{plain}/hive": "Cannot reach Trino",
        f"etl@127.0.0.1:{plain}/lake": "Catalog 'lake'",
        f"etl@127.0.0.1:{free_port()}/hive": "Nothing is listening",
    }
    for url, problem in problems.items():
        assert problem in str(problem_with(Warehouse(trino_url=f"trino://{url}"), "trino")), url


@pytest.mark.trino
def test_values_come_as_from_hive(trino):
    sql = """select 1, 1.10, 0.5e0, true, '好', null, x'ff', date '0000-01-01', array['好', null],
        map(array['k'], array[cast(row(1, array[2]) as row(a int, b array(int)))]), row(1, 2)"""
    nested = '["好",null]', '{"k":{"a":1,"b":[2]}}', '{"col1":1,"col2":2}'
    assert trino.execute(sql) == [(1, Decimal("1.10"), 0.5, True, "好", None, b"\xff", "0000-01-01", *nested)]
    with pytest.raises(SqlError, match="Division by zero"):
        trino.execute("select 1 / 0")


@pytest.mark.trino
def test_a_query_stops_when_its_watch_raises_or_its_reader_leaves(trino, database_name):
    calls = iter(range(4))

    def watch(lines):
        if next(calls, None) is None:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        trino.execute(ENDLESS.format(f"max(n0 + n1 + n2) {database_name}"), watch)
    rows = trino.stream(ENDLESS.format(f"n0 {database_name}"))
    assert next(rows)
    rows.close()
    ends = f"select error_code from system.runtime.queries where query like '%{database_name} from unnest%)'"
    assert until(lambda: trino.execute(ends) == [("USER_CANCELED",)] * 2, 10)
