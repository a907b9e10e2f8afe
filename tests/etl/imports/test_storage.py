import datetime as dt
from dataclasses import replace
from uuid import uuid4

import pytest
from django.utils import timezone

from apps.catalog.models import Column, Layer, Table
from apps.checks.models import Rule
from apps.etl.imports.storage import store
from apps.etl.jobs import active
from apps.etl.models import Edge, Finding, Job
from apps.runs.models import Plan
from apps.warehouses.models import Warehouse
from lineage import model
from lineage.files import Files
from lineage.messages import InputError, Message
from lineage.repository import read_files
from tests.etl.repositories import job, repository, shop, table
from tests.lineage.reading import script

pytestmark = pytest.mark.django_db


def edges():
    return sorted(
        (
            str(edge.source_column or edge.source_table),
            str(edge.target_column or edge.target_table),
            edge.kind,
        )
        for edge in Edge.objects.all()
    )


def names(rows):
    return [row.name for row in rows]


def test_tables_and_jobs_come_back_as_they_were_read():
    read = shop()
    read.jobs[0].missing = Message("{name} is not known", name="区域")
    read.jobs[0].writes = [model.Write("shop.dwd_order", model.Mode.FILES, "/in/${date}", local=True)]
    store(read, "shop")
    assert {row.name: row.spec for row in Table.objects.all()} == read.tables
    assert [row.spec for row in Job.objects.order_by("pk")] == read.jobs
    assert Job.objects.get(name="dwd").spec.writes[0].mode is model.Mode.FILES
    assert names(Job.objects.filter(runnable=False)) == ["dwd"]
    assert Table.objects.get(name="shop.dwd_order").layer.name == "DWD"
    assert names(Table.objects.get(name="shop.dwd_order").readers.all()) == ["ads"]


def test_importing_twice_changes_nothing():
    def state():
        return [list(each.objects.values()) for each in (Table, Column, Job)], edges()

    store(shop(), "shop")
    before = state()
    store(shop(), "shop")
    assert state() == before


def test_stale_edges_findings_and_tables_go_and_the_job_retires():
    old = shop()
    old.findings = [model.Finding("append", "warning", "ads.sh", 6, Message("Appends"))]
    store(old, "shop")
    assert names(Finding.objects.get().jobs.all()) == ["ads"]

    store(repository([old.tables["shop.ods_order"], old.tables["shop.dwd_order"]], old.jobs[:1]), "shop")
    assert edges() == [("shop.ods_order.id", "shop.dwd_order.id", "direct")]
    assert not Finding.objects.exists()
    assert names(Table.objects.all()) == ["shop.dwd_order", "shop.ods_order"]
    assert names(Job.objects.filter(retired=True, active=False)) == ["ads"]

    store(shop(), "shop")
    assert names(Job.objects.filter(retired=False, active=True)) == ["ads", "dwd"]


@pytest.mark.parametrize(
    "work", [{"description": "日报"}, {"layer_chosen": True}, {"loaded_through": dt.date(2024, 3, 1)}]
)
def test_a_table_with_peoples_work_is_retired_and_not_deleted(work):
    store(shop(), "shop")
    Table.objects.filter(name="shop.ads_sales").update(**work)
    store(repository([table("shop.ods_order")]), "shop")
    assert names(Table.objects.filter(retired=True, **work)) == ["shop.ads_sales"]
    store(shop(), "shop")
    assert names(Table.objects.filter(retired=False, **work)) == ["shop.ads_sales"]


def test_an_import_keeps_owner_and_layer(admin_user):
    store(shop(), "shop")
    chosen = {"owner": admin_user, "layer": Layer.objects.get(name="DIM"), "layer_chosen": True}
    Table.objects.filter(name="shop.dwd_order").update(**chosen)
    store(shop(), "shop")
    assert names(Table.objects.filter(**chosen)) == ["shop.dwd_order"]


def test_a_dropped_columns_description_returns_with_it():
    store(shop(), "shop")
    Column.objects.filter(name="fee").update(description="In cents")
    store(repository([table("shop.ods_order", "id")]), "shop")
    assert names(Table.objects.get(name="shop.ods_order").spec.columns) == ["id", "dt"]
    store(shop(), "shop")
    assert [column.description for column in Column.objects.filter(name="fee")] == ["In cents"] * 2


def test_a_job_whose_script_was_renamed_keeps_its_row():
    store(shop(), "shop")
    before = Job.objects.get(name="ads").pk
    renamed = shop()
    store(
        repository(renamed.tables.values(), [renamed.jobs[0], replace(renamed.jobs[1], name="report")]),
        "shop",
    )
    assert Job.objects.get(pk=before, active=True).name == "report"


def test_a_job_that_keeps_to_some_partitions_can_be_renamed_or_removed():
    load = script("insert overwrite table t partition (dt='$d', kind='a') select name from src")
    first = store(read_files(Files.of({"old.sh": load})), "etl").jobs.get()
    store(read_files(Files.of({"new.sh": load})), "etl")
    assert Job.objects.get(pk=first.pk, active=True).name == "new:t"
    store(read_files(Files.of({"new.sh": load.replace("table t", "table u")})), "etl")
    assert names(Job.objects.filter(active=True)) == ["new:u"]


def test_a_stewards_choice_outlasts_imports_but_not_its_job():
    daily, first = job("daily", "s.ods_a", "s.dwd_a"), job("first", "s.ods_b", "s.dwd_a", active=False)
    store(repository([], [daily, first]), "s")
    assert names(Job.objects.filter(active=True)) == ["daily"]
    active.choose(Job.objects.get(name="first"), timezone.now())
    store(repository([], [daily, first]), "s")
    assert names(Job.objects.filter(active=True)) == ["first"]
    assert Job.objects.get(name="first").spec.active
    store(repository([], [daily]), "s")
    assert names(Job.objects.filter(active=True)) == ["daily"]
    with pytest.raises(InputError, match="no longer in its repository"):
        active.choose(Job.objects.get(name="first"), timezone.now())


def test_a_second_repository_does_not_take_over_a_table():
    store(shop(), "shop")
    store(repository([], [job("copy", "shop.ods_order", "shop.dwd_order")]), "copy")
    assert names(Job.objects.filter(active=True)) == ["ads", "dwd"]


def test_a_mention_in_another_repository_keeps_the_definition_and_warehouse():
    first, second = (Warehouse.objects.create(name=name, url="embedded://") for name in ("a", "b"))
    store(shop(), "shop", first)
    other = repository([model.Table("shop.dwd_order")], [job("bi", "shop.dwd_order", "bi.ads_x")])
    other.edges.append(replace(other.edges[0], source_column="no_such"))
    store(other, "bi", second)
    order = Table.objects.get(name="shop.dwd_order")
    assert (order.spec, order.warehouse) == (shop().tables["shop.dwd_order"], first)
    assert edges()[:2] == [
        ("shop.dwd_order", "bi.ads_x", "indirect"),
        ("shop.dwd_order.id", "bi.ads_x.id", "direct"),
    ]

    store(repository([table("shop.dwd_order", "key")]), "shop")
    assert edges() == [("shop.dwd_order", "bi.ads_x", "indirect")] * 2
    assert Table.objects.get(name="shop.dwd_order").warehouse == first


def test_a_failure_half_way_loses_nothing():
    store(shop(), "shop")
    broken = shop()
    broken.findings = [model.Finding("x", "error", "a.sh", -1, Message("x"))]
    broken.edges.clear()
    with pytest.raises(Exception, match=r"(?i)check constraint"):
        store(broken, "shop")
    assert len(edges()) == 2


def test_a_rule_or_a_run_keeps_its_table_and_job():
    warehouse = Warehouse.objects.create(name="a", url="embedded://")
    store(repository([], [job("both", "s.ruled", "s.run", "s.run_too"), job("idle", "s.a", "s.b")]), "s")
    Rule.objects.create(table=Table.objects.get(name="s.ruled"), name="volume", kind="row_count", written={})
    day, now = dt.date(2024, 3, 1), timezone.now()
    plan = Plan.objects.create(warehouse=warehouse, first=day, last=day, key=uuid4(), started_at=now)
    plan.runs.create(job=Job.objects.get(name="both"), table=Table.objects.get(name="s.run"), date=day)

    store(repository([table("s.new")]), "s")
    assert names(Table.objects.filter(retired=True)) == ["s.ruled", "s.run", "s.run_too"]
    assert (Rule.objects.get().table.name, plan.runs.get().job.retired) == ("s.ruled", True)
