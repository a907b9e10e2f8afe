import datetime as dt
import re

import pytest
from django.db import connection
from django.utils import timezone

from apps.catalog.models import Layer, Table
from apps.checks.models import Rule
from apps.etl.models import Repository, Transfer
from apps.governance.checks import governance_checks
from apps.sync.models import SyncedTable
from apps.warehouses.models import Warehouse
from tests.catalog.conftest import load, shop  # noqa: F401

pytestmark = pytest.mark.usefixtures("shop")
TODAY = dt.date(2026, 3, 31)


def table(name):
    return Table.objects.get(name=f"shop.{name}")


def needing(key):
    [check] = [each for each in governance_checks(TODAY) if each.key == key]
    return {each.short_name for each in check.tables}


def synced(name, **figures):
    warehouse = Warehouse.objects.first() or Warehouse.objects.create(name="trial")
    SyncedTable.objects.create(table=table(name), warehouse=warehouse, synced_at=timezone.now(), **figures)


def test_names_that_break_the_convention():
    dwd = Layer.objects.get(name="DWD")
    Table.objects.create(name="ods.dwd_stray", layer=dwd)
    Table.objects.create(name="dwd.orders", layer=dwd)
    Table.objects.create(name="shop.moved", layer=dwd, layer_chosen=True)
    assert needing("names") == {"notes", "dwd_stray", "moved"}


def test_an_owner_a_comment_or_a_rule_takes_a_table_off_its_list(admin_user):
    everything = needing("owners")
    Table.objects.filter(name="shop.notes").update(owner=admin_user)
    Rule.objects.create(table=table("dwd_order"), name="some", written={})
    assert everything - needing("owners") == {"notes"}
    assert everything - needing("descriptions") == {"ods_order"}
    assert everything - needing("rules") == {"dwd_order"}


def test_reports_and_exported_tables_are_read_but_reading_oneself_is_not():
    export = Table.objects.create(name="mysql:bi.notes", kind="export")
    Transfer.objects.create(repository=Repository.objects.get(), source=table("notes"), target=export, line=1)
    assert needing("unread") == {"dim_goods", "dim_date", "dim_store", "dwt_total", "tmp_notes"}


def test_retention_is_the_layers_and_includes_its_last_day(admin_client):
    Layer.objects.filter(name__in=["DWD", "DWS"]).update(retention_days=30)
    synced("dwd_order", oldest=dt.date(2026, 3, 1))
    synced("dws_buyer", oldest=dt.date(2026, 2, 28))
    synced("ods_order", oldest=dt.date(2001, 1, 1))
    assert needing("retention") == {"dws_buyer"}
    Layer.objects.filter(name="ODS").update(retention_days=7)
    assert "2001-01-01, and its layer keeps 7 days" in admin_client.get("/governance/retention/").text


def test_small_files_count_only_where_there_could_be_fewer(admin_client):
    synced("dwd_order", files=1000, partitions=1000, size=10**6)
    synced("dws_buyer", files=1000, partitions=10, size=10**12)
    synced("ods_order", files=200, size=10**6)
    synced("notes")
    assert needing("files") == {"ods_order"}
    assert "200 files" in admin_client.get("/governance/files/").text


def test_a_check_is_green_only_if_it_knows_of_every_table(admin_client):
    def badges():
        return re.findall(r'state-(\w+)">([^<]*)', admin_client.get("/governance/files/").text)[:7]

    # The form no longer takes 999,999 days, but SQLite may have stored them.
    Layer.objects.update(retention_days=999_999 if connection.vendor == "sqlite" else 32_767)
    for each in Table.objects.filter(kind="table"):
        synced(each.short_name, partitions=3)
    assert badges()[-2:] == [("grey", "Not known")] * 2
    SyncedTable.objects.update(files=1, size=1, oldest=TODAY)
    assert badges()[-2:] == [("green", "0")] * 2
    table("dwd_order").synced.delete()
    assert badges()[-2:] == [("grey", "Not known")] * 2
    assert "1 table could not be checked" in admin_client.get("/governance/files/").text
    Table.objects.update(retired=True)
    assert {colour for colour, _ in badges()} == {"grey"}


@pytest.mark.parametrize("page", ["", "owners/", "descriptions/", "rules/", "unread/", "matrix/"])
def test_pages_take_few_queries(admin_client, django_assert_max_num_queries, page):
    Table.objects.bulk_create(Table(name=f"shop.t{n}", shape="transaction") for n in range(80))
    with django_assert_max_num_queries(20):
        assert admin_client.get(f"/governance/{page}").context["page"].has_next()
