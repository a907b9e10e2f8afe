"""What a production Hive does that a plain one does not."""

import contextlib
import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from kazoo.client import KazooClient
from TCLIService import TCLIService

from apps.warehouses import connections
from apps.warehouses.connections import connect
from apps.warehouses.hive import operations
from apps.warehouses.hive import session as hive
from apps.warehouses.hive.handles import Handle
from apps.warehouses.models import Warehouse
from apps.warehouses.session import Denied, ExecutionError, ListingRefused, SqlError, Unconfirmed, Unreachable
from tests.hive.cluster import IDLE_SECONDS, haproxy, zookeeper
from tests.services import free_port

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


def test_only_a_failure_while_executing_is_worth_a_retry(guarded, guarded_hive_url, database_name):
    guarded.execute("create table t (n int)")
    other = connect(Warehouse(url=re.sub(r"\w+@", "other@", guarded_hive_url)))
    with other, pytest.raises(Denied):
        other.execute(f"select * from {database_name}.t")
    for sql, kind in [
        ("select nope from t", SqlError),
        ("create table t (n int)", SqlError),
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


def test_strict_mode_binds_jobs_and_not_tierlines_own_queries(guarded, guarded_hive_url, database_name):
    guarded.execute("create table t (n int) partitioned by (dt string)")
    everything = f"select * from {database_name}.t"
    assert guarded.execute(everything) == []
    with connect(Warehouse(url=guarded_hive_url), "hive") as job, pytest.raises(SqlError, match="partition"):
        job.execute(everything)


def test_views_are_read_under_authorization_whole_or_not_at_all(guarded, database_name):
    guarded.execute("create table t as select 1 n")
    for number, tail in enumerate(["'\\\\d' x, '甲' y", "\n\t', viewExpandedText:' x,\n  ', tableType:' y"]):
        guarded.execute(f"create view v{number} (a, b) as select {tail} from t")
        rows = guarded.execute(f"select * from v{number}")
        script = guarded.describe(f"{database_name}.v{number}").view
        guarded.execute(f"drop view v{number}")
        guarded.execute(script)
        assert guarded.execute(f"select * from v{number}") == rows
    guarded.execute("create view cut as select 1 a,\n\t\t\t2 b,\n3 c from t")
    with pytest.raises(SqlError, match="at its tabs"):
        guarded.describe(f"{database_name}.cut")


def test_rows_are_read_though_the_handle_promised_none(hive_url, monkeypatch):
    """As with async compile, which this build of the server does not have."""
    receive = TCLIService.Client.recv_ExecuteStatement

    def early(client):
        reply = receive(client)
        reply.operationHandle.hasResultSet = False
        return reply

    monkeypatch.setattr(TCLIService.Client, "recv_ExecuteStatement", early)
    with connect(Warehouse(url=hive_url)) as session:
        assert session.execute("select 1") == [(1,)]
        assert "default" in session.databases()


def test_a_slow_compile_survives_a_proxy_and_keeps_nobody_from_connecting(
    hive_ports, hive_url, database_name, tmp_path, monkeypatch
):
    monkeypatch.setattr(hive, "CONNECT_SECONDS", 3)
    monkeypatch.setattr(connections, "TEST_SECONDS", 2)
    with haproxy(tmp_path, hive_ports[0]) as port, ThreadPoolExecutor(1) as thread:
        proxied = Warehouse(url=f"hive://127.0.0.1:{port}")
        with connect(proxied) as slow, connect(proxied) as idle:
            slow.execute(f"create database {database_name}")
            slow.execute("create temporary function nap as 'SlowCompile'")
            compiled = thread.submit(slow.execute, f"select nap({IDLE_SECONDS + 3})")
            time.sleep(1)
            warehouse = Warehouse(url=hive_url.replace("default", database_name))
            with connect(warehouse) as meanwhile:
                assert connections.problem_with(warehouse, "hive") is None
                assert not compiled.done()
                assert meanwhile.execute("select current_database()") == [(database_name,)]
            assert compiled.result() == idle.execute("select 1") == [(1,)]


def test_a_query_counts_as_ended_only_on_evidence(hive_url, database_name, monkeypatch):
    warehouse, stored = Warehouse(url=hive_url), []
    monkeypatch.setattr(operations, "STOP_SECONDS", 0)
    monkeypatch.setattr(operations.HiveOperation, "log", lambda *arguments: [])  # a server may keep none

    def give_up(lines):
        raise TimeoutError

    with connect(warehouse) as lost:
        lost.execute(f"create database {database_name}")
        lost.track(lambda handle, before_write: stored.append(handle), 60)
        nap = "java_method('java.lang.Thread', 'sleep', n * 3000L)"
        with pytest.raises(TimeoutError):
            lost.execute(f"create table {database_name}.t as select {nap} s from (select 1 n) one", give_up)
        with pytest.raises(Unreachable, match="not stopped"):
            lost.execute("select 1")
    _idle, compiling, cancelled = stored
    with connect(warehouse) as session:
        for handle, reason in [(compiling, "query's id"), (cancelled, "log does not show")]:
            with pytest.raises(Unconfirmed, match=reason):
                session.stop(handle)
        session.stop(cancelled, force=True)
        session.stop(cancelled)  # its own server has lost it, as after a restart
        nameless = replace(Handle.of(cancelled), identity="")
        for handle in (str(nameless), f"{nameless.session} {nameless.operation}", "unreadable"):
            with pytest.raises(Unconfirmed, match="cannot be found"):
                session.stop(handle)


def port_of(url):
    with connect(Warehouse(url=url)) as session:
        return int(session.setting("hive.server2.thrift.port"))


def test_sessions_are_spread_over_the_servers_that_answer(hive_ports):
    first, _guarded, second = hive_ports
    url = f"hive://127.0.0.1:{free_port()},127.0.0.1:{first},127.0.0.1:{second}"
    assert {port_of(url) for _ in range(25)} == {first, second}


def test_session_settings_come_from_the_address(hive_ports):
    url = f"jdbc:hive2://127.0.0.1:{hive_ports[1]}/default;user=etl?tez.queue.name=night#day=1"
    with connect(Warehouse(url=url)) as session:
        assert session.setting("tez.queue.name") == "night"
        assert session.execute("select '${day}', current_user()") == [("1", "etl")]
    with pytest.raises(SqlError, match=r"Cannot modify some\.thing"):
        connect(Warehouse(url=url.replace("tez.queue.name", "some.thing")))


def test_servers_are_discovered_through_zookeeper(hive_ports, tmp_path):
    first, _guarded, second = hive_ports
    with zookeeper(tmp_path) as port, contextlib.closing(KazooClient(f"127.0.0.1:{port}")) as registry:
        registry.start(60)
        url = f"jdbc:hive2://127.0.0.1:{port}/;serviceDiscoveryMode=zooKeeper;zooKeeperNamespace=hs2"
        with pytest.raises(Unreachable, match="No server is registered"):
            port_of(url)
        settings = f"hive.server2.thrift.bind.host=127.0.0.1;hive.server2.thrift.port={first}"
        nodes = [
            registry.create("/hs2/serverUri=", entry.encode(), ephemeral=True, sequence=True, makepath=True)
            for entry in (f"hive.server2.transport.mode=binary;{settings}", f"127.0.0.1:{second}", "")
        ]
        assert {port_of(url) for _ in range(20)} == {first, second}
        registry.delete(nodes[0])
        assert {port_of(url) for _ in range(5)} == {second}
        registry.stop()
