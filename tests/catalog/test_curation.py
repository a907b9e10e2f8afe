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


def test_a_bulk_edit_counts_what_it_changed_and_says_why_not_the_rest(admin_client):
    def said(**data):
        address = "/tables/edit/?table=shop.ods_order&table=shop.dwd_order"
        page = admin_client.post(address, {"count": 2, **data}, follow=True)
        return [str(each).partition(" To replace")[0] for each in page.context["messages"]]

    named("dwd_order").update(description="Its own")
    kept = "Kept their own descriptions (1): shop.dwd_order."
    same = "Had these values already (1): shop.ods_order."
    assert said(description="Orders") == ["Saved 1 table.", kept]
    assert said(description="Orders") == ["No table was changed.", kept, same]
    assert said(description="Orders", add_tags="a") == ["Saved 2 tables.", kept]
    assert said(description="Orders", overwrite="on") == ["Saved 1 table.", same]
    named("dwd_order").update(kind="export")
    assert said(shape="zipper")[1] == "Are in other systems, and so have no shape (1): shop.dwd_order."
    assert named("dwd_order").get().shape != "zipper"


def test_naming_owners_in_bulk_takes_the_tables_of_the_governance_list(admin_client, admin_user):
    named("dwd_order").update(retired=True)
    named("ods_order").update(kind="source")
    page = admin_client.get("/governance/owners/")
    assert 'href="/tables/?check=owners"' in page.text
    wanted = {table.short_name for table in page.context["page"]}
    assert set(listed(admin_client, check="owners")) == wanted < set(listed(admin_client, owner="-"))
    admin_client.post("/tables/edit/?check=owners&all=1", {"count": len(wanted), "owner": admin_user.pk})
    assert set(listed(admin_client, owner="admin")) == wanted
    assert admin_client.get("/tables/edit/?check=nothing&all=1").status_code == 404


def test_two_people_with_one_name_are_told_apart(admin_client, django_user_model):
    for username, table in [("lw1", "ods_order"), ("lw2", "dwd_order")]:
        named(table).update(owner=django_user_model.objects.create(username=username, first_name="李伟"))
    for address in ["/tables/", "/tables/edit/?all=1", "/tables/shop.notes/edit/", "/grants/", "/users/"]:
        text = admin_client.get(address).text
        assert text.count("李伟") == text.count("李伟 (lw1)") * 2 == text.count("李伟 (lw2)") * 2 > 0, address
