"""A web process's session on the embedded warehouse. Here the main process is a thread."""

import threading

import pytest
from django.utils import translation

from apps.base import main_process
from apps.warehouses import embedded
from apps.warehouses.connections import connect
from apps.warehouses.embedded import EmbeddedSession
from apps.warehouses.embedded_proxy import EmbeddedProxy
from apps.warehouses.models import Warehouse
from apps.warehouses.session import SqlError, Unreachable
from tests.services import until
from tests.warehouses import test_session


@pytest.fixture
def session(monkeypatch):
    inbox, outbox = main_process.socket_pair()
    monkeypatch.setattr(main_process, "link", outbox)
    threading.Thread(target=main_process.answer, args=[inbox], daemon=True).start()
    with inbox, outbox:
        session = connect(Warehouse(name="trial", url="embedded://"))
    with session:
        assert isinstance(session, EmbeddedProxy)
        yield session


def test_every_method_is_passed_on():
    public = {name for name in vars(EmbeddedSession) if not name.startswith("_")}
    assert public - set(vars(EmbeddedProxy)) == {"stream"}  # only the worker streams


def test_results_errors_and_cancelling_cross_the_pipe(session):
    session.execute("create table t (a decimal(3,1)) partitioned by (dt string)")
    session.execute("insert into t partition (dt='1') values (1.5)", lambda lines: None)
    assert session.partitions("default.t") == [{"dt": "1"}]
    with (
        translation.override("zh-hans"),
        pytest.raises(SqlError, match=r"[一-鿿]"),
    ):  # in the language of the page
        session.partitions("default.u")

    calls = iter([None])
    with pytest.raises(StopIteration):
        session.execute(test_session.SLOW, lambda lines: next(calls))
    assert str(session.execute("select a from t")) == "[(Decimal('1.5'),)]"
    session.close()
    assert session.handle not in embedded._open


def test_the_session_ends_with_its_web_process(session):
    session._pipe.close()
    until(lambda: session.handle not in embedded._open)


def test_a_crash_in_the_main_process_leaves_no_page_waiting(session, monkeypatch, caplog):
    monkeypatch.setattr(EmbeddedSession, "tables", lambda self, database: 1 / 0)
    with pytest.raises(Unreachable):
        session.tables("default")
    until(lambda: "ZeroDivisionError" in caplog.text)
