"""What a production Hive does that a plain one does not."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from apps.warehouses.session import Denied, ExecutionError, ListingRefused, SqlError

pytestmark = pytest.mark.services


@pytest.fixture
def guarded(guarded_hive_url, database_name):
    with connect(Warehouse(url=guarded_hive_url)) as session:
        session.execute(f"create database {database_name}")
        session.execute(f"use {database_name}")
        yield session


def test_a_refused_listing_is_not_an_empty_one(guarded, tmp_path):
    with pytest.raises(ListingRefused):
        guarded.files(str(tmp_path))


def test_only_a_failure_while_executing_is_worth_a_retry(guarded, hive_url, database_name):
    with connect(Warehouse(url=hive_url.replace("tierline@", "other@"))) as other:
        other.execute(f"create table {database_name}.theirs (n int)")
    guarded.execute("create table t (n int)")
    for sql, kind in [
        ("select nope from t", SqlError),
        ("create table t (n int)", SqlError),
        ("select * from theirs", Denied),
        ("insert into t select cast(assert_true(n > 1) as int) from (select 1 n) one", ExecutionError),
    ]:
        with pytest.raises(SqlError) as caught:
            guarded.execute(sql)
        assert type(caught.value) is kind


def test_sessions_that_list_at_once_each_get_their_own_files(hive_url, tmp_path):
    def listings(count):
        folder = tmp_path / str(count)
        folder.mkdir()
        names = [f"{count}-{n}" for n in range(count)]
        for name in names:
            (folder / name).touch()
        with connect(Warehouse(url=hive_url)) as session:
            assert [session.files(str(folder)) for _ in range(20)] == [names] * 20

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(listings, range(4)))
