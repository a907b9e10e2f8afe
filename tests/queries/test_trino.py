"""Queries on a warehouse that has a real Trino. The embedded warehouse stands in for its Hive."""

import pytest

from apps.checks.models import Result
from apps.warehouses.connections import connect, connect_for_queries
from apps.warehouses.models import Warehouse
from tests.checks.shop import Shop
from tests.queries.conftest import post, run
from tests.warehouses.test_trino import ENDLESS

pytestmark = pytest.mark.trino


@pytest.fixture
def both(ada, trino_url, database_name):
    warehouse = Warehouse.objects.create(name="main", url="embedded://", trino_url=trino_url)
    with connect(warehouse) as session, connect_for_queries(warehouse, "trino") as trino:
        shop = Shop(session, database_name)
        shop.create("orders", "id int, `order` decimal(10,2), phone string")
        shop.load("orders", 1, [(1, 5, "10000000001")])
        shop.load("orders", 2, [(2, -1.5, "10000000002")])
        trino.execute(f"create schema {database_name}")
        trino.execute(
            f"""create table {database_name}.orders with (partitioned_by = array['dt']) as select * from
            (values (1, 5.00, '10000000001', '2024-03-01'), (2, -1.50, '10000000002', '2024-03-02'))
            t(id, "order", phone, dt)"""
        )
        yield shop
        trino.execute(f"drop schema {database_name} cascade")


def test_a_query_runs_on_trino_unless_hive_is_chosen(client, both, settings):
    settings.QUERY_ROWS = 2
    sql = """select id, "order", n * 2 from orders cross join unnest(array[1, 2]) t(n)
        where dt >= '2024-03-01' order by id desc, n"""
    found = run(client, sql)
    assert (found["columns"], found["rows"]) == (["id", "order", "_col2"], [[2, "-1.50", 2], [2, "-1.50", 4]])
    assert not found["warnings"]
    assert run(client, "select `id` from orders where dt = '2024-03-01'", dialect="hive")["rows"] == [[1]]
    assert post(client, "select transform(array[1], x -> phone) from orders").status_code == 403
    assert post(client, 'select "$path" from orders').status_code == 400


@pytest.mark.parametrize(
    ("test", "warns"), [("id = 1", True), ("date(dt) = date '2024-03-01'", False), ("dt = n", True)]
)
def test_a_scan_of_every_partition_is_warned_of(client, both, test, warns):
    sql = f"select id from orders, unnest(array['a']) t(n), (values 1) k(m) where {test}"
    assert bool(post(client, sql).json()["warnings"]) is warns


def test_a_slip_is_explained_and_an_error_about_a_row_is_hidden(client, both):
    assert "must be an aggregate" in run(client, "select id, count(*) from orders")["error"]
    assert "Cannot apply operator" in run(client, "select id from orders where dt = 20240301")["error"]
    assert "hidden" in run(client, "select 1 / (id - 1) from orders")["error"]


def test_the_time_limit_stops_it(client, both, settings):
    settings.QUERY_SECONDS = 2
    found = run(client, ENDLESS.format("max(n0 + n1 + n2)"))
    assert found["state"] == "failed"
    assert "stopped at the limit" in str(found)


def test_the_queries_that_are_filled_in_run(client, both):
    # Trino would not compare a number with a string.
    both.rules("orders", """name: a, kind: value_range, columns: [id], must: "$1 < '2'", count: {max: 0}""")
    both.check("orders", 2)
    result = Result.objects.get(outcome="failed")
    for page, dialect in [(f"of-table/{both.database}.orders", "trino"), (f"of-result/{result.pk}", "hive")]:
        filled = client.get(f"/queries/{page}/").context["form"].initial
        assert filled["engine"] == f"main/{dialect}"
        [(number, amount, date)] = run(client, filled["sql"], dialect=dialect)["rows"]
        assert (number, float(amount), date) == (2, -1.5, "2024-03-02")
