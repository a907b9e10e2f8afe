import datetime as dt

import pytest
from django.test import Client
from django.utils import timezone

from apps.accounts import tokens
from apps.accounts.models import AuditEntry, User
from apps.catalog.models import Grant, Table
from apps.queries import lifecycle, results
from apps.queries.models import Query
from apps.sensitivity.decisions import decide
from apps.warehouses.embedded import EmbeddedSession
from apps.warehouses.models import Warehouse
from apps.warehouses.session import ExecutionError
from tests.accounts.people import person
from tests.checks.shop import Shop
from tests.queries.conftest import fetch, post, run

DAY = "from orders where dt = '2024-03-02'"


def audited():
    return [(each.verb, str(each.what)) for each in AuditEntry.objects.exclude(verb="login").order_by("pk")]


def test_a_viewers_token_runs_a_query_and_the_audit_log_has_only_its_tables(ada, orders):
    client = Client(headers={"Authorization": f"Bearer {tokens.issue(ada, 'ci', [])}"})
    started = post(client, f"select id, amount {DAY} and id <> 987 order by id;")
    assert (started.json()["state"], started.json()["rows"]) == ("waiting", None)
    assert lifecycle.run_next()
    found = fetch(client, started).json()
    assert (found["state"], found["columns"]) == ("succeeded", ["id", "amount"])
    assert (found["rows"], found["warnings"], found["cut_by"]) == ([[2, "-1.5"], [3, "7"]], [], "")
    assert audited() == [("sampled", "Queried shop.orders")]
    [listed] = client.get("/api/v1/queries/").json()["results"]
    assert (listed["row_count"], "rows" in listed) == (2, False)


def test_a_refusal_comes_at_once_and_names_its_cause(client, ada, orders):
    for sql, status, cause in [
        ("select phone from orders", 403, "shop.orders.phone is sensitive"),
        ("select id from orders where phone like '1%'", 403, "shop.orders.phone is sensitive"),
        ("drop table orders", 400, "one SELECT"),
        ("select nothing from orders", 400, "nothing"),
        ("select reflect('a', 'b')", 400, "reflect"),
        ("select * from tierline_checkpoints.orders", 400, "no table"),
        ("select '\0'", 400, "NUL"),
        ("select id from orders limit 1 + 1", 400, "LIMIT"),
        ("select id from orders limit -1", 400, "LIMIT"),
        ("select id from ordrs", 400, "no table shop.ordrs"),
        ("select id from orders where dt = 2024-3-1", 400, "2024-3-1 in quotes"),
        ("select id as 编号，amount from orders", 400, "， is Chinese punctuation"),
        ("select id from orders where dt = ‘2024-03-01’", 400, "‘ is Chinese punctuation"),
        ("", 400, "blank"),
    ]:
        answer = post(client, sql)
        assert (answer.status_code, cause in answer.json()["detail"]) == (status, True), answer.json()
    assert not Query.objects.exists()
    assert [verb for verb, _what in audited()] == ["refused"] * 3


def test_nobody_else_opens_a_query_not_even_an_admin(client, ada, orders):
    pk = run(client, f"select id {DAY}")["id"]
    client.force_login(person("admin"))
    for address in (f"/api/v1/queries/{pk}/", f"/queries/{pk}/", f"/queries/{pk}/csv/"):
        assert client.get(address).status_code == 404
    for address in (f"/api/v1/queries/{pk}/cancel/", f"/queries/{pk}/cancel/"):
        assert client.post(address).status_code == 404
    assert client.get("/api/v1/queries/").json()["count"] == 0
    assert DAY[:11] not in client.get("/queries/history/").text


@pytest.mark.parametrize("change", ["revoked", "sensitive"])
def test_rows_are_withheld_once_their_user_may_not_see_them(client, ada, orders, change):
    pk = run(client, f"select id * 11111 {DAY} and amount > 0")["id"]
    assert "33333" in client.get(f"/queries/{pk}/").text
    waiting = post(client, f"select amount {DAY}")
    if change == "revoked":
        Grant.objects.all().delete()
    else:
        decide(orders.columns.filter(name="amount"), "sensitive", ada, timezone.now())
    assert client.get(f"/api/v1/queries/{pk}/").status_code == 403
    for address in (f"/queries/{pk}/", f"/queries/{pk}/csv/"):
        text = client.get(address, follow=True).text
        assert ("33333" in text, "withheld" in text) == (False, True)
    lifecycle.run_next()
    assert fetch(client, waiting).json()["state"] == "failed"
    assert audited()[-1][0] == "refused"


def test_a_view_is_checked_as_it_is_when_asked_and_again_when_run(client, ada, shop, orders):
    def define(column):
        shop.session.execute("drop view if exists latest")
        shop.session.execute(f"create view latest as select {column} as x {DAY}")

    define("id")
    Table.objects.create(name="shop.latest", kind="view").columns.create(name="x", position=0)
    assert run(client, "select x from latest order by x")["rows"] == [[2], [3]]
    started = post(client, "select x from latest")
    define("phone")
    assert post(client, "select x from latest").status_code == 403
    lifecycle.run_next()
    found = fetch(client, started).json()
    assert (found["state"], found["rows"], "phone is sensitive" in found["error"]) == ("failed", None, True)


def test_the_row_limit_keeps_the_order(client, ada, shop, settings):
    shop.create("numbers", dated=False)
    shop.load("numbers", None, 6)
    settings.QUERY_ROWS = 3
    for sql, rows, cut_by in [
        ("select id from numbers order by id desc", [5, 4, 3], "rows"),
        ("select id from numbers order by id desc limit 3", [5, 4, 3], ""),
        ("with n as (select id from numbers) select id from n order by id limit 1, 50", [1, 2, 3], "rows"),
        ("select 9 as id union all select id from numbers order by id desc", [9, 5, 4], "rows"),
    ]:
        found = run(client, sql)
        assert (found["rows"], found["cut_by"]) == ([[each] for each in rows], cut_by), found


def test_the_byte_limit_keeps_whole_rows(client, ada, orders, monkeypatch):
    monkeypatch.setattr(results, "MAX_BYTES", 500)
    found = run(client, f"select repeat('字', 100) {DAY}")
    assert (found["rows"], found["cut_by"]) == ([["字" * 100]], "bytes")


def test_odd_values_come_out_whole(client, ada, either):
    values = {
        "cast(null as int)": None,
        "cast('NaN' as double)": "NaN",
        "cast('-Infinity' as double)": "-Infinity",
        "cast('-12345678901234567890.000000001' as decimal(38,9))": "-12345678901234567890.000000001",
        "cast('0.00000001' as decimal(10,8))": "0.00000001",
        "9007199254740993": 9007199254740993,
        "array(1, 2)": "[1,2]",
        "1 = 1": True,
        "'a\\000b'": "a\0b",
        "'=中文，'": "=中文，",
    }
    found = run(client, "select " + ", ".join(f"{each} as same" for each in values))
    assert (found["rows"], found["columns"]) == ([list(values.values())], ["same"] * len(values)), found[
        "error"
    ]
    line = client.get(f"/queries/{found['id']}/csv/").content.decode("utf-8-sig").splitlines()[1]
    assert line == (
        '"",NaN,-Infinity,-12345678901234567890.000000001,0.00000001,9007199254740993,'
        '"[1,2]","true","a\0b","\'=中文，"'
    )
    assert audited()[-1] == ("sampled", "Downloaded a query's result from –. Rows: 1")
    if not Warehouse.objects.get().embedded:  # which has no binary type
        assert run(client, "select unhex('00ff')")["rows"] == [["0x00ff"]]


def test_every_column_has_a_heading(client, ada, shop):
    found = run(client, "select posexplode(array('a'))")
    assert (found["columns"], found["rows"]) == (["pos", "val"], [[0, "a"]])
    assert run(client, "select val from (select posexplode(array('a', 'b'))) t where pos = 1")["rows"] == [
        ["b"]
    ]
    found = run(client, "select explode(map('a', 1))")
    assert (found["columns"], found["rows"]) == (["_c0", "_c1"], [["a", 1]])


def test_a_slip_is_explained_though_the_table_has_a_sensitive_column(client, ada, orders):
    assert "amount" in run(client, f"select amount, count(*) {DAY}")["error"]
    assert "substr" in run(client, f"select substr(id) {DAY}")["error"]
    assert "hidden" in run(client, f"select id * 9223372036854775807 {DAY}")["error"]


def test_an_error_that_may_quote_a_row_is_for_those_who_see_all_of_it(client, ada, orders, monkeypatch):
    def fail(self, sql, watch):
        raise ExecutionError('Hive Runtime Error while processing row {"id":2,"phone":"10000000002"}')

    monkeypatch.setattr(EmbeddedSession, "stream", fail)
    found = run(client, f"select id {DAY}")
    assert "they may quote shop.orders.phone" in found["error"]
    addresses = [f"/api/v1/queries/{found['id']}/", f"/queries/{found['id']}/"]
    for grant, shown in [
        ({}, False),
        ({"sensitive": True}, True),
        ({"table": orders, "column": "id"}, False),
    ]:
        Grant.objects.update(**grant)
        assert ["10000000002" in client.get(each).text for each in addresses] == [shown, shown]


def test_rows_are_kept_for_an_hour_and_sql_for_a_month(client, ada, orders):
    pk = run(client, f"select id {DAY}")["id"]
    Query.objects.update(finished_at=timezone.now() - dt.timedelta(minutes=61))
    assert client.get(f"/api/v1/queries/{pk}/").json()["rows"] is None
    assert "Run the query again" in client.get(f"/queries/{pk}/").text
    lifecycle.recover(timezone.now())
    assert Query.objects.get().result == ""
    lifecycle.recover(timezone.now() + dt.timedelta(31))
    assert not Query.objects.exists()


def test_queries_take_turns_by_user_and_by_warehouse(client, ada, shop, settings, monkeypatch):
    settings.QUERIES_AT_ONCE = 3
    monkeypatch.setattr(lifecycle, "UNFINISHED_PER_USER", 3)
    for user in (ada, person("viewer", username="bo")):
        client.force_login(user)
        assert [post(client, "select 1").status_code for _ in range(4)] == [201, 201, 201, 429]
    claims = [lifecycle._claim(timezone.now()) for _ in range(4)]
    assert [claim and claim.row.user.username for claim in claims] == ["ada", "ada", "bo", None]
    lifecycle.recover(timezone.now() + dt.timedelta(minutes=1))  # their worker is gone
    assert sorted(Query.objects.values_list("state", flat=True)) == ["failed"] * 3 + ["waiting"] * 3


def test_a_query_does_not_run_once_cancelled_or_its_user_is_turned_off(client, ada, shop):
    pk = post(client, "select 1").json()["id"]
    assert client.post(f"/api/v1/queries/{pk}/cancel/").json()["error"] == "It was cancelled."
    assert not lifecycle.run_next()
    post(client, "select 1")
    User.objects.update(is_active=False)
    lifecycle.run_next()
    assert [(each.state, each.started_at) for each in Query.objects.all()] == [("failed", None)] * 2


def test_with_several_databases_the_tables_say_which_or_the_caller_must(client, ada, shop, orders):
    other = Shop(shop.session, "other")
    other.create("refunds")
    assert [post(client, f"select id from {each}").json()["database"] for each in ("orders", "refunds")] == [
        "shop",
        "other",
    ]
    other.create("orders")
    assert post(client, "select id from orders").json()["detail"] == "Name the database of orders."
    assert post(client, "select id from orders", database="Other").json()["tables"] == ["other.orders"]


def test_with_several_warehouses_the_tables_say_which(client, ada, orders):
    Table.objects.update(warehouse=Warehouse.objects.get())
    Warehouse.objects.create(name="another", url="embedded://")
    assert run(client, f"select count(*) {DAY}")["rows"] == [[2]]
    assert post(client, "select 1").json()["detail"] == "Say which warehouse: another, main"
    assert post(client, "select id from shop.orders", warehouse="another").status_code == 400
    assert post(client, "select 1", warehouse="main", dialect="trino").status_code == 400
