import pytest

from apps.catalog.curation import curate
from apps.catalog.models import Table
from tests.etl import browsing
from tests.etl.graph.shop import edge, store_edges, store_shop

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _logged_in(client, django_user_model):
    client.force_login(django_user_model.objects.create(username="steward", may_change_sql=True))


@pytest.fixture
def ask(client):
    def ask(resource="", status=200, **query):
        response = client.get(f"/api/v1/lineage/{resource}", query)
        assert response.status_code == status
        return response.json()

    return ask


def short(table, column=""):
    return f"{table.removeprefix('shop.')}.{column}".rstrip(".")


def cards_of(diagram):
    return {short(card["table"]["name"]): card for card in diagram["cards"]}


def columns_of(diagram):
    return {name: [column["name"] for column in card["columns"]] for name, card in cards_of(diagram).items()}


def lines_of(holder):
    return [
        (
            short(e["source_table"], e["source_column"]),
            short(e["target_table"], e["target_column"]),
            e["kind"],
        )
        for e in holder["lines"]
    ]


def test_a_table_starts_two_hops_out_with_only_itself_open(ask):
    store_shop()
    diagram = ask(table="Shop.DWD_Order")
    assert columns_of(diagram) == {
        "dwd_order": ["id", "fee", "user_id"],
        **{name: [] for name in ["ods_order", "ods_user", "dws_sales", "dwt_user", "ads_large"]},
    }
    assert lines_of(diagram) == [
        ("dwd_order", "ads_large", "direct"),
        ("dwd_order", "dws_sales", "direct"),
        ("dws_sales", "dwt_user", "direct"),
        ("dwt_user", "dwt_user", "direct"),
        ("ods_order", "dwd_order", "direct"),
        ("ods_user", "dwd_order", "indirect"),
    ]
    edge_card = cards_of(diagram)["dwt_user"]
    assert (edge_card["hidden_upstream"], edge_card["hidden_downstream"]) == (0, 1)


def test_expanding_a_card_shows_what_it_hid(ask):
    store_shop()
    shown = cards_of(ask(table="shop.dwd_order", down="shop.dwt_user"))
    assert "ads_top" in shown
    assert shown["dwt_user"]["hidden_downstream"] == 0
    assert "ods_user" in cards_of(ask(table="shop.dwt_user", up="shop.dwd_order"))


def test_open_cards_are_joined_column_to_column(ask):
    store_shop()
    lines = lines_of(ask(table="shop.dwd_order", open="shop.dws_sales"))
    assert [line[:2] for line in lines if "." in line[0]] == [
        ("dwd_order.fee", "dws_sales.amount"),
        ("dwd_order.user_id", "dws_sales.user_id"),
    ]


def test_many_readers_come_a_few_at_a_time(ask, django_assert_max_num_queries):
    store_edges([edge("ods_hub.id", f"dwd_{n}.id") for n in range(120)])
    with django_assert_max_num_queries(13):
        shown = cards_of(ask(table="shop.ods_hub"))
    assert (len(shown), shown["ods_hub"]["hidden_downstream"]) == (16, 105)
    shown = cards_of(ask(table="shop.ods_hub", down=["shop.ods_hub"] * 2))
    assert (len(shown), shown["ods_hub"]["hidden_downstream"]) == (46, 75)
    assert len(ask("reach/", table="shop.ods_hub")["downstream"]) == 120

    with django_assert_max_num_queries(12):
        path = ask(table="shop.ods_hub", column="id")
    assert (len(path["cards"]), len(path["steps"]), path["left_out"]) == (60, 59, 61)
    assert ask(table="shop.ods_hub", column="id", limit=500)["left_out"] == 0


def test_a_wide_side_of_a_path_leaves_room_for_the_other(ask):
    store_edges([*(edge(f"ods_{n}.id", "dwd_all.id") for n in range(9)), edge("dwd_all.id", "ads_one.id")])
    assert "ads_one" in cards_of(ask(table="shop.dwd_all", column="id", limit=3))


def test_a_path_runs_both_ways_through_only_its_own_columns(ask):
    store_shop()
    path = ask(table="shop.dwd_order", column="fee")
    assert columns_of(path) == {
        "ods_order": ["price", "discount"],
        "dwd_order": ["id", "fee", "user_id"],
        "dws_sales": ["amount"],
        "dwt_user": ["total"],
        "ads_top": ["total"],
        "ads_large": [],
    }
    assert [(s["direction"], s["hop"], s["kind"], s["file"], s["line"]) for s in path["steps"]] == [
        ("upstream", 1, "direct", "dwd_order.sh", 5),
        ("downstream", 1, "direct", "dws_sales.sh", 3),
        ("downstream", 1, "indirect", "ads_large.sh", 8),
        ("downstream", 2, "direct", "dwt_user.sh", 7),
        ("downstream", 3, "direct", "ads_top.sh", 2),
    ]
    first = path["steps"][0]
    assert (first["expression"], first["job"]["name"]) == ("price - discount", "dwd_order")
    assert [line[0] for line in lines_of(first)] == ["ods_order.discount", "ods_order.price"]
    assert ("dwt_user.total", "dwt_user.total", "direct") in lines_of(path)


def test_conditions_add_what_decides_the_rows_upstream(ask):
    store_shop()
    plain, full = (ask(table="shop.dws_sales", column="amount", conditions=on) for on in (0, 1))
    assert set(lines_of(full)) - set(lines_of(plain)) == {("ods_user.is_test", "dwd_order", "indirect")}


def test_each_edge_of_a_cycle_is_told_once_on_its_nearer_side(ask):
    store_edges([edge("dim_user.name", "dim_user_tmp.name"), edge("dim_user_tmp.name", "dim_user.name")])
    steps = ask(table="shop.dim_user", column="name")["steps"]
    assert [(step["direction"], step["job"]["name"]) for step in steps] == [
        ("upstream", "dim_user"),
        ("downstream", "dim_user_tmp"),
    ]


def test_reach_lists_every_hop(ask):
    store_shop()
    reach = ask("reach/", table="shop.dws_sales")
    assert {side: [(short(r["table"]["name"]), r["hop"]) for r in rows] for side, rows in reach.items()} == {
        "upstream": [("dwd_order", 1), ("ods_order", 2), ("ods_user", 2)],
        "downstream": [("dwt_user", 1), ("ads_top", 2)],
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SALES", ["dws_sales"]),
        ("订单", ["dwd_order"]),
        ("金额", ["dwd_order.fee"]),
        ("dwd_order.id", ["dwd_order.id", "dwd_order.user_id"]),
        ("shop.dws_sales.", ["dws_sales.amount", "dws_sales.user_id"]),
        ("%", []),
        ("``", []),
    ],
)
def test_search_finds_names_and_comments(ask, text, expected):
    store_shop()
    matches = ask("search/", q=text)
    assert [
        short(m["table"]["name"], m["column"]["name"] if m["column"] else "") for m in matches
    ] == expected


def test_search_finds_what_the_catalog_finds_and_counts_the_rest(ask, client):
    store_shop()
    curate(Table.objects.filter(name="shop.ads_top"), description="Best buyers", tags=["gold"])
    for text in ["buyers", "gold", "order fee", "`USER_ID`", "ads best", "id"]:
        listed = {table.name for table in client.get("/tables/", {"q": text}).context["page"]}
        assert {match["table"]["name"] for match in ask("search/", q=text)} == listed != set()
    answer = client.get("/api/v1/lineage/search/", {"q": "id", "limit": 2})
    assert [match["column"]["name"] for match in answer.json()] == ["id", "id"]
    assert answer.headers["X-Total-Count"] == "6"
    assert ask("search/", q="ods_order.") == ask("search/", q="shop.ods_order.") != []


def test_a_step_shows_the_column_that_a_star_stands_for(ask):
    edges = [edge("ods_a.fee", "dwd_a.paid", "*"), edge("dwd_a.paid", "dws_a.paid", "`a`.*")]
    store_edges([*edges, edge("dws_a.paid", "ads_a.paid", "paid * 2")])
    steps = ask(table="shop.ods_a", column="fee")["steps"]
    assert [(s["expression"], s["star"]) for s in steps] == [
        ("fee", "*"),
        ("paid", "`a`.*"),
        ("paid * 2", ""),
    ]


def test_the_step_that_computes_a_column_comes_before_the_one_that_keeps_its_rows(ask):
    store_edges([edge("ads_a.fee", "ads_a.fee", "*", 1), edge("dws_a.fee", "ads_a.fee", "sum(fee)", 2)])
    steps = ask(table="shop.ads_a", column="fee")["steps"]
    assert [step["expression"] for step in steps] == ["sum(fee)", "fee"]


def test_bad_input_names_its_cause(ask):
    store_shop()
    assert "shop.gone" in ask(status=404, table="shop.gone")["detail"]
    assert "no column named gone" in ask(status=404, table="shop.dwd_order", column="gone")["detail"]
    assert "limit" in ask(status=400, table="shop.dwd_order", column="fee", limit=501)["fields"]
    assert "table" in ask("reach/", status=400)["fields"]


def test_with_no_table_the_page_shows_all_and_groups_many(ask, client, monkeypatch):
    assert "There is no lineage yet" in client.get("/lineage/").text
    store_shop()
    assert not client.get("/lineage/").context["grouped"]
    assert len(ask()["cards"]) == 7

    monkeypatch.setattr("apps.etl.views.lineage.UNGROUPED", 6)
    assert client.get("/lineage/").context["grouped"]
    monkeypatch.setattr("apps.etl.graph.diagram.WHOLE", 6)
    assert "Choose one" in ask(status=400)["detail"]


def test_strangers_are_turned_away(client):
    client.logout()
    assert client.get("/lineage/").status_code == 302
    for resource in ["", "reach/", "search/", "groups/", "states/"]:
        assert client.get(f"/api/v1/lineage/{resource}").status_code in (401, 403)


def test_a_path_that_begins_in_a_count_or_the_date_says_so(ask, client):
    load = """hive -e "insert overwrite table dwd_order partition (dt='$1') select '$1',
    count(*) from ods_order where dt='$1';
    insert overwrite table ads_fee partition (dt='$1') select sum(fee) from dwd_order where dt='$1'\""""
    browsing.bring_in(client, {"ddl.sql": browsing.DDL, "load.sh": load})
    diagram = ask(table="shop.ads_fee", column="total")
    assert [(s["hop"], s["kind"], s["expression"], s["line"], lines_of(s)) for s in diagram["steps"]] == [
        (1, "direct", "sum(fee)", 3, [("dwd_order.fee", "ads_fee.total", "direct")]),
        (2, "count", "count(*)", 2, [("ods_order", "dwd_order.fee", "indirect")]),
    ]
    assert set(cards_of(diagram)) == {"ads_fee", "dwd_order", "ods_order"}
    assert [step["kind"] for step in ask(table="shop.dwd_order", column="id")["steps"]] == ["date"]
    assert not ask(table="shop.ods_order", column="fee", impact=True)["steps"]
