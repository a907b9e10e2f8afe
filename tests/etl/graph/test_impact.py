import csv
import io

import pytest

from apps.catalog.models import Table as StoredTable
from apps.etl.models import Edge
from lineage.model import Column, Table
from tests.etl.graph.shop import MARKUP, edge, store_edges

pytestmark = pytest.mark.django_db

FEE = {"table": "shop.ods_order", "column": "fee"}


def defined(name, *columns):
    return Table(
        f"shop.{name}", columns=[Column(c, comment="=金额") for c in columns], comment=MARKUP, ddl="…"
    )


@pytest.fixture(autouse=True)
def _shop(client, django_user_model):
    steward = django_user_model.objects.create(username="steward")
    client.force_login(steward)
    pairs = """
        ods_order.fee>dwd_order.fee ods_order.id>dwd_order.id dwd_order.id>ads_ids.id dwd_order>ads_count
        dwd_order.fee>dws_large dwd_order.fee>dws_large.fee dwd_order.id>dws_large.id
        dws_large.id>ads_large.id dws_large>ads_large_count dwd_order>report
    """
    tables = [defined(name, "id", "fee") for name in ("ods_order", "dwd_order", "dws_large")]
    tables += [defined(name, "id") for name in ("ads_ids", "ads_count", "ads_large", "ads_large_count")]
    store_edges([edge(*pair.split(">")) for pair in pairs.split()], [*tables, Table("shop.report", "export")])
    StoredTable.objects.filter(name="shop.ads_large").update(owner=steward)


def ask(client, **query):
    return client.get("/api/v1/lineage/impact/", query).json()


def columns(answer):
    return {e["table"]["name"].removeprefix("shop."): (e["direct"], e["indirect"]) for e in answer["results"]}


def test_a_filter_reaches_rows_and_all_their_readers_and_both_ways_is_direct(client):
    answer = ask(client, **FEE)
    assert list(columns(answer).items()) == [
        ("dwd_order", (["fee"], [])),
        ("dws_large", (["fee"], ["id"])),
        ("report", ([], [])),
        ("ads_large", ([], ["id"])),
        ("ads_large_count", ([], ["id"])),
    ]
    assert answer["summary"] == {
        **{"tables": 5, "direct_tables": 3, "indirect_tables": 2, "direct_columns": 2, "indirect_columns": 3},
        **{"reports": 2, "exports": 1, "unowned": 4, "owners": [{"name": "steward", "tables": 1}]},
    }


def test_an_export_that_only_rows_reach_is_indirect(client):
    store_edges(
        [edge("ods_order.fee", "ads_a"), edge("ads_a.id", "report")], [Table("shop.report", "export")]
    )
    assert [entry["kind"] for entry in ask(client, **FEE, only="export")["results"]] == ["indirect"]


def test_a_table_reaches_all_its_readers(client):
    found = columns(ask(client, table="SHOP.dws_large"))
    assert found == {"ads_large": (["id"], []), "ads_large_count": ([], ["id"])}


@pytest.mark.parametrize(
    ("query", "tables"),
    [({"only": "export"}, ["report"]), ({"only": "report", "owner": "steward"}, ["ads_large"])],
)
def test_narrowing(client, query, tables):
    assert list(columns(ask(client, **FEE, **query))) == tables


def test_a_persons_edge_between_tables_carries_every_column_and_is_labelled(client):
    Edge.objects.filter(target_table__name="shop.ads_count").update(repository=None, job=None)
    assert "ads_count" in columns(ask(client, **FEE))
    lines = client.get("/api/v1/lineage/", {"table": "shop.dwd_order"}).json()["lines"]
    assert [line["target_table"] for line in lines if line["manual"]] == ["shop.ads_count"]


def test_a_wide_impact_is_whole_and_paged_in_few_queries(client, django_assert_max_num_queries):
    store_edges([edge("ods_order.fee", f"ads_{number}.fee") for number in range(130)])
    with django_assert_max_num_queries(14):
        answer = ask(client, **FEE, page=2)
    assert (answer["count"], len(answer["results"]), answer["next"]) == (130, 30, None)
    assert client.get("/lineage/impact/", FEE | {"format": "csv"}).content.count(b"\r\n") == 131


def test_the_diagram_joins_every_table_reached(client):
    diagram = client.get("/api/v1/lineage/", FEE | {"impact": 1}).json()
    reached = {f"shop.{name}" for name in columns(ask(client, **FEE))}
    assert {line["target_table"] for line in diagram["lines"]} == reached
    assert len(diagram["cards"]) == len(reached) + 1


def test_csv_has_a_row_for_each_column(client):
    text = client.get("/lineage/impact/", FEE | {"format": "csv"}).content.decode("utf-8-sig")
    rows = list(csv.reader(io.StringIO(text)))
    assert len(rows) == 7
    assert ["shop.ads_large", "id", "indirect", "report", "ADS", "steward", "3", MARKUP, "'=金额"] in rows
    assert ["shop.report", "", "direct", "export"] in [row[:4] for row in rows]


def test_the_page(client):
    text = client.get("/lineage/impact/", FEE).content.decode()
    assert "shop.ads_large_count" in text
    assert "owner=steward" in text
    assert "shop.ads_ids" not in text
    assert MARKUP not in text
    missing = client.get("/lineage/impact/", FEE | {"column": "nope"})
    assert missing.status_code == 404
    assert "no column named nope" in missing.content.decode()
