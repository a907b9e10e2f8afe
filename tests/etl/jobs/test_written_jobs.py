import datetime as dt

import pytest
from django.core.management import call_command

from apps.catalog.models import Layer, Table
from apps.etl import tasks
from apps.etl.graph import manual_edges
from apps.etl.models import Job, Repository
from lineage import periods
from tests.etl.browsing import DDL, SHOP, bring_in, sources

pytestmark = [pytest.mark.slow, pytest.mark.django_db]
TOTAL = """insert overwrite table ads_fee partition (dt='${date}')
select sum(fee) from dwd_order where dt between '${date-6d}' and '${date}'"""


@pytest.fixture(autouse=True)
def shop(monkeypatch, admin_client):
    monkeypatch.setattr(tasks.read_import, "delay", lambda pk: None)
    bring_in(admin_client)


def write(client, /, sql, address="/jobs/new/", **more):
    data = {"name": "fees", "database": "shop", "client": "hive", "sql": sql, "edited": 0, **more}
    return client.post(address, data)


def test_a_written_job_is_checked_saved_edited_and_kept(admin_client):
    assert "shop.dwd_order.fee" in write(admin_client, TOTAL).text
    assert not Job.objects.filter(name="fees").exists()
    write(admin_client, TOTAL, save="")
    bring_in(admin_client)
    job = Job.objects.get(name="fees", active=True, runnable=True)
    assert "'2024-03-01' and '2024-03-07'" in periods.render(job.spec.statements[-1].sql, dt.date(2024, 3, 7))
    assert sources("shop.ads_fee", "total") == {"shop.dwd_order.fee"}
    address = f"/jobs/{job.pk}/edit/"
    assert admin_client.get(address).context["form"].initial["sql"] == TOTAL
    write(admin_client, TOTAL.replace("sum", "max"), address, edited=1, save="")
    assert "meanwhile" in write(admin_client, TOTAL, address, edited=1, save="").text
    assert job.versions.count() == 2


def test_a_job_is_saved_only_as_it_was_checked(admin_client):
    checked = write(admin_client, TOTAL).context["form"].digest
    for change in [{"client": "spark-sql"}, {"database": "other"}, {}]:
        sql = TOTAL if change else TOTAL.replace("sum", "max")
        page = write(admin_client, sql, checked=checked, save="", **change)
        assert "changed after its check" in page.text
    assert not Job.objects.filter(name="fees").exists()
    assert page.context["form"].digest in page.text
    write(admin_client, sql, checked=page.context["form"].digest, save="")
    assert Job.objects.get(name="fees").repository.text == sql


@pytest.mark.parametrize(
    "sql", [TOTAL.replace("(fee)", "(price)"), f"set fs.s3a.secret.key=hunter2;\n{TOTAL}"]
)
def test_an_error_or_a_password_makes_it_not_runnable(admin_client, sql):
    write(admin_client, sql, save="")
    assert not Job.objects.get(name="fees").runnable
    assert "hunter2" not in repr([*Repository.objects.values(), *Job.objects.values()])


@pytest.mark.parametrize(
    "sql",
    [
        DDL,
        f"drop table if exists `ODS_order`; {TOTAL}",
        f"create table if not exists dwd_order (fee int); {TOTAL}",
        f"drop database shop cascade; {TOTAL}",
        "drop table ads_fee; create table ads_fee as select fee from dwd_order",
        f"create table if not exists dwd_order (fee int); {TOTAL}; drop table dwd_order",
    ],
)
def test_ddl_that_drops_or_redefines_real_tables_is_no_job(admin_client, sql):
    assert write(admin_client, sql, save="").context["form"].non_field_errors()
    assert not Job.objects.filter(name="fees").exists()


def test_a_job_may_drop_its_scratch_table(admin_client):
    load = TOTAL.replace("dwd_order", "tmp")
    write(admin_client, f"create table tmp as select * from dwd_order; {load}; drop table tmp", save="")
    assert Job.objects.get(name="fees").runnable


def test_a_job_reads_what_is_behind_a_view_of_the_catalog(admin_client):
    bring_in(admin_client, {**SHOP, "view.sql": "create view paid as select fee, dt from dwd_order;"})
    write(admin_client, TOTAL.replace("dwd_order", "paid"), save="")
    assert {table.name for table in Job.objects.get(name="fees").reads.all()} == {
        "shop.paid",
        "shop.dwd_order",
    }


def test_a_persons_edge_outlasts_imports_and_its_column(admin_client):
    ends = {"source": "DWD_order", "source_column": "Fee", "target": "ads_fee", "target_column": "total"}
    admin_client.post("/edges/new/", {**ends, "note": "by a notebook"})
    bring_in(admin_client, {**SHOP, "ddl.sql": DDL.replace("total", "other")})
    assert "A column is gone" in admin_client.get("/edges/of/shop.ads_fee/").text
    bring_in(admin_client)
    assert sources("shop.ads_fee", "total") == {"shop.dwd_order.fee"}
    admin_client.post(f"/edges/{manual_edges.added().get().pk}/remove/")
    assert sources("shop.ads_fee", "total") == set()


def test_a_table_that_a_rule_compares_with_outlasts_its_repository(admin_client, tmp_path):
    rules = tmp_path / "rules.yaml"
    rules.write_text(
        "table: shop.dwd_order\nrules: [{name: x, kind: cross_table, other: ads_fee, count: {max: 0}}]"
    )
    call_command("import_rules", rules)
    bring_in(admin_client, {**SHOP, "ddl.sql": DDL.partition("create table ads_fee")[0]})
    assert Table.objects.get(name="shop.ads_fee").retired


def test_corrected_layers_sort_tables_now_and_at_the_next_import(admin_client):
    forms = admin_client.get("/tables/layers/").context["forms"]
    fields = [field for form in [forms.management_form, *forms] for field in form]
    data = {field.html_name: field.value() for field in fields if field.value() is not None}
    new = {"form-6-name": "mart", "form-6-patterns": "ads_*, x_*"}
    page = admin_client.post("/tables/layers/", {**data, **new, "form-5-DELETE": "on"})
    assert [(table.name, old.name) for table, old in page.context["moved"]] == [("shop.ads_fee", "ADS")]
    bring_in(admin_client, {**SHOP, "x.sql": "create table x_day (day string);"})
    assert [table.name for table in Layer.objects.get(name="MART").tables.all()] == [
        "shop.ads_fee",
        "shop.x_day",
    ]
