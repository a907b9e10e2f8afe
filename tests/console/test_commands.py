import io
import os
import socket
import subprocess

import pytest
import requests
from django.core.management import CommandError, call_command, get_commands, load_command_class
from django.db.migrations.recorder import MigrationRecorder

from apps.accounts.models import User
from console import __version__, cli, database, usage
from tests.processes import MANAGE, environment, manage, serving


@pytest.mark.slow
def test_serve_starts_in_a_new_home_and_stops_when_told(home):
    with serving(environment(home)) as (address, process):
        assert requests.get(f"{address}/healthz").status_code == 200
        assert requests.get(f"{address}/static/logo.svg").status_code == 200
        assert requests.get(address, allow_redirects=False).status_code == 302
        process.stdout.readline()
        link = process.stdout.readline().split()[-1]
        assert f'value="{link.partition("token=")[2]}"' in requests.get(link).text
        process.terminate()
        assert process.wait(20) == 0
    assert home.stat().st_mode & 0o077 == 0


@pytest.mark.slow
def test_a_port_in_use_is_bad_input(home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot listen" in manage(
            environment(home), "serve", "--port", taken.getsockname()[1], status=2
        )


@pytest.mark.parametrize("command", ["serve", "demo"])
@pytest.mark.parametrize("port", ["0", "65536"])
def test_a_port_out_of_range_is_bad_input(command, port):
    parser = load_command_class("console", command).create_parser("tierline", command)
    with pytest.raises(CommandError, match="from 1 to 65535"):
        parser.parse_args(["--port", port])


@pytest.mark.parametrize(
    "words", [["createsuperuser"], ["changepassword", "ann"], ["changepassword", "nobody"]], ids=" ".join
)
def test_no_terminal_or_no_such_user_is_bad_input(db, monkeypatch, words):
    def at_the_end(prompt):
        raise EOFError

    User.objects.create(username="ann")
    monkeypatch.setattr("sys.stdin", io.StringIO())
    monkeypatch.setattr("getpass.getpass", at_the_end)
    with pytest.raises(CommandError) as refused:
        call_command(*words)
    assert refused.value.returncode == 2


def test_an_interrupt_leaves_no_traceback(monkeypatch):
    def interrupted(arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("lineage.cli.main", interrupted)
    monkeypatch.setattr("sys.argv", ["tierline", "lineage"])
    with pytest.raises((SystemExit, KeyboardInterrupt), match="130"):
        cli.main()


def test_a_closed_pipe_leaves_no_traceback():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(MANAGE, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.slow
def test_the_demo_keeps_out_of_a_home_in_use(home):
    manage(environment(home), "add_warehouse", "real", "embedded://")
    assert "is in use" in manage(environment(home), "demo", status=2)


def test_lineage_makes_no_home(home):
    assert "shop.ads_order_day" in manage(environment(home), "lineage", "apps/demo/etl")
    assert not home.exists()


def test_the_migrations_match_the_models(db):
    call_command("makemigrations", "--check", "--dry-run", verbosity=0)


def test_help_lists_each_of_our_commands_and_makes_no_home(home):
    ours = {name for name, app in get_commands().items() if app.startswith(("apps.", "console"))}
    listed = {name for group in usage.commands().values() for name in group}
    assert listed == ours - {"makemessages"} | {"lineage", "worker", "beat"}
    assert "add_warehouse" in manage(environment(home))
    assert manage(environment(home), "--version") == f"tierline {__version__}\n"
    assert not home.exists()


def test_a_database_from_a_newer_version_is_refused(db, capsys):
    MigrationRecorder.Migration.objects.create(app="runs", name="9999_future")
    with pytest.raises(SystemExit, match="2"):
        database.migrate()
    assert "A newer Tierline" in capsys.readouterr().err


@pytest.mark.slow
def test_a_damaged_database_is_named(home):
    home.mkdir()
    (home / "tierline.sqlite3").write_text("not a database" * 100)
    assert "tierline.sqlite3: file is not a database" in manage(environment(home), "export_rules", status=2)
