import io

import openpyxl
import pytest

from apps.accounts.models import AuditEntry
from apps.catalog.curation import curate
from apps.catalog.models import Column, Table

pytestmark = pytest.mark.usefixtures("shop")


def named(name):
    return Table.objects.filter(name=f"shop.{name}")


def listed(client, **query):
    return [row.short_name for row in client.get("/tables/", query).context["page"]]


def test_all_that_match_are_changed_though_the_change_ends_the_match(admin_client, admin_user):
    named("dwd_order").update(description="Its own")
    data = {"count": 2, "owner": admin_user.pk, "subject_area": "交易", "description": "Orders"}
    admin_client.post("/tables/edit/?all=1&owner=-&q=_order", {**data, "add_tags": "Core\uff0c财务, core"})
    both = ["ods_order", "dwd_order"]
    for query in [{"owner": "admin"}, {"area": "交易"}, {"tag": "core"}, {"q": "财务"}, {"q": "交易"}]:
        assert listed(admin_client, **query) == both
    assert [named(name).get().description for name in both] == ["Orders", "Its own"]
    assert "shop.dwd_order" in str(AuditEntry.objects.latest("pk").what)


def test_only_the_ticked_tables_and_the_filled_fields_change(admin_client, admin_user):
    curate(Table.objects.all(), add_tags=["a", "b"], owner=admin_user, subject_area="x")
    admin_client.post("/tables/edit/?table=shop.notes", {"count": 1, "remove_tags": "a", "subject_area": "-"})
    notes = named("notes").get()
    assert (notes.owner, notes.subject_area, [tag.name for tag in notes.tags.all()]) == (
        admin_user,
        "",
        ["b"],
    )
    assert listed(admin_client, area="-") == ["notes"]


def test_nothing_changes_if_other_tables_match_by_now_or_none_is_ticked(admin_client):
    assert (
        "Other tables match" in admin_client.post("/tables/edit/?all=1", {"count": 2, "add_tags": "a"}).text
    )
    assert admin_client.post("/tables/edit/", {"count": 11, "add_tags": "a"}).status_code == 302
    assert listed(admin_client, tag="a") == []


def test_a_chosen_shape_outlasts_imports_until_it_is_derived_again(load):
    curate(named("dwd_order"), shape="periodic")
    load()
    assert named("dwd_order").get().shape == "periodic"
    curate(named("dwd_order"), shape="")
    assert named("dwd_order").get().shape == "transaction"


def test_a_shape_follows_how_the_table_is_written(load):
    earlier = "select * from dwd_order where dt <= '${hiveconf:day}'"
    load(f"insert overwrite table dwd_order partition (dt) {earlier};")
    assert named("dwd_order").get().shape == "accumulating"


def test_an_import_keeps_a_vanished_table_that_holds_peoples_work(load):
    curate(named("notes"), add_tags=["a"])
    curate(named("dim_date"), subject_area="x")
    curate(named("dim_store"), shape="zipper")
    load("", "create table ods_new (id int);")
    kept = [table.short_name for table in Table.objects.filter(retired=True)]
    assert kept == ["dim_date", "dim_store", "notes"]


def test_the_dictionary_keeps_text_as_text(admin_client):
    named("ads_sales").update(description="=1+1", comment="销售\x07额", subject_area="<r>&</r>")
    Column.objects.filter(name="buyer", table__name="shop.ods_order").update(description='=A1&"买家"')
    content = admin_client.get("/tables/dictionary.xlsx?layer=ads").content
    book = openpyxl.load_workbook(io.BytesIO(content))
    [table] = list(book["Tables"].values)[1:]
    assert (table[0], table[4], *table[-2:]) == ("shop.ads_sales", "<r>&</r>", "销售额", "=1+1")
    assert list(book["Columns"].values)[1][-2:] == ('=A1&"买家"', "shop.ods_order.buyer")
    assert {cell.data_type for sheet in book for row in sheet for cell in row if cell.value} == {"s"}
