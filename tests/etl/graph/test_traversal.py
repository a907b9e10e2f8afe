import pytest

from apps.catalog.models import Table
from apps.etl.graph import traversal
from tests.etl.graph.shop import edge, store_edges, store_shop

pytestmark = pytest.mark.django_db


def reached(walk, name):
    return [table.name.removeprefix("shop.") for table in walk(Table.objects.get(name=f"shop.{name}"))]


def test_all_hops_come_nearest_first():
    store_shop()
    assert reached(traversal.downstream, "dwd_order") == ["ads_large", "dws_sales", "dwt_user", "ads_top"]
    assert reached(traversal.upstream, "dwt_user") == ["dws_sales", "dwd_order", "ods_order", "ods_user"]


def test_a_cycle_ends_and_leaves_out_the_table_itself():
    store_edges([edge("a.x", "b.x"), edge("b.x", "c.x"), edge("c.x", "a.x")])
    assert reached(traversal.downstream, "a") == ["b", "c"]
    assert reached(traversal.upstream, "a") == ["c", "b"]


def test_a_hop_takes_one_query_however_wide(django_assert_num_queries):
    store_edges([edge("ods_a.x", f"dwd_{n}.x") for n in range(40)])
    table = Table.objects.get(name="shop.ods_a")
    with django_assert_num_queries(3):
        assert {(other.layer.name, other.owner) for other in traversal.downstream(table)} == {("DWD", None)}
