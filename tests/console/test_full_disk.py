"""A limit on the size of files stands in for a full disk: the system refuses the write in the same way."""

import contextlib
import resource
import subprocess

import pytest
from django.db import OperationalError, connection

from tests.processes import MANAGE, environment, manage


@contextlib.contextmanager
def no_room(beyond):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (beyond, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_healthz_fails_until_there_is_room_again(client, db, home):
    home.mkdir()
    with no_room(beyond=1 << 20):
        full = client.get("/healthz")
    assert (full.status_code, full.text) == (503, "Cannot write in TIERLINE_HOME: File too large\n")
    assert client.get("/healthz").status_code == 200
    assert list(home.iterdir()) == []


def test_healthz_fails_without_the_database_and_does_not_name_it(client, db, home):
    def down(*statement):
        raise OperationalError("connection to db.internal failed")

    home.mkdir()
    with connection.execute_wrapper(down):
        answer = client.get("/healthz")
    assert (answer.status_code, answer.text) == (503, "The database does not answer.\n")


@pytest.mark.slow
def test_a_command_names_the_database_that_it_cannot_write(home):
    manage(environment(home), "add_warehouse", "main", "embedded://")
    with no_room(beyond=100_000):
        said = manage(environment(home), "import_etl", "apps/demo/etl", status=2)
    assert said.startswith("Cannot use the database in")
    assert "Traceback" not in said


def test_a_command_says_that_its_output_has_no_room():
    with open("/dev/full", "w") as full:
        done = subprocess.run(MANAGE, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr == "Stopped by the system: [Errno 28] No space left on device\n"
