from apps.catalog.models import Table
from tests.queries.conftest import post

JOIN = "select a.id from orders a {} refunds b on a.id = b.id"
CASES = {
    "select dt, count(*) from orders group by dt": "orders",
    "select id from orders where dt = '1' or id = 1": "orders",
    "select id from orders where dt <> '1' and dt is not null": "orders",
    "select id from orders where dt not in ('1')": "orders",
    "select id from orders where dt = id": "orders",
    "select id from orders where dt in (select max(dt) from refunds where dt > '1')": "orders",
    "select id from orders where id > 1 and (dt = '1' or dt between '3' and '4')": "",
    "select id from orders where substr(DT, 1, 7) = '2024-03'": "",
    "select id from (select id, dt from orders) o where o.dt = '1'": "",
    "with o as (select id, dt from orders) select id from o where dt = '1'": "",
    "with o as (select id, dt from orders) select id from o where dt = '1' union select id from o": "orders",
    "select id from orders where dt = '1' union all select id from refunds": "refunds",
    JOIN.format("join") + " where a.dt = '1'": "refunds",
    JOIN.format("join") + " and a.dt = b.dt where a.dt = '1'": "",
    JOIN.format("join") + " and a.dt = b.dt": "orders refunds",
    JOIN.format("left join") + " and a.dt = '1' and b.dt = '1'": "orders",
    "select id from every_day": "orders",
    "select id, dt from every_day": "orders",
    "select id from every_day where dt = '1'": "",
    "select id from one_day": "",
}


def test_which_tables_are_read_in_every_partition(client, ada, shop, monkeypatch):
    monkeypatch.setattr("apps.queries.lifecycle.UNFINISHED_PER_USER", len(CASES))
    shop.create("orders")
    shop.create("refunds")
    shop.session.execute("create view every_day as select id, dt from orders")
    shop.session.execute("create view one_day as select id from orders where dt = '1'")
    for name in ("every_day", "one_day"):
        Table.objects.create(name=f"shop.{name}", kind="view")
    for sql in CASES:
        assert post(client, sql).status_code == 201, sql
    found = {each.sql: " ".join(each.full_scans).replace("shop.", "") for each in ada.queries.all()}
    assert found == CASES
