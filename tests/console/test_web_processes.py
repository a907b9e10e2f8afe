import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from apps.accounts.models import User
from apps.accounts.permissions import Role
from apps.catalog.models import Table
from apps.sync.models import Sync
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from benchmarks.scale.processes import children, family
from tests.processes import ROOT, sharing_database
from tests.services import answers, free_port, listening, until

pytestmark = [pytest.mark.slow, pytest.mark.django_db(transaction=True)]

# With no sweeps, only a page's own message can start work.
WITHOUT_SWEEPS = "from console import cli, settings; settings.CELERY_BEAT_SCHEDULE.clear(); cli.main()"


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
        "timeout": 120,
    }

    port, env = free_port(), sharing_database(home, TIERLINE_WEB_PROCESSES="3")
    address, words = (
        f"http://127.0.0.1:{port}",
        [sys.executable, "-c", WITHOUT_SWEEPS, "serve", "--port", port],
    )
    with listening(words, port, patience=120, env=env, cwd=ROOT, stdout=subprocess.PIPE) as server:
        server.stdout.readline()
        (supervisor,) = children(server.pid)
        until(lambda: len(children(supervisor)) == 3)
        for pid in children(supervisor):
            os.kill(pid, signal.SIGKILL)
        assert "dt=2020-06-14" in requests.get(f"{address}/tables/default.t/partitions/", **ann).text
        until(lambda: sum(not has_ended(pid) for pid in children(supervisor)) == 3)
        assert len(os.listdir(f"/proc/{supervisor}/task")) == 1  # so forking is safe

        requests.post(f"{address}/sync/warehouses/trial/start/", **ann).raise_for_status()
        until(Sync.objects.filter(state=Sync.State.SUCCEEDED).exists)

        everyone = family(server.pid)
        server.kill()
        until(lambda: all(map(has_ended, everyone)))
        assert not answers(port)
