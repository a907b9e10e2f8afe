"""A real process gets a real signal while it moves a load's files."""

import signal
import subprocess
import sys

import pytest

from apps.runs import capabilities, plans
from apps.runs.models import FileMove
from apps.runs.plans import foreground
from tests.processes import ROOT, sharing_database
from tests.runs.executor.test_faults import expire_leases, start
from tests.runs.executor.test_file_loads import deliver, loading, local, stage
from tests.runs.shop import D1
from tests.services import free_port

pytestmark = [pytest.mark.slow, pytest.mark.django_db(transaction=True)]

# `tierline`, but the signal comes once the first of the files has moved.
SIGNALLED = """
import os, pathlib, time
from console.cli import main

def touch(path, *args, real=pathlib.Path.touch, **options):
    real(path, *args, **options)
    if path.name == "orders0":
        os.kill(os.getpid(), {number})
        time.sleep(1)

pathlib.Path.touch = touch
main()
"""


@pytest.mark.parametrize(
    ("command", "sent"),
    [("run_jobs", signal.SIGTERM), ("run_jobs", signal.SIGKILL), ("serve", signal.SIGTERM)],
)
def test_a_stop_lets_the_load_finish_and_after_a_kill_it_goes_on(home, command, sent):
    shop = stage(loading())
    deliver(shop, 1, 2, 3)
    capabilities.ensure_tested(shop.warehouse, lambda lines: None)
    start(shop, D1)
    options = ["--date", str(D1)] if command == "run_jobs" else ["--port", str(free_port())]
    words = [sys.executable, "-c", SIGNALLED.format(number=sent.value), command, *options]

    done = subprocess.run(words, env=sharing_database(home), cwd=ROOT, capture_output=True, timeout=120)

    load, clean = shop.latest("ods_order", D1), sent == signal.SIGTERM
    assert b"Traceback" not in done.stderr
    assert (load.written, load.incident, local(shop, "orders2").exists()) == (clean, None, not clean)
    assert not shop.latest("dwd_order", D1).tries
    expire_leases()
    assert plans.progress(foreground.drive(load.plan)).state == "succeeded"
    shop.assert_clean()
    assert not FileMove.objects.exists()
