import pytest

from apps.catalog.descriptions import inherit
from apps.catalog.models import Column


def column(name):
    table, _, name = name.partition(".")
    return Column.objects.filter(table__name=f"shop.{table}", name=name)


def giver(name):
    [(_, found)] = inherit(column(name))
    return found and str(found).removeprefix("shop.")


@pytest.mark.parametrize(
    ("query", "copy"),
    [
        ("select (buyer) as x from ods_order", True),
        ("select * from (select b from (select buyer b from ods_order) t) u", True),
        ("select buyer from ods_order union all select buyer from ods_order", True),
        ("select b from (select upper(buyer) b from ods_order) t", False),
        ("select max(buyer) buyer from ods_order", False),
        ("select s.a from ods_order", False),
        ("select buyer from ods_order union all select trim(buyer) from ods_order", False),
        ("select buyer from ods_order union all select 'none'", False),
        ("select buyer from ods_order union all select id from ods_order", False),
        ("select b from ods_order lateral view explode(split(buyer, ',')) t as b", False),
        ("select buyer from ods_order; insert into table notes select id from ods_order", False),
    ],
)
def test_only_a_plain_copy_of_one_source_counts(load, query, copy):
    load(f"insert overwrite table notes {query};")
    assert column("notes.id").get().copy_of == (column("ods_order.buyer").get() if copy else None)


def test_the_nearest_description_passes_over_many_hops(shop, admin_client):
    assert giver("ads_sales.who") == giver("dwt_total.who") == "ods_order.buyer"
    column("dwd_order.buyer").update(description="下单的人")
    assert giver("ads_sales.who") == "dwd_order.buyer"
    assert giver("dwd_order.buyer") is None
    page = admin_client.get("/tables/shop.ads_sales/").text
    assert "下单的人" in page
    assert "shop.dwd_order.buyer" in page


def test_a_sum_inherits_nothing(shop):
    column("ods_order.fee").update(description="In yuan")
    assert (giver("dwd_order.fee"), giver("ads_sales.fee")) == ("ods_order.fee", None)


def test_a_circle_of_copies_ends(load):
    load("insert into notes select id from dim_store; insert into dim_store select id from notes;")
    assert giver("notes.id") is None


def test_an_import_forgets_a_copy_that_is_no_longer_one(shop, load):
    load("insert overwrite table ads_sales select upper(who), fee from dws_buyer;")
    assert giver("ads_sales.who") is None
