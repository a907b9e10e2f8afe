import runpy
import subprocess
import sys
import time

import psycopg
import pytest
import requests

from console import environment as variables
from tests.processes import MANAGE, ROOT, environment, manage, serving
from tests.services import free_port, until

CELERY = [sys.executable, "-m", "celery", "-A", "console"]
DIRECTORY = {"URL": "ldaps://directory.test", "BASE": "dc=test", "VIEWERS": "cn=all,dc=test"}


@pytest.mark.parametrize(
    ("read", "url"),
    [
        (variables.postgres, "mysql://u:s3cret@host/d"),
        (variables.postgres, "s3cret"),
        (variables.postgres, "postgres://u:s3cret@host"),
        (variables.postgres, "postgres://u:1/s3cret@host/d"),
        (variables.postgres, "postgres://u:s3cret@host:port/d"),
        (variables.redis, "host:6379"),
        (variables.redis, "redis://:s3cret@host/zero"),
        (variables.redis, "redis://:1?s3cret@host/0"),
        (variables.redis, "redis://:1#s3cret@host/0"),
    ],
)
def test_a_bad_address_exits_with_2(read, url, capsys):
    with pytest.raises(SystemExit, match="2"):
        read(url)
    said = capsys.readouterr().err
    assert "_URL must look like" in said
    assert "s3cret" not in said


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"URL": "directory.test"}, "TIERLINE_LDAP_URL must"),
        ({"URL": "ldap://me:s3cret@directory.test"}, "TIERLINE_LDAP_URL must"),
        ({"BASE": ""}, "TIERLINE_LDAP_BASE"),
        ({"VIEWERS": " ; "}, "a group"),
        ({"BIND_PASSWORD": "s3cret"}, "TIERLINE_LDAP_BIND_DN"),
    ],
)
def test_a_directory_that_cannot_work_stops_the_start(capsys, change, named):
    with pytest.raises(SystemExit, match="2"):
        variables.ldap({f"TIERLINE_LDAP_{name}": value for name, value in (DIRECTORY | change).items()})
    said = capsys.readouterr().err
    assert named in said
    assert "s3cret" not in said


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TIERLINE_PROXY", "nginx"),
        ("TIERLINE_URL", "tierline.example.com"),
        ("TIERLINE_URL", "https://example.com/tierline"),
        ("TIERLINE_LANGUAGE", "cn"),
        ("TIERLINE_TIME_ZONE", "Beijing"),
        ("TIERLINE_TIME_ZONE", "Asia"),
        ("TIERLINE_KEEP_DAYS", "1y"),
        ("TIERLINE_KEEP_DAYS", "-1"),
        ("TIERLINE_KEEP_DAYS", "999999999"),
        ("TIERLINE_LEASE_SECONDS", "0"),
        ("TIERLINE_WEB_PROCESSES", "65"),
        ("TIERLINE_HOME", __file__),
    ],
)
def test_a_bad_variable_is_named(monkeypatch, capsys, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(SystemExit, match="2"):
        runpy.run_path(ROOT / "console/settings.py")
    assert name in capsys.readouterr().err


def test_an_empty_variable_means_the_default(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("HOME", "KEEP_DAYS", "TIME_ZONE"):
        monkeypatch.setenv(f"TIERLINE_{name}", "")
    found = runpy.run_path(ROOT / "console/settings.py")
    assert (found["HOME"], found["KEEP_DAYS"], found["TIME_ZONE"]) == (tmp_path / ".tierline", 400, "UTC")


@pytest.mark.services
@pytest.mark.parametrize("words", [[*MANAGE, "serve"], [*MANAGE, "worker"], [*CELERY, "beat"]])
def test_a_database_that_is_not_there_exits_with_2(home, words):
    env = environment(home, DATABASE_URL=f"postgres://u:s3cret@127.0.0.1:{free_port()}/d")
    done = subprocess.run(words, env=env, cwd=ROOT, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2, done.stderr
    assert "Cannot use the database" in done.stderr
    assert "s3cret" not in done.stdout + done.stderr


@pytest.mark.services
def test_of_machines_that_meet_a_new_database_only_those_with_its_key_go_on(tmp_path, postgres_url):
    machines = [environment(tmp_path / name, DATABASE_URL=postgres_url) for name in "ab"]
    started = [
        subprocess.Popen([*MANAGE, "add_warehouse", f"w{n}", "embedded://"], env=env, stderr=subprocess.PIPE)
        for n, env in enumerate(machines)
    ]
    said = [process.communicate(timeout=120)[1] for process in started]
    statuses = [process.returncode for process in started]
    assert sorted(statuses) == [0, 2], said
    assert b"TIERLINE_SECRET_KEY" in said[statuses.index(2)]
    late = machines[statuses.index(2)]
    manage(late, "accept_secret_key")
    manage(late, "add_warehouse", "late", "embedded://")


@pytest.mark.services
def test_a_worker_sets_up_a_new_database(home, postgres_url, redis_url):
    env = environment(home, DATABASE_URL=postgres_url, REDIS_URL=redis_url)
    with subprocess.Popen([*CELERY, "worker"], env=env, cwd=ROOT) as worker:
        try:
            with psycopg.connect(postgres_url, autocommit=True) as database:
                until(lambda: database.execute("select to_regclass('runs_run')").fetchone()[0])
        finally:
            worker.kill()


@pytest.mark.services
def test_an_idle_server_keeps_only_the_connections_of_its_pages(home, postgres_url):
    others = (
        "select count(*) from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()"
    )
    with serving(environment(home, DATABASE_URL=postgres_url)) as (address, _process):
        requests.get(f"{address}/login/", timeout=30)
        time.sleep(3)  # the ticker's tasks have run by now, on several threads
        with psycopg.connect(postgres_url, autocommit=True) as database:
            until(lambda: database.execute(others).fetchone() == (1,))
