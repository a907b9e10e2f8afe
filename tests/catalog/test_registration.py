import pytest
from django.utils.html import escape

from apps.catalog.models import Layer, Table
from apps.catalog.search import search
from apps.checks.visibility import find_metrics
from apps.etl.imports.storage import store
from apps.etl.models import Edge
from lineage.model import Column
from tests.etl.repositories import job, repository, shop, table

pytestmark = pytest.mark.django_db


def submit(client, address, added=(), **changes):
    """Posts the form as the page shows it, with changes and added rows."""
    form = client.get(address).context["form"]
    data = {field.html_name: field.value() for each in (form, *form.columns.initial_forms) for field in each}
    kept = form.columns.initial_form_count()
    for number, row in enumerate(added, kept):
        data |= {f"columns-{number}-{key}": value for key, value in row.items()}
    data |= {"columns-INITIAL_FORMS": kept, "columns-TOTAL_FORMS": kept + len(added) + 1, **changes}
    return client.post(address, {key: value for key, value in data.items() if value not in (None, "")})


def paste(client, ddl, address="/tables/new/ddl/"):
    return client.post(address, {"ddl": ddl, "database": "shop"})


def test_a_table_is_registered_by_form(admin_client, admin_user):
    rows = [
        {"name": "DT", "type": "string", "is_partition": "on"},
        {"name": "fee", "type": "DECIMAL(16, 2)", "description": "金额"},
    ]
    response = submit(admin_client, "/tables/new/", rows, name="Shop.DWS_Fee", owner=admin_user.pk)
    assert response.url == "/tables/shop.dws_fee/"
    saved = Table.objects.get()
    assert saved.spec.columns == [Column("fee", "decimal(16,2)"), Column("dt", "string", is_partition=True)]
    assert (saved.layer.name, saved.owner, saved.date_keys) == ("DWS", admin_user, {"dt": "%Y-%m-%d"})
    assert saved.columns.get(name="fee").description == "金额"


@pytest.mark.parametrize(
    ("name", "rows", "says"),
    [
        ("orders", [{"name": "id", "type": "int"}], "database.table"),
        ("shop.dwd_order", [{"name": "id", "type": "int"}], "already in the catalog"),
        ("shop.x", [], "needs a column"),
        ("shop.x", [{"name": "id", "type": "strnig"}], "Give a Hive type"),
        ("shop.x", [{"name": "id"}], "Give a Hive type"),
        ("shop.x", [{"name": "a b", "type": "int"}], "letters, digits"),
        ("shop.x", [{"name": "id", "type": "int"}, {"name": "ID", "type": "int"}], "column id twice"),
    ],
)
def test_a_bad_form_names_the_cause_and_keeps_what_was_typed(admin_client, name, rows, says):
    store(shop(), "shop")
    html = submit(admin_client, "/tables/new/", rows, name=name, description="Typed with care").text
    assert says in html
    assert "Typed with care" in html
    assert Table.objects.count() == 3


def test_describing_a_wide_imported_table_leaves_its_definition(admin_client):
    wide = table("shop.dwd_wide", *(f"c{n}" for n in range(400)))
    store(repository([wide]), "shop")
    changes = {"columns-399-description": "The last", "layer": Layer.objects.get(name="DIM").pk}
    assert submit(admin_client, "/tables/shop.dwd_wide/edit/", **changes).status_code == 302
    saved = Table.objects.get()
    assert (saved.spec, saved.registered, saved.layer.name) == (wide, False, "DIM")
    assert saved.columns.get(name="c399").description == "The last"
    assert list(search(Table.objects.all(), "the LAST", find_metrics)) == [saved]

    submit(admin_client, "/tables/shop.dwd_wide/edit/", layer="")
    assert Table.objects.get(layer_chosen=False).layer.name == "DWD"


def test_only_a_column_that_no_job_uses_can_be_removed(admin_client):
    store(shop(), "shop")
    address = "/tables/shop.dwd_order/edit/"
    assert "Jobs use id" in submit(admin_client, address, **{"columns-0-DELETE": "on"}).text
    submit(admin_client, address, [{"name": "tax", "type": "int"}], **{"columns-1-DELETE": "on"})
    assert [c.name for c in Table.objects.get(name="shop.dwd_order").spec.columns] == ["id", "tax", "dt"]
    assert Edge.objects.filter(kind="direct").count() == 2


def test_a_form_opened_before_an_import_does_not_undo_it(admin_client):
    store(shop(), "shop")
    assert (
        "columns changed" in submit(admin_client, "/tables/shop.dwd_order/edit/", shown_columns="id,dt").text
    )


def test_a_ddl_file_is_read_as_people_save_it(admin_client):
    paste(
        admin_client,
        "\ufeffUSE crm;\r\nDROP TABLE IF EXISTS ods_user;\r\n"
        "CREATE EXTERNAL TABLE ods_user (\r\n`id` STRING COMMENT '编号;'\r\n) COMMENT '用户'\r\n"
        "PARTITIONED BY (dt string) TBLPROPERTIES ('jdbc.password'='hunter2');\r\n"
        "create table dim_user like ods_user;\r\ncreate table ods_log (line string)",
    )
    assert [each.name for each in Table.objects.all()] == ["crm.dim_user", "crm.ods_log", "crm.ods_user"]
    user = Table.objects.get(name="crm.ods_user")
    assert user.spec.columns == [Column("id", "string", "编号;"), Column("dt", "string", is_partition=True)]
    assert Table.objects.get(name="crm.dim_user").spec.columns == user.spec.columns
    assert (user.comment, user.date_keys) == ("用户", {"dt": "%Y-%m-%d"})
    assert "hunter2" not in user.ddl


@pytest.mark.parametrize(
    ("ddl", "says"),
    [
        ("create table a (id int);\ncreate table b (\nid int,\nx y z)", "Line 4: “x y z” is not a column"),
        ("select 1", "not a CREATE TABLE"),
        ("drop table dwd_order", "no CREATE TABLE"),
        ("create table a (id int(11)) engine=InnoDB", "MySQL"),
        ("create table a as select 1", "made from a query"),
        ("create table ${db}.a (id int)", "Write out its variables"),
        ("create table a like no_such", "There is no table"),
        ("create table a (id int); create table dwd_order (id int)", "already in the catalog"),
    ],
)
def test_bad_ddl_names_the_cause_and_saves_nothing(admin_client, ddl, says):
    store(shop(), "shop")
    html = paste(admin_client, ddl).text
    assert says in html
    assert escape(ddl) in html
    assert Table.objects.count() == 3


def test_pasted_ddl_completes_a_mentioned_table_and_outlasts_imports(admin_client):
    mentions = repository([], [job("dwd", "shop.ods_order", "shop.dwd_order")])
    store(mentions, "shop")
    address = "/tables/shop.ods_order/ddl/"
    assert "This creates shop.other" in paste(admin_client, "create table other (id int)", address).text
    paste(admin_client, "create table ods_order (fee int, id int)", address)
    for again in (mentions, repository([table("shop.ods_other")])):
        store(again, "shop")
        saved = Table.objects.get(name="shop.ods_order", retired=False)
        assert saved.spec.columns == [Column("fee", "int"), Column("id", "int")]
