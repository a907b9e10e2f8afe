"""Queries that are started in advance, on sessions of their own."""

import threading

import pytest

from apps.warehouses.connections import connect
from apps.warehouses.hive.session import HiveSession
from apps.warehouses.models import Warehouse
from apps.warehouses.session import SqlError

pytestmark = pytest.mark.services

QUERIES = [f"select {number}" for number in range(3)]
SLOW = "select count(java_method('java.lang.Thread', 'sleep', n * 30000L)) from (select 1 n) one"


@pytest.fixture
def sent(monkeypatch):
    """Each query that reaches the server, and whether the caller's own thread sent it."""
    found, send = [], HiveSession._send

    def noted(session, sql):
        if sql.startswith("select"):
            found.append((sql, threading.current_thread() is threading.main_thread()))
        return send(session, sql)

    monkeypatch.setattr(HiveSession, "_send", noted)
    return found


@pytest.mark.parametrize("at_once", [1, 2])
def test_they_stay_within_the_queries_at_once_and_each_is_sent_once(hive_url, sent, at_once):
    with connect(Warehouse(url=hive_url, max_queries=at_once)) as session, session.in_advance(QUERIES):
        assert [session.execute(sql) for sql in QUERIES] == [[(0,)], [(1,)], [(2,)]]
    assert sorted(sent) == [(sql, at_once == 1 or place == 2) for place, sql in enumerate(QUERIES)]


def test_one_that_fails_is_sent_again_alone(hive_url, sent):
    with (
        connect(Warehouse(url=hive_url)) as session,
        session.in_advance(["select nope", "select 1"]),
        pytest.raises(SqlError, match="nope"),
    ):
        session.execute("select nope")
    assert sent[2:] == [("select nope", True)]


def test_a_watch_that_raises_cancels_them(hive_url):
    def give_up(lines):
        if lines:
            raise TimeoutError

    with (
        connect(Warehouse(url=hive_url)) as session,
        pytest.raises(TimeoutError),
        session.in_advance([SLOW, "select 1"]),
    ):
        session.execute(SLOW, give_up)
    assert "query" not in [thread.name for thread in threading.enumerate()]
