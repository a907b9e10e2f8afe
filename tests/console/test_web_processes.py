import os
import signal
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests

from apps.accounts.models import User
from apps.accounts.permissions import Role
from apps.catalog.models import Table
from apps.sync.models import Sync
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from benchmarks.scale.processes import children, family
from tests.processes import serving, sharing_database
from tests.services import answers, until

pytestmark = [pytest.mark.slow, pytest.mark.django_db(transaction=True)]


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_dead_web_processes_are_replaced_and_all_end_with_a_killed_server(home, client):
    warehouse = Warehouse.objects.create(name="trial", url="embedded://")
    Table.objects.create(name="default.t", warehouse=warehouse)
    with connect(warehouse) as session:
        session.execute("create table t (a int) partitioned by (dt string)")
        session.execute("alter table t add partition (dt='2020-06-14')")
    client.force_login(User.objects.create(username="ann", roles=[Role.ADMIN]))
    csrf = "x" * 32
    ann = {
        "cookies": {"sessionid": client.cookies["sessionid"].value, "csrftoken": csrf},
        "headers": {"X-CSRFToken": csrf},
        "timeout": 60,
    }

    with serving(sharing_database(home, TIERLINE_WEB_PROCESSES="3")) as (address, server):
        server.stdout.readline()
        (supervisor,) = children(server.pid)
        until(lambda: len(children(supervisor)) == 3)
        for pid in children(supervisor):
            os.kill(pid, signal.SIGKILL)
        assert "dt=2020-06-14" in requests.get(f"{address}/tables/default.t/partitions/", **ann).text
        until(lambda: sum(not has_ended(pid) for pid in children(supervisor)) == 3)
        assert len(os.listdir(f"/proc/{supervisor}/task")) == 1  # so forking is safe

        requests.post(f"{address}/sync/warehouses/trial/start/", **ann).raise_for_status()
        until(Sync.objects.filter(state=Sync.State.SUCCEEDED).exists, patience=20)  # a sweep comes after 30

        everyone = family(server.pid)
        server.kill()
        until(lambda: all(map(has_ended, everyone)), patience=20)
        assert not answers(urlsplit(address).port)
