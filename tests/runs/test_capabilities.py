import datetime as dt

import pytest
from django.utils import timezone

from apps.runs import capabilities, tasks
from apps.runs.capabilities import results, trials
from apps.runs.storage import DATABASE
from apps.warehouses.connections import connect
from apps.warehouses.embedded import EmbeddedSession, folder_of
from apps.warehouses.models import Warehouse
from apps.warehouses.session import Denied, ExecutionError
from lineage.messages import InputError
from tests.runs.hive3 import empty_overwrites_do_nothing
from tests.runs.tested import known_outcomes, really_test
from tests.services import free_port
from tests.warehouses.hive.test_spark import spark_url  # noqa: F401

pytestmark = pytest.mark.slow


@pytest.fixture
def warehouse(db, monkeypatch):
    really_test(monkeypatch)
    warehouse = Warehouse.objects.create(name="main", url="embedded://")
    with connect(warehouse):  # or each session would open the file again
        yield warehouse


@pytest.fixture
def session(warehouse):
    with connect(warehouse) as session:
        session.execute("create table m (n int)")
        session.execute("create external table e (n int)")
        yield session


def before_each_statement(monkeypatch, step):
    """`step` may give another statement to run."""
    execute = EmbeddedSession.execute
    monkeypatch.setattr(
        EmbeddedSession, "execute", lambda self, sql, *rest: execute(self, step(sql) or sql, *rest)
    )


def left_behind(warehouse):
    with connect(warehouse) as session:
        return [table for table in session.tables(DATABASE) if ".test_" in table]


def failures(warehouse):
    return {each.subject for each in results.result_of(warehouse).outcomes if not each.passed}


def quiet(lines):
    pass


def test_it_says_what_works_and_leaves_nothing_behind(warehouse, session, command):
    assert not capabilities.overwrite_empties(session, warehouse, "default.e", "hive")

    status, output = command("test_warehouse", "main")

    assert status == 0
    assert "Works    Empty a partition (external tables)" in output
    assert output.endswith("Loads and reruns are safe on this warehouse.\n")
    assert failures(warehouse) == {("create_kind", "transactional", "")}
    assert set(known_outcomes(warehouse)) <= set(results.result_of(warehouse).outcomes)
    assert capabilities.overwrite_empties(session, warehouse, "default.e", "hive")
    assert not capabilities.overwrite_empties(session, warehouse, "default.e", "spark-sql")
    assert not capabilities.overwrite_empties(session, warehouse, "default.missing", "hive")
    assert left_behind(warehouse) == []
    assert not [each for each in (folder_of(warehouse) / "files").rglob("*") if each.is_file()]


@pytest.mark.parametrize("loads_refused", [False, True])
def test_an_empty_overwrite_that_does_nothing_is_not_relied_on(warehouse, session, command, loads_refused):
    with empty_overwrites_do_nothing(loads_refused):
        status, output = command("test_warehouse", "main")

    assert "Limited  Overwrite with no rows, leaving none (external tables, hive)" in output
    assert not capabilities.overwrite_empties(session, warehouse, "default.m", "hive")
    assert status == loads_refused
    assert ("Fails    Empty a partition (external tables)" in output) == loads_refused


def test_rows_are_not_emptied_where_they_could_not_be_put_back(warehouse, session, monkeypatch):
    before_each_statement(
        monkeypatch, lambda sql: "insert" in sql and "external_dated_backup" in sql and "select 1"
    )
    capabilities.ensure_tested(warehouse, quiet)

    capabilities.require_restore(session, warehouse, "default.m")
    with pytest.raises(InputError, match="left alone"):
        capabilities.require_restore(session, warehouse, "default.e")


@pytest.mark.parametrize("lasting", [False, True])
def test_only_a_fault_that_repeats_makes_a_warehouse_unsafe(warehouse, monkeypatch, lasting):
    execute, faults = EmbeddedSession.execute, []

    def lose_a_container(session, sql, *rest):
        rows = execute(session, sql, *rest)
        # The statement has taken effect, so sending it again fails.
        if sql.startswith("create table") and "managed_dated_backup" in sql and (lasting or not faults):
            faults.append(sql)
            raise ExecutionError("A container was lost.")
        return rows

    monkeypatch.setattr(EmbeddedSession, "execute", lose_a_container)
    capabilities.ensure_tested(warehouse, quiet)

    assert faults
    assert (("put_back", "managed", "") in failures(warehouse)) == lasting
    assert results.result_of(warehouse).safe != lasting
    assert left_behind(warehouse) == []


def test_a_login_that_may_create_nothing_is_told_so_and_tested_again_later(warehouse, monkeypatch, command):
    def refuse(sql):
        if sql.startswith("create"):
            raise Denied("Permission denied")

    with monkeypatch.context() as patch:
        before_each_statement(patch, refuse)
        status, output = command("test_warehouse", "main")
    assert (status, "make it the owner" in output, "Permission denied" in output) == (1, True, True)

    capabilities.ensure_tested(warehouse, quiet)
    assert not results.result_of(warehouse).safe
    warehouse.tests.update(finished_at=timezone.now() - dt.timedelta(hours=2))
    capabilities.ensure_tested(warehouse, quiet)
    assert results.result_of(warehouse).safe


def test_a_result_is_kept_until_the_address_changes(db):
    warehouse = Warehouse.objects.create(name="main", url="hive://etl:old@127.0.0.1:1/default")
    capabilities.ensure_tested(warehouse, quiet)
    result = results.result_of(warehouse)

    warehouse.url = "hive://etl:new@127.0.0.1:1/default"
    capabilities.ensure_tested(warehouse, quiet)
    assert results.result_of(warehouse) == result is not None

    warehouse.url = "hive://other:new@127.0.0.1:1/default"
    assert results.result_of(warehouse) is None


def test_an_unknown_or_unreachable_warehouse_is_named(warehouse, command):
    assert command("test_warehouse", "mian")[0] == 2
    port = free_port()
    Warehouse.objects.create(name="down", url=f"hive://etl@127.0.0.1:{port}/default")
    status, output = command("test_warehouse", "down")
    assert (status, str(port) in output) == (1, True)


def test_it_cleans_up_when_it_is_stopped_and_after_a_kill(warehouse, monkeypatch, command):
    def stop(sql):
        if "external_dated_backup" in sql:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        before_each_statement(patch, lambda sql: sql.startswith("create") and stop(sql))
        with pytest.raises(KeyboardInterrupt):
            command("test_warehouse", "main")
        assert (left_behind(warehouse), results.result_of(warehouse)) == ([], None)

        patch.setattr(trials, "_drop_tables", lambda *arguments: None)
        with pytest.raises(KeyboardInterrupt):
            command("test_warehouse", "main")
        assert left_behind(warehouse)

    assert command("test_warehouse", "main")[0] == 0
    assert left_behind(warehouse) == []


def test_two_at_once_both_tell_the_later_ones_result(warehouse, monkeypatch, command):
    second = []

    def start_another(sql):
        if "managed_dated_backup" in sql and not second:
            second.append(None)
            second.append(command("test_warehouse", "main"))

    before_each_statement(monkeypatch, start_another)

    assert command("test_warehouse", "main") == second[1]
    assert (second[1][0], left_behind(warehouse), warehouse.tests.count()) == (0, [], 1)


def test_a_run_takes_up_the_test_of_a_worker_that_died(warehouse):
    results.request(warehouse, timezone.now() - dt.timedelta(minutes=5))
    warehouse.tests.update(state="running", attempts=1)

    capabilities.ensure_tested(warehouse, quiet)

    assert results.result_of(warehouse).safe


def test_the_page_tests_in_the_background(warehouse, admin_client, monkeypatch):
    sent = []
    monkeypatch.setattr(tasks.run_warehouse_test, "delay", sent.append)
    address = "/runs/warehouses/main/test/"
    assert "has not been tested" in admin_client.get(address).text

    admin_client.post(address)
    assert "Waiting for a worker" in admin_client.post(address, follow=True).text
    for pk in sent:
        tasks.run_warehouse_test(pk)

    page = admin_client.get(address).text
    assert ("are safe" in page, "every 2s" in page, len(set(sent))) == (True, False, 1)


@pytest.mark.services
def test_on_hive_with_authorization_only_folders_are_closed(db, monkeypatch, guarded_hive_url, command):
    really_test(monkeypatch)
    warehouse = Warehouse.objects.create(name="main", url=guarded_hive_url)

    status, output = command("test_warehouse", "main")

    assert status == 0, output
    assert failures(warehouse) == {("create_kind", "transactional", ""), ("list", None, "")}
    assert set(known_outcomes(warehouse)) <= set(results.result_of(warehouse).outcomes)
    assert left_behind(warehouse) == []


@pytest.mark.spark
def test_on_spark_all_works(db, monkeypatch, spark_url, command):  # noqa: F811
    really_test(monkeypatch)
    warehouse = Warehouse.objects.create(name="main", spark_url=spark_url)

    status, output = command("test_warehouse", "main")

    assert (status, failures(warehouse)) == (0, {("create_kind", "transactional", "")}), output
    assert left_behind(warehouse) == []
