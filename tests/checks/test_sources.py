"""Rules that compare with a real MariaDB and a real PostgreSQL."""

import os
import random
from decimal import Decimal
from urllib.parse import quote

import psycopg
import pymysql
import pytest
from django.core.management import call_command

from apps.catalog.models import Table
from apps.checks.measurements.table_checks import connect_and_check
from apps.checks.models import Result
from apps.warehouses.models import SourceDatabase
from apps.warehouses.session import ExecutionError, SqlError, WarehouseError
from apps.warehouses.sources import queries
from lineage import periods
from quality.guard.filters import source_filter
from tests.checks.shop import day

pytestmark = pytest.mark.services
PASSWORD = "s3cret/密码"
NONE = "count: {min: 0, max: 0}"


class Server:
    """A database with a table of orders. Tierline's user may write to it, so only its session stops that."""

    def __init__(self, system, connection, name, place):
        self.system, self.connection = system, connection
        self.table = f"{system}:{name}.orders"
        self.orders, amount = ("Orders", "Amount") if system == "mysql" else ('"Orders"', '"Amount"')
        columns = f"id int, {amount} decimal(30,10), rate float8, created_at date, note text"
        self.run(f"create table {self.orders} ({columns})")
        if system == "postgresql":
            self.run(f"grant all on {self.orders} to {name}")
        call_command("add_source", name, f"{system}://{name}:{quote(PASSWORD, safe='')}@{place}/{name}")
        Table.objects.create(name=self.table, kind="source")

    def run(self, sql, values=None):
        with self.connection.cursor() as cursor:
            cursor.execute(sql, values)

    def add(self, number, rows):
        for row in rows:
            self.run(
                f"insert into {self.orders} values (%s, %s, %s, %s, '13800001111 x')", [*row, day(number)]
            )


@pytest.fixture(params=["mysql", "postgresql"])
def server(request, db, database_name):
    name = database_name
    if request.param == "mysql":
        port = request.getfixturevalue("mariadb_port")
        with pymysql.connect(host="127.0.0.1", port=port, user="root", autocommit=True) as connection:
            connection.query(f"create database {name}")
            connection.query(f"grant all on {name}.* to {name}@'127.0.0.1' identified by '{PASSWORD}'")
            connection.select_db(name)
            yield Server("mysql", connection, name, f"127.0.0.1:{port}")
        return
    request.getfixturevalue("postgres_url")
    with psycopg.connect(dbname=name, autocommit=True) as connection:
        connection.execute(f"create user {name} password '{PASSWORD}'")
        yield Server("postgresql", connection, name, f"127.0.0.1:{os.environ['PGPORT']}")


def orders(count, seed=1):
    chance = random.Random(seed)
    return [(n, Decimal(chance.randint(-(10**24), 10**25)).scaleb(-10), n / 10) for n in range(count)]


def test_counts_and_sums_equal_plain_python(shop, server):
    there = orders(30)
    here = there[:27]
    server.add(1, [*there, (99, None, None)])
    server.add(2, orders(5, seed=2))
    shop.create("ods", "id int, amount decimal(30,10), rate double")
    shop.load("ods", 1, [(n, str(amount), rate) for n, amount, rate in here])
    other = f"""other: "{server.table}", other_where: "created_at = '${{date}}' and note like '1%'", {NONE}"""
    shop.rules(
        "ods",
        f"name: rows, kind: cross_table, {other}",
        f"name: amount, kind: cross_sum, columns: [amount], {other}",
        f"name: rate, kind: cross_sum, columns: [rate], {other}",
    )
    assert shop.check("ods", 1) == {
        "rows": ("failed", -4),
        "amount": ("failed", -sum(row[1] for row in there[27:])),
        "rate": ("failed", Decimal("-8.4")),
    }
    assert set(shop.check("ods", 3).values()) == {("passed", 0)}


def test_a_whole_table_is_not_counted_for_a_date_that_it_has_moved_on_from(shop, server):
    shop.create("ods")
    shop.rules("ods", f'name: rows, kind: cross_table, other: "{server.table}", {NONE}')
    shop.load("ods", 1, 2)
    for number, rows in [(2, 3), (3, 6)]:
        server.add(number, orders(3))
        shop.load("ods", number, rows)
        assert shop.check("ods", number) == {"rows": ("passed", 0)}
    assert shop.check("ods", 2) == {"rows": ("passed", 0)}
    assert shop.check("ods", 1) == {"rows": ("not_evaluated", None)}


def test_an_export_is_compared_on_request(shop, server):
    Table.objects.filter(name=server.table).update(kind="export")
    shop.create("ads")
    where = "created_at = '${date}'"
    shop.rules(
        "ads", f'name: rows, kind: cross_table, other: "{server.table}", other_where: "{where}", {NONE}'
    )
    shop.load("ads", 1, 3)
    server.add(1, orders(2))
    (result,) = connect_and_check(shop.table("ads"), day(1))
    assert (result.outcome, result.count) == ("failed", 1)


def test_what_the_guard_writes_picks_the_same_rows(server):
    for number in (1, 2, 3):
        server.add(number, orders(2**number))
    own = {
        "mysql": [
            "date_format(created_at, '%Y%m%d') = '${date:%Y%m%d}'",
            "created_at >= '${date}' and created_at < date_add('${date}', interval 1 day)",
            "cast(date_format(created_at, '%Y%m%d') as unsigned) = ${date:%Y%m%d}",
            "created_at = timestamp '${date} 00:00:00'",
            "unix_timestamp(created_at) = unix_timestamp('${date}')",
        ],
        "postgresql": [
            "to_char(created_at, 'YYYYMMDD') = '${date:%Y%m%d}'",
            "created_at >= '${date}' and created_at < '${date}'::date + interval '1 day'",
            "date_trunc('day', created_at) = date '${date}'",
        ],
    }
    for where in [
        "date(created_at) = '${date}'",
        "cast(created_at as date) = '${date}'",
        *own[server.system],
    ]:
        checked = source_filter(periods.render(where, day(2)), server.system)
        assert queries.measure(server.table, day(2), checked.sql).number == 4, checked.sql


@pytest.mark.parametrize("write", ["delete from {}", "drop table {}", "commit; delete from {}"])
def test_a_write_is_refused(server, write):
    server.add(1, orders(2))
    refusal = r"(?i)read.only|syntax|multiple commands"
    with pytest.raises(SqlError, match=refusal), queries.connect(SourceDatabase.objects.get(), 5) as session:
        session.execute(write.format(server.orders))
    assert queries.measure(server.table, day(1)).number == 2


def test_the_server_stops_a_slow_query(server):
    server.add(1, orders(2))
    SourceDatabase.objects.update(timeout_seconds=1)
    slow = "sleep(60 + id) = 0" if server.system == "mysql" else "pg_sleep(60 + id) is not null"
    with pytest.raises(SqlError, match="stopped the query after 1 seconds") as caught:
        queries.measure(server.table, day(1), slow)
    assert not isinstance(caught.value, ExecutionError)


def test_a_wrong_password_is_the_rules_error_and_is_not_shown(shop, server):
    source = SourceDatabase.objects.get()
    assert queries.problem_with(source) is None
    SourceDatabase.objects.update(url=source.url.replace("s3cret", "s3cret2"))
    shop.create("ods")
    shop.rules("ods", f'name: rows, kind: cross_table, other: "{server.table}", {NONE}')
    assert shop.check("ods", 1) == {"rows": ("error", None)}
    result = Result.objects.get()
    assert "password" in str(result.message)
    assert "s3cret" not in f"{result.message} {result.evidence}"
    assert not result.unreachable


def test_only_an_error_from_reading_rows_counts_as_evidence(server):
    server.add(1, orders(1))
    for table, where, reason in [(server.table, "nope = 1", "nope"), (f"{server.table}2", "", "no table")]:
        with pytest.raises(SqlError, match=reason) as caught:
            queries.measure(table, day(1), where)
        assert not isinstance(caught.value, ExecutionError)
    with pytest.raises(ExecutionError):
        queries.measure(server.table, day(1), "exp(id + 1000 + rate) > 0")


@pytest.mark.parametrize("server", ["postgresql"], indirect=True)
def test_a_schemas_table_is_never_taken_from_another_schema(server):
    server.run("create schema sales; create table sales.orders as select 1 as id")
    SourceDatabase.objects.update(name="sales")
    with pytest.raises(SqlError, match="grant SELECT"):
        queries.measure("postgresql:sales.orders", day(1))
    server.run("grant usage on schema sales to public; grant select on sales.orders to public")
    assert queries.measure("postgresql:sales.orders", day(1)).number == 1


def test_tls_that_cannot_be_verified_is_refused(server):
    SourceDatabase.objects.update(url=f"{SourceDatabase.objects.get().url}?tls=true")
    with pytest.raises(WarehouseError, match=r"(?i)ssl|certificate"):
        queries.measure(server.table, day(1))
