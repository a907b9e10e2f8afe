"""What a partition job sends to Hive besides its own statement. Each call delays every job of the night."""

import re

import pytest

from apps.runs.executor import actions
from apps.runs.plans import foreground
from apps.warehouses.connections import connect
from apps.warehouses.hive.client import Client
from tests.runs.shop import D1, D2, Shop

pytestmark = [pytest.mark.services, pytest.mark.django_db(transaction=True)]

FIRST_LOAD = [
    "OpenSession",  # Tierline's own
    "set hive.mapred.mode=nonstrict",
    "show partitions writes",  # is the database older than the warehouse?
    "GetTables",  # is the input a view, with sensitive columns behind it?
    "describe copied",  # the order of its columns
    "OpenSession",  # the job's
    "use shop",
    "describe formatted copied",  # is an empty overwrite known to empty this kind of table?
    "show partitions copied",
    "set",  # before a session's first write: which server is this?
    "OpenSession",  # closed at once, so that the write outlives a broken connection
    "alter table copied add",
    "select 1 from copied",  # did a dropped partition leave its files?
    "set",
    "OpenSession",
    "insert overwrite table copied",
    "describe formatted copied",  # its partition, for the number of rows written
]


@pytest.fixture
def calls(monkeypatch):
    """The sessions that runs open and the statements that they send, each up to its table's name."""
    call, perform, sent = Client.call, actions.perform, []

    def noted(client, method, request, *rest):
        if method == "ExecuteStatement":
            sql = re.sub(r"`\w+`\.|`", "", request.statement)
            sent.append(re.sub(r"^use .*", "use shop", re.split(r" if | where | partition ", sql)[0]))
        elif method in ("OpenSession", "GetTables"):
            sent.append(method)
        return call(client, method, request, *rest)

    def noting(lease):
        with monkeypatch.context() as patch:
            patch.setattr(Client, "call", noted)
            return perform(lease)

    monkeypatch.setattr(actions, "perform", noting)
    return sent


def test_a_first_load_sends_only_these_and_replaces_files_left_behind(hive_url, database_name, calls):
    shop = Shop(hive_url, database_name, jobs=[])
    shop.add_copies("copied")
    shop.deliver(D1, ("ann", 1))

    foreground.load(D1)

    assert calls == FIRST_LOAD
    assert shop.latest("copied", D1).rows_written == {f"{database_name}.copied": 1}

    shop.deliver(D2, ("bo", 2))
    left = f"insert into table copied partition (dt='{D2}') values ('left', 9), ('left', 9)"
    shop.sql(left, left, f"alter table copied drop partition (dt='{D2}')")
    foreground.load(D2)
    assert shop.rows("copied") == [("ann", 1, str(D1)), ("bo", 2, str(D2))]


def test_a_view_is_not_taken_for_a_table_with_a_name_like_its_own(hive_url, database_name):
    shop = Shop(hive_url, database_name, jobs=[])
    shop.sql("create view ods_orde_ as select who from ods_order")
    with connect(shop.warehouse) as session:
        views = [session.is_view(f"{database_name}.{name}") for name in ("ods_orde_", "ods_order", "none")]
    assert views == [True, False, False]
