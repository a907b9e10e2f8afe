"""A job is checked against its table as the warehouse has it."""

import contextlib

import pytest

from apps.catalog.registration import register
from apps.etl.imports.storage import store
from apps.etl.jobs import column_order
from apps.etl.models import Job
from apps.runs.plans import foreground
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from lineage import model
from lineage.files import Files
from lineage.messages import InputError
from lineage.repository import read_files
from tests.runs.shop import D1, D2, Shop
from tests.services import free_port

pytestmark = pytest.mark.django_db
CREATE = "create table if not exists {} ({} string, {} string) partitioned by (dt string)"
INSERT = "insert overwrite table pairs partition (dt='${{date}}') select {}, {} from src where dt='${{date}}'"


def text(*columns):
    return f"{CREATE.format('pairs', *columns)};\n{INSERT.format(*columns)}"


class Site:
    def __init__(self, client, session, database):
        self.client, self.session, self.database = client, session, database
        self.sql(f"create database {database}", f"use {database}", CREATE.format("src", "buyer", "seller"))
        self.sql(CREATE.format("pairs", "buyer", "seller"))

    def sql(self, *statements):
        for statement in statements:
            self.session.execute(statement)

    def write(self, sql, **more):
        job = Job.objects.first()
        data = {"name": "pairs", "database": self.database, "client": "hive", "sql": sql, **more}
        address = f"/jobs/{job.pk}/edit/" if job else "/jobs/new/"
        return self.client.post(
            address, {**data, "edited": job.versions.count() if job else 0}, follow=True
        ).text

    def check(self):
        column_order.check(self.session, Job.objects.get(retired=False))


@contextlib.contextmanager
def site_at(client, url, database):
    with connect(Warehouse.objects.create(name="main", url=url)) as session:
        yield Site(client, session, database)


@pytest.fixture
def site(admin_client):
    with site_at(admin_client, "embedded://", "shop") as site:
        yield site


def swapping_is_refused(site):
    site.write(text("buyer", "seller"), save="")
    site.check()
    for more in ({}, {"save": ""}):
        page = site.write(text("seller", "buyer"), **more)
        assert "expects seller at position 1" in page
        assert "Nothing wrong was found" not in page
    assert Job.objects.get().versions.count() == 1


def test_swapping_two_columns_in_both_create_and_select_is_refused(site):
    swapping_is_refused(site)


@pytest.mark.services
def test_on_hive_a_swap_or_an_alter_is_noticed_and_a_rename_is_not(admin_client, hive_url, database_name):
    with site_at(admin_client, hive_url, database_name) as site:
        swapping_is_refused(site)
        site.sql("alter table pairs change seller vendor string", "alter table pairs add columns (n string)")
        site.check()
        site.sql("alter table pairs change buyer buyer string after vendor")
        with pytest.raises(InputError, match="expects buyer at position 1"):
            site.check()


def test_a_table_that_only_the_warehouse_defines_is_checked_too(site):
    site.write(INSERT.format("seller", "buyer"), save="")
    assert Job.objects.get().findings.filter(code="column_order").exists()
    site.write(INSERT.format("buyer", "seller"), save="")
    site.check()
    site.sql("drop table pairs", CREATE.format("pairs", "seller", "buyer"))
    with pytest.raises(InputError, match="wrong columns"):
        site.check()


def test_a_warehouse_that_cannot_be_asked_is_said_so(site):
    Warehouse.objects.update(url=f"hive://me@127.0.0.1:{free_port()}/default")
    for more in ({}, {"save": ""}):
        assert "main could not be asked" in site.write(text("seller", "buyer"), **more)
    with pytest.raises(InputError, match="wrong columns"):
        site.check()


def test_an_import_whose_ddl_and_select_both_changed_is_stopped(site):
    def bring(*columns):
        store(read_files(Files.of({"pairs.sql": text(*columns)}), "shop", {"date": "${date}"}), "etl")

    bring("buyer", "seller")
    site.check()
    bring("seller", "buyer")
    with pytest.raises(InputError, match=r"warehouse's order \(buyer, seller\)"):
        site.check()


def test_correcting_the_catalog_does_not_make_an_old_job_right(site):
    site.write(text("buyer", "seller"), save="")
    site.sql("drop table pairs", CREATE.format("pairs", "seller", "buyer"))
    register(model.Table("shop.pairs", columns=site.session.columns("shop.pairs")))
    with pytest.raises(InputError, match="wrong columns"):
        site.check()


def test_a_source_that_is_read_with_a_star_must_keep_its_order(site):
    site.sql("create table one (a string, b string)", "create table two (a string, b string)")
    register(model.Table("shop.one", columns=site.session.columns("shop.one")))
    site.write("insert overwrite table two select * from one", save="")
    site.check()
    site.sql("drop table one", "create table one (b string, a string)")
    with pytest.raises(InputError, match=r"expects a at position 1 of shop\.one"):
        site.check()


@pytest.mark.parametrize("making", ["drop table if exists top; create table", "create or replace table"])
def test_a_job_that_makes_its_table_again_may_reorder_it(site, making):
    site.sql("create table top (buyer string, seller string)")
    site.write(f"{making} top as select seller, buyer from src", save="")
    assert Job.objects.get().runnable
    site.check()


@pytest.mark.parametrize(
    ("columns", "keys", "fits"),
    [
        ("a b c", "x y", True),
        ("a renamed c", "x y", True),
        ("a b c added", "x y", True),
        ("a added b c", "x y", False),
        ("a c", "x y", False),
        ("a b c", "y x", False),
    ],
)
def test_only_a_column_in_another_place_stops_a_job(columns, keys, fits):
    found = [model.Column(name, is_partition=name in keys.split()) for name in f"{columns} {keys}".split()]
    assert (column_order.mismatch("s.t", [["a", "b", "c"], ["x", "y"]], found) is None) == fits


def test_a_run_fails_before_it_writes_into_a_reordered_table():
    shop = Shop(jobs=["dwd_order"])
    shop.deliver_days(D1)
    shop.sql(
        "create table dwd_order (fee string, who string) partitioned by (dt string)",
        f"insert into table dwd_order partition (dt='{D2}') select '1', 'ann'",
    )
    foreground.load(D1)
    assert "wrong columns" in str(shop.latest("dwd_order", D1).note)
    assert shop.rows("dwd_order") == [("1", "ann", str(D2))]
