from apps.catalog.models import Grant, Table
from apps.checks.models import Result
from apps.queries import lifecycle
from apps.queries.models import Query
from tests.queries.conftest import run


def filled_in(client, address):
    answer = client.get(address)
    return answer.context["form"]["sql"].value() or answer.context["problem"]


def test_without_javascript_a_full_scan_is_confirmed_and_then_shown(client, ada, orders):
    sql = "select id, '<b>' as tag from orders order by id"
    warned = client.post("/queries/", {"sql": sql})
    assert "every partition of shop.orders. Filter on dt" in warned.text
    assert (warned.context["form"]["sql"].value(), Query.objects.count()) == (sql, 0)
    waiting = client.post("/queries/", {"sql": sql, "confirmed": "shop.orders"}, follow=True)
    assert 'http-equiv="refresh"' in waiting.text
    lifecycle.run_next()
    done = client.get(Query.objects.get().get_absolute_url())
    assert ("3 rows" in done.text, "<td>&lt;b&gt;</td>" in done.text, "<b>" in done.text) == (
        True,
        True,
        False,
    )
    assert "no-store" in done["Cache-Control"]


def test_a_tables_link_fills_in_what_its_user_may_run(client, ada, shop, orders):
    sql = filled_in(client, "/queries/of-table/shop.orders/")
    assert sql == "select id, amount, dt\nfrom shop.orders\nwhere dt = '2024-03-02'\nlimit 100"
    shop.create("words", "`from` int, `order` int, `date` int, `rollup` int, `true` int", dated=False)
    assert len(run(client, filled_in(client, "/queries/of-table/shop.words/"))["columns"]) == 5
    Grant.objects.update(table=orders, column="id")
    assert len(run(client, filled_in(client, "/queries/of-table/shop.orders/"))["rows"]) == 3
    Grant.objects.all().delete()
    assert "no grant" in filled_in(client, "/queries/of-table/shop.orders/")


def test_a_failed_rules_link_fills_in_its_rows_of_that_date(client, ada, shop, orders):
    shop.create("paid")
    shop.load("paid", 2, [(2,)])
    shop.load("orders", 3, [(4, -9, "10000000004")])
    shop.rules(
        "orders",
        "name: range, kind: value_range, columns: [amount], must: '$1 >= 0', count: {max: 0}",
        "name: paid, kind: references, columns: [id], other: shop.paid, count: {max: 0}",
        "name: unique, kind: duplicates, columns: [dt], count: {max: 0}",
        "name: many, kind: row_count, count: {min: 5}",
        "name: sql, kind: sql, count: {max: 0}, "
        "query: \"select id from orders where dt = '${date}' and id > 2\"",
    )
    shop.check("orders", 2)
    links = {each.rule.name: f"/queries/of-result/{each.pk}/" for each in Result.objects.all()}
    found = {name: run(client, filled_in(client, link)) for name, link in links.items()}
    ids = {name: sorted(row[0] for row in each["rows"]) for name, each in found.items()}
    assert ids == {"range": [2], "paid": [3], "unique": [2, 3], "many": [2, 3], "sql": [3]}
    assert [each["warnings"] for each in found.values()] == [[]] * 5
    Grant.objects.update(table=orders, column="id")
    assert "no grant" in filled_in(client, links["range"])


def test_a_views_link_leaves_out_what_is_sensitive_behind_it(client, ada, shop, orders):
    shop.session.execute("create view people as select id, phone as x, amount from orders")
    Table.objects.create(name="shop.people", kind="view")
    assert run(client, filled_in(client, "/queries/of-table/shop.people/"))["columns"] == ["id", "amount"]


def test_the_editor_is_offered_names(client, ada, shop, orders):
    shop.create("big_orders")
    found = client.get("/queries/names/", {"q": "ord", "database": "shop"}).json()["tables"]
    assert [each["sql"] for each in found] == ["orders", "big_orders"]
    found = client.get("/queries/names/", {"table": "shop.orders"}).json()["columns"]["shop.orders"]
    assert {each["name"]: each["allowed"] for each in found} == {
        "id": True,
        "amount": True,
        "phone": False,
        "dt": True,
    }
