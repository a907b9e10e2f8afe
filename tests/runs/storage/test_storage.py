"""Emptying, backing up and restoring, on the embedded warehouse and on Hive with authorization."""

import contextlib
import datetime as dt
import json

import pytest

from apps.runs import storage
from apps.runs.capabilities.trials import TRANSACTIONAL
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from apps.warehouses.session import SqlError
from tests.runs.hive3 import empty_overwrites_do_nothing
from tests.services import free_port, hive_server
from tests.warehouses.hive.test_spark import spark_url  # noqa: F401

D1, D2 = dt.date(2024, 3, 1), dt.date(2024, 3, 2)
KEYS = {"dt": "%Y-%m-%d"}
TRANSACTIONS = [
    "hive.support.concurrency=true",
    "hive.txn.manager=org.apache.hadoop.hive.ql.lockmgr.DbTxnManager",
    "hive.in.test=true",  # so that the metastore creates its transaction tables
]
ON_HIVE = pytest.param("hive", marks=pytest.mark.services)
ON_SPARK = pytest.param("spark", marks=pytest.mark.spark)


class Site:
    def __init__(self, session, server, database, folder):
        self.session, self.server, self.folder = session, server, folder
        self.table, self.copy = f"{database}.t", f"{database}.backup"
        self.sql(
            f"create database {database}", f"use {database}", "set hive.exec.dynamic.partition.mode=nonstrict"
        )

    def sql(self, *statements):
        return [self.session.execute(each) for each in statements][-1]

    def create(self, kind="external", rest="partitioned by (dt string)"):
        located = f" location '{self.folder}/t'" if kind else ""
        self.sql(f"create {kind} table t (who string, fee int) {rest}{located}")

    def add(self, partition, who="ann", fee=1):
        self.sql(f"insert into table t {partition and f'partition ({partition})'} select '{who}', {fee}")

    def state(self):
        rows = self.sql(f"select * from `{self.table.replace('.', '`.`')}`")
        return sorted(rows, key=repr), self.session.partitions(self.table)

    def back_up(self, static_partitions=()):
        return json.loads(
            json.dumps(storage.back_up(self.session, self.table, self.copy, KEYS, D1, static_partitions))
        )

    def empty(self, static_partitions=(), **options):
        storage.empty_date(self.session, self.table, KEYS, D1, static_partitions, **options)

    def put_back(self, contents):
        storage.put_back(self.session, self.table, contents)


@pytest.fixture(params=["embedded", ON_HIVE, ON_SPARK])
def site(request, database_name, tmp_path):
    warehouse, folder = Warehouse(name="main", url="embedded://"), "/data"
    if request.param == "hive":
        warehouse.url, folder = request.getfixturevalue("guarded_hive_url"), tmp_path
    elif request.param == "spark":
        warehouse, folder = Warehouse(name="main", spark_url=request.getfixturevalue("spark_url")), tmp_path
    with connect(warehouse) as session:
        yield Site(session, request.param, database_name, folder)


embedded_only = pytest.mark.parametrize("site", ["embedded"], indirect=True)
not_on_spark = pytest.mark.parametrize("site", ["embedded", ON_HIVE], indirect=True)


@pytest.mark.parametrize("kind", ["external", ""])
def test_a_date_is_put_back_with_its_rows_partitions_and_locations(site, kind):
    hour = "string" if site.server == "embedded" else "int"  # it has no NULL partition for an int key
    site.create(kind, f"partitioned by (dt string, hour {hour})")
    site.sql(
        f"alter table t add partition (dt='{D1}', hour=1) location '{site.folder}/cold'",
        f"alter table t add partition (dt='{D1}', hour=2)",
        f"insert into table t partition (dt, hour) select 'ann', 1, '{D1}', 1 union all "
        f"select 'bo', 2, '{D1}', cast(null as int) union all select 'cy', 3, '{D2}', 1",
    )
    before = site.state()

    contents = site.back_up()
    site.empty(unregister=True)
    assert [row[0] for row in site.state()[0]] == ["cy"]
    assert site.state()[1] == [{"dt": str(D2), "hour": "1"}]
    site.sql(
        f"insert into table t partition (dt, hour) select 'x', 9, '{D1}', 1 union all "
        f"select 'x', 9, '{D1}', 7"
    )
    site.put_back(contents)

    assert site.state() == before
    assert "/cold" in str(site.sql(f"describe formatted t partition (dt='{D1}', hour=1)"))


@embedded_only
def test_only_the_jobs_own_static_partitions_are_touched(site):
    site.create(rest="partitioned by (region string, dt string)")
    site.add(f"region='east', dt='{D1}'")
    site.add(f"region='west', dt='{D1}'")
    contents = site.back_up([{"region": "east"}])
    site.empty([{"region": "east"}])
    site.add(f"region='west', dt='{D1}'", "bo")

    site.put_back(contents)
    site.put_back(contents)

    assert [(row[0], row[2]) for row in site.state()[0]] == [("ann", "east"), ("ann", "west"), ("bo", "west")]


@embedded_only
def test_a_date_that_had_nothing_gets_no_copy_and_is_left_with_nothing(site):
    site.create()
    contents = site.back_up()
    assert (contents["copy"], site.state()) == ("", ([], []))
    site.add(f"dt='{D1}'")

    site.put_back(contents)

    assert site.state() == ([], [])
    site.sql(f"alter table t add partition (dt='{D1}')")
    assert site.state()[0] == []


@embedded_only
def test_files_that_a_dropped_partition_left_are_put_back_too(site):
    site.create()
    site.add(f"dt='{D1}'")
    site.sql(f"alter table t drop partition (dt='{D1}')")
    contents = site.back_up()
    site.empty()

    site.put_back(contents)

    assert site.state() == ([], [])
    site.sql(f"alter table t add partition (dt='{D1}')")
    assert site.state()[0] == [("ann", 1, str(D1))]


@embedded_only
def test_an_emptied_partition_keeps_a_location_of_its_own(site):
    site.create()
    site.sql(f"alter table t add partition (dt='{D1}') location '/cold'")
    site.add(f"dt='{D1}'")

    site.empty()

    assert site.state() == ([], [{"dt": str(D1)}])
    assert "/cold" in str(site.sql(f"describe formatted t partition (dt='{D1}')"))


@not_on_spark
@pytest.mark.parametrize("stored", ["", "clustered by (who) into 2 buckets"])
def test_an_external_date_is_emptied_where_an_empty_overwrite_does_nothing(site, stored):
    site.create(rest=f"partitioned by (dt string) {stored}")
    site.add(f"dt='{D1}'")
    with empty_overwrites_do_nothing():
        site.empty()
    site.add(f"dt='{D1}'", "bo")

    assert site.state()[0] == [("bo", 1, str(D1))]


@embedded_only
@pytest.mark.parametrize(("stored", "loads_refused"), [("", True), ("stored as parquet", False)])
def test_a_date_that_cannot_be_emptied_is_refused_and_kept(site, stored, loads_refused):
    site.create(rest=f"partitioned by (dt string) {stored}")
    site.add(f"dt='{D1}'")
    before = site.state()

    with empty_overwrites_do_nothing(loads_refused), pytest.raises(SqlError, match="could not empty"):
        site.empty()

    assert site.state() == before


@pytest.mark.parametrize("kind", ["external", ""])
@embedded_only
def test_a_restore_to_an_empty_checkpoint_leaves_no_rows(site, kind):
    site.create(kind, "")
    storage.copy(site.session, site.table, site.copy)
    site.add("")

    with empty_overwrites_do_nothing():
        storage.restore(site.session, site.table, site.copy, [], [])

    assert site.state()[0] == []


@contextlib.contextmanager
def altering(session, change):
    execute = session.execute
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(session, "execute", lambda sql: execute(change(sql)))
        yield


def test_a_restore_that_leaves_as_many_rows_but_other_values_fails(site):
    site.create(rest="")
    site.add("", fee=1)
    storage.copy(site.session, site.table, site.copy)
    site.sql("insert overwrite table t select 'ann', 2")

    with (
        altering(site.session, lambda sql: "select 1" if sql.startswith("insert") else sql),
        pytest.raises(SqlError, match="does not have the same rows"),
    ):
        storage.restore(site.session, site.table, site.copy, [], [])


@embedded_only
def test_a_copy_that_lacks_rows_fails(site):
    site.create()
    site.add(f"dt='{D1}'", "ann")
    site.add(f"dt='{D1}'", "bo")

    with (
        altering(site.session, lambda sql: f"{sql} limit 1" if sql.startswith("create table") else sql),
        pytest.raises(SqlError, match="as many rows"),
    ):
        site.back_up()


@not_on_spark
@pytest.mark.parametrize("kind", ["external", ""])
def test_a_table_that_its_job_dropped_or_remade_is_put_back_whole(site, kind):
    site.create(kind, "partitioned by (region string) stored as orc")
    site.add("region='east'")
    before, described = site.state(), site.session.describe(site.table)
    site.sql(f"create external table theirs (n int) location '{site.folder}/theirs'")
    site.sql("insert into table theirs select 7", "drop table theirs")
    remake = f"create external table t (n int) location '{site.folder}/theirs'"
    contents = storage.back_up_table(site.session, site.table, site.copy, [])

    for job in (["drop table t"], ["drop table t", remake]):
        site.sql(*job)
        site.put_back(contents)
        assert (site.state(), site.session.describe(site.table)) == (before, described)

    storage.drop_copy(site.session, site.copy)
    assert site.session.tables(site.table.partition(".")[0]) == [site.table]
    assert site.sql("drop table t", remake, "select * from t") == [(7,)]


@embedded_only
def test_a_table_that_was_missing_is_missing_again(site):
    contents = storage.back_up_table(site.session, site.table, site.copy, [])
    site.sql("create table t as select 1 as n")

    site.put_back(contents)

    assert site.session.columns(site.table) is None


@embedded_only
def test_a_checkpoint_serves_as_the_backup_only_while_it_has_the_same_rows(site):
    site.create(rest="")
    site.add("")
    checkpoint = f"{site.table}_checkpoint"
    storage.copy(site.session, site.table, checkpoint)
    assert storage.back_up_table(site.session, site.table, site.copy, [], checkpoint)["copy"] == checkpoint

    site.sql("insert overwrite table t select 'ann', 2")

    assert storage.back_up_table(site.session, site.table, site.copy, [], checkpoint)["copy"] == site.copy


@embedded_only
def test_rows_that_were_not_touched_are_not_rewritten(site):
    site.create()
    site.add(f"dt='{D1}'")
    contents, sent = site.back_up(), []

    with altering(site.session, lambda sql: sent.append(sql) or sql):
        site.put_back(contents)

    assert {sql.split()[0] for sql in sent} == {"select", "describe"}


@pytest.mark.services
def test_a_transactional_date_is_put_back_although_hive_2_cannot_overwrite_it(tmp_path):
    port = free_port()
    with (
        hive_server(port, tmp_path, *TRANSACTIONS),
        connect(Warehouse(name="main", url=f"hive://tierline@127.0.0.1:{port}/default")) as session,
    ):
        site = Site(session, "hive", "shop", tmp_path)
        site.create("", f"partitioned by (dt string) {TRANSACTIONAL}")
        site.add(f"dt='{D1}'")
        contents = site.back_up()
        site.empty()
        site.add(f"dt='{D1}'", "bo")

        site.put_back(contents)

        assert site.state() == ([("ann", 1, str(D1))], [{"dt": str(D1)}])
